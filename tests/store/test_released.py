"""A state folder written by any release opens whole. The folders in released/ never change."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from pulse_actors import PulseRegistry, StoreError
from pulse_actors.store import Store
from pulse_actors.store.database import Database
from pulse_actors.store.schema import MIGRATIONS
from pulse_actors.store.training import TrainingStore
from pulse_actors.testing import RecordingSink, VirtualClock, drain
from tests.store.write_released import ROOT, contents

RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def within(old, new):
    """`new` without the keys that `old` lacks: a later release may say more, but nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_it_reads_the_same_and_carries_on(release, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    expected = json.loads((release / "expected.json").read_text())
    clock, wakes = VirtualClock(expected.pop("now")), []
    to_come = expected.pop("to_come", [])
    Store(tmp_path / "state", owner=True).close()  # which migrates it, and starts nothing
    TrainingStore(tmp_path / "state/training_data.db", owner=True).close()
    registry = PulseRegistry.from_toml(tmp_path / "pulse.toml", clock=clock)
    assert within(expected, contents(registry)) == expected

    registry.add_sink("picky", RecordingSink, into=wakes)
    with registry:
        drain(registry)
        names = "invoice_3.pdf", "hw2.pdf", "essay_new.odt"
        would_wake = [registry.why(ROOT / "inbox" / name)["forecast"][0]["would_wake"] for name in names]
        assert would_wake == [False, True, True]  # as its labels have taught
        assert "was there before" in registry.why(ROOT / "inbox/old.pdf")["note"]
        assert registry.retry() == 1
        clock.advance("12h")
        assert [[change.location for change in wake.changes] for wake in wakes] == [
            [f"{ROOT}/inbox/refuse.pdf"],
            ["/mem/held", "/mem/requested"],
            [f"outage of {ROOT}/inbox"],  # The folder is not on this machine.
        ]
        urgent_then_oldest = min(expected["wakes"], key=lambda wake: (not wake.get("urgent"), wake["created_at"]))
        assert registry.claim().id == urgent_then_oldest["id"]
        if to_come:
            wakes.clear()
            clock.advance("3d")
            assert [wake.changes[0].location for wake in wakes if wake.kind != "pulse"] == to_come


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_no_released_migration_step_has_changed(release, tmp_path):
    def read(path, sql):
        with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as connection:
            return sorted(connection.execute(sql))

    released, schema = release / "state/state.db", "SELECT name, sql FROM sqlite_schema"
    [(version,)] = read(released, "PRAGMA user_version")
    Database(tmp_path / "state.db", MIGRATIONS[:version]).close()
    assert read(tmp_path / "state.db", schema) == read(released, schema)


def test_what_was_waiting_in_a_busy_1_0_folder_goes_out_once(tmp_path):
    """It has two wakes for a failing sink, an edit in its cooldown, and a cap of two that holds the rest."""
    shutil.copytree(Path(__file__).with_name("busy-1.0"), tmp_path, dirs_exist_ok=True)
    frozen = json.loads((tmp_path / "wakes.json").read_text())
    clock, agent, log = VirtualClock(1767614400 + 180), [], []
    registry = PulseRegistry.from_toml(tmp_path / "pulse.toml", clock=clock)
    registry.add_sink("agent", RecordingSink, into=agent)
    registry.add_sink("log", RecordingSink, into=log)
    with registry:
        drain(registry)
        assert within(frozen, [wake.to_dict() for wake in agent]) == frozen
        assert log == []
        clock.advance("3h")
    for wakes in (agent[2:], log):
        told = sorted((change.location, change.delta_type) for wake in wakes for change in wake.changes)
        assert told == [("/mem/a", "modified"), ("/mem/c", "created"), ("remind", "tick")]


def test_only_the_owner_migrates_and_a_failed_step_changes_nothing(tmp_path):
    path, first = tmp_path / "x.db", ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]
    second = ["ALTER TABLE t ADD COLUMN b DEFAULT 2"]
    Database(path, [first]).close()
    with pytest.raises(StoreError, match="older format"):
        Database(path, [first, second])
    with pytest.raises(RuntimeError, match="syntax"):
        Database(path, [first, [*second, "NONSENSE"]], owner=True)
    with contextlib.closing(Database(path, [first, second], owner=True)) as migrated:
        assert migrated.rows("SELECT * FROM t") == [(1, 2)]
