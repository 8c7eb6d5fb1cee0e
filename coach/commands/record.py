import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions, Switch
from coach.console import counted
from coach.shell import program
from games import InputError, load
from games.errors import command_line
from games.specs import folder_name


@dataclass
class Arguments(OutputOptions):
    """Play an environment or a game yourself, and keep the episodes for a run to learn from."""

    game: Positional[Annotated[str, arg(metavar="GAME")]]
    """An environment such as gym:CartPole-v1, or a game, in which you play every seat."""
    out: Annotated[Path | None, arg(metavar="DIR", help_behavior_hint="")] = None
    """The folder to add the episodes to, by default under demonstrations/."""
    episodes: Annotated[int | None, arg(help_behavior_hint="")] = None
    """By default until you leave: by quit or the end of the input, or by Escape in a window."""
    keyboard: Switch = False
    """Play in a window in real time. Without it, type each move in the terminal."""
    keys: Annotated[tuple[str, ...], arg(metavar="KEY=ACTION...", help_behavior_hint="")] = ()
    """Such as left=0 right=1 or left+up=2. They are saved in the folder, as keys.toml."""
    idle: Annotated[str | None, arg(metavar="ACTION", help_behavior_hint="")] = None
    """The action while no key is down. By default the first."""
    fps: Annotated[float | None, arg(help_behavior_hint="")] = None
    """Steps a second in the window. By default the environment's own."""
    seed: Annotated[int | None, arg(help_behavior_hint="")] = None
    """Seeds the episodes. By default they differ every time."""


def run(arguments: Arguments) -> None:
    for name, least in {"episodes": 1, "seed": 0, "fps": 0.01}.items():
        if (value := getattr(arguments, name)) is not None and not least <= value < math.inf:
            raise InputError(f"--{name} must be at least {least}, not {value}.")
    rules = load(arguments.game)
    if rules.hidden_information:
        raise InputError(f"{rules.name} has hidden information, and is learned by self-play alone.")

    from arena.outcomes import ending
    from arena.play.human import Human
    from coach.examples import Shard, ShardDirectory
    from coach.muzero.recording import Keyboard, Person, demonstrate
    from nets.files import GameInfo

    out, card = arguments.out or Path("demonstrations", folder_name(rules.name)), GameInfo.of(rules)
    if out.is_file() or any((folder / "run.json").exists() for folder in (out, out.parent)):
        raise InputError(f"{out} is a file or belongs to a run. Choose another --out.")
    for file in sorted(out.glob("*.zlib"))[:1]:
        Shard.read(file).game.require(rules, file)
    person: Person = Human(rules).ask
    if arguments.keyboard or arguments.keys or arguments.idle is not None:
        person = board = Keyboard(
            rules, out / "keys.toml", arguments.keys, arguments.idle, arguments.fps
        )
        board.save()
        print(*(f"{key}: {action}" for key, action in board.keys.items()), sep=", ")
        print(f"With no key: {board.idle}. Any key starts an episode, and Escape leaves.")

    dice, returns = np.random.default_rng(arguments.seed), list[list[float]]()
    while len(returns) != arguments.episodes:
        episode, end = demonstrate(rules, person, dice)
        if episode is not None:
            ShardDirectory(out).add(Shard(episode, card, demonstration=True))
            returns.append(end.results.tolist())
        if not end.over:
            break
        print(f"\n{ending(rules, end)}")
    text = f"Recorded {counted(len(returns), 'episode')}."
    if returns:
        words = ["train", rules.spec, "--examples", str(out)]
        text += f" Next: {program()} {command_line(*words)}"
    arguments.show(text, {"out": str(out), "episodes": len(returns), "results": returns})
