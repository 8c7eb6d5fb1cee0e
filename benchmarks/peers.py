"""The reference workload on one core: zerocoach, mctx with pgx, and OpenSpiel's Python search.

pip install mctx pgx open_spiel
python benchmarks/peers.py

Connect Four self-play with 64 simulations a move, noised, on an untrained network of 3 residual
blocks of 32 channels. Linux only, since it pins itself to a core.
"""

import os
import time
from collections.abc import Callable

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before any library counts the cores

SIMS, WIDTH, DEPTH, SECONDS = 64, 32, 3, 8


def rate(move: Callable[[], int]) -> float:
    """Simulations a second, after one call to warm up. `move` says how many it ran."""
    move()
    began, sims = time.monotonic(), 0
    while time.monotonic() < began + SECONDS:
        sims += move()
    return sims / (time.monotonic() - began)


def zerocoach(backend: str) -> float:
    import games
    from coach import Config
    from coach.bench import measure

    network = {"width": WIDTH, "depth": DEPTH, "backend": backend}
    config = Config.parse({"threads": 1, "search": {"sims": SIMS}, "network": network})
    return measure(games.load("connect4"), config, SECONDS).sims_per_second


def mctx_with_pgx(batch: int = 128) -> float:
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx
    from pgx.experimental import auto_reset

    env, keys = pgx.make("connect_four"), iter(jax.random.split(jax.random.key(0), 1000))
    shapes = [(3, 3, 2, WIDTH), *[(3, 3, WIDTH, WIDTH)] * 2 * DEPTH, (1, 1, WIDTH, 16)]
    shapes += [(16 * 42, 64), (64, 8)]
    stem, *trunk, head, hidden, last = (0.03 * jax.random.normal(next(keys), s) for s in shapes)

    def convolve(planes, kernel):
        axes = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(planes, kernel, (1, 1), "SAME", dimension_numbers=axes)

    def evaluate(state):
        planes = jax.nn.relu(convolve(state.observation.astype(jnp.float32), stem))
        for first, second in zip(trunk[::2], trunk[1::2], strict=True):
            planes = jax.nn.relu(planes + convolve(jax.nn.relu(convolve(planes, first)), second))
        flat = jax.nn.relu(convolve(planes, head)).reshape(batch, -1)
        outputs = jax.nn.relu(flat @ hidden) @ last
        logits = jnp.where(state.legal_action_mask, outputs[:, :7], -1e9)
        return logits, jnp.tanh(outputs[:, 7]) * ~state.terminated

    def expand(_, key, action, state):
        after = jax.vmap(env.step)(state, action)
        reward = after.rewards[jnp.arange(batch), state.current_player]
        logits, value = evaluate(after)
        discount = jnp.where(after.terminated, 0.0, -1.0)
        step = mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        )
        return step, after

    @jax.jit
    def play(state, key):
        logits, value = evaluate(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        found = mctx.gumbel_muzero_policy(None, key, root, expand, SIMS, ~state.legal_action_mask)
        restart = jax.vmap(auto_reset(env.step, env.init))
        return restart(state, found.action, jax.random.split(key, batch))

    state = jax.vmap(env.init)(jax.random.split(next(keys), batch))

    def move() -> int:
        nonlocal state
        state = jax.block_until_ready(play(state, next(keys)))
        return batch * SIMS

    return rate(move)


def openspiel() -> float:
    """Its search asks for one position at a time, which our float32 back end answers."""
    import numpy as np
    import pyspiel
    from open_spiel.python.algorithms import mcts

    import games
    from games.sampling import sample
    from nets.alphazero import AlphaZeroNetwork
    from nets.export import to_onnx
    from nets.network import Architecture
    from nets.runtime import OnnxEvaluator

    rules, game = games.load("connect4"), pyspiel.load_game("connect_four")
    network = AlphaZeroNetwork(rules, Architecture(WIDTH, DEPTH)).eval()
    session = OnnxEvaluator(to_onnx(*network.parts(sample(rules).observations))).session
    answers: dict[bytes, list[np.ndarray]] = {}

    class Evaluator(mcts.Evaluator):
        def answer(self, state):
            view = np.array(state.observation_tensor(), np.float32).reshape(1, 3, 6, 7)
            if view.tobytes() not in answers:
                answers[view.tobytes()] = session.run(None, {"observations": view})
            return answers[view.tobytes()]

        def evaluate(self, state):
            return np.roll(self.answer(state)[1][0], state.current_player())

        def prior(self, state):
            weights = np.exp(self.answer(state)[0][0, state.legal_actions()])
            return list(zip(state.legal_actions(), weights / weights.sum(), strict=True))

    puct = mcts.SearchNode.puct_value
    bot = mcts.MCTSBot(
        game, 1.5, SIMS, Evaluator(), child_selection_fn=puct, dirichlet_noise=(0.25, 1)
    )
    state = game.new_initial_state()

    def move() -> int:
        nonlocal state
        root = bot.mcts_search(state)
        state.apply_action(root.best_child().action)
        state = game.new_initial_state() if state.is_terminal() else state
        return root.explore_count

    return rate(move)


if __name__ == "__main__":
    rates = {
        "zerocoach, int8": zerocoach("int8"),
        "zerocoach, float32": zerocoach("float32"),
        "OpenSpiel's Python search": openspiel(),
        "mctx with pgx": mctx_with_pgx(),
    }
    for name, found in rates.items():
        print(
            f"{name:28}{found:9,.0f} simulations a second {found / rates['mctx with pgx']:5.1f} x"
        )
