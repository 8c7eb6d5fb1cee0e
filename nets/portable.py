"""A checkpoint as an ONNX file that explains itself, for programs that know nothing of ours."""

import json

import onnx

from games import Rules
from games.sampling import sample
from nets.checkpoint import Checkpoint
from nets.export import INPUT, OUTPUTS, to_onnx

VERSION = 1


def portable_model(checkpoint: Checkpoint, rules: Rules, net: str | None = None) -> bytes:
    graph = to_onnx(checkpoint.network(rules, net), sample(rules).observations)
    model, meanings = onnx.load_from_string(graph), _meanings(rules)
    for tensor in (*model.graph.input, *model.graph.output):
        tensor.doc_string = meanings[tensor.name]
    # The exporter leaves some widths unknown, and a reader should see them.
    for tensor, width in zip(model.graph.output, (rules.actions, rules.players), strict=True):
        tensor.type.tensor_type.shape.dim[1].dim_value = int(width)
    model.doc_string = f"A policy and value network for {rules.name}, trained by zerocoach."
    facts = {
        "format_version": VERSION,
        "game_version": checkpoint.game.version,
        "iteration": checkpoint.iteration,
        "players": checkpoint.game.players,
        "actions": checkpoint.game.actions,
        "observation_shape": checkpoint.game.observation_shape,
        "result_range": [float(bound) for bound in rules.result_range],
        "scored": bool(rules.scored),
    }
    encoded = {name: json.dumps(fact) for name, fact in facts.items()}
    onnx.helper.set_model_props(model, {"game": rules.name, **encoded, **meanings})
    return bytes(model.SerializeToString())


def _meanings(rules: Rules) -> dict[str, str]:
    shape, (logits, values) = ", ".join(map(str, rules.observation_shape)), OUTPUTS
    worth = "points still to be gained" if rules.scored else "expected results, within result_range"
    return {
        INPUT: f"float32 (batch, {shape}): what the game's observe() returns, in the mover's view.",
        logits: f"float32 (batch, {rules.actions}): one for each move's number. Illegal moves are "
        "not masked: take the softmax over the legal ones.",
        values: f"float32 (batch, {rules.players}): the {worth}, for the mover first and then "
        "for each later seat.",
    }
