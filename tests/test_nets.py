"""Networks, checkpoints, and the inference server."""

import logging
import os
import subprocess
import sys
import threading
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toys import Table, interpreted

import games
from games import InputError
from games.loading import bundled_class, bundled_names
from games.native import NativeRules
from games.sampling import sample
from nets import export, server
from nets.alphazero import AlphaZeroNetwork, CellLogits
from nets.checkpoint import Checkpoint
from nets.network import Architecture
from nets.server import Server

CPU = torch.device("cpu")


def network_for(rules, seed=0):
    torch.manual_seed(seed)
    network = AlphaZeroNetwork(rules, Architecture(16, 1)).eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            layer.reset_parameters()  # so that the last layers have opinions too
    return network


@pytest.fixture(scope="module")
def connect4():
    return games.load("connect4")


@pytest.fixture
def saved(connect4, tmp_path):
    path = tmp_path / "one.pt"
    Checkpoint.of(network_for(connect4), connect4, {"sims": 7}, iteration=3).save(path)
    return path


@pytest.mark.parametrize(
    ("backend", "tolerance"), [("torch", 0), ("float32", 1e-5), ("int8", 0.05)]
)
@pytest.mark.parametrize("game", ["connect4", "othello:size=4", "pig:players=3"])
def test_every_back_end_agrees_with_torch(game, backend, tolerance, caplog):
    rules = games.load(game)
    network, views, served = network_for(rules), sample(rules).observations, Server(CPU, backend)
    evaluator = served.serve(network, views)
    assert (served.in_use, caplog.text) == (backend, "")
    for rows in (views[:1], views[:7], views[:64]):
        for found, true in zip(evaluator(rows), network(torch.from_numpy(rows)), strict=True):
            assert found == pytest.approx(true.detach().numpy(), abs=tolerance + 1e-6)


def test_a_row_gets_the_same_answer_in_any_batch(connect4):
    views = sample(connect4).observations
    evaluator = Server(CPU, "float32").serve(network_for(connect4), views)
    for size in (1, 2, 7):
        assert np.array_equal(evaluator(views[:size])[1], evaluator(views)[1][:size])


def test_an_evaluator_keeps_the_weights_that_it_was_given(connect4):
    network, views = network_for(connect4), sample(connect4).observations
    evaluator = Server(CPU, "torch").serve(network, views)
    before = evaluator(views)[0]
    network.load_state_dict(network_for(connect4, seed=1).state_dict())
    assert np.array_equal(evaluator(views)[0], before)


@pytest.mark.parametrize("fault", ["fails", "strays", "export fails"])
def test_a_faulty_back_end_gives_way_to_the_next(connect4, fault, monkeypatch, caplog, tmp_path):
    other, views = network_for(connect4, seed=1), sample(connect4).observations
    other.body.value.bias.data += 1

    def broken(*args, **keywords):
        raise RuntimeError("out of order")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if fault == "fails":
        monkeypatch.setattr("onnxruntime.quantization.quantize_static", broken)
    elif fault == "strays":
        monkeypatch.setattr(server, "quantised", lambda *_: export.to_onnx(*other.parts(views)))
    else:
        monkeypatch.setattr(server, "to_onnx", broken)
    served = Server(CPU, "int8")
    for _ in range(2):
        served.serve(network_for(connect4), views)
    assert served.in_use == ("torch" if fault == "export fails" else "float32")
    assert caplog.text.count("int8 inference failed") == 1
    assert ("strays from torch" if fault == "strays" else "out of order") in caplog.text
    assert not list(tmp_path.iterdir())


def test_the_newer_exporter_stands_in_for_the_older(monkeypatch):
    rules, served = interpreted(Table()), Server(CPU, "float32")
    monkeypatch.setattr(export, "_traced", None)
    served.serve(network_for(rules), sample(rules).observations)
    assert served.in_use == "float32"


@pytest.mark.parametrize("has_handler", [False, True])
def test_an_export_silences_only_its_own_advice(connect4, has_handler, monkeypatch, capsys):
    network, mine = network_for(connect4), logging.getLogger("a.program")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(mine, "handlers", [logging.StreamHandler()] if has_handler else [])

    def speak():
        mine.warning("from another thread")
        warnings.warn("also heard", stacklevel=1)

    def meanwhile(*_):
        thread = threading.Thread(target=speak)
        thread.start()
        thread.join()

    network.register_forward_hook(meanwhile)
    [part] = network.parts(sample(connect4).observations)
    with warnings.catch_warnings(record=True, action="always") as heard:
        export.quantised(export.to_onnx(part), part)
    assert capsys.readouterr().err == "from another thread\n"
    assert [str(warning.message) for warning in heard] == ["also heard"]
    assert logging.root.handlers == logging.root.filters == []


@pytest.mark.parametrize(("given", "found"), [(None, "1"), ("0", "0")])
def test_telemetry_is_off_unless_the_user_says_otherwise(given, found, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    if given:
        monkeypatch.setenv("ORT_DISABLE_TELEMETRY", given)
    code = "import nets, os, sys; print('onnxruntime' in sys.modules, os.environ[sys.argv[1]])"
    command = [sys.executable, "-c", code, "ORT_DISABLE_TELEMETRY"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    assert printed.split() == ["False", found]


def test_each_move_reads_its_own_cell():
    head = CellLogits(1, actions=5, layout=games.Layout(2, 2, cells=[3, 0, 3, -1]))
    head.planes.weight.data, head.planes.bias.data = torch.ones(2, 1, 1, 1), torch.tensor([0, 0.5])
    assert head(torch.tensor([[[[1.0, 2.0], [3.0, 4.0]]]])).tolist() == [[4, 1, 4.5, 0, 0]]


def test_a_checkpoint_describes_itself(saved, connect4):
    loaded, views = Checkpoint.load(saved), torch.from_numpy(sample(connect4).observations)
    assert (loaded.game.spec, loaded.search, loaded.iteration) == ("connect4", {"sims": 7}, 3)
    assert torch.equal(loaded.network(connect4)(views)[0], network_for(connect4)(views)[0])
    with pytest.raises(InputError, match="is for the game connect4, not tictactoe"):
        loaded.network(games.load("tictactoe"))


@pytest.mark.parametrize("damage", ["empty", "cut", "overwritten"])
def test_a_damaged_checkpoint_is_refused(saved, damage):
    data = saved.read_bytes()
    half = len(data) // 2
    overwritten = data[:half] + bytes(4096) + data[half + 4096 :]
    saved.write_bytes({"empty": b"", "cut": data[:half], "overwritten": overwritten}[damage])
    with pytest.raises(InputError, match="damaged"):
        Checkpoint.load(saved)


def test_a_newer_checkpoint_is_refused_by_name(saved):
    torch.save(torch.load(saved) | {"version": 99}, saved)
    with pytest.raises(InputError, match="format version 99"):
        Checkpoint.load(saved)


def test_a_pickled_object_runs_nothing(saved, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"weights": Maker()}, saved)
    with pytest.raises(InputError):
        Checkpoint.load(saved)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_game_gets_a_network(name):
    rules = NativeRules(bundled_class(name)(), name)
    view = rules.observe(rules.roll(rules.start(), np.random.default_rng(0)))
    logits, values = network_for(rules)(torch.from_numpy(view[None]))
    assert (logits.shape, values.shape) == ((1, rules.actions), (1, rules.players))


def test_a_machine_that_is_slow_at_first_does_not_decide_which_call_is_quicker(monkeypatch):
    now = [0.0]

    def taking(seconds):
        def evaluator():
            now[0] += seconds * (3 if now[0] < 0.03 else 1)

        return evaluator, ()

    monkeypatch.setattr("nets.server.time", SimpleNamespace(perf_counter=lambda: now[0]))
    assert server.timed([taking(0.002), taking(0.003)]) == pytest.approx([0.002, 0.003])
