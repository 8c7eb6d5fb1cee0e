"""OpenSpiel's games. Those of simultaneous moves are played in turns, with sealed moves."""

import hashlib
import math
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import laws
from games.adapters import conversion
from games.errors import InputError, nearest, require_extra
from games.game import CHANCE
from games.rules import FAILURES, NO_CHANCES, Rules, explain
from games.specs import spiel_module
from games.userfiles import files_behind, import_module

LONGEST = 2000  # moves by the players. Chess allows 17,695, and untrained networks wander.


def load(text: str) -> Rules:
    """`breakthrough(rows=6,columns=6)`, in OpenSpiel's own notation, or `my_module:my_game`."""
    pyspiel = _pyspiel()
    text = "".join(text.split())
    module = spiel_module(text)
    text = text.removeprefix(f"{module}:")
    sources = files_behind(import_module(module)) if module else []
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    name = text.partition("(")[0]
    if name not in kinds:
        own = "" if module else " Your own is named as openspiel:my_module:my_game."
        raise InputError(f"OpenSpiel has no game {name!r}.{nearest(name, suitable_names())}{own}")
    known = kinds[name].parameter_specification
    if "game" not in known:  # a wrapper's kind depends on the game inside it
        _refuse_unsuitable(kinds[name])
    if text.count("(") != text.count(")"):
        raise InputError(f"openspiel:{text} has a bracket without its partner.")
    try:
        for key in pyspiel.game_parameters_from_string(text).keys() - {"name", *known}:
            hint = f"{nearest(key, known)} Its parameters: {', '.join(known) or 'none'}."
            raise InputError(f"openspiel:{name} has no parameter {key!r}.{hint}")
        game = pyspiel.load_game(text)
        if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            game = pyspiel.convert_to_turn_based(game)
        game.new_initial_state()
    except (pyspiel.SpielError, IndexError, MemoryError) as error:
        raise InputError(f"OpenSpiel cannot load {text}: {error}") from error
    except FAILURES as error:  # of a game that is written in Python
        raise InputError(f"openspiel:{text} {explain(error)}") from error
    _refuse_unsuitable(game.get_type())
    text = text.removesuffix("()")
    try:
        rules = OpenSpielRules(game, f"openspiel:{text}")
    except FAILURES as error:
        raise InputError(f"openspiel:{text}, asked for its shapes, {explain(error)}") from error
    if module:
        rules.spec = f"openspiel:{module}:{text}"
        rules.trusted = False
        rules.sources = sources
        code = b"".join(path.read_bytes() for path in sources)
        rules.fingerprint += f" {hashlib.sha256(code).hexdigest()[:20]}"
    return rules


def suitable_names() -> list[str]:
    kinds = _pyspiel().registered_games()
    return sorted(kind.short_name for kind in kinds if kind.default_loadable and not _flaw(kind))


class OpenSpielRules(Rules):
    """States are OpenSpiel's own, and are never changed once made."""

    trusted = foreign = True
    defaults = {"search": {"lookahead": False}}  # it would copy the state for every legal move

    def __init__(self, game: Any, name: str) -> None:
        pyspiel, kind = _pyspiel(), game.get_type()
        self.game = game
        self.name = self.spec = name
        self.fingerprint = str(game)
        self.players, self.actions = game.num_players(), game.num_distinct_actions()
        self.scored = kind.reward_model == pyspiel.GameType.RewardModel.REWARDS
        self.max_moves = game.max_move_number()
        if self.scored:  # its bounds hold for the end, but not for the totals on the way
            self.result_range = -math.inf, math.inf
        else:
            self.result_range = game.min_utility(), game.max_utility()
            with_chance = LONGEST * self.max_moves // max(game.max_game_length(), 1)
            self.max_moves = min(self.max_moves, with_chance)
        self._sampled = kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
        self.hidden_information = _has_secrets(kind)
        # An information state holds all that a seat has seen, and an observation only the present.
        self._remembers = self.hidden_information and kind.provides_information_state_tensor
        if self._remembers:
            self._shape = tuple(game.information_state_tensor_shape())
            layout = game.information_state_tensor_layout()
        else:
            self._shape = tuple(game.observation_tensor_shape())
            layout = game.observation_tensor_layout()
        if self.hidden_information and not self._remembers:
            self.notes = ["It has no information state, so a seat may forget what it has seen."]
        self._channels_last = layout == pyspiel.TensorLayout.HWC
        self.observation_shape = self._encode(np.zeros(self._shape), 0).shape
        self.layout = conversion.layout_for(self.observation_shape, self.actions)

    def _as_state(self, given: Any) -> Any:
        if not isinstance(given, _pyspiel().State) or str(given.get_game()) != str(self.game):
            raise InputError(f"A state of {self.name} is a pyspiel.State of that game.")
        return given.clone()

    def _start(self) -> Any:
        return self.game.new_initial_state()

    def _play(self, state: Any, move: int) -> Any:
        if self._sampled and state.is_chance_node():  # the game draws from a generator of its own
            move = state.legal_actions()[0]
        return state.child(move)

    def _is_over(self, state: Any) -> bool:
        return bool(state.is_terminal())

    def _mover(self, state: Any) -> int:
        mover = CHANCE if state.is_chance_node() else state.current_player()
        return laws.checked_mover(mover, self.players)

    def _legal_moves(self, state: Any) -> NDArray[np.int64]:
        return laws.checked_moves(state.legal_actions(), self.actions)

    def _chances(self, state: Any) -> NDArray[np.float64]:
        if self._sampled:
            return NO_CHANCES
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        return laws.checked_chances(np.bincount(outcomes, chances).tolist())

    def _results(self, state: Any) -> NDArray[np.float64]:
        return laws.checked_results(state.returns(), self.players, *self.result_range)

    def _observe(self, state: Any) -> NDArray[np.float32]:
        seat = state.current_player()
        read = state.information_state_tensor if self._remembers else state.observation_tensor
        tensor = np.array(read(seat), np.float32).reshape(self._shape)
        return laws.checked_observation(self._encode(tensor, seat), self.observation_shape)

    def _encode(self, tensor: NDArray[Any], seat: int) -> NDArray[np.float32]:
        planes = conversion.as_planes(tensor, self._channels_last and tensor.ndim == 3)
        return conversion.observation(planes, seat, self.players)

    def _key(self, state: Any) -> Hashable:
        # Neither the text nor the tensor always tells who moves, or what is legal.
        moves = () if state.is_chance_node() else tuple(state.legal_actions())
        return str(state), state.current_player(), moves, tuple(state.returns())

    def _move_name(self, state: Any, move: int) -> str:
        return str(move) if self._sampled and state.is_chance_node() else _names(state)[move]

    def _draw(self, state: Any) -> str:
        return conversion.plain(str(state))

    def _draw_for(self, state: Any, seat: int) -> str | None:
        kind = self.game.get_type()
        if kind.provides_information_state_string:
            return conversion.plain(state.information_state_string(seat))
        if kind.provides_observation_string:
            return conversion.plain(state.observation_string(seat))
        return None


@lru_cache(maxsize=4)  # by identity, since the moves of a position are named one by one
def _names(state: Any) -> dict[int, str]:
    return conversion.move_names(state.legal_actions(), state.action_to_string)


def _pyspiel() -> Any:
    require_extra("openspiel", "An openspiel: game", "pyspiel")
    import pyspiel

    return pyspiel


def _has_secrets(kind: Any) -> bool:
    enums = _pyspiel().GameType
    is_sealed = kind.dynamics == enums.Dynamics.SIMULTANEOUS
    return bool(is_sealed or kind.information != enums.Information.PERFECT_INFORMATION)


def _flaw(kind: Any) -> str:
    if kind.dynamics == _pyspiel().GameType.Dynamics.MEAN_FIELD:
        return "is a mean-field game"
    if _has_secrets(kind) and kind.provides_information_state_tensor:
        return ""
    has_tensor = kind.provides_observation_tensor and kind.short_name != "crossword"  # it says so
    return "" if has_tensor else "has no observation tensor"


def _refuse_unsuitable(kind: Any) -> None:
    if flaw := _flaw(kind):
        raise InputError(
            f"openspiel:{kind.short_name} {flaw}. zerocoach plays games of a few players, "
            "who see them as a tensor."
        )
