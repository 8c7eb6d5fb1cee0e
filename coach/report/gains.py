"""What a champion that mixes its moves gains a game, and what an exploiter gains from it.

Shares of first place would mislead here: good poker folds many hands, and wins the large ones.
"""

from arena.elo import result_lead
from arena.results import ResultStore
from coach.records import Gain
from coach.report.lineage import RANDOM, Lineage
from coach.report.sidefiles import EXPLOITER, read_side_file
from coach.run import Run


def champions_gains(lineage: Lineage, store: ResultStore) -> list[Gain]:
    gains = []
    for name, opponent in ((RANDOM.name, RANDOM), (lineage.anchor_name, lineage.anchor)):
        if (rounds := store.rounds(lineage.champion.key, opponent.key))[1:]:
            games = sum(len(played.results) for played in rounds)
            gains.append(Gain("The champion", name, *result_lead(rounds), games))
    return gains


def exploiters_gain(run: Run, lineage: Lineage) -> Gain | None:
    found = read_side_file(run, EXPLOITER)
    if found.get("checkpoint") != lineage.champion.name:
        return None
    who = f"An exploiter, trained for {found['training_games']:,} games,"
    return Gain(who, "the champion", found["gain"], found["margin"], found["games"])
