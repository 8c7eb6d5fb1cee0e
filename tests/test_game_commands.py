"""`new-game`, `check` and `evaluate`, the guide that uses them, and training on adapted games."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from toys import interpreted

import games
from arena.play.scenes import pictured_scene
from coach.cli import main
from coach.config import Config
from games import InputError

DOCS = Path(__file__).parent.parent / "docs"
GRAVITY = Path(__file__).with_name("azg_repository") / "gravity" / "GravityGame.py"
TINY = (
    "--iterations 1 --threads 1 --search.sims 2 --network.width 4 --network.depth 0 "
    "--network.backend torch --selfplay.examples 16 --selfplay.parallel-games 2 "
    "--learner.batch-size 8 --gate.test none --quiet"
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def answer(capsys):
    def run(line, status=0):
        capsys.readouterr()
        assert main([*shlex.split(line), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def blocks(language):
    guide = (DOCS / "add-a-game.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)


@pytest.fixture
def guide_files():
    files = {code.split()[1]: code for code in blocks("python") if code.startswith("# ")}
    for name, code in files.items():
        Path(name).write_text(code, encoding="utf-8")
    return list(files)


def test_the_guides_commands_run(guide_files, capsys):
    lines = "".join(blocks("console")).splitlines()
    for line in lines:
        words = shlex.split(line.removeprefix("$ zerocoach "))
        small = {"train": TINY, "check": "--games 5", "pit": "--sims 2 --threads 1"}
        assert main([*words, *small.get(words[0], "").split()]) == 0, line
    printed = capsys.readouterr()
    assert len(lines) == 5 and "warning" not in printed.err.lower() + printed.out.lower()
    assert "compiled   yes" in printed.out and "symmetries 7 proven" in printed.out


def test_the_guides_games_compile_and_pass(guide_files):
    assert len(guide_files) == 4
    for name in guide_files:
        report = games.check(name, games=20)
        assert report.passed and report.profile.compiled and not report.warnings, str(report)


@pytest.mark.parametrize(
    ("file", "name", "moves", "story"),
    [
        ("obstruction.py", "Obstruction", "b2", "played b2"),
        ("dice_race.py", "DiceRace", "roll 1", "rolled a 1 and went back to the start"),
    ],
)
def test_the_guides_pictures_have_a_place_for_every_move(guide_files, file, name, moves, story):
    (methods,) = [code for code in blocks("python") if f"# in {name}" in code]
    exec(Path(file).read_text(encoding="utf-8") + methods, scope := {})
    drawn = {key: scope[key] for key in ("picture", "narrate") if key in scope}
    rules = interpreted(type(name, (scope[name],), drawn)())
    scene = pictured_scene(rules, rules.after(moves.split()), 0)
    assert [path[0] for path in scene["picture"]["paths"]] == [m["name"] for m in scene["moves"]]
    assert scene["story"] == story and scene["picture"]["title"]


def test_the_guides_mirror_swaps_left_and_right():
    (code,) = [code for code in blocks("python") if "Symmetry(cells" in code]
    exec(code, scope := {})
    ((cells, moves),) = scope["symmetries"]
    assert cells[5] == 9  # a2 and e2
    assert moves[2 * 5] == 2 * 9 + 1  # left from a2, and right from e2


def test_the_guides_entry_point_adds_a_game(guide_files, tmp_path, monkeypatch):
    heading, entry = blocks("toml")[0].splitlines()
    group, entry = heading.split('"')[1], entry.replace('"', "")
    info = tmp_path / "shared_game-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: shared-game\nVersion: 1.0\n")
    others = "absent = nowhere:Game\nnumber = math:pi\nhex = math:pi"
    (info / "entry_points.txt").write_text(f"[{group}]\n{entry}\n{others}\n")
    monkeypatch.syspath_prepend(tmp_path)
    rules = games.load("obstruction:size=6")
    assert (rules.spec, rules.actions, rules.trusted) == ("obstruction", 36, False)
    assert games.load("hex").trusted  # a bundled name cannot be taken over
    failures = {"absent": "failed to import", "number": "not a subclass", "obstrukt": "obstruction"}
    for name, words in failures.items():
        with pytest.raises(InputError, match=words):
            games.load(name)


def test_the_flags_in_the_map_from_alpha_zero_general_exist():
    page = (DOCS / "adapters.md").read_text(encoding="utf-8")
    flags = re.findall(r"`--([\w.-]+)", page.partition("### Settings")[2])
    assert len(flags) > 15
    assert {flag.replace("-", "_") for flag in flags} <= {*Config.names(), "out"}


@pytest.mark.parametrize(
    ("name", "path", "title"),
    [("nine-holes", "nine-holes.py", "NineHoles"), ("game.py", "game.py", "MyGame")],
)
def test_new_game_names_the_file_and_the_class(answer, name, path, title):
    assert answer(f"new-game {name}") == {"out": path, "class": title}
    assert f"class {title}(Game)" in Path(path).read_text()
    assert "template" not in Path(path).read_text().lower()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("new-game mine", "exists already"),
        ("new-game 9lives", "Start with a letter"),
        ("new-game ''", "Start with a letter"),
        ("new-game absent/game", "no folder"),
        ("new-game mcts", "would hide"),
        ("check conect4", "Did you mean connect4"),
        ("check tictactoe --games 0", "at least one game"),
        ("evaluate random --game tictactoe", "Use pit"),
        ("evaluate random --game 2048 --episodes 0", "at least 1"),
    ],
)
def test_bad_input_leaves_the_disk_alone(line, words, capsys, tmp_path):
    Path("mine.py").write_text("precious")
    assert main(shlex.split(line)) == 2
    assert words in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("mine.py", "precious")
    ]


def test_check_exits_with_1_on_a_broken_law(answer, guide_files):
    Path("broken.py").write_text(Path("sprint.py").read_text().replace("1 / 6", "1 / 7"))
    report = answer("check broken.py", status=1)
    assert not report["passed"] and report["failure"]["law"] == "chances sum to 1"
    assert answer("check sprint.py --games 7")["profile"]["games"] == 7


def test_evaluate_gives_the_known_mean_and_repeats_by_seed(answer, guide_files):
    line = "evaluate greedy --game sprint.py --episodes 300 --threads 1"
    first = answer(line)
    assert len(first["returns"]) == 300 and first["mean_return"] == pytest.approx(
        np.mean(first["returns"])
    )
    assert first["mean_return"] == pytest.approx(5 * 3.5, abs=0.7)  # it banks the first five dice
    assert answer(line) == first != answer(f"{line} --seed 1")


@pytest.mark.parametrize(
    "game",
    [
        "openspiel:breakthrough(rows=4,columns=3)",
        "openspiel:pig(players=3,winscore=10)",  # chance, and a flat tensor
        "openspiel:cliff_walking",  # one player, paid on the way
        "openspiel:mancala",  # extra turns
        f"azg:{GRAVITY}:Slippery",  # chance that can only be sampled
        f"azg:{GRAVITY}:ShuffledSymmetries",  # stored copies
    ],
    ids=lambda game: game.rpartition(":")[2],
)
def test_an_adapted_game_completes_an_iteration(game):
    if game.startswith("openspiel"):
        pytest.importorskip("pyspiel")
    assert main(["train", game, "--out", "run", *TINY.split()]) == 0
    (line,) = Path("run/metrics.jsonl").read_text().splitlines()
    assert json.loads(line)["examples"] >= 16
