"""A call into the rules that went wrong, and how to say so."""

from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING

from games.errors import RulesError
from games.laws import LawError

if TYPE_CHECKING:
    from games.rules import Rules
from games.position import Position


class RuleFailure(RulesError):
    """One call into the rules that went wrong, in parts that the checker can use."""

    rules: "Rules"
    position: Position
    rule: str
    move: int | None  # what the rule was asked about besides the state
    cause: Exception
    problem: str


def explain(error: Exception) -> str:
    """What went wrong in a rule, with the user's own line, to follow the rule's name."""
    if isinstance(error, LawError):
        return f"{error}."
    frames = [f for f in extract_tb(error.__traceback__) if not _is_ours(f.filename)]
    frames = [f for f in frames if "site-packages" not in f.filename] or frames
    place = (
        f"\n  {frames[-1].filename}, line {frames[-1].lineno}: {frames[-1].line}" if frames else ""
    )
    return f"raised {type(error).__name__}: {error}{place}"


def _is_ours(filename: str) -> bool:
    path, home = Path(filename), Path(__file__).parent
    return path.is_relative_to(home) and path.parent != home / "bundled"
