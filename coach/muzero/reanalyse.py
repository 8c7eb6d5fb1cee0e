"""Searches stored observations again. It never touches the rules, or steps an environment."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from arena.parallel import pool_size, run_in_order
from coach.examples import TERMINATED, Episodes
from games import Position, Rules
from games.evaluator import Evaluator
from mcts.search import Request, Search, Task
from mcts.settings import SearchSettings

AT_ONCE = 256


def reanalysed(
    rules: Rules,
    settings: SearchSettings,
    evaluator: Evaluator,
    episodes: Sequence[Episodes],
    rng: np.random.Generator,
    stop: threading.Event,
) -> list[Episodes]:
    """The episodes with new policies and values, as many as were finished before `stop`."""
    table = Episodes.join(episodes)
    first_moves, nothing = table.first_moves(), np.zeros(rules.players)
    table = replace(table, policy=table.policy.copy(), search_value=table.search_value.copy())

    def worker() -> Callable[[int], Task[None]]:
        search = Search(rules, settings, evaluator)

        def look_again(row: int) -> Task[None]:
            if table.move[row] == TERMINATED:
                return
            span = slice(first_moves[row], first_moves[row + 1])
            is_last = span.start == span.stop  # of a truncated episode: only its value is wanted
            moves = np.arange(rules.actions) if is_last else table.moves[span].astype(np.int64)
            position = Position(None, None, -1, 0, nothing, int(table.mover[row]), moves)
            sims = 0 if is_last else settings.sims
            analysis = yield search, Request(position, sims, rng, True, table.observation[row])
            table.search_value[row] = analysis.value
            if not is_last:
                table.policy[span] = analysis.policy

        return look_again

    done = len(run_in_order(len(table), worker, 1, pool_size(settings.sims, AT_ONCE), stop))
    return table.games()[: (table.move[:done] < 0).sum()]
