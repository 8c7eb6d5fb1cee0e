import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions, PlayerOptions, Switch
from coach.console import progress_bar
from games import InputError, Rules
from nets.files import write_whole

if TYPE_CHECKING:
    from arena.play.watching import Watcher

File = Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")]

LISTED_EPISODES = 20


@dataclass
class Arguments(OutputOptions, PlayerOptions):
    """Score a player of a one-player game. Players given the same seed get the same dice."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """A run folder, a checkpoint, an .onnx file, random, greedy, rollout:N, human or a bot."""
    episodes: int = 20
    """Games to play, each from the start."""
    temperature: float = 0.0
    """Above 0, draw each move from the search's policy."""
    noise: Switch = False
    """Search with noise at the root, as self-play does."""
    render: Switch = False
    """Show each episode live: in a window, or for a board game as text."""
    delay: Annotated[float | None, arg(metavar="SECONDS", help_behavior_hint="")] = None
    """Between frames, live and in a GIF. By default the environment's own."""
    verbose: Switch = False
    """Print each move with the search's policy, and list every episode."""
    trace: File = None
    """Save those moves, as a .jsonl file."""
    gif: File = None
    """Save the first episode as a .gif file."""
    chart: File = None
    """Draw the return and the length of each episode, as an .html file."""


def run(arguments: Arguments) -> None:
    _check(arguments)

    from arena.match import play_rounds
    from arena.play.watching import Watched
    from arena.workers import Workers

    rules, [player] = arguments.load(arguments.player)
    if rules.players != 1:
        raise InputError(f"{rules.name} has {rules.players} players. Use pit to compare them.")
    files: dict[Path, Callable[[], bytes]] = {}
    cores = arguments.cores if rules.compiled or arguments.threads is not None else 1
    with ExitStack() as stack:
        watchers = list(_watchers(arguments, rules, stack, files))
        player = Watched(player, arguments.temperature, arguments.noise, watchers)
        bar = stack.enter_context(progress_bar("episodes", arguments.episodes, player.interactive))
        workers = stack.enter_context(Workers.threads(cores))
        rounds = []
        for played in play_rounds(
            rules, [player], arguments.episodes, workers, seed=[arguments.seed], opening_plies=0
        ):
            rounds.append(played)
            bar.update()
    returns, lengths = [float(r.results.item()) for r in rounds], [r.steps for r in rounds]
    if arguments.chart:
        files[arguments.chart] = lambda: _chart(returns, lengths)
    for path, contents in files.items():
        write_whole(path, contents())
    lines = [*_summary(arguments, returns, lengths), *(f"Wrote {path}" for path in files)]
    data = {"mean_return": statistics.fmean(returns), "returns": returns, "lengths": lengths}
    arguments.show("\n".join(lines), dict(data))


def _check(arguments: Arguments) -> None:
    if arguments.episodes < 1:
        raise InputError(f"--episodes must be at least 1, not {arguments.episodes}.")
    for name in ("temperature", "delay"):
        if not 0 <= (getattr(arguments, name) or 0) < math.inf:
            raise InputError(f"--{name} must be 0 or more, not {getattr(arguments, name)}.")
    for name, suffix in {"trace": ".jsonl", "gif": ".gif", "chart": ".html"}.items():
        path = getattr(arguments, name)
        if path and not (path.suffix.lower() == suffix and path.parent.is_dir()):
            raise InputError(f"--{name} must name a {suffix} file in a folder that exists: {path}")


def _watchers(
    arguments: Arguments, rules: Rules, stack: ExitStack, files: dict[Path, Callable[[], bytes]]
) -> Iterator["Watcher"]:
    from arena.play.watching import GifRecorder, Trace
    from arena.play.window import require_frames, screen

    usual = 1 / getattr(rules, "frames_per_second", 4)
    delay = usual if arguments.delay is None else arguments.delay
    if arguments.gif:
        yield (film := GifRecorder(require_frames(rules).frame))
        files[arguments.gif] = lambda: film.gif(delay)
    if arguments.render and not rules.copyable:
        frame, show = require_frames(rules).frame, stack.enter_context(screen(rules.name))
        yield lambda step: show(frame(step.position))
    elif arguments.render:
        yield lambda step: print(f"\n{rules.draw(step.position)}")
    if arguments.render:
        yield lambda step: time.sleep(delay)
    if arguments.verbose or arguments.trace:
        yield (trace := Trace(rules, arguments.verbose))
    if arguments.trace:
        files[arguments.trace] = lambda: "".join(trace.lines).encode()


def _summary(arguments: Arguments, returns: list[float], lengths: list[int]) -> Iterator[str]:
    if arguments.verbose or len(returns) <= LISTED_EPISODES:
        low, high = min(*returns, 0), max(*returns, 0)
        yield "episode      return  length"
        for number, (value, length) in enumerate(zip(returns, lengths, strict=True), start=1):
            bar = "#" * round(40 * (value - low) / (high - low or 1))
            yield f"{number:7} {value:11,.1f} {length:7}  {bar}"
    text = f"{arguments.player} returns {statistics.fmean(returns):,.2f}"
    if len(returns) > 1:
        error = statistics.stdev(returns) / math.sqrt(len(returns))
        text += (
            f" on average in {len(returns)} episodes (standard error {error:,.2f}), "
            f"from {min(returns):,.6g} to {max(returns):,.6g}"
        )
    yield f"{text}."


def _chart(returns: list[float], lengths: list[int]) -> bytes:
    from plotly.subplots import make_subplots

    figure = make_subplots(2, 1, shared_xaxes=True, subplot_titles=("Return", "Length"))
    for row, numbers in enumerate((returns, lengths), start=1):
        figure.add_bar(x=list(range(1, len(returns) + 1)), y=numbers, row=row, col=1)
    figure.update_layout(showlegend=False, template="plotly_white", xaxis2_title="episode")
    return str(figure.to_html()).encode()
