import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import games
from games.sampling import sample
from nets.alphazero import AlphaZeroNetwork
from nets.checkpoint import Checkpoint
from nets.network import Architecture


def assert_agrees(file, checkpoint, rules):
    session = onnxruntime.InferenceSession(file)
    network = Checkpoint.load(checkpoint).network(rules)
    for batch in (1, 2, 37):
        observations = sample(rules).observations[:batch]
        answers = session.run(["logits", "values"], {"observations": observations})
        with torch.no_grad():
            for answer, truth in zip(answers, network(torch.from_numpy(observations)), strict=True):
                np.testing.assert_allclose(answer, truth.numpy(), atol=1e-5)
    return session


def test_the_file_agrees_with_the_checkpoint_and_explains_itself(cli, tiny_run):
    assert cli("export", tiny_run.path, "--out", "net.onnx", "--json").json == {"out": "net.onnx"}
    onnx.checker.check_model("net.onnx", full_check=True)
    session = assert_agrees("net.onnx", tiny_run.best, games.load("tictactoe"))
    about = session.get_modelmeta().custom_metadata_map
    assert (about["game"], about["iteration"]) == ("tictactoe", "2")
    assert session.get_inputs()[0].shape == ["batch", *json.loads(about["observation_shape"])]
    assert [output.shape for output in session.get_outputs()] == [["batch", 9], ["batch", 2]]
    assert "softmax" in about["logits"] and "mover first" in about["values"]


def test_an_mlp_for_three_is_written_beside_its_checkpoint(cli, tmp_path):
    rules = games.load("pig:players=3")
    network, generator = (
        AlphaZeroNetwork(rules, Architecture(16, 1)),
        torch.Generator().manual_seed(0),
    )
    for weights in network.parameters():  # a blank network would agree with anything blank
        torch.nn.init.normal_(weights, std=0.3, generator=generator)
    Checkpoint.of(network, rules, {}, 0).save(tmp_path / "pig.pt")
    assert cli("export", "pig.pt").status == 0
    assert_agrees("pig.onnx", tmp_path / "pig.pt", rules)


@pytest.mark.parametrize(("out", "cause"), [("best.pt", ".onnx"), ("no/such.onnx", "Cannot write")])
def test_a_bad_target_is_refused(cli, tiny_run, out, cause):
    outcome = cli("export", tiny_run.path, "--out", out)
    assert outcome.status == 2 and cause in outcome.err


def test_a_player_without_a_network_is_refused(cli):
    outcome = cli("export", "rollout:200", "--game", "tictactoe")
    assert outcome.status == 2 and "has no network" in outcome.err
