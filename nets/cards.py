"""Which game a checkpoint, a shard or a run was made for."""

from dataclasses import dataclass
from pathlib import Path

from games import InputError, Rules


@dataclass(frozen=True)
class GameCard:
    name: str
    spec: str
    version: int
    fingerprint: str
    players: int
    actions: int
    observation_shape: list[int]
    action_table: list[list[float]]  # what each move is in an environment; empty in a game

    @classmethod
    def of(cls, rules: Rules) -> "GameCard":
        shape = [int(length) for length in rules.observation_shape]
        sizes = int(rules.players), int(rules.actions), shape, [*map(list, rules.action_table)]
        return cls(rules.name, rules.spec, int(rules.version), rules.fingerprint, *sizes)

    def require(self, rules: Rules, owner: Path) -> None:
        """Refuse another game, or rules that have changed beyond what a network can follow."""
        self.require_same(self.of(rules), owner)

    def require_same(self, wanted: "GameCard", owner: Path) -> None:
        if self.name != wanted.name:
            raise InputError(f"{owner} is for the game {self.name}, not {wanted.name}.")
        for fact in ("version", "players", "actions", "observation_shape"):
            if getattr(self, fact) != getattr(wanted, fact):
                raise InputError(
                    f"{owner} is for {self.name} with {fact} {getattr(self, fact)}, "
                    f"but the rules now have {getattr(wanted, fact)}."
                )
        if self.action_table != wanted.action_table:
            raise InputError(f"{owner} is for {self.name} with other actions than it has now.")
