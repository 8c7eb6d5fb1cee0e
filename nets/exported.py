"""A file that `nets.portable` has written, opened again to play. It never imports torch."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from games import InputError, Rules
from games.evaluator import Evaluator
from nets.files import Damaged, GameInfo, refuse_newer
from nets.runtime import MuZeroEvaluator, OnnxEvaluator

log = logging.getLogger("zerocoach")

VERSION = 1
SUFFIX = ".onnx"
STEP_SUFFIX = ".step.onnx"  # of a MuZero model's second file


@dataclass(frozen=True)
class Exported:
    path: Path
    game: GameInfo
    search: dict[str, Any]  # the settings that it was trained with, if the file has them
    _root: OnnxEvaluator

    @classmethod
    def load(cls, path: Path) -> Self:
        root = _open(path)
        facts = _facts(root)
        try:
            refuse_newer(path, int(facts["format_version"]), VERSION)
            game = GameInfo(
                name=facts["game"],
                spec=facts["game"],
                version=int(facts["game_version"]),
                fingerprint="",
                players=int(facts["players"]),
                actions=int(facts["actions"]),
                observation_shape=json.loads(facts["observation_shape"]),
                action_table=json.loads(facts.get("action_table", "[]")),
            )
            search = dict(json.loads(facts.get("search", "{}")))
        except InputError:
            raise
        except (KeyError, ValueError, TypeError):
            raise InputError(f"{path} was not written by zerocoach export.") from None
        if "observations" not in facts:
            raise InputError(f"{path} is the second file of a MuZero model. Name the first.")
        return cls(path, game, search, root)

    def evaluator(self, rules: Rules) -> Evaluator:
        self.game.require(rules, self.path)
        facts = _facts(self._root)
        if "latents" not in facts:
            return self._root
        step_path = self.path.with_suffix(STEP_SUFFIX)
        if not step_path.is_file():
            raise InputError(f"{self.path} is a MuZero model, and needs {step_path} beside it.")
        step = _open(step_path)
        if any(_facts(step).get(fact) != facts.get(fact) for fact in ("game", "iteration")):
            raise InputError(f"{step_path} is of another model than {self.path}. Export it again.")
        if not self.search:  # a learned model depends on its discount, and on the search's depth
            log.warning(
                "%s holds no search settings. Export it again to play as it was trained.", self.path
            )
        return MuZeroEvaluator(self._root, step)


def _open(path: Path) -> OnnxEvaluator:
    graph = path.read_bytes()
    try:
        return OnnxEvaluator(graph)
    except Exception as error:
        raise Damaged(f"{path} is damaged, or is not an ONNX file.") from error


def _facts(evaluator: OnnxEvaluator) -> dict[str, str]:
    return dict(evaluator.session.get_modelmeta().custom_metadata_map)
