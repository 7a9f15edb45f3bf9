"""training_data.db: each cluster's labelled examples, and the weights that were learned from them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pulse_actors.messages import SignalEvent, Window
from pulse_actors.store.database import Database, pack, unpack
from pulse_actors.store.labels import Label

_MIGRATIONS = [
    [
        """CREATE TABLE examples (
            id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, wake TEXT NOT NULL, event BLOB NOT NULL,
            useful INTEGER NOT NULL, kind TEXT NOT NULL, weight REAL NOT NULL, labelled_at REAL NOT NULL,
            events TEXT NOT NULL, UNIQUE (cluster, wake, event))""",
        "CREATE INDEX examples_in_order ON examples (cluster, id)",
        # `revision` rises when a label is taken back, which voids any training that is under way or done.
        "CREATE TABLE clusters (cluster TEXT PRIMARY KEY, revision INTEGER NOT NULL DEFAULT 0)",
        """CREATE TABLE models (
            cluster TEXT PRIMARY KEY, encoding TEXT NOT NULL, revision INTEGER NOT NULL, through INTEGER NOT NULL,
            weights BLOB NOT NULL)""",
    ],
    [
        "ALTER TABLE examples ADD COLUMN lstm_output REAL",
        "ALTER TABLE examples ADD COLUMN encoder TEXT",
        "ALTER TABLE examples ADD COLUMN vector BLOB",
        """CREATE TABLE networks (
            cluster TEXT PRIMARY KEY, encoding TEXT NOT NULL, through INTEGER NOT NULL, weights BLOB NOT NULL)""",
    ],
    [
        # An example now belongs to a change, not to a wake. Earlier releases kept no id for a reported miss.
        "ALTER TABLE examples RENAME TO wake_examples",
        """CREATE TABLE examples (
            id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL,
            event INTEGER, source TEXT NOT NULL, location BLOB NOT NULL, timestamp REAL NOT NULL,
            basis TEXT NOT NULL, useful INTEGER NOT NULL, share REAL NOT NULL, labelled_at REAL NOT NULL,
            lstm_output REAL, encoder TEXT, vector BLOB, events TEXT NOT NULL)""",
        """INSERT INTO examples SELECT id, cluster, iif(kind = 'missed', NULL, CAST(CAST(event AS TEXT) AS INTEGER)),
               coalesce(json_extract(last, '$.source'), ''),
               CAST(coalesce(json_extract(last, '$.location'), '') AS BLOB),
               coalesce(json_extract(last, '$.timestamp'), 0),
               CASE kind WHEN 'implicit' THEN 'outcome' WHEN 'explicit' THEN 'rating' ELSE 'miss' END,
               useful, weight, labelled_at, lstm_output, encoder, vector, events
           FROM (SELECT *, iif(json_valid(events), json_extract(events, '$[#-1]'), NULL) AS last FROM wake_examples)""",
        # No id may come round again, since the weights note how far they have learned by it.
        "DELETE FROM sqlite_sequence WHERE name = 'examples'",
        "UPDATE sqlite_sequence SET name = 'examples' WHERE name = 'wake_examples'",
        "DROP TABLE wake_examples",
        "CREATE INDEX examples_in_order ON examples (cluster, id)",
        "ALTER TABLE models ADD COLUMN config TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE woken_kinds (
            cluster TEXT NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (cluster, kind))""",
    ],
]
_LEARNED = ("examples", "models", "networks", "woken_kinds")


class Labelled(NamedTuple):
    """A label, and which change it is on."""

    event_id: int | None
    source: str
    location: str
    timestamp: float
    label: Label


class Derived(NamedTuple):
    """What was worked out when an example was first learned, and is used again whenever it is relearned."""

    lstm_output: float | None = None
    """What the LSTM said of it before it had seen the label."""
    encoder: str | None = None
    vector: bytes | None = None
    """That encoder's vector for its text."""


class Example(NamedTuple):
    """A label on the last event of a window."""

    labelled: Labelled
    window: Window


class FitVersion(NamedTuple):
    """What a cluster's weights were fitted to."""

    encoding: str
    """Weights of another encoding can't be used."""
    config: str
    """A digest of the cluster's settings."""
    revision: int
    through: int
    """The id of the last example."""


class StoredNetwork(NamedTuple):
    """The LSTM's weights, and the last example that it was trained on."""

    weights: bytes
    through: int


class TrainingStore:
    """Safe to share between threads and processes. With no path, it lives in memory."""

    def __init__(self, path: Path | None, *, owner: bool = False) -> None:
        self._db = Database(path, _MIGRATIONS, owner=owner)
        self.transaction = self._db.transaction

    def revise(self, cluster: str, removed: Iterable[int], added: Iterable[Example]) -> list[int]:
        """Remove examples by their ids, and add others. Returns the ids of those."""
        insert = "INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, ?) RETURNING id"
        with self._db.transaction(durable=True):
            self._db.run(
                "INSERT INTO clusters VALUES (?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1", cluster
            )
            self._db.run_many("DELETE FROM examples WHERE id = ?", ((number,) for number in removed))
            return [
                self._db.value(insert, cluster, event_id, source, pack(location), timestamp, *label, _json(window))
                for (event_id, source, location, timestamp, label), window in added
            ]

    def reset(self, cluster: str) -> None:
        """Forget all that the cluster has been taught."""
        with self._db.transaction(durable=True):
            for table in _LEARNED:
                self._db.run(f"DELETE FROM {table} WHERE cluster = ?", cluster)
            self.revise(cluster, (), ())

    def rename(self, old: str, new: str) -> None:
        """Nothing happens if `new` has examples of its own."""
        with self._db.transaction(durable=True):
            if not self.label_count(new):
                for table in (*_LEARNED, "clusters"):
                    self._db.run(f"UPDATE OR REPLACE {table} SET cluster = ? WHERE cluster = ?", new, old)

    def rename_source(self, old: str, new: str) -> None:
        """The stored events of a source go by its new name, so that its modules still match them."""
        starts = ['{"source":' + json.dumps(name) + ',"location":' for name in (old, new)]  # as `_json` writes them
        with self._db.transaction(durable=True):
            self._db.run("UPDATE examples SET source = ? WHERE source = ?", new, old)
            self._db.run("UPDATE examples SET events = replace(events, ?1, ?2) WHERE instr(events, ?1)", *starts)

    def revision(self, cluster: str) -> int:
        """It rises whenever the cluster's examples change."""
        return int(self._db.value("SELECT revision FROM clusters WHERE cluster = ?", cluster) or 0)

    def label_count(self, cluster: str) -> int:
        """How many labelled changes are remembered."""
        return int(self._db.value("SELECT count(*) FROM examples WHERE cluster = ?", cluster))

    def labels(self, cluster: str) -> dict[int, Labelled]:
        """By the ids of their examples, in order."""
        sql = """SELECT id, event, source, location, timestamp, basis, useful, share, labelled_at
                 FROM examples WHERE cluster = ? ORDER BY id"""
        return {
            number: Labelled(event, source, unpack(location), timestamp, Label(basis, bool(useful), share, at))
            for number, event, source, location, timestamp, basis, useful, share, at in self._db.rows(sql, cluster)
        }

    def windows(self, ids: Iterable[int]) -> Iterator[tuple[int, Window, Derived]]:
        """Those of the examples that are still there. They are read one at a time, to spare memory."""
        for number in ids:
            if row := self._db.row("SELECT events, lstm_output, encoder, vector FROM examples WHERE id = ?", number):
                yield number, tuple(SignalEvent(**event) for event in json.loads(row[0])), Derived(*row[1:])

    def woken_kinds(self, cluster: str) -> dict[str, float]:
        """The kinds of change that the user has asked to be woken for again, with the time of asking."""
        return dict(self._db.rows("SELECT kind, at FROM woken_kinds WHERE cluster = ?", cluster))

    def set_woken_kinds(self, cluster: str, kinds: Mapping[str, float]) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM woken_kinds WHERE cluster = ?", cluster)
            self._db.run_many("INSERT INTO woken_kinds VALUES (?, ?, ?)", ((cluster, *pair) for pair in kinds.items()))

    def version(self, cluster: str) -> FitVersion | None:
        row = self._db.row("SELECT encoding, config, revision, through FROM models WHERE cluster = ?", cluster)
        return FitVersion(*row) if row else None

    def weights(self, cluster: str, encoding: str) -> bytes | None:
        """The latest weights, unless they were made for another encoding."""
        sql = "SELECT weights FROM models WHERE cluster = ? AND encoding = ?"
        weights: bytes | None = self._db.value(sql, cluster, encoding)
        return weights

    def save(self, cluster: str, version: FitVersion, weights: bytes, derived: Mapping[int, Derived]) -> None:
        with self._db.transaction():
            sql = (
                "REPLACE INTO models (cluster, encoding, config, revision, through, weights) VALUES (?, ?, ?, ?, ?, ?)"
            )
            self._db.run(sql, cluster, *version, weights)
            sql = "UPDATE examples SET lstm_output = ?, encoder = ?, vector = ? WHERE id = ?"
            self._db.run_many(sql, ((*each, number) for number, each in derived.items()))

    def network(self, cluster: str, encoding: str) -> StoredNetwork | None:
        sql = "SELECT weights, through FROM networks WHERE cluster = ? AND encoding = ?"
        return StoredNetwork(*row) if (row := self._db.row(sql, cluster, encoding)) else None

    def new_to_network(self, cluster: str, encoding: str) -> dict[str, int]:
        """How many examples of each source have been learned since the LSTM was last trained."""
        sql = """SELECT source, count(*) FROM examples WHERE cluster = ?1
                 AND id > coalesce((SELECT through FROM networks WHERE cluster = ?1 AND encoding = ?2), 0)
                 AND id <= (SELECT through FROM models WHERE cluster = ?1) GROUP BY source"""
        return dict(self._db.rows(sql, cluster, encoding))

    def save_network(self, cluster: str, encoding: str, network: StoredNetwork) -> None:
        """Nothing is saved if all the examples that it learned have gone since, as after a reset."""
        self._db.run(
            "REPLACE INTO networks SELECT ?1, ?2, ?3, ?4 FROM examples WHERE cluster = ?1 AND id <= ?3 LIMIT 1",
            *(cluster, encoding, network.through, network.weights),
        )

    def check(self) -> None:
        """Raises StoreError if the file is damaged."""
        self._db.check()

    def check_present(self) -> None:
        self._db.check_present()

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy, while others go on using this one."""
        self._db.run("VACUUM INTO ?", str(path))

    def close(self) -> None:
        self._db.close()


def _json(window: Window) -> str:
    """The model reads only the last event's text, so the others' is not kept."""
    events = [*(replace(event, title=None, text=None) for event in window[:-1]), window[-1]]
    return json.dumps([event.to_dict() for event in events], separators=(",", ":"))
