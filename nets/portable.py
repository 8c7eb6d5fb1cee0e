"""A checkpoint as ONNX files that explain themselves, for programs that know nothing of ours."""

import json

import onnx

from games import Rules
from games.sampling import sample
from nets.checkpoint import Checkpoint
from nets.export import to_onnx
from nets.exported import VERSION
from nets.network import Part


def portable_models(checkpoint: Checkpoint, rules: Rules, net: str | None = None) -> list[bytes]:
    """One for AlphaZero. For MuZero, one for observations and one that steps latents."""
    parts = checkpoint.network(rules, net).parts(sample(rules).observations)
    return [_described(part, checkpoint, rules) for part in parts]


def _described(part: Part, checkpoint: Checkpoint, rules: Rules) -> bytes:
    model, known = onnx.load_from_string(to_onnx(part)), _meanings(rules)
    meanings = {name: known[name] for name in (*part.inputs, *part.outputs)}
    for tensor in (*model.graph.input, *model.graph.output):
        tensor.doc_string = meanings[tensor.name]
    # The exporter leaves some widths unknown, and a reader should see them.
    for tensor, width in zip(model.graph.output, (rules.actions, rules.players), strict=False):
        tensor.type.tensor_type.shape.dim[1].dim_value = int(width)
    model.doc_string = f"A policy and value network for {rules.name}, trained by zerocoach."
    facts = {
        "format_version": VERSION,
        "game_version": checkpoint.game.version,
        "iteration": checkpoint.iteration,
        "players": checkpoint.game.players,
        "actions": checkpoint.game.actions,
        "observation_shape": checkpoint.game.observation_shape,
        "scored": bool(rules.scored),
        "search": checkpoint.search,
    }
    if rules.action_table:
        extra: dict[str, object] = {"action_table": checkpoint.game.action_table}
    else:
        extra = {"result_range": [float(bound) for bound in rules.result_range]}
    encoded = {name: json.dumps(fact) for name, fact in (facts | extra).items()}
    names = {"game": rules.name, "algorithm": checkpoint.architecture.algorithm}
    onnx.helper.set_model_props(model, {**names, **encoded, **meanings})
    return bytes(model.SerializeToString())


def _meanings(rules: Rules) -> dict[str, str]:
    shape, by_seat = ", ".join(map(str, rules.observation_shape)), f"(batch, {rules.players})"
    worth = "points still to be gained" if rules.scored else "expected results, within result_range"
    return {
        "observations": f"float32 (batch, {shape}): what the game's observe() returns, in the "
        "mover's view.",
        "logits": f"float32 (batch, {rules.actions}): one for each move's number. Illegal moves "
        "are not masked: take the softmax over the legal ones.",
        "values": f"float32 {by_seat}: the {worth}, for the mover first and then for each later "
        "seat.",
        "move_values": f"float32 (batch, {rules.actions}): each move's worth to the mover. With "
        "hidden information, draw the move from the softmax of the logits.",
        "latents": "float32 (batch, numbers): the model's own states.",
        "moves": "int64 (batch,): the number of a move to imagine from each latent.",
        "next_latents": "float32, like latents: the states after those moves. The logits and "
        "values are theirs.",
        "rewards": f"float32 {by_seat}: paid for the move, first to the seat that made it.",
        "turns": f"float32 {by_seat}: highest at how many seats on the next mover sits.",
    }
