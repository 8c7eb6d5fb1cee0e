import sys
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from coach.commands.flags import Settings, given_config
from coach.commands.options import OutputOptions, Switch
from coach.shell import DONE, FAILED, INTERRUPTED, discard
from games import InputError, load

if TYPE_CHECKING:
    from coach.records import Record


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
    init: Annotated[Path | None, arg(metavar="CHECKPOINT", help_behavior_hint="")] = None
    """Start the learner from a checkpoint, a run or pretrained. It too must pass the gate."""
    examples: Annotated[tuple[Path, ...], arg(metavar="PATH...", help_behavior_hint="")] = ()
    """First fit these runs, shards, saved games or folders. MuZero's also fill its pools."""
    test_examples: Annotated[tuple[Path, ...], arg(metavar="PATH...", help_behavior_hint="")] = ()
    """Where that fit's loss is measured. By default on 3% of the games, which are held out."""
    render: Switch = False
    """Show one of the environments live, in a window."""
    quiet: Switch = False
    """Print only warnings and errors."""
    verbose: Switch = False
    """Print more about each iteration."""
    tensorboard: Switch = False
    """Also write the records for TensorBoard, into the run folder."""
    settings: Annotated[Settings, arg(name="")] = field(default_factory=Settings)


def run(arguments: Arguments, words: Sequence[str], began: float) -> int:
    config = given_config(arguments.config, arguments.settings, words)
    if arguments.render and config.ray:
        raise InputError(
            "--render shows an environment of this process, so it cannot go with --ray."
        )
    rules = load(arguments.game)

    from arena.play.window import spectating
    from coach.console import Console
    from coach.loop import Coach
    from coach.records import Finished, Observer, Started
    from coach.run import Run
    from coach.tensorboard import TensorBoard

    ending: dict[str, object] = {}

    def keep_ending(record: "Record") -> None:
        """It comes also after Ctrl-C, on which `learn` does not return."""
        if isinstance(record, Started):
            ending.update(out=str(record.out), best=str(Run(record.out).best))
        elif isinstance(record, Finished):
            ending.update(asdict(record))
            if arguments.json:
                arguments.show("", ending)

    console = Console(rules, arguments.net, arguments.verbose)

    def show(record: "Record") -> None:
        try:
            console(record)
        except OSError:  # nobody is reading any more, so save and stop, as on SIGTERM
            discard(sys.stdout)
            coach.stop()

    observers: list[Observer] = [keep_ending]
    observers += [] if arguments.quiet or arguments.json else [show]
    observers += [TensorBoard()] if arguments.tensorboard else []
    sources = {
        name: getattr(arguments, name) for name in ("net", "init", "examples", "test_examples")
    }
    coach = Coach(rules, config, arguments.out, **sources, observers=observers)
    with closing(console), spectating(rules) if arguments.render else nullcontext():
        coach.learn(began=began)
    return {"workers": FAILED, "interrupted": INTERRUPTED}.get(str(ending["reason"]), DONE)
