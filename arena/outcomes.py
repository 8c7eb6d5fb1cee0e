"""Results as people read them: win chances, and how a game ended."""

import numpy as np
from numpy.typing import NDArray

from games import Position, Rules
from mcts.search import Analysis


def outlook(rules: Rules, position: Position, analysis: Analysis | None = None) -> list[float]:
    """For each seat, its win chance, with a draw as a part; in a scored game, its final score."""
    final = position.results if analysis is None else position.results + analysis.value
    return [as_outlook(rules, result) for result in final]


def ending(rules: Rules, position: Position) -> str:
    """How a game ended, in a sentence."""
    results = position.results.tolist()
    cap = f"The game reached its cap of {rules.max_moves} moves. " if position.capped else ""
    if rules.players == 1:
        return f"{cap}The game is over, with a result of {results[0]:,.10g}."
    first = [str(seat + 1) for seat, result in enumerate(results) if result == max(results)]
    if len(first) == rules.players:
        return f"{cap}It is a draw."
    return cap + (
        f"Players {' and '.join(first)} win." if first[1:] else f"Player {first[0]} wins."
    )


def awarded(rules: Rules, winner: int) -> NDArray[np.float64]:
    """The results of a game that a seat wins by the others' consent, as when one resigns."""
    worst, best = (-1.0, 1.0) if rules.scored else rules.result_range
    return np.where(np.arange(rules.players) == winner, float(best), float(worst))


def as_outlook(rules: Rules, result: float) -> float:
    low, high = rules.result_range
    return round(float(result if rules.scored else (result - low) / (high - low)), 4)
