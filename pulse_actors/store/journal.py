"""The journal: every change that was seen."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pulse_actors.messages import Change, SignalEvent, Window
from pulse_actors.store.database import Database, pack, unpack

EVENT = """e.source, e.location, e.delta_type, e.magnitude, e.timestamp, e.features, e.title,
    (SELECT text FROM texts WHERE texts.event = e.id), e.version, e.quiet"""
PAGE = 500


def event_from(row: Sequence[Any]) -> SignalEvent:
    """The event whose `EVENT` columns end the row."""
    source, location, delta_type, magnitude, timestamp, features, title, text, version, quiet = row[-10:]
    rest = json.loads(features), title, text, version, bool(quiet)
    return SignalEvent(source, unpack(location), delta_type, magnitude, timestamp, *rest)


class Observation(NamedTuple):
    event: SignalEvent
    digest: bytes | None = None
    """Names the version of the content, where there is any."""
    subject: bytes | None = None
    """The identity of the thing that changed, which it keeps when it is renamed. None if the event stands alone."""
    origin: bytes | None = None
    """For content that has only moved here, the subject that had it before."""
    key: bytes | None = None
    """An event with the key of an earlier one is a repeat."""


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def append(self, observations: Sequence[Observation], now: float) -> range:
        """The ids of the new rows."""
        with self._db.transaction():
            first = self.last_id() + 1
            rows = [
                (
                    *(id_, e.source, pack(e.location), e.delta_type, e.magnitude, e.timestamp, json.dumps(e.features)),
                    *(e.title, e.version, e.quiet, digest, subject, origin, now),
                )
                for id_, (e, digest, subject, origin, _) in enumerate(observations, first)
            ]
            self._db.run_many(
                """INSERT INTO events (id, source, location, delta_type, magnitude, timestamp, features, title, version,
                   quiet, digest, subject, origin, at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                rows,
            )
            texts = ((id_, each.event.text) for id_, each in enumerate(observations, first) if each.event.text)
            self._db.run_many("INSERT INTO texts VALUES (?, ?)", texts)
        return range(first, first + len(rows))

    def replace_digest(self, subject: bytes | None, old: bytes | None, new: bytes | None) -> None:
        """Content that was recorded under one digest goes by another from now on."""
        self._db.run("UPDATE events SET digest = ? WHERE subject = ? AND digest = ?", new, subject, old)

    def rename_folder(self, old: str, new: str) -> None:
        """The changes to files below the folder `old` now name them below `new`."""
        sql = "SELECT id, location, features FROM events WHERE source = 'filesystem' AND location >= ? AND location < ?"
        rows = []
        for id_, location, written in self._db.rows(sql, pack(old + "/"), pack(old + "0")):
            features = json.loads(written)
            for key in features.keys() & {"path", "moved_from", "moved_to"}:
                if str(features[key]).startswith(old + "/"):
                    features[key] = new + features[key][len(old) :]
            rows.append((pack(new + unpack(location)[len(old) :]), json.dumps(features), id_))
        self._db.run_many("UPDATE events SET location = ?, features = ? WHERE id = ?", rows)

    def rename_source(self, old: str, new: str) -> None:
        for table in ("events", "decisions", "cooldowns", "follow_ups"):
            self._db.run(f"UPDATE OR REPLACE {table} SET source = ? WHERE source = ?", new, old)

    def give_subject(self, source: str, location: str, subject: bytes) -> None:
        """The events at a location, which stood alone, are about one thing from now on."""
        sql = "UPDATE events SET subject = ? WHERE location = ? AND source = ? AND subject IS NULL"
        self._db.run(sql, subject, pack(location), source)

    def route(self, changes: Iterable[Change], now: float) -> None:
        """Open a decision for each cluster that has none on the change."""
        self._db.run_many(
            "INSERT OR IGNORE INTO decisions (event, cluster, source, state, at) VALUES (?, ?, ?, 'pending', ?)",
            ((change.id, cluster, change.event.source, now) for change in changes for cluster in change.clusters),
        )

    def last_judged_id(self) -> int:
        """The id up to which no change is undecided."""
        first = self._db.value("SELECT min(event) FROM decisions INDEXED BY decisions_by_state WHERE state = 'pending'")
        return int(first - 1) if first else self.last_id()

    def last_id(self) -> int:
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    def event(self, event_id: int) -> SignalEvent | None:
        row = self._db.row(f"SELECT {EVENT} FROM events e WHERE id = ?", event_id)
        return event_from(row) if row else None

    def load(self, event_id: int) -> SignalEvent:
        """An event that is known to be there."""
        return event_from(self._db.row(f"SELECT {EVENT} FROM events e WHERE id = ?", event_id))

    def latest_at(self, location: str, *, deletions: bool = True) -> tuple[int, SignalEvent] | None:
        row = self._db.row(
            f"""SELECT id, {EVENT} FROM events e WHERE location = ? AND (? OR delta_type != 'deleted')
                ORDER BY id DESC LIMIT 1""",
            *(pack(location), deletions),
        )
        return (row[0], event_from(row)) if row else None

    def latest_news(self, source: str, location: str) -> int | None:
        """The id of the last event at a location that was news, or else of the last quiet one that is no deletion."""
        sql = """SELECT id FROM events WHERE location = ? AND source = ? AND delta_type != 'deleted'
                 ORDER BY quiet, id DESC LIMIT 1"""
        event_id: int | None = self._db.value(sql, pack(location), source)
        return event_id

    def latest_of(self, source: str, count: int) -> list[SignalEvent]:
        """The last event at each of a source's newest locations, oldest first, unless that event is a deletion."""
        rows = self._db.rows(
            f"""SELECT {EVENT} FROM events e WHERE id IN (SELECT max(id) FROM events WHERE source = ? GROUP BY location)
                AND delta_type != 'deleted' ORDER BY id DESC LIMIT ?""",
            *(source, count),
        )
        return list(map(event_from, reversed(rows)))

    def earlier(self, source: str, location: str, subject: bytes | None = None) -> Iterator[SignalEvent]:
        """The last few hundred events of this subject, or else at this location, newest first."""
        column, key = ("subject", subject) if subject else ("location", pack(location))
        sql = f"SELECT {EVENT} FROM events e WHERE {column} = ? AND source = ? ORDER BY id DESC LIMIT ? OFFSET ?"
        for limit, offset in ((1, 0), (PAGE, 1)):  # The newest is nearly always enough.
            yield from map(event_from, self._db.rows(sql, key, source, limit, offset))

    def has_lately(self, location: str, digest: bytes) -> bool:
        sql = "SELECT 1 FROM (SELECT digest FROM events WHERE location = ? ORDER BY id DESC LIMIT ?) WHERE digest = ?"
        return bool(self._db.value(sql, pack(location), PAGE, digest))

    def after(self, event_id: int) -> Iterator[list[tuple[int, SignalEvent]]]:
        """Every later event, a page at a time."""
        while rows := self._db.rows(
            f"SELECT id, {EVENT} FROM events e WHERE id > ? ORDER BY id LIMIT ?", event_id, PAGE
        ):
            event_id = rows[-1][0]
            yield [(row[0], event_from(row)) for row in rows]

    def undecided(self, cluster: str | None = None) -> Iterator[list[Change]]:
        """The changes that this cluster, or any, has yet to judge, a page at a time."""
        keys = self._db.rows(
            """SELECT event, cluster FROM decisions INDEXED BY decisions_by_state
               WHERE state = 'pending' AND cluster = coalesce(?, cluster) ORDER BY event""",
            cluster,
        )
        for start in range(0, len(keys), PAGE):
            events = ((id_, self.event(id_), cluster) for id_, cluster in keys[start : start + PAGE])
            yield [Change(id_, event, (cluster,)) for id_, event, cluster in events if event]

    def recent(self, cluster: str, count: int, before: int = 2**62) -> Window:
        """The last events that a cluster has judged, oldest first, without those that only mark a moment."""
        rows = self._db.rows(
            f"""SELECT {EVENT} FROM decisions d INDEXED BY decisions_by_cluster JOIN events e ON e.id = d.event
                WHERE cluster = ? AND d.event < ? AND state != 'pending' AND NOT momentary
                ORDER BY d.event DESC LIMIT ?""",
            *(cluster, before, count),
        )
        return tuple(map(event_from, reversed(rows)))

    def window(self, cluster: str, size: int, event: SignalEvent, event_id: int | None = None) -> Window:
        """The last `size` events as a cluster saw them when it judged `event`, or would see them now."""
        return (*self.recent(cluster, size - 1, event_id or 2**62), event)
