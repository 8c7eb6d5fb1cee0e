import importlib.util
import keyword
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions
from coach.shell import program
from games import InputError
from games.errors import command_line


@dataclass
class Arguments(OutputOptions):
    """Write a small working game to edit. No file is ever overwritten."""

    name: Positional[Annotated[str, arg(metavar="NAME")]]
    """Such as my_game, which writes my_game.py. It may be a path."""


def run(arguments: Arguments) -> None:
    path = Path(arguments.name.removesuffix(".py") + ".py")
    title = "".join(word[:1].upper() + word[1:] for word in path.stem.replace("-", "_").split("_"))
    if path.suffix != ".py" or not (title.isidentifier() and title.isascii()):
        raise InputError(
            f"Cannot name a game {arguments.name!r}. Start with a letter, and use only letters, "
            "digits, - and _."
        )
    if keyword.iskeyword(title) or title in ("Game", "Layout", "State"):
        title = f"My{title}"
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    taken = InputError(f"{path} exists already. Choose another name, or move that file.")
    if path.exists():
        raise taken
    if (module := importlib.util.find_spec(path.stem)) and module.origin:
        raise InputError(f"{path} would hide the Python module {path.stem}. Try my_{path.stem}.")

    template = files("games").joinpath("template.py").read_text(encoding="utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(template.replace("Template", title).replace("template.py", path.name))
    except FileExistsError:  # a link to nowhere, or a race
        raise taken from None
    steps = [f"  {program()} {command} {command_line(path)}" for command in ("check", "train")]
    text = "\n".join([f"Wrote {path}, a game that works. Edit its rules, then:", *steps])
    arguments.show(text, {"out": str(path), "class": title})
