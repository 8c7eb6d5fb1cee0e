"""What a user gives a run to start from: a checkpoint's weights, stored examples, or both."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coach.datasets import ExampleSet, is_held_out
from coach.examples import Shard
from nets.network import Network

TEST_SHARE = 0.03
TEST_SEED = 2**64  # not one that `examples split` has used on the same games


class HeadStart(NamedTuple):
    weights: Network | None
    examples: ExampleSet | None
    tests: ExampleSet | None
    digest: str  # of its files, so that the same command resumes rather than takes it again


def digest_of(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def without_tests(examples: ExampleSet, tests: list[Shard]) -> Iterator[Shard]:
    """Moves a few games into `tests`, but never a demonstration, nor all of a shard."""
    for shard in examples:
        held = is_held_out(shard.table, TEST_SHARE, TEST_SEED)
        if held.any() and not held.all() and not shard.demonstration:
            tests.append(replace(shard, table=shard.table.where(held)))
            shard = replace(shard, table=shard.table.where(~held))
        yield shard
