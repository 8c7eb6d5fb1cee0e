"""The laws by name, and the exception that carries a broken one."""

from games.laws import LawError
from games.rules import Position, RuleFailure

RETURNS = "every rule returns an answer"
MOVER = "the mover is a seat or CHANCE"
MOVES = "legal moves exist until the end"
PURE = "queries change nothing"
REPEATS = "steps repeat"
RESULTS = "results are in range"
CHANCES = "chances sum to 1"
SHAPES = "shapes are fixed"
NAMES = "move names round-trip"
SYMMETRY = "each symmetry commutes with the rules and the encoding"
COMPILED = "compiled and interpreted rules agree"

_LAW_OF_RULE = {
    "mover": MOVER,
    "legal_moves": MOVES,
    "results": RESULTS,
    "chances": CHANCES,
    "observe": SHAPES,
    "start": SHAPES,
}


class Fault(Exception):
    """A law that `function` breaks in `position`. `problem` continues a sentence about it."""

    def __init__(self, law: str, function: str, problem: str, position: Position) -> None:
        super().__init__(f"{function} {problem}")
        self.law, self.function, self.problem, self.position = law, function, problem, position

    @classmethod
    def of(cls, failure: RuleFailure) -> "Fault":
        law = RETURNS
        if isinstance(failure.cause, LawError):
            law = _LAW_OF_RULE.get(failure.rule, RETURNS)
        position = failure.position
        if failure.rule == "play" and failure.move is not None:  # the way there includes the move
            position = Position(
                position.state, position, failure.move, position.ply + 1, position.results
            )
        return cls(law, f"{failure.rule}()", failure.problem, position)


def moves_to(position: Position) -> list[int]:
    return [step.last_move for step in position.path()[1:]]
