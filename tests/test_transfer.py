"""The pooled network's heads, and what carries over to a larger network or another board."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY
from toys import ignorant, self_play

import games
from coach import Coach, Config, Iteration, Run
from coach.alphazero import AlphaZero
from coach.configfile import read_config
from coach.learner import Learner
from games import Layout
from games.bundled.tictactoe import TicTacToe
from games.sampling import sample
from mcts import SearchSettings
from mcts.search import Search
from nets.alphazero import AlphaZeroNetwork, PairLogits, PooledResNet
from nets.checkpoint import Checkpoint
from nets.network import Architecture
from nets.server import Server
from nets.transfer import can_grow, carry_over, grow


def opinionated(rules, width=8, depth=1, family="pooled"):
    torch.manual_seed(0)
    network = AlphaZeroNetwork(rules, Architecture(width, depth, family=family))
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            layer.reset_parameters()
    network.train()(torch.from_numpy(sample(rules).observations))  # moves its statistics
    return network.eval()


@pytest.mark.parametrize(
    ("game", "family"),
    [("connect4", "pooled"), ("connect4", ""), ("draughts", "pooled"), ("pig", "")],
)
def test_a_grown_network_gives_the_same_answers_and_all_of_it_learns(game, family):
    rules = games.load(game)
    views = torch.from_numpy(sample(rules).observations[:32])
    small = opinionated(rules, family=family)
    large = AlphaZeroNetwork(rules, Architecture(12, 3, family=family)).eval()
    assert can_grow(small, large) and not can_grow(large, small)
    grow(small, large)
    for found, wanted in zip(large(views), small(views), strict=True):
        assert torch.allclose(found, wanted, atol=1e-5) and wanted.std() > 1e-3

    before = [weight.clone() for weight in large.body.trunk.parameters()]
    optimiser = torch.optim.Adam(large.train().parameters())
    for _ in range(3):
        optimiser.zero_grad()
        sum(output.square().mean() for output in large(views)).backward()
        optimiser.step()
    for weight, old in zip(large.body.trunk.parameters(), before, strict=True):
        assert (weight != old)[8:].any()


@pytest.mark.parametrize(("backend", "tolerance"), [("float32", 1e-4), ("int8", 0.08)])
@pytest.mark.parametrize("game", ["connect4", "draughts"])
def test_the_back_ends_run_the_pooled_network(game, backend, tolerance, caplog):
    rules = games.load(game)
    network, views = opinionated(rules, 16), sample(rules).observations
    evaluator = (server := Server(torch.device("cpu"), backend)).serve(network, views)
    assert (server.in_use, caplog.text) == (backend, "")
    for found, wanted in zip(evaluator(views), network(torch.from_numpy(views)), strict=True):
        assert found == pytest.approx(wanted.detach().numpy(), abs=tolerance)


def test_a_move_between_two_cells_reads_both():
    head = PairLogits(2, 4, Layout(1, 3, pairs=[(0, 2), (2, 1), (-1, 1)]))
    with torch.no_grad():
        for channel, layer in enumerate((head.origins, head.targets)):
            layer.weight.zero_()[0, channel] = 1
            layer.bias.zero_()
    features = torch.tensor([[[[2.0, 3, 5]], [[7, 11, 13]]]])
    assert head(features).tolist() == [[2 * 13, 5 * 11, 0, 0]]


def test_a_large_action_space_costs_few_weights():
    pairs = [(origin, target) for origin in range(225) for target in range(225)]
    body = PooledResNet((4, 15, 15), len(pairs), 2, 32, 2, Layout(15, 15, pairs=pairs))
    assert sum(weight.numel() for weight in body.parameters()) < 500_000


def test_init_carries_the_convolutions_to_another_board_and_says_so(cli):
    small = games.load("hex:size=3")
    Checkpoint.of(given := opinionated(small), small, {}, 1).save(Run(".").best)
    flags = ["--iterations", 1, "--out", "run", *TINY, "--gate.test", "none"]
    result = cli("train", "hex:size=4", "--init", "best.pt", *flags)
    assert "carry over to hex:size=4, except from_placed, policy, which" in result.err
    taken = Checkpoint.load(Run("run").best).weights
    kept = [name for name in taken if torch.equal(taken[name], given.state_dict()[name])]
    assert {name.split(".")[1] for name in taken.keys() - kept} == {"from_placed", "policy"}
    result = cli("train", "tictactoe", "--init", "best.pt", *flags, "--out", "other")
    assert result.status == 2 and "is for the game hex:size=3" in result.err


def test_a_longer_resume_grows_the_network_unless_its_size_was_chosen(
    tiny_run, tmp_path, caplog, monkeypatch
):
    config = Config(iterations=1, threads=1, selfplay={"examples": 20}, gate={"test": "none"})
    run = Coach("tictactoe", config, tmp_path).learn()
    first = Checkpoint.load(run.best).architecture

    def size(out, **settings):
        network = Coach("tictactoe", Config(threads=1, **settings), out).config.network
        return network.width, network.depth

    assert size(run.path, minutes=1) == (first.width, first.depth)
    assert size(run.path, minutes=600, network={"depth": 3}) == (first.width, 3)
    assert size(run.path, minutes=600, collect_only=True) == (first.width, first.depth)
    assert size(tiny_run.path, minutes=600) == (8, 1)
    with monkeypatch.context() as patch:
        patch.setattr(TicTacToe, "defaults", {"network": {"depth": first.depth}})
        assert size(run.path, minutes=600) == (first.width, first.depth)
    assert not caplog.text
    assert np.greater(size(run.path, minutes=600), (first.width, first.depth)).all()
    assert "The network grows" in caplog.text


def planned_sizes(out, game="connect4", **settings):
    """The depth and width of a run's networks, by the minute until which each serves."""
    setup = Coach(game, Config(threads=2, device="cpu", **settings), out)._setup
    networks = {**setup.early, settings["minutes"]: setup.untrained}
    return {
        round(minute, 2): (network.architecture.depth, network.architecture.width)
        for minute, network in networks.items()
    }


def test_a_new_timed_run_passes_through_the_sizes_of_shorter_ones(tmp_path):
    # 42 cells on two cores: the first two sizes suit runs of up to 2.1 and 8.4 minutes.
    assert planned_sizes(tmp_path, minutes=2) == {2: (1, 32)}
    assert planned_sizes(tmp_path, minutes=10) == {0.42: (1, 32), 1.68: (2, 32), 10: (3, 32)}
    assert planned_sizes(tmp_path, minutes=10, network={"depth": 3}) == {10: (3, 32)}
    assert planned_sizes(tmp_path, minutes=10, iterations=5) == {10: (3, 32)}


@pytest.mark.parametrize("resumes", [False, True])
def test_a_run_grows_when_it_is_due_or_else_on_its_resume(tmp_path, monkeypatch, learners, resumes):
    config = Config(minutes=10, threads=1, selfplay={"examples": 20}, gate={"test": "none"})
    minutes = []
    monkeypatch.setattr("coach.budget.Budget.elapsed", lambda self: sum(minutes) * 60.0)
    monkeypatch.setattr("coach.loop.close", lambda *args: [])

    def observe(record):
        if isinstance(record, Iteration):
            minutes.append(0.4)  # 9 cells on one core: it is due at 0.18 and at 0.72 minutes
            if resumes or record.iteration == 3:
                coach.stop()

    coach = Coach("tictactoe", config, tmp_path, observers=[observe])
    for _ in range(1 + resumes):
        run = coach.learn()
    depths = [Checkpoint.load(path).architecture.depth for path in run.checkpoints]
    assert depths == ([1, 1, 3] if resumes else [1, 1, 2, 3])
    assert learners[-1].updates == sum(line["updates"] for line in run.metrics()[resumes:])


def test_a_learner_that_grows_keeps_its_answers_and_owes_no_more_updates():
    rules = games.load("tictactoe")
    algorithm = AlphaZero(rules, Config(learner={"batch_size": 8}))
    learner = Learner(algorithm, opinionated(rules), torch.device("cpu"))
    learner.add(self_play(Search(rules, SearchSettings(), ignorant(rules)), 1)[0].examples)
    learner.fit([0, 0, 0], np.random.default_rng(0))
    learner.unseen = 0
    views = torch.from_numpy(sample(rules).observations)
    before = learner.frozen_network()(views)
    learner.grow_into(algorithm.build(Architecture(12, 2, family="pooled")))
    torch.testing.assert_close(learner.frozen_network()(views), before)
    assert learner.unseen == 0
    learner.fit([0, 0, 0], np.random.default_rng(0))
    assert learner.network.body.trunk[-1].second[1].weight.any()  # the new block has woken


def test_a_variant_keeps_its_own_range_of_values():
    three, two = (opinionated(games.load(name)) for name in ("pig:players=3", "pig"))
    assert three.value_scale != 1
    carry_over(three.state_dict(), two)
    assert two.value_scale == 1


def test_repeating_init_does_not_shrink_a_run_that_has_grown(tiny_run, tmp_path):
    small = {"threads": 1, "selfplay": {"examples": 20}, "gate": {"test": "none"}}
    grown = Config(iterations=1, network={"width": 12}, **small)
    Coach("tictactoe", grown, tmp_path, init=tiny_run.best).learn()
    again = Coach("tictactoe", Config(iterations=2), tmp_path, init=tiny_run.best)
    assert again.config.network.width == 12


def test_a_run_of_the_first_release_keeps_its_family_without_its_settings(tmp_path):
    run = Run(shutil.copytree(Path(__file__).parent / "promised/alphazero-1", tmp_path / "run"))
    run.config_file.unlink()
    assert Coach("tictactoe", Config(iterations=9), run.path).config.network.family == "resnet"


@pytest.mark.parametrize(("least", "shares"), [(None, (1, 2, 3)), (3, (1, 2, 3)), (4, (0, 0, 6))])
def test_a_candidate_is_the_weighted_mean_of_a_long_enough_fit_and_keeps_a_mask(least, shares):
    rules = games.load("tictactoe")
    algorithm = AlphaZero(rules, Config(learner={"batch_size": 8}))
    if least:
        algorithm.least_averaged = least
    network = opinionated(rules, family="")
    network.register_buffer("mask", torch.tensor([0, -torch.inf]))
    learner = Learner(algorithm, network, torch.device("cpu"))
    learner.add(self_play(Search(rules, SearchSettings(), ignorant(rules)), 1)[0].examples)
    seen = []

    def schedule():
        for _ in range(3):
            yield 0
            seen.append(learner.network.body.value.weight.detach().clone())

    learner.fit(schedule(), np.random.default_rng(0))
    candidate = learner.frozen_network()
    mean = sum(share * weight for share, weight in zip(shares, seen, strict=True)) / 6
    assert torch.allclose(candidate.body.value.weight, mean)
    assert candidate.mask.tolist() == [0, -torch.inf]


def test_a_resume_derives_again_what_nobody_has_stated(cli, monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    train = ["train", "tictactoe", "--out", "run", "--collect-only", "--threads", 1]
    train += ["--selfplay.examples", 20, "--network.backend", "torch"]

    def after(iterations, affordable, *flags):
        monkeypatch.setattr("coach.alphazero.SIMS", affordable)
        assert cli(*train, "--iterations", iterations, *flags).status == 0
        search = read_config(Run("run").config_file)["search"]
        return search["sims"], search["gumbel_moves"]

    assert after(1, 4) == (4, 2)
    assert after(2, 12) == (12, 6)
    assert after(3, 12, "--search.sims", 8) == after(4, 20) == (8, 4)


@pytest.mark.parametrize(
    ("game", "family", "warning"),
    [("tictactoe", "mlp", "takes resnet"), ("pig", "lstm", "takes mlp"), ("pig", "mlp", "")],
)
def test_alphazero_says_when_it_cannot_build_a_family(tmp_path, caplog, game, family, warning):
    Coach(game, Config(network={"family": family}), tmp_path)
    assert warning in caplog.text and bool(caplog.text) == bool(warning)


@pytest.mark.parametrize(("width", "is_warned"), [(4, True), (12, False)])
def test_a_resume_says_when_it_starts_a_new_network(cli, tiny_run, width, is_warned):
    shutil.copytree(tiny_run.path, "run")
    flags = ["--out", "run", "--iterations", 2, "--threads", 1, "--network.width", width]
    assert ("A new network starts" in cli("train", "tictactoe", *flags).err) == is_warned
