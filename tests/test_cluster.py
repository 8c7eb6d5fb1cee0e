"""Self-play on a real Ray cluster, on loopback."""

import os
import pkgutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import ray
from conftest import TINY
from ray.cluster_utils import Cluster

from arena.workers import Workers
from coach import Coach, Config, Run
from coach.cluster import MAY_LISTEN, PATCHES, STORE_BYTES, kept_private
from coach.examples import Shard
from coach.records import Finished, Iteration, Progress

HOME = Path(__file__).parent.parent

GAME = """
from games.bundled.tictactoe import TicTacToe
from house_rules import CAP

class Mine(TicTacToe):
    max_moves = CAP
"""


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    monkeypatch.setenv("PYTHONPATH", str(HOME))
    with kept_private():
        nodes = Cluster()
        try:
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def actors(monkeypatch):
    """The workers of the run that the test starts."""
    members = []

    def remote(*args, real=Workers.remote):
        members.extend((workers := real(*args)).members)
        return workers

    monkeypatch.setattr(Workers, "remote", remote)
    return members


def add_node(cluster, cores):
    dashboard = {} if cluster.head_node else {"include_dashboard": False}
    return cluster.add_node(num_cpus=cores, object_store_memory=STORE_BYTES, **dashboard)


def test_a_run_outlives_a_node_and_then_stops_without_any(
    cluster, actors, tmp_path, monkeypatch, caplog
):
    """The head has no core, and each of two further nodes has one."""
    add_node(cluster, 0)
    nodes, records = [add_node(cluster, 1), add_node(cluster, 1)], []
    (game := tmp_path / "mine.py").write_text(GAME)
    (rules := tmp_path / "house_rules.py").write_text("CAP = 8")
    kills = []

    def meddle(record):
        records.append(record)
        if isinstance(record, Iteration) and len(kills) == 1 and record.iteration == kills[0] + 3:
            monkeypatch.setattr("arena.workers.PATIENCE", 1)
            cluster.remove_node(nodes[0], allow_graceful=False)
        in_gate = isinstance(record, Progress) and record.phase == "gate"
        if in_gate and not kills and all(member.is_ready for member in actors):
            kills.append(sum(isinstance(earlier, Iteration) for earlier in records) + 1)
            cluster.remove_node(nodes[1], allow_graceful=False)

    settings = {
        "network": {"width": 8, "depth": 1, "backend": "float32"},
        "selfplay": {"examples": 300},
        "search": {"sims": 4},
        "gate": {"games": 100, "error_rate": 1e-9},
    }
    config = Config(iterations=500, threads=1, ray=cluster.address, **settings)
    coach = Coach(str(game), config, tmp_path / "run", observers=[meddle])
    real = coach._setup.store.opened

    def without_a_shared_disk(*args):  # the files are packed by now
        rules.unlink()
        return real(*args)

    monkeypatch.setattr("coach.store._keep_copy", lambda *args: None)
    monkeypatch.setattr(coach._setup.store, "opened", without_a_shared_disk)
    run = coach.learn()

    lines, tables = run.metrics(), [Shard.read(path).table for path in run.shards]
    assert isinstance(records[-1], Finished) and records[-1].reason == "workers"
    assert "worker was lost" in caplog.text and len(lines) >= kills[0] + 3
    assert lines[kills[0] - 1]["gate"]["decided"]
    assert [line["examples"] for line in lines] == [len(table) for table in tables[: len(lines)]]
    games = [game for table in tables[: len(lines)] for game in set(table.game)]
    assert len(games) == len(set(games)) == sum(line["games"]["count"] for line in lines)
    assert max(table.ply.max() for table in tables) == 7
    champions = {0, *(line["iteration"] for line in lines if line["accepted"])}
    assert {0} < {network for table in tables for network in table.network} <= champions


def test_a_two_node_run_completes_though_its_second_node_is_killed(cluster, actors, tmp_path):
    add_node(cluster, 1)
    second, kills = add_node(cluster, 1), []

    def meddle(record):
        if isinstance(record, Iteration) and not kills:
            while not all(actor.is_ready for actor in actors):
                time.sleep(0.1)
            kills.append(cluster.remove_node(second, allow_graceful=False))

    settings = {"selfplay": {"examples": 200}, "muzero": {"updates_per_step": 0.01}}
    config = Config(iterations=4, ray=cluster.address, **settings)
    coach = Coach("gym:CartPole-v1:max_steps=20", config, tmp_path, observers=[meddle])
    run = coach.learn()
    sizes = [len(Shard.read(path).table) for path in run.shards]
    assert kills and len(run.metrics()) == 4
    assert sum(line["examples"] for line in run.metrics()) == sum(sizes)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_process_outlives_a_local_run(tmp_path):
    words = ["train", "tictactoe", "--ray", "local", "--workers", "1", "--iterations", "1", *TINY]
    mark = {"ZEROCOACH_TEST": str(tmp_path)}
    command = [sys.executable, HOME / "main.py", *words, "--out", tmp_path / "run"]
    subprocess.run(command, env=os.environ | mark, check=True)
    assert len(Run(tmp_path / "run").metrics()) == 1

    def is_marked(process):
        try:
            return str(tmp_path).encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    assert not list(filter(is_marked, Path("/proc").glob("[0-9]*")))


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_without_a_cluster_is_refused(cli, listens, tmp_path, monkeypatch):
    monkeypatch.setattr("coach.cluster.KNOCK_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        result = cli("train", "tictactoe", "--ray", f"127.0.0.1:{port.getsockname()[1]}")
    assert (result.status, "Cannot join a Ray cluster" in result.err) == (2, True)
    assert not list(tmp_path.iterdir())


def test_ray_is_left_as_it_was_found(monkeypatch):
    monkeypatch.setenv(MAY_LISTEN, "1")
    before = [pkgutil.resolve_name(name) for name in PATCHES]
    with kept_private():
        assert [pkgutil.resolve_name(name) for name in PATCHES] == [*PATCHES.values()]
        assert os.environ[MAY_LISTEN] == "0"
    assert [pkgutil.resolve_name(name) for name in PATCHES] == before
    assert os.environ[MAY_LISTEN] == "1"


def test_a_ray_that_cannot_be_kept_private_is_not_started(cli, monkeypatch, tmp_path):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    monkeypatch.setattr("ray.init", lambda *args, **keywords: pytest.fail("it was started"))
    result = cli("train", "tictactoe", "--ray", "local")
    assert result.status == 2 and "has no ray._private.node.Node.start_api_server" in result.err
    assert not list(tmp_path.iterdir())
