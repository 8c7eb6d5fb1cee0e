import logging
import os
import webbrowser
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from arena.settings import DEFAULT_SIMS
from coach.commands.options import InteractiveOptions, Switch
from games import InputError
from mcts.settings import MAX_SIMS

if TYPE_CHECKING:
    from arena.loading import PlayerLike
    from arena.play.api import Api
    from arena.players import Player

log = logging.getLogger("zerocoach")

USUAL_MAX_SIMS = 10_000
STRENGTH = ("sims", "level", "move_seconds")


@dataclass
class Arguments(InteractiveOptions):
    """Play in a browser, and see what the engine thinks."""

    players: Positional[Annotated[list[str], arg(metavar="PLAYER...")]]
    """The engines to offer. A run folder offers its champion and each of its checkpoints."""
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback lets others in, without a password."""
    port: int = 8765
    """0 takes any free port."""
    max_sims: Annotated[int | None, arg(help_behavior_hint="")] = None
    """The most simulations of any search: 10,000, or as many as --sims or --move-seconds need."""
    allow_origin: Annotated[tuple[str, ...], arg(metavar="URL...", help_behavior_hint="")] = ()
    """Let pages of your own call the API, as from http://localhost:3000. By default none may."""
    open: Switch = False
    """Open the page in your browser."""


def run(arguments: Arguments) -> None:
    from arena.play.web import address, is_loopback, open_server, origin_of

    origins = [origin_of(url) for url in arguments.allow_origin]
    api = build_api(arguments)
    with open_server(api, arguments.host, arguments.port, origins) as server:
        if not is_loopback(arguments.host):
            log.warning("Whoever can reach %s can play, and keep a core busy.", arguments.host)
        print(f"Play {api.rules.name} at {address(server)} (Ctrl-C stops the server)", flush=True)
        if arguments.open:
            webbrowser.open(address(server))
        server.serve_forever()
    raise KeyboardInterrupt  # the one way out of serve_forever, which swallows it


def build_api(arguments: Arguments) -> "Api":
    from arena.levels import FULL_STRENGTH
    from arena.play.api import Api
    from arena.play.dealer import Dealer

    if not arguments.players:
        raise InputError("Name a player, as in: serve runs/connect4")
    rules, named = arguments.load(*arguments.players)
    first = next((player for player in named if player.has_network), named[0])
    arguments = _with_own_strength(arguments)
    usual_sims = first.with_strength().sims or DEFAULT_SIMS
    sims = usual_sims if arguments.sims is None else arguments.sims
    max_sims = arguments.max_sims
    if max_sims is None:
        max_sims = max(USUAL_MAX_SIMS, sims, first.sims)
    if not 0 <= sims <= max_sims <= MAX_SIMS:
        raise InputError(f"--max-sims must be from --sims, {max(sims, 0)}, to {MAX_SIMS:,}.")
    level, seconds = arguments.level, arguments.move_seconds
    if seconds and level is None and arguments.sims is None:
        level = FULL_STRENGTH  # which uses all of the time
    load = arguments.loader(rules)
    offered: dict[str, Callable[[], Player]] = {}
    for name, player in zip(arguments.players, named, strict=True):
        for label, source in _offers(name, player, is_alone=len(named) == 1):
            offered[label] = partial(load, source)
    strength = {"sims": sims, "max_sims": max_sims}
    kind = Dealer if rules.hidden_information else Api
    return kind(rules, offered, **strength, seed=arguments.seed, level=level, move_seconds=seconds)


def _with_own_strength(arguments: Arguments) -> Arguments:
    """The page has one strength for all engines, so only a lone player's options can set it."""
    from arena.loading import split_options

    for name in arguments.players:
        options = split_options(name)[1]
        if not (own := {key: options[key] for key in STRENGTH if key in options}):
            continue
        if len(arguments.players) > 1:
            raise InputError(
                f"The page has one strength for all engines, so {name} cannot have its own. "
                "Use --sims, --level or --move-seconds."
            )
        if own.keys() & {"sims", "level"}:
            own = {"sims": None, "level": None} | own
        return replace(arguments, **own)
    return arguments


def _offers(name: str, player: "Player", is_alone: bool) -> Iterator[tuple[str, "PlayerLike"]]:
    """A player and, if it is a run, its checkpoints, which are loaded only when chosen."""
    from arena.loading import split_options
    from arena.players import labelled
    from coach.run import Run

    folder = os.fspath(split_options(name)[0])
    checkpoints, options = Run(folder).checkpoints, name.removeprefix(folder)
    yield "champion" if checkpoints and is_alone else labelled(name, player.rules), player
    for path in reversed(checkpoints):
        source: PlayerLike = f"{path}{options}" if options else path
        yield path.name if is_alone else f"{name}: {path.name}", source
