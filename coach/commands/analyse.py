from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions, PlayerOptions
from coach.console import progress_bar
from coach.positions import position_after, read_positions
from games import InputError
from games.watchdog import supervised

if TYPE_CHECKING:
    from arena.players import Player


@dataclass
class Arguments(OutputOptions, PlayerOptions):
    """Show the search's view of a position, or score a player on a file of positions."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """A run folder, a checkpoint, an .onnx file or rollout:N. With --positions, any player."""
    moves: str | None = None
    """The moves that lead to the position, such as "4 4 3". By default none."""
    positions: Annotated[Path | None, arg(metavar="FILE")] = None
    """A CSV with the columns moves, best and, optionally, set."""


def run(arguments: Arguments) -> None:
    if arguments.moves is not None and arguments.positions is not None:
        raise InputError("Give either --moves or --positions, not both.")
    _, [player] = arguments.load(arguments.player)
    if arguments.positions is None:
        _view(arguments, player)
    else:
        _score(arguments, player, arguments.positions)


def _view(arguments: Arguments, player: "Player") -> None:
    from arena.analysis import analyse, line_names, ranked

    rules = player.rules
    position = supervised(lambda: position_after(rules, arguments.moves or ""))
    view = analyse(player, position, arguments.seed)
    best, value = rules.move_name(position, view.best), float(view.value[position.mover])
    order = ranked(view)
    moves: list[dict[str, Any]] = [  # in the rules' order, on which programs may rely
        {
            "move": rules.move_name(position, move),
            "rank": order.index(index) + 1,
            "prior": view.priors[index],
            "visits": int(view.visits[index]),
            "value": view.values[index] if view.visits[index] or player.is_fair else None,
        }
        for index, move in enumerate(view.moves)
    ]
    width = max(10, *(len(row["move"]) for row in moves))
    lines = [rules.draw(position), "", f"{'move':>{width}}   prior  visits   value"]
    for row in (moves[index] for index in order):
        q = "" if row["value"] is None else f"{row['value']:+z.2f}"
        lines.append(f"{row['move']:>{width}}  {row['prior']:6.1%}  {row['visits']:6}  {q:>6}")
    sure = "a proven" if view.proven else "an estimated"
    line = line_names(rules, position, view)
    lines.append(
        f"\nBest for player {position.mover + 1}: {best}, with {sure} value of {value:+z.2f}"
    )
    mixes = "It draws its move by the priors."
    lines.append(mixes if player.is_fair else f"Expected line: {' '.join(line)}")
    data = {"best": best, "value": value, "proven": view.proven, "line": line, "moves": moves}
    arguments.show("\n".join(lines), data)


def _score(arguments: Arguments, player: "Player", path: Path) -> None:
    from arena.analysis import choose_moves

    rules = player.rules
    rows = supervised(lambda: read_positions(rules, path))
    with progress_bar("positions", len(rows)) as bar:
        positions = [row.position for row in rows]
        choices = choose_moves(player, positions, arguments.seed, arguments.cores, bar.update)
    wrong = [choice not in row.best for row, choice in zip(rows, choices, strict=True)]
    by_set: dict[str, list[bool]] = {}
    for row, is_wrong in zip(rows, wrong, strict=True):
        if row.set:
            by_set.setdefault(row.set, []).append(is_wrong)
    sets = {name: sum(errors) / len(errors) for name, errors in by_set.items()}
    rate = sum(wrong) / len(rows)
    lines = [f"{sum(wrong)} errors in {len(rows)} positions: {rate:.2%}"]
    lines += [f"  {name:{max(map(len, sets))}}  {share:6.2%}" for name, share in sets.items()]
    names = list(map(rules.move_name, positions, choices))
    totals = {"positions": len(rows), "errors": sum(wrong), "error_rate": rate}
    arguments.show("\n".join(lines), {**totals, "sets": sets, "choices": names})
