"""Crashes, a full disk and damaged state."""

import contextlib
import resource
import sqlite3
import sys
import threading

import pykka
import pytest

from pulse_actors import PulseClient, StoreError
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.sources import memory
from pulse_actors.topology.housekeeper import HousekeeperActor
from tests.support import HOMEWORK, JSONL, QUICK, until


def test_each_actor_is_restarted_with_changes_at_every_stage(home, bench):
    started = bench()
    for number, actor in enumerate(pykka.ActorRegistry.get_all()):
        home.drop(f"settling{number}.pdf")
        started.emit(f"batching{number}.pdf")
        started.clock.advance(0.1)
        actor.stop()
        started.emit(f"meanwhile{number}.pdf")
        expected = [f"{stage}{number}.pdf" for stage in ("batching", "meanwhile", "settling")]
        assert started.woken("10m") == expected, actor
    assert number >= 12
    assert {part["state"] for part in started.registry.status()["health"]} == {"ok"}


def test_a_host_that_stops_all_actors_does_no_harm(home, bench):
    started = bench()
    pykka.ActorRegistry.stop_all()
    home.drop("a.pdf")
    assert started.woken() == ["a.pdf"]


def test_a_change_that_crashes_its_cluster_is_set_aside_and_can_be_retried(home, bench, monkeypatch):
    score = ClusterModel.score

    def fragile(model, windows, **arguments):
        if any("poison" in window[-1].location for window in windows):
            raise ArithmeticError("a bug")
        return score(model, windows, **arguments)

    started = bench()
    with monkeypatch.context() as patch:
        patch.setattr(ClusterModel, "score", fragile)
        for name in ("a.pdf", "poison.pdf", "z.pdf"):
            home.drop(name)
        assert started.woken() == ["a.pdf", "z.pdf"]
    assert "ArithmeticError: a bug" in started.health("message")["detail"]
    assert "set aside" in started.registry.why(home.inbox / "poison.pdf")["verdicts"][0]["summary"]
    started.restart()
    assert "1 change crashed an actor" in started.health("message")["detail"]
    assert started.registry.retry() == 1
    assert started.woken() == ["poison.pdf"]


def test_a_change_that_crashes_its_cluster_during_the_start_does_not_stop_the_start(home, bench, monkeypatch):
    score, begin, crashed = ClusterModel.score, HousekeeperActor.on_begin, threading.Event()

    def fragile(model, windows, **arguments):
        if any("poison" in window[-1].location for window in windows):
            crashed.set()
            raise ArithmeticError("a bug")
        return score(model, windows, **arguments)

    def slow(actor, spec):
        assert crashed.wait(60)  # The housekeeper starts last, so the start is still going on at the crash.
        begin(actor, spec)

    monkeypatch.setattr(ClusterModel, "score", fragile)
    monkeypatch.setattr(HousekeeperActor, "on_begin", slow)
    stopped = bench(start=False)
    for name in ("poison.pdf", "z.pdf"):
        stopped.emit(name)
    stopped.registry.start()
    assert stopped.woken() == ["z.pdf"]


def test_a_request_that_cannot_be_carried_out_blocks_no_other(bench, monkeypatch):
    apply, started = memory._apply, bench()
    with monkeypatch.context() as patch:
        patch.setattr(memory, "_apply", lambda s, r, read: 1 / 0 if r.body["key"] == "due_date" else apply(s, r, read))
        for key in ("due_date", "last_assignment"):
            started.registry.memory_written("/mem/homework/", key, "x")
        assert [wake.changes[0].features["key"] for wake in started.settle()] == ["last_assignment"]
    assert started.health("message")["detail"].startswith("set aside a memory write")
    assert started.registry.retry() == 1
    assert [wake.changes[0].features["key"] for wake in started.settle()] == ["due_date"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_changes_made_while_the_disk_is_full_come_once_there_is_room(home, daemon):
    home.configure(QUICK + HOMEWORK + JSONL)
    running = daemon()
    _, most = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (30_000, most))
    home.drop("a.pdf")
    until(lambda: "state.db: the disk is full" in running.log)
    until(lambda: "store disk" in troubles(home))
    home.drop("a.pdf")
    assert "is full or failing" in home.run("status").stdout
    assert (running.log.count("state.db: the disk is full"), running.log.count("working again")) == (1, 0)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (most, most))
    until(home.woken)
    home.drop("b.pdf")
    assert until(lambda: home.woken()[1:]) == ["b.pdf"]
    until(lambda: not troubles(home))
    assert running.log.count("store disk: working again") == 1
    running.stop()


def troubles(home):
    return [f"{part['kind']} {part['name']}" for part in home.json("status")["health"] if part["state"] != "ok"]


def sql(statement):
    def spoil(path):
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)

    return spoil


@pytest.mark.slow
@pytest.mark.parametrize("name", ["state.db", "training_data.db"])
@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192), "is damaged"),
        (sql("PRAGMA user_version = 99"), "is in a newer format"),
        (sql("PRAGMA application_id = 7"), "belongs to another program"),
    ],
)
def test_a_store_that_cannot_be_used_is_named_and_left_alone(home, bench, name, spoil, complaint):
    bench().registry.close()
    path = home.path / ".pulse" / name
    spoil(path)
    before = path.read_bytes()
    assert f"{path} {complaint}" in home.run(status=1, timeout=60).stderr
    assert path.read_bytes() == before


def test_a_second_daemon_is_turned_away(home, daemon):
    daemon()
    assert "another pulse-actors is running" in home.run(status=1, timeout=60).stderr
    home.drop("a.pdf")
    assert until(home.woken) == ["a.pdf"]


@pytest.mark.parametrize("name", ["state.db", "training_data.db"])
def test_a_daemon_whose_state_is_deleted_says_so_and_exits(home, daemon, name):
    running = daemon()
    (home.path / ".pulse" / name).unlink()
    assert running.process.wait(60) == 1
    assert f"{name} was deleted or replaced" in running.log


def test_an_open_client_follows_a_replaced_store_and_refuses_an_upgraded_one(home, bench):
    with PulseClient.from_toml(home.config) as client:
        client.status()
        (home.path / ".pulse").rename(home.path / "old")
        started = bench()
        client.memory_written("/mem/homework/", "due_date", "Friday")
        assert len(started.settle()) == 1
        with contextlib.closing(sqlite3.connect(home.path / ".pulse/state.db")) as connection:
            connection.execute("PRAGMA user_version = 99")
        with pytest.raises(StoreError, match="newer format"):
            client.memory_written("/mem/homework/", "due_date", "Monday")
