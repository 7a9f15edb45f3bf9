"""The ratings, outcomes and misses that earlier releases stored become labels."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from pulse_actors.store import Store
from tests.support import REPOSITORY


def migrated(folder, release, *statements):
    shutil.copytree(REPOSITORY / "tests/store/released" / release / "state", folder / "state")
    with contextlib.closing(sqlite3.connect(folder / "state/state.db")) as old, old:
        for statement in statements:
            old.execute(*statement)
    return contextlib.closing(Store(folder / "state", owner=True))


def request(kind, **body):
    return "INSERT INTO requests (kind, at, body) VALUES (?, 1, ?)", (kind, json.dumps(body))


@pytest.mark.parametrize(("release", "cluster", "essay", "acted"), [("1.0", "homework", 6, 0), ("1.1", "desk", 7, 1)])
def test_each_has_its_cluster_and_none_is_learned_twice(tmp_path, release, cluster, essay, acted):
    with migrated(tmp_path, release) as store:
        assert store.labels.standing(1, cluster)[:3] == ("rating", False, 1)
        assert store.labels.standing(essay, "homework")[:3] == ("miss", True, 1)
        assert not store.requests.oldest("labels")
        store.labels.undo([(1, cluster)], 0)
        assert store.labels.standing(1, cluster)[:2] == ("outcome", acted)


def test_what_the_daemon_had_yet_to_learn_is_still_asked_for(tmp_path):
    tick = {"source": "time", "location": "tick", "delta_type": "tick", "magnitude": 1, "timestamp": 5, "features": {}}
    waiting = [
        request("verdict", wake="9f59279759c94ebb", useful=False, explicit=True, named=[]),
        request("!clear", wake="9f59279759c94ebb", named=[]),
        request("missed", event=tick, event_id=None, clusters=["desk", "homework"]),
        request("missed", event=tick, event_id=None, clusters=["desk"]),
        request("verdict", wake="pruned", useful=True, explicit=False, named=[]),
    ]
    with migrated(tmp_path, "1.1", *waiting) as store:
        rating, cleared, first, second, pruned = (each.body["keys"] for each in store.requests.oldest("labels"))
        assert (rating, cleared, pruned) == ([[1, "desk"]], [[1, "desk"]], [])
        assert [cluster for _, cluster in first + second] == ["desk", "homework", "desk"]
        for event_id, cluster in first + second:
            assert store.labels.standing(event_id, cluster).basis == "miss"
            assert (store.journal.load(event_id).location, store.journal.load(event_id).quiet) == ("tick", True)
        assert store.journal.last_id() == second[0][0] > first[0][0]
