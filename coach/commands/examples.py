from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions
from games import InputError


@dataclass
class Arguments(OutputOptions):
    """Describe stored examples, or make a new set of them. The input is never changed."""

    action: Positional[Literal["info", "merge", "split", "binarize", "export"]]
    """Split makes a training and a test set, by game. Binarize makes each policy one-hot."""
    paths: Positional[Annotated[list[Path], arg(metavar="PATH...")]]
    """Shards, folders of shards or run folders, all of one game."""
    out: Annotated[Path | None, arg(metavar="PATH", help_behavior_hint="")] = None
    """A new folder or, for export, a new .npz file."""
    test_share: float = 0.1
    """Split: about this share of the games goes into the test set."""
    seed: int = 0
    """Split: chooses those games."""


def run(arguments: Arguments) -> None:
    action, out = arguments.action, arguments.out
    if (out is None) != (action == "info"):
        raise InputError(f"examples {action} {'takes no' if out else 'needs'} --out.")
    if out and action == "export" and out.suffix.lower() != ".npz":
        raise InputError(f"--out must name an .npz file, not {out}.")
    if not 0 < arguments.test_share < 1 or arguments.seed < 0:
        raise InputError("--test-share must lie between 0 and 1, and --seed be at least 0.")

    from coach import datasets
    from coach.datasets import ExampleSet

    examples = ExampleSet(arguments.paths)
    if out is None:
        found = datasets.summarise(examples)
        text = (
            f"{found.game}, for {found.algorithm}: {found.examples:,} examples of {found.games:,} "
            f"games, in {found.shards:,} shards\n"
            f"{found.repeated:,} repeat an earlier position\n"
            f"{found.stored_bytes:,} bytes stored, {found.unpacked_bytes:,} unpacked: "
            f"compressed {found.compression:.1f} times"
        )
        arguments.show(text, asdict(found) | {"compression": found.compression})
    elif action == "split":
        counts = datasets.split(examples, out, arguments.test_share, arguments.seed)
        lines = [f"Wrote {count:,} examples to {out / name}" for name, count in counts.items()]
        arguments.show("\n".join(lines), {"out": str(out), **counts})
    else:
        shards = map(datasets.binarized, examples) if action == "binarize" else examples
        count = (
            datasets.export(examples, out) if action == "export" else datasets.merge(shards, out)
        )
        arguments.show(f"Wrote {count:,} examples to {out}", {"out": str(out), "examples": count})
