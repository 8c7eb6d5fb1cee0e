"""From a player's name, or the path of a checkpoint or a run, to the player and its game."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import games
from arena.bots import BOT, Bot
from arena.gtp.player import gtp_player
from arena.play.human import Human
from arena.players import (
    NetworkPlayer,
    Player,
    SimplePlayer,
    Strategy,
    greedy_player,
    random_player,
    rollout_player,
)
from arena.settings import DEFAULT_SIMS
from games import InputError, Rules
from games.errors import nearest
from games.evaluator import Model
from games.loading import GameLike, how_to_name, imports_nothing
from games.sampling import sample
from mcts.settings import MAX_SIMS, SearchSettings
from nets.snapshot import Snapshot

if TYPE_CHECKING:
    from nets.checkpoint import Checkpoint

PlayerLike: TypeAlias = str | os.PathLike[str] | Player | Strategy

_NAMED: dict[str, Callable[[Rules], Player]] = {
    "random": random_player,
    "greedy": greedy_player,
    "human": Human,
}


def load_player(
    game: GameLike,
    player: PlayerLike,
    *,
    sims: int | None = None,
    net: str | None = None,
    device: str = "cpu",
    solver: bool = True,
) -> Player:
    """A checkpoint, a run folder, `random`, `greedy`, `rollout:N`, `human`, `gtp:COMMAND`,
    `my_bot.py:name`, or a function from a position and a random generator to a move. Only a `str`
    can name a command or a bot, and never a `Path`. The keywords apply to checkpoints.

    `sims` is 200 by default, or for MuZero what it was trained with.
    """
    if not 0 <= (sims or 0) <= MAX_SIMS:
        raise InputError(f"sims must be from 0 to {MAX_SIMS:,}, not {sims}.")
    rules = games.load(game)
    if isinstance(player, Player):
        return player
    if callable(player):
        return SimplePlayer(getattr(player, "__name__", "function"), rules, player)
    if _is_engine(player):
        return gtp_player(str(player), rules)
    if _bot_file(player):
        return Bot(str(player), rules)
    if (checkpoint := checkpoint_of(player)) is None:
        kind, _, count = str(player).lower().partition(":")
        if not rules.copyable and kind in ("rollout", "greedy"):
            raise InputError(f"{player} tries moves out, and {rules.name} cannot be copied.")
        return rollout_player(rules, int(count)) if kind == "rollout" else _NAMED[kind](rules)

    from nets.server import Server, find_device

    server = Server(find_device(device), "float32")
    network = checkpoint.network(rules, net)
    snapshot = Snapshot.served(server, network, sample(rules).observations, checkpoint.iteration)
    settings = SearchSettings.parse(checkpoint.search, {} if solver else {"solver": False})
    if sims is None:  # a learned model is sound only as deep as its training searched
        sims = settings.sims if isinstance(snapshot.evaluator, Model) else DEFAULT_SIMS
    return NetworkPlayer(os.fspath(player), rules, snapshot, settings, sims)


def checkpoint_of(player: str | os.PathLike[str]) -> "Checkpoint | None":
    """The checkpoint that a player names, or None for a player that needs none."""
    text, path = os.fspath(player), Path(player)
    kind, _, count = text.lower().partition(":")
    if (
        (isinstance(player, str) and text.lower() in _NAMED)
        or _is_engine(player)
        or _bot_file(player)
    ):
        return None
    if isinstance(player, str) and kind == "rollout":
        if not (count.isdecimal() and len(count) < 9 and 1 <= int(count) <= MAX_SIMS):
            raise InputError(f"{text} needs from 1 to {MAX_SIMS:,} simulations, as in rollout:200.")
        return None
    if path.is_dir():
        if not (path / "best.pt").is_file():
            if (path / "checkpoints").is_dir():
                raise InputError(f"{path} has no best.pt. Resume it, or name a checkpoint in it.")
            raise InputError(f"{path} is not a run folder: it has no best.pt.")
        path /= "best.pt"
    if not path.is_file():
        known = [*_NAMED, "rollout:200", *map(str, path.parent.glob("*"))]
        raise InputError(
            f"There is no file or player {text}.{nearest(text, known)} A player is a checkpoint, "
            "a run folder, random, greedy, rollout:N, human, gtp:COMMAND or my_bot.py:name."
        )

    from nets.checkpoint import Checkpoint

    return Checkpoint.load(path)


def game_of(players: Sequence[str], game: str | None = None) -> Rules:
    """The game that is named, or else the one that the players' checkpoints were trained on."""
    checkpoints = [found for player in players if (found := checkpoint_of(player))]
    for other in checkpoints[1:]:
        if other.game.name != checkpoints[0].game.name:
            raise InputError(
                f"These are checkpoints of different games: {checkpoints[0].path} plays "
                f"{checkpoints[0].game.name}, and {other.path} plays {other.game.name}."
            )
    if game is not None:
        return games.load(game)
    if not checkpoints:
        raise InputError("No player is a checkpoint, so name the game, as in --game connect4.")
    spec = checkpoints[0].game.spec
    # What a stored file says must never import anyone's code.
    if not imports_nothing(spec):
        raise InputError(
            f"{checkpoints[0].path} plays a game of your own, which is imported only when you "
            f"name it. {how_to_name(spec)}"
        )
    return games.load(spec)


def identity(name: str) -> str:
    """What stored results call a player without a checkpoint. An edited bot is another player."""
    if (file := _bot_file(name)) and file.is_file():
        name += f" #{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}"
    elif not _is_engine(name):
        name = name.lower()
    return name.replace("@", "%40")  # which marks a checkpoint there


def _is_engine(player: object) -> bool:
    return isinstance(player, str) and player.lower().startswith("gtp:")


def _bot_file(player: object) -> Path | None:
    is_named = isinstance(player, str) and not _is_engine(player) and not Path(player).is_dir()
    parts = BOT.fullmatch(str(player)) if is_named else None
    return Path(parts["path"]) if parts else None
