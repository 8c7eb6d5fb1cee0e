"""MuZero (Schrittwieser et al., 2020): the search runs in a learned model, and needs no rules."""

import logging
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from coach.algorithm import Algorithm, Loss, ToTensor
from coach.examples import TERMINATED, TRUNCATED, Episodes, Trajectory, compact
from coach.muzero.loss import Batch, unrolled_loss
from coach.muzero.replay import EpisodeBuffer
from games import InputError, Rules
from games.sampling import sample
from games.watchdog import usable_cores
from mcts.latent import imagined_moves
from nets.alphazero import POOLED, is_board
from nets.muzero import MuZeroNetwork
from nets.network import Architecture

log = logging.getLogger("zerocoach")

SMALL_BOARD = 16  # cells
LONG_EPISODE = 750  # steps
SIZES = ("width", "depth", "family", "latent")


class MuZero(Algorithm):
    iteration_share = 0.25  # its targets go stale sooner, and it trains longer
    least_averaged = 1000
    reports_games = True
    reuse_flag, window_flag = "--muzero.updates-per-step", "--muzero.window-steps"

    @property
    def is_offline(self) -> bool:  # type: ignore[override]
        return self.config.reanalyse.share == 1

    def defaults(self, minutes: float | None) -> dict[str, Any]:
        rules, config = self.rules, self.config
        is_environment = not rules.copyable
        shape = rules.observation_shape
        is_large = is_board(shape) and math.prod(shape[1:]) > SMALL_BOARD
        family = config.network.family or ("resnet" if is_large else "mlp")
        convolves = family.startswith("resnet")
        is_long = (minutes or 0) > 60
        width = 64 if is_environment and not is_long else 128
        sims = 16 if is_environment else 32
        if "sims" in config.search.model_fields_set:
            sims = config.search.sims
        elif not config.muzero.unroll:  # its dynamics would be noise
            sims = 0
        learner = {"weight_decay": 0.01}
        if config.learner.optimiser == "muon":
            learner["learning_rate"] = 0.003
        shared: dict[str, Any] = {
            # A small model's time goes to Python, so threads would only take the GIL from each
            # other. Rules that are not compiled get processes.
            "threads": 1 if rules.compiled and not convolves else usable_cores(),
            "network": {
                "family": family,
                "width": width,
                "depth": 1 if convolves else 2,
                "latent": (32 if is_long else 16) if convolves else width // 2,
                "backend": "float32",  # rounding would add up along a line of search
            },
            "learner": learner,
        }
        search = {"sims": sims, "match_rule": "gumbel", "exploration": 1.25, "gumbel_scale": 0.05}
        if is_environment:
            return shared | {
                "search": search | {"discount": 0.995},
                "selfplay": {"parallel_games": 8, "random_moves": 0.04, "opening_plies": 0},
            }
        muzero = {"unroll": 3, "td_steps": 2, "updates_per_step": 0.03, "consistency_weight": 0}
        if not rules.scored:
            muzero["support"] = math.ceil(math.sqrt(max(map(abs, rules.result_range))))
        return shared | {
            "search": search,
            "selfplay": {"parallel_games": 64, **self._exploration_defaults()},
            "muzero": muzero,
            "reanalyse": {"share": 0.0},  # new games cost no more than old ones
        }

    def check(self, has_stored_examples: bool) -> None:
        refuse_dice(self.rules, " Use AlphaZero.")
        if self.config.network.family == POOLED:
            raise InputError("The family pooled is AlphaZero's. For boards, MuZero has resnet.")
        if not (self.config.muzero.unroll or has_stored_examples):
            log.warning(
                "At --muzero.unroll 0 the model learns no dynamics, so no search can improve its "
                "policy. That suits imitating --examples."
            )
        if not self.is_offline:
            return
        config, pools = self.config, self.config.reanalyse
        offline = "--reanalyse.share 1 trains offline"
        if not has_stored_examples:
            raise InputError(
                f"{offline}, and there are no episodes. Name some with --examples PATH."
            )
        if not (
            pools.pool_all or pools.pool_recent or pools.pool_best or pools.pool_demonstrations
        ):
            raise InputError(f"{offline}, and every pool is off. Try --reanalyse.pool-all 1000.")
        if config.collect_only or not (config.minutes or config.iterations):
            raise InputError(
                f"{offline}, so it plays no steps. Bound it by --minutes or --iterations."
            )

    def architecture(self, net: str | None) -> Architecture:
        settings = self.config.muzero
        sizes = self.config.network.model_dump(include=set(SIZES))
        return Architecture(
            **(sizes if net is None else {"custom": net}),
            algorithm="muzero",
            support=0 if settings.loss == "squared" else settings.support,
            has_rewards=settings.reward_weight > 0,
        )

    @staticmethod
    def settings_for(architecture: Architecture, stored: dict[str, Any]) -> dict[str, Any]:
        made = asdict(architecture)
        return {
            "network": {name: made[name] for name in SIZES if made[name] or name == "depth"},
            "muzero": {"support": made["support"]} if made["support"] else {"loss": "squared"},
        }

    def examples(self, trajectory: Trajectory, bootstrap_weight: float) -> Episodes:
        return episode_of(trajectory)

    def replay_buffer(self) -> EpisodeBuffer:
        return EpisodeBuffer(self.rules, self.config)

    def loss(self, network: MuZeroNetwork, batch: Batch, tensor: ToTensor) -> Loss:
        return unrolled_loss(network, batch, self.config, tensor)

    def updates_for(self, rows: int) -> int:
        return math.ceil(self.config.muzero.updates_per_step * rows)

    def rescale(self, network: MuZeroNetwork, replay: EpisodeBuffer) -> None:
        assert replay.window is not None
        network.standardise(replay.window.observation)
        replay.warn_if_out_of_reach(network.support)

    def gate_sims(self, rejections: int) -> int:
        """An episode's moves cannot share a batch, so long ones would make the gate crawl."""
        is_long = not self.rules.copyable and self.rules.max_moves > LONG_EPISODE
        return math.ceil(self.config.search.sims / (2 if is_long else 1))

    def branching(self) -> int:
        return imagined_moves(self.rules, self.config.search.children)

    def activations(self) -> int:
        network = self.config.network
        layers = (2 * (network.depth or 0) + 1) * (self.config.muzero.unroll + 1)
        return layers * (network.width or 0)


def refuse_dice(rules: Rules, advice: str = "") -> None:
    """An environment's chance is hidden in its steps, and the model learns its mean."""
    if rules.copyable and sample(rules).has_dice:
        raise InputError(f"MuZero's model has no dice, and {rules.name} has.{advice}")


def episode_of(trajectory: Trajectory) -> Episodes:
    """The whole game, with one more row for its end. Targets are made when it is sampled."""
    columns = trajectory.shared_columns()
    nothing = np.zeros_like(trajectory.paid[0])
    is_truncated = trajectory.final_value is not None
    last_row = {
        "game": trajectory.game,
        "network": trajectory.network,
        "search_value": trajectory.final_value if is_truncated else nothing,
        "move_count": 0,
    }
    for name, value in last_row.items():
        columns[name] = np.concatenate([columns[name], np.array([value], columns[name].dtype)])
    columns["observation"] = compact(trajectory.observation)
    columns["mover"] = trajectory.mover
    return Episodes(
        **columns,
        move=np.array([*trajectory.move, TRUNCATED if is_truncated else TERMINATED], np.int32),
        reward=np.array([*trajectory.rewards(discount=1), nothing], np.float32),
    )
