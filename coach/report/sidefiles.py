"""Small files beside a run that only its report reads. Training never needs them."""

import json
import logging
from typing import Any

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter

from arena.play.scenes import with_picture
from coach.run import Run
from games import InputError
from nets.files import parse_json, write_whole

log = logging.getLogger("zerocoach")

VERSION = 1
SAMPLE, CLOSING, EXPLOITER = "sample.json", "closing.json", "exploiter.json"


class _Grid(BaseModel):
    rows: PositiveInt
    columns: PositiveInt
    drop: bool
    slanted: bool


class _Game(BaseModel):
    grid: _Grid | None


class _Move(BaseModel):
    name: str
    cell: int


class _Scene(BaseModel):
    move: str | None
    chance: list[str]
    cells: list[str] | None
    text: str
    ending: str | None
    moves: list[_Move]


class _Sample(BaseModel):
    checkpoint: str
    game: _Game
    scenes: list[_Scene] = Field(min_length=1)


class _Closing(BaseModel):
    measuring: float


class _Exploiter(BaseModel):
    checkpoint: str
    gain: float
    margin: float
    games: int
    training_games: int


_SHAPES: dict[str, TypeAdapter[Any]] = {
    SAMPLE: TypeAdapter(_Sample),
    CLOSING: TypeAdapter(_Closing),
    EXPLOITER: TypeAdapter(_Exploiter),
}


def write_side_file(run: Run, name: str, contents: dict[str, Any]) -> None:
    write_whole(run.path / name, json.dumps({"version": VERSION, **contents}).encode())


def read_side_file(run: Run, name: str) -> dict[str, Any]:
    """Its contents, or nothing if it is missing or cannot be used."""
    path = run.path / name
    try:
        return parse_json(path, path.read_bytes(), VERSION, _SHAPES[name])
    except FileNotFoundError:
        return {}
    except InputError as error:
        log.warning("%s The report leaves it out.", error)
        return {}


def read_sample(run: Run) -> dict[str, Any]:
    """The sample game as the report draws it, if there is one."""
    sample = read_side_file(run, SAMPLE)
    if sample:
        sample["scenes"] = [with_picture(each, sample["game"]["grid"]) for each in sample["scenes"]]
    return sample
