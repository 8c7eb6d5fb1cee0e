"""What a check found, as data and as text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from textwrap import indent


@dataclass(frozen=True)
class Failure:
    law: str
    function: str
    problem: str
    moves: list[str] = field(default_factory=list)  # the shortest way there that was found
    board: str = ""

    def __str__(self) -> str:
        lines = [f"Broken law: {self.law}.", f"{self.function} {self.problem}".strip()]
        if self.moves:
            lines.append(f"The shortest way there that was found: {' '.join(self.moves)}")
        elif self.board:
            lines.append("This happens at the start of the game.")
        return "\n".join([*lines, indent(self.board, "  ")]).rstrip()


@dataclass(frozen=True)
class Profile:
    """Random play in numbers. Lengths count the players' moves, without those of chance."""

    games: int
    capped: int
    shortest: int
    mean_length: float
    longest: int
    mean_branching: float
    most_branching: int
    mean_results: list[float]  # by seat
    wins: list[int]  # by seat: games in which it alone had the best result
    symmetries: int  # those proven
    moves_per_second: float  # called one by one from Python, chance included
    compiled: bool

    def __str__(self) -> str:
        seats = [f"seat {i + 1}: mean {mean:+.2f}" for i, mean in enumerate(self.mean_results)]
        if any(self.wins):
            shares = (wins / self.games for wins in self.wins)
            seats = [f"{seat}, wins {share:.0%}" for seat, share in zip(seats, shares, strict=True)]
        capped = f"; {self.capped} games capped" if self.capped else ""
        rows = {
            "length": f"{self.mean_length:.1f} moves ({self.shortest} to {self.longest}){capped}",
            "branching": f"{self.mean_branching:.1f} legal moves (up to {self.most_branching})",
            "results": "; ".join(seats),
            "symmetries": f"{self.symmetries} proven",
            "speed": f"{self.moves_per_second:,.0f} moves a second, called from Python",
            "compiled": "yes" if self.compiled else "no",
        }
        return "\n".join(f"  {name:<11}{text}" for name, text in rows.items())


@dataclass(frozen=True)
class Report:
    game: str
    failure: Failure | None = None
    warnings: list[str] = field(default_factory=list)
    profile: Profile | None = None  # none after a failure, or if no game was finished in time
    notes: Sequence[str] = ()  # on what was guessed about the game

    @property
    def passed(self) -> bool:
        """Whether whole games kept every law. With none finished, the end is untested."""
        return self.failure is None and self.profile is not None

    def __str__(self) -> str:
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return "\n".join([self._verdict(), *self.notes, *warnings])

    def _verdict(self) -> str:
        if self.failure is not None:
            return f"{self.game} fails its check.\n{self.failure}"
        if self.profile is None:
            return f"{self.game} is not proved sound, since the check finished no game."
        games = f"{self.profile.games} random games"
        if self.profile.capped == self.profile.games:
            return f"{self.game} broke no law in {games}, but all were cut off.\n{self.profile}"
        return f"{self.game} keeps every law in {games}.\n{self.profile}"
