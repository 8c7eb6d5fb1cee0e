from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import Positional, arg

from coach.commands.flags import as_flags, typed_settings
from coach.commands.options import OutputOptions, Switch
from coach.config import Config
from coach.configfile import read_config
from games import load

if TYPE_CHECKING:
    from coach.records import Record

Settings: Any = as_flags(Config)


@dataclass
class Arguments(OutputOptions):
    """Learn a game by self-play. Flags outrank --config, which outranks the game's own defaults."""

    game: Positional[Annotated[str, arg(metavar="GAME")]]
    """A bundled game such as connect4 or othello:size=6, or your own my_game.py."""
    out: Annotated[Path | None, arg(metavar="DIR", help_behavior_hint="")] = None
    """The run folder, by default under runs/. If a run is there, it resumes."""
    config: Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")] = None
    """Settings in TOML, such as another run's config.toml."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS", help_behavior_hint="")] = None
    """Your own torch module, in place of the built-in network."""
    quiet: Switch = False
    """Print only warnings and errors."""
    verbose: Switch = False
    """Print more about each iteration."""
    tensorboard: Switch = False
    """Also write the records for TensorBoard, into the run folder."""
    settings: Annotated[Settings, arg(name="")] = field(default_factory=Settings)


def run(arguments: Arguments, words: Sequence[str], began: float) -> int:
    from_file = read_config(arguments.config) if arguments.config else {}
    config = Config.parse(from_file, typed_settings(arguments.settings, words))
    rules = load(arguments.game)

    from coach.console import Console
    from coach.loop import Coach
    from coach.records import Finished, Observer
    from coach.scalars import TensorBoard

    ending: dict[str, object] = {}

    def keep_ending(record: "Record") -> None:
        if isinstance(record, Finished):
            ending.update(asdict(record))

    console = Console(rules, arguments.net, arguments.verbose)
    observers: list[Observer] = [keep_ending if arguments.quiet or arguments.json else console]
    observers += [TensorBoard()] if arguments.tensorboard else []
    coach = Coach(rules, config, arguments.out, net=arguments.net, observers=observers)
    try:
        folder = coach.learn(began=began)
    finally:
        console.close()
    if arguments.json:
        arguments.show("", {"out": str(folder.path), "best": str(folder.best), **ending})
    return 0
