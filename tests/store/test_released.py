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
    clock, score, wakes = VirtualClock(expected.pop("now")), expected.pop("invoice_score"), []
    Store(tmp_path / "state", owner=True).close()  # which migrates it, and starts nothing
    registry = PulseRegistry.from_toml(tmp_path / "pulse.toml", clock=clock)
    assert within(expected, contents(registry)) == expected

    registry.add_sink("picky", RecordingSink, into=wakes)
    with registry:
        drain(registry)
        assert registry.why(ROOT / "inbox/invoice_3.pdf")["forecast"][0]["score"] == pytest.approx(score, abs=0.1)
        assert "was there before" in registry.why(ROOT / "inbox/old.pdf")["note"]
        assert registry.retry() == 1
        clock.advance("12h")
        assert [[change.location for change in wake.changes] for wake in wakes] == [
            [f"{ROOT}/inbox/refuse.pdf"],
            ["/mem/held", "/mem/requested"],
        ]
        assert registry.claim().id == expected["wakes"][-1]["id"]


@pytest.mark.parametrize("name", ["state.db", "training_data.db"])
def test_the_newest_release_has_todays_schema(bench, name):
    def schema(path):
        with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as connection:
            return sorted(connection.execute("SELECT name, sql FROM sqlite_schema"))

    started = bench()
    started.registry.close()
    assert schema(started.home.path / ".pulse" / name) == schema(RELEASED[-1] / "state" / name)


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
