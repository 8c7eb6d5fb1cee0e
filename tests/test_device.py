"""The device thread, with the CPU as a stand-in, and on a GPU where there is one."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import TINY
from test_learning import examples_of
from test_nets import network_for

import games
from coach import Coach, Config
from coach.defaults import choose_algorithm, games_in_flight
from coach.learner import Learner
from coach.recorded import RecordedLearner
from games import InputError
from games.sampling import sample
from nets import device, server
from nets.device import CPU, DeviceEvaluator, exclusively, find_device, on_device, record_graph
from nets.server import Server, TorchEvaluator
from nets.snapshot import Snapshot

CUDA = torch.device("cuda")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def network():
    return network_for(games.load("connect4"))


@pytest.fixture(scope="module")
def views():
    return sample(games.load("connect4")).observations


def watched(hook):
    """A stand-in for a GPU, which shows each batch to `hook`."""
    network = network_for(games.load("connect4"))
    network.register_forward_pre_hook(lambda _, inputs: hook(inputs[0]))
    return DeviceEvaluator(network, CPU)


def ask_at_once(evaluator, network, views, tolerance):
    batches = [views[rows : 2 * rows] for rows in range(1, 9)]
    with ThreadPoolExecutor(len(batches)) as askers:
        answers = list(askers.map(evaluator, batches))
    for batch, answer in zip(batches, answers, strict=True):
        for found, true in zip(answer, TorchEvaluator(network)(batch), strict=True):
            assert found == pytest.approx(true, abs=tolerance)


def test_merged_batches_return_to_their_askers(network, views):
    sizes, everyone_has_asked = [], threading.Event()
    evaluator = watched(lambda batch: sizes.append(len(batch)))

    def keep_busy():
        while len(evaluator._waiting) < 8:
            time.sleep(0.001)
        everyone_has_asked.set()

    device._device_thread.submit(keep_busy)
    ask_at_once(evaluator, network, views, 1e-5)
    assert everyone_has_asked.is_set()
    assert sizes == [64]  # 36 rows


def test_the_device_sees_one_thread_and_few_sizes(views):
    seen = set()
    evaluator = watched(lambda batch: seen.add((threading.current_thread(), len(batch))))
    for rows in range(1, 100, 3):
        asker = threading.Thread(target=evaluator, args=(views[:rows],))
        asker.start()
        asker.join()
    thread = on_device(CUDA, lambda: on_device(CUDA, threading.current_thread))
    assert seen == {(thread, size) for size in (16, 32, 64, 128)}


def test_a_failure_reaches_the_asker_and_spares_the_thread(views):
    evaluator = watched(lambda batch: 1 / (len(batch) - 32) and None)
    with pytest.raises(ZeroDivisionError):
        evaluator(views[:20])
    assert len(evaluator(views[:3])[0]) == 3


def test_a_card_without_kernels_is_not_taken(monkeypatch, caplog, request):
    def no_kernels(*args, **keywords):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging...")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.ones", no_kernels)
    for remembered in (device._fault, device._working_card):
        remembered.cache_clear()
        request.addfinalizer(remembered.cache_clear)
    assert find_device("auto") == find_device("auto") == CPU
    assert caplog.text.count("no kernel image") == 1
    with pytest.raises(InputError, match=r"no kernel image is available\. Use --device cpu"):
        find_device("cuda")


@pytest.mark.parametrize(("row_seconds", "wanted"), [(1e-6, False), (1e-4, True)])
def test_a_card_must_beat_the_cores(row_seconds, wanted, network, views, monkeypatch):
    now = [0.0]

    def serve(self, network, observations):
        def evaluator(rows):  # a card takes a millisecond for any batch
            now[0] += len(rows) * row_seconds if self.device == CPU else 1e-3

        return evaluator

    monkeypatch.setattr(Server, "serve", serve)
    monkeypatch.setattr(server.time, "perf_counter", lambda: now[0])
    assert server.beats_cpu(CUDA, network, views, batch=64, threads=4) == wanted


def test_a_card_that_is_slower_is_left_alone(monkeypatch, tmp_path, cli):
    for module in ("preflight", "alphazero", "bench"):
        monkeypatch.setattr(
            f"coach.{module}.find_device", lambda name: CPU if name == "cpu" else CUDA
        )
    monkeypatch.setattr("coach.preflight.beats_cpu", lambda *args: False)
    chosen, on_cpu = (Coach("connect4", Config(device=name), tmp_path) for name in ("auto", "cpu"))
    assert chosen.config == on_cpu.config

    served_on = []
    monkeypatch.setattr(
        "coach.bench.Server", lambda device, backend: served_on.append(device) or Server(CPU)
    )
    assert cli("bench", "connect4", "--seconds", 0.5, "--sims", 2, "--threads", 1).status == 0
    assert served_on == [CPU]


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_a_device_that_bears_one_thread_gets_the_learner_there(algorithm, cli, monkeypatch):
    seen = set()

    def noting(real):
        def call(*args):
            seen.add((real.__name__, threading.current_thread().name.partition("_")[0]))
            return real(*args)

        return call

    monkeypatch.setattr("nets.device.on_device", lambda _, job, real=on_device: real(CUDA, job))
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    for name in ("_tensor", "_descend", "_load"):
        monkeypatch.setattr(Learner, name, noting(getattr(Learner, name)))
    train = ["train", "tictactoe", "--algorithm", algorithm, *TINY, "--network.backend", "torch"]
    assert cli(*train, "--iterations", 1).status == cli(*train, "--iterations", 2).status == 0
    assert seen == {(name, device.THREAD_NAME) for name in ("_tensor", "_descend", "_load")}


@pytest.mark.parametrize("threads", [1, 4, 16])
def test_more_threads_keep_no_more_moves_in_flight_than_an_iteration_has(threads, network, views):
    rules = games.load("connect4")
    algorithm = choose_algorithm(rules, Config(iterations=1, threads=threads, device="cpu"))
    each = games_in_flight(algorithm, Snapshot(network, None, "", views, 0), threads)
    assert each >= 16 and threads * each * sample(rules).length / 2 < 1.05 * 4000


def test_a_timed_run_keeps_no_more_moves_in_flight_than_its_memory_allows(network, views):
    rules = games.load("connect4")
    config = Config(minutes=10, threads=64, device="cpu", replay={"memory_mb": 20})
    evaluator = Server(CPU, "torch").serve(network, views)
    champion = Snapshot(network, evaluator, "", views, 0)
    games_at_once = 64 * games_in_flight(choose_algorithm(rules, config), champion, 64)
    moves = games_at_once * sample(rules).length / 2
    assert moves * views[0].nbytes < 1.05 * 10 * 2**20


@pytest.mark.parametrize("where", [CPU, pytest.param(CUDA, marks=needs_cuda)], ids=str)
@pytest.mark.parametrize(
    ("game", "optimiser"), [("connect4", "muon"), ("draughts", "adam"), ("pig", "sgd")]
)
def test_recorded_updates_are_the_plain_learners(where, game, optimiser, monkeypatch):
    monkeypatch.setattr("nets.alphazero.PLACED_DROPOUT", 0.0)
    if where == CPU:  # which has no graphs, but shows that the padding and the rate are right
        monkeypatch.setattr(
            RecordedLearner,
            "_step_at_peak",
            lambda learner, batch: Learner._learn_from(learner, batch, learner._peak_rate),
        )
    rules = games.load(game)
    settings = {"optimiser": optimiser, "precision": "float64", "batch_size": 16}
    config = Config(learner=settings, network={"width": 16, "depth": 1}, device="cpu")
    algorithm, examples = choose_algorithm(rules, config), examples_of(rules, 4, search={"sims": 4})

    def train(learner):
        rng = np.random.default_rng(0)
        learner.add(examples)
        losses = [learner.fit([0.1, 0.6, 0.7], rng), learner.fit([0.8, 0.9], rng)]
        learner.roll_back(learner.frozen_network())  # which brings new optimisers
        losses.append(learner.fit([0.1, 0.2, 0.9], rng))
        return losses, learner.frozen_network().state_dict()

    untrained = algorithm.untrained_network()
    recorded = train(RecordedLearner(algorithm, untrained, where))
    plain = train(Learner(algorithm, untrained, where))
    torch.testing.assert_close(recorded, plain, rtol=1e-4, atol=1e-5)


@needs_cuda
def test_dropout_goes_on_while_graphs_are_recorded(network, views):
    ones = torch.ones(8, device=CUDA)
    with ThreadPoolExecutor(1) as searcher:
        serving = searcher.submit(lambda: [Server(CUDA).serve(network, views) for _ in range(10)])
        while not serving.done():
            exclusively(CUDA, lambda: torch.nn.functional.dropout(ones))
            time.sleep(1e-4)
    assert all(np.isfinite(evaluator(views)[0]).all() for evaluator in serving.result())


@needs_cuda
def test_an_old_graph_may_be_collected_during_a_recording():
    ones = torch.ones(8, device=CUDA)
    old = [record_graph(lambda: ones + 1, CUDA) for _ in range(2)]

    def job():
        old.pop()
        return ones * 3

    graph, output = record_graph(job, CUDA)
    graph.replay()
    assert output.tolist() == [3] * 8


@needs_cuda
@pytest.mark.parametrize(
    ("backend", "used"), [("auto", "float16"), ("float32",) * 2, ("torch",) * 2]
)
def test_a_gpu_agrees_with_the_cpu(backend, used, network, views, caplog):
    served = Server(CUDA, backend)
    evaluator = served.serve(network, views)
    assert (served.in_use, caplog.text) == (used, "")
    for _ in range(5):
        ask_at_once(evaluator, network, views, 5e-3)


@needs_cuda
def test_old_champions_leave_no_memory_on_the_gpu(network, views):
    reserved = []
    for _ in range(12):
        Server(CUDA).serve(network, views)(views[np.arange(1000) % len(views)])
        gc.collect()
        reserved.append(torch.cuda.memory_reserved())
    assert max(reserved[6:]) <= max(reserved[:6])


@needs_cuda
@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_a_run_on_a_gpu_resumes_and_plays_anywhere(algorithm, cli):
    train = ["train", "connect4", "--algorithm", algorithm, "--out", "run", *TINY, "--threads", 2]
    for iterations, where in enumerate(["cuda", "cuda", "cpu", "cuda"], start=1):
        outcome = cli(*train, "--iterations", iterations, "--device", where, "--json")
        assert (outcome.json["iterations"], outcome.err) == (iterations, "")
    match = cli("pit", "run", "random", "--games", 8, "--sims", 8, "--device", "cuda", "--json")
    assert match.json["games"] == 8
