"""Each level against the one two below it, and level 1 against rollout:200.

python benchmarks/levels.py PLAYER [GAMES]
"""

import sys

import arena
from arena.levels import LEVELS
from arena.loading import game_of


def main(name: str, games: str = "100") -> None:
    rules = game_of([name])
    player = arena.load_player(rules, name)
    at = {level: player.with_strength(level=level) for level in LEVELS}
    matches = [(1, "rollout:200", "rollout:200")]
    matches += [(level, f"level {level - 2}", at[level - 2]) for level in LEVELS if level > 2]
    for level, label, opponent in matches:
        result = arena.pit(rules, [at[level], opponent], int(games), opening_plies=0)
        own = result.players[0]
        print(
            f"level {level:2} against {label:11} {own.score:4.0%}  {own.elo:+5.0f} Elo "
            f"({own.elo_low:+.0f} to {own.elo_high:+.0f}), {result.distinct_games} distinct games",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
