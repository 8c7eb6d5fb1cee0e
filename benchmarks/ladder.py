"""Trains a suite of games, and rates each result against the release and against fixed opponents.

python benchmarks/ladder.py OUT [--minutes 10] [--seeds 0 1] [--games GAME ...]
python benchmarks/ladder.py OUT --recipes "" "--search.sims 8"    # compares settings

The release is taken from git, and trains here with the same minutes, threads and seeds. All that
is finished stays in OUT, so the same command resumes, and one with more seeds or recipes adds them.
"""

import hashlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
import tyro

HOME = Path(__file__).resolve().parent.parent
RELEASE, RELEASE_COMMIT = "release", "d98c5b2"
TIMED_RELEASE = "release, at equal time"
NOT_IN_RELEASE = ("go", "draughts")
PLAIN = str(HOME / "benchmarks" / "breakthrough.py")
SUITE = ("connect4", "othello", "hex", "gomoku", "santorini", "azul", "pig", "go", PLAIN)

GNU_GO = "gnugo --mode gtp --chinese-rules --positional-superko --capture-all-dead"
ENGINES = {
    "othello": {"gtp-rhino 3": "gtp:gtp-rhino -b 0 -l 3"},  # level 5 takes a minute for some moves
    "go": {
        f"GNU Go {level}": f"gtp:{GNU_GO} --play-out-aftermath --level {level}" for level in (1, 10)
    },
}
YARDSTICK = "rollout:1000"  # for games that have no engine
SEARCH_PATH = os.environ["PATH"] + os.pathsep + "/usr/games"  # where Debian puts the engines


class Trial(NamedTuple):
    game: str
    recipe: str  # flags for `train`, or RELEASE
    seed: int


@dataclass
class Ladder:
    out: tyro.conf.Positional[Path]
    minutes: float = 10
    threads: int = 2
    seeds: tuple[int, ...] = (0, 1)
    games: tuple[str, ...] = SUITE
    """Any games for two players."""
    recipes: tuple[str, ...] = ("",)
    """Flags for `train`, each set in quotes. The empty one is the defaults."""
    match: int = 200
    """Games against the release's champion of the same seed."""
    timed_match: int = 40
    """Games against it at `move_seconds` a move, in place of `sims`. 0 skips them."""
    fixed_match: int = 40
    """Games against each fixed opponent. 0 skips them."""
    sims: int = 200
    move_seconds: float = 0.02
    jobs: int = 1
    """Runs at once. On Linux each is pinned to cores of its own."""

    def climb(self) -> None:
        self.out = self.out.resolve()
        self.out.mkdir(parents=True, exist_ok=True)
        self._unpack_release()
        trials = [
            Trial(game, recipe, seed)
            for seed in self.seeds
            for game in self.games
            for recipe in (*self.recipes, RELEASE)
            if recipe != RELEASE or _is_released(game)
        ]
        self._each(self._warm_up, {(each.game, each.recipe == RELEASE) for each in trials})
        runs = dict(zip(trials, self._each(self._train, trials), strict=True))
        pairs = [(trial, name) for trial in runs if runs[trial] for name in self._opponents(trial)]
        matches = dict(zip(pairs, self._each(self._rate, pairs), strict=True))
        print(_tables(runs, {pair: match for pair, match in matches.items() if match}))

    def _unpack_release(self) -> None:
        if not (self.out / RELEASE / "main.py").exists():
            archive = subprocess.check_output(["git", "-C", HOME, "archive", RELEASE_COMMIT])
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(self.out / "unpacking", filter="data")
            (self.out / "unpacking").rename(self.out / RELEASE)

    def _each(self, job: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Do the jobs side by side. One that fails gives None, and the rest go on."""
        lanes: SimpleQueue[int] = SimpleQueue()
        for lane in range(self.jobs):
            lanes.put(lane)

        def pin() -> None:  # this thread, and so the commands that it starts
            if self.jobs > 1 and hasattr(os, "sched_setaffinity"):
                first = lanes.get() * self.threads
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[first:][: self.threads])

        def attempt(item: Any) -> Any:
            try:
                return job(item)
            except subprocess.CalledProcessError as error:
                print(f"Failed: {shlex.join(error.cmd)}", file=sys.stderr)
                return None

        with ThreadPoolExecutor(self.jobs, initializer=pin) as pool:
            return list(pool.map(attempt, items))

    def _warm_up(self, game_and_version: tuple[str, bool]) -> None:
        """Compile the rules and the search, so that no run pays for it."""
        game, is_release = game_and_version
        self._command(["pit", "rollout:2", "random", "--game", game, "--games", 2], is_release)
        self._command(["bench", game, "--seconds", 2], is_release)  # for self-play's kernel

    def _train(self, trial: Trial) -> dict[str, Any]:
        folder, is_release = self._folder(trial), trial.recipe == RELEASE
        if not (folder / "ladder.json").exists():
            shutil.rmtree(folder, ignore_errors=True)  # a resumed run would get extra time
        words = ["train", trial.game, "--out", folder, "--minutes", self.minutes]
        words += ["--seed", trial.seed, "--device", "cpu"]
        words += [] if is_release else shlex.split(trial.recipe)
        return _stored(folder / "ladder.json", lambda: self._command(words, is_release))

    def _opponents(self, trial: Trial) -> dict[str, str]:
        """The players that a trial's champion meets, by name."""
        fixed = ENGINES.get(trial.game, {YARDSTICK: YARDSTICK}) if self.fixed_match else {}
        if trial.recipe == RELEASE or not _is_released(trial.game):
            return fixed
        release = str(self._folder(trial._replace(recipe=RELEASE)))
        return {RELEASE: release} | ({TIMED_RELEASE: release} if self.timed_match else {}) | fixed

    def _rate(self, pair: tuple[Trial, str]) -> dict[str, Any]:
        trial, name = pair
        folder = self._folder(trial)
        count = {RELEASE: self.match, TIMED_RELEASE: self.timed_match}.get(name, self.fixed_match)
        words = ["pit", folder, self._opponents(trial)[name], "--game", trial.game]
        is_timed = name == TIMED_RELEASE
        effort = ["--move-seconds", self.move_seconds] if is_timed else ["--sims", self.sims]
        words += ["--games", count, *effort, "--seed", trial.seed]
        file = folder / f"ladder-{_digest(name, count, effort)}.json"
        return _stored(file, lambda: self._command(words))["players"][0]

    def _folder(self, trial: Trial) -> Path:
        """Named by all that decides how a run is trained."""
        name = _digest(trial.game, trial.recipe, float(self.minutes), self.threads)
        return self.out / f"{_short(trial.game)}-{name}-{trial.seed}"

    def _command(self, words: list[Any], is_release: bool = False) -> dict[str, Any]:
        """What a command prints as JSON, with its CPU time and its peak memory."""
        home = self.out / RELEASE if is_release else HOME
        line = [sys.executable, home / "main.py", *words, "--threads", self.threads, "--json"]
        line = [str(word) for word in line]
        environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ, "PATH": SEARCH_PATH}
        with subprocess.Popen(line, stdout=subprocess.PIPE, env=environment) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, line)
        used = {"cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}
        return json.loads(printed) | used | {"command": shlex.join(line)}


def _is_released(game: str) -> bool:
    return game.partition(":")[0] not in NOT_IN_RELEASE


def _short(game: str) -> str:
    return Path(game.partition(":")[0]).stem


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:6]


def _stored(file: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not file.exists():
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(compute()), encoding="utf-8")
        draft.replace(file)
    return json.loads(file.read_text(encoding="utf-8"))


def _tables(runs: dict[Trial, Any], matches: dict[tuple[Trial, str], Any]) -> str:
    """A row for each match, and then each recipe's median lead over the release."""
    lines = [
        "| Game | Recipe | Seed | CPU seconds | MB | Against | Score | Elo (95% interval) |",
        "|---|---|---|---|---|---|---|---|",
    ]
    leads: dict[str, list[float]] = defaultdict(list)
    for trial in sorted(trial for trial in runs if runs[trial]):
        recipe, run = trial.recipe or "defaults", runs[trial]
        start = f"| {_short(trial.game)} | {recipe} | {trial.seed} "
        start += "| {cpu_seconds:.0f} | {peak_mb:.0f} ".format(**run)
        own = {name: match for (each, name), match in matches.items() if each == trial}
        for name, match in own.items():
            result = "{score:.1%} | {elo:+.0f} ({elo_low:+.0f} to {elo_high:+.0f})".format(**match)
            lines.append(f"{start}| {name} | {result} |")
        if not own:
            lines.append(f"{start}| | | |")
        if RELEASE in own:
            leads[recipe].append(own[RELEASE]["elo"])
    lines.append("")
    for recipe, elos in leads.items():
        line = f"{recipe}: a median of {np.median(elos):+.0f} Elo over {len(elos)} runs"
        if len(elos) >= 6:  # the extremes of fewer runs hold the median less than 95% of the time
            resampled = np.random.default_rng(0).choice(elos, (10_000, len(elos)))
            low, high = np.percentile(np.median(resampled, axis=1), [2.5, 97.5])
            line += f" ({low:+.0f} to {high:+.0f})"
        lines.append(f"{line}, and at least {min(elos):+.0f}")
    return "\n".join(lines)


if __name__ == "__main__":
    tyro.cli(Ladder, description=__doc__).climb()
