"""The accepted changes that each sink has yet to take.

A row's `wake` is 0 until the change is put into a wake for that sink, and the row is deleted once that wake is
delivered. Its `due` is the time from which it may go. In the roundup lane, that is when it brings about a roundup,
and it joins any that comes sooner. It is `held` once a limit has kept it back.
"""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from pulse_actors.store.database import Database, pack, unpack
from pulse_actors.store.decisions import Batch, Key, Lane, Modules, State, joined, split

LARGEST_WAKE = 50_000


class NoSink(StrEnum):
    """Stands where a sink's name would. No sink can be called so."""

    YET = ""
    """There is none so far, and the first that is added gets what waits."""
    WANTED = "\n"
    """The module's or cluster's list of sinks is empty."""


class Waiter(NamedTuple):
    """A waiting change, together with what has happened to its subject since."""

    modules: Modules
    others: Modules | None
    """If an agent has reported it as its own write, the modules that should still hear of it."""
    latest_modules: Modules
    location: str
    """Where the subject is now."""
    event: int
    cluster: str
    due: float
    source: str
    subject: bytes | None
    delta_type: str
    score: float
    repeat: int | None
    has_moved: bool
    latest: int
    """The id of the subject's latest event."""
    latest_state: State | None
    """What the cluster made of that event."""
    is_latest_quiet: bool
    is_deleted: bool
    is_displaced: bool
    """Whether something else has taken its location."""
    unsettled_since: float | None
    """Set if more news of the subject is on its way."""

    @property
    def key(self) -> Key:
        return self.event, self.cluster


_STANDS = "v.state NOT IN ('refused', 'discarded', 'withdrawn')"
"""The delivery `v` has arrived, or is on its way."""
# A change waits for its subject's next one to be judged and batched, but not for an endless run of them.
_STATE_BEFORE_LATEST = """SELECT state FROM events p CROSS JOIN decisions ON event = p.id AND cluster = w.cluster
    WHERE p.subject = l.subject AND p.id < l.id ORDER BY p.id DESC LIMIT 1"""
# An event with no subject stands alone, except that a quiet one at its location says how its item stands now.
_LATEST = """iif(e.subject IS NULL,
    (SELECT id FROM events WHERE location = e.location AND id > e.id AND source = e.source AND quiet ORDER BY id DESC),
    (SELECT id FROM events WHERE subject = e.subject AND source = e.source ORDER BY id DESC LIMIT 1))"""
_WAITERS = f"""
SELECT d.modules, iif(d.own, d.others, NULL), ld.modules, l.location, e.id, w.cluster, w.due, e.source, e.subject,
    e.delta_type, d.score, d.repeat, l.location != e.location, l.id, ld.state, l.quiet,
    l.delta_type = 'deleted' AND l.id != e.id,
    l.subject IS NOT (SELECT subject FROM events WHERE location = l.location AND source = l.source
                      ORDER BY id DESC LIMIT 1),
    iif(ld.state = 'pending' OR (ld.state = 'batching' AND ({_STATE_BEFORE_LATEST}) IS NOT 'batching'), l.at,
        (SELECT since FROM unsettled WHERE location = l.location))
FROM waiting w CROSS JOIN decisions d USING (event, cluster) CROSS JOIN events e ON e.id = w.event
CROSS JOIN events l ON l.id = coalesce({_LATEST}, e.id)
LEFT JOIN decisions ld ON ld.event = l.id AND ld.cluster = w.cluster
"""


def _waiter(row: Any) -> Waiter:
    modules, others, latest_modules, location, *rest = row
    return Waiter(
        split(modules), None if others is None else split(others), split(latest_modules), unpack(location), *rest
    )


class Waiting:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, batch: Batch, sinks: Iterable[str], now: float) -> None:
        """Move the changes of a complete batch into each sink's waiting set."""
        members = "state = 'batching' AND d.cluster = ? AND modules = ? AND d.source = ? AND lane = ?"
        chosen = batch.cluster, joined(batch.modules), batch.source, batch.lane
        here = "sink = s.name AND cluster = d.cluster AND source = e.source"
        self._db.run_many(
            f"""INSERT OR IGNORE INTO waiting (sink, event, cluster, lane, due)
                SELECT s.name, event, d.cluster, lane, CASE lane
                WHEN 'roundup' THEN d.due WHEN 'urgent' THEN 0 ELSE max(?,
                    coalesce((SELECT until FROM cooldowns WHERE {here} AND location = e.location), 0),
                    coalesce((SELECT max(until) FROM cooldowns INDEXED BY cooldowns_by_subject
                              WHERE {here} AND subject = e.subject), 0),
                    coalesce((SELECT until FROM repeats
                              WHERE sink = s.name AND cluster = d.cluster AND repeat = d.repeat), 0)) END
                FROM (SELECT ? AS name) s CROSS JOIN decisions d INDEXED BY decisions_batching
                CROSS JOIN events e ON e.id = event WHERE {members}""",
            ((now, sink, *chosen) for sink in sinks),
        )
        self._db.run(
            f"UPDATE decisions AS d INDEXED BY decisions_batching SET state = 'waiting' WHERE {members}", *chosen
        )

    def hasten(self, cluster: str, subject: bytes, lane: Lane, now: float) -> list[Batch]:
        """Move the subject's accepted changes up into a quicker lane, and return the batches that they are then in."""
        rows = self._db.rows(
            """UPDATE decisions AS d SET lane = ?1 WHERE cluster = ?2 AND lane NOT IN (?1, 'urgent')
               AND event IN (SELECT id FROM events WHERE subject = ?3) AND (state = 'batching'
               OR EXISTS (SELECT 1 FROM waiting WHERE event = d.event AND cluster = d.cluster AND wake = 0))
               RETURNING event, modules, source""",
            *(lane, cluster, subject),
        )
        sql = "UPDATE waiting SET lane = ?, due = ? WHERE event = ? AND cluster = ? AND wake = 0"
        self._db.run_many(sql, ((lane, now, event, cluster) for event, _, _ in rows))
        return [Batch(cluster, split(modules), source, lane) for _, modules, source in rows]

    def next_due(self, sink: str, after: float = -1) -> float | None:
        sql = "SELECT min(due) FROM waiting WHERE sink = ? AND wake = 0 AND due > ?"
        due: float | None = self._db.value(sql, sink, after)
        return due

    def batches(self, sink: str, now: float) -> dict[Batch, bool]:
        """The batches with a change that is due, and whether each was held. Urgent ones lead, then the longest due."""
        rows = self._db.rows(
            """SELECT cluster, modules, source, w.lane, max(held) FROM waiting w
               CROSS JOIN decisions USING (event, cluster) WHERE sink = ? AND w.wake = 0 AND w.due <= ?
               GROUP BY 1, 2, 3, 4 ORDER BY w.lane != 'urgent', min(w.due), min(event)""",
            *(sink, now),
        )
        return {
            Batch(cluster, split(modules), source, lane): bool(held) for cluster, modules, source, lane, held in rows
        }

    def wakes_to_come(self, sink: str, now: float) -> int:
        """How many wakes the waiting changes will make. A roundup counts once it is due."""
        due, every = self.batches(sink, now), self.batches(sink, float("inf"))
        return sum(batch.lane != "roundup" for batch in every) + any(batch.lane == "roundup" for batch in due)

    def due_in(self, sink: str, batches: Iterable[Batch], now: float) -> list[Waiter]:
        """The changes of these batches that are due, oldest first."""
        condition = """w.sink = ? AND w.wake = 0 AND w.due <= ?
                       AND w.cluster = ? AND d.modules = ? AND d.source = ? AND w.lane = ?"""
        found = (self._waiters(condition, sink, now, b.cluster, joined(b.modules), b.source, b.lane) for b in batches)
        return sorted((waiter for waiters in found for waiter in waiters), key=lambda waiter: waiter.event)

    def for_roundup(self, sink: str) -> list[Waiter]:
        return self._waiters("w.sink = ? AND w.wake = 0 AND w.lane = 'roundup'", sink)

    def has_lines(self, sink: str, modules: Modules) -> bool:
        sql = """SELECT 1 FROM waiting w CROSS JOIN decisions USING (event, cluster)
                 WHERE sink = ? AND w.wake = 0 AND w.lane = 'roundup' AND modules = ? LIMIT 1"""
        return bool(self._db.value(sql, sink, joined(modules)))

    def beside(self, sink: str, waiters: Sequence[Waiter]) -> list[Waiter]:
        """The other changes that go with these, which are of one cluster and oldest first.

        They are the lines about the same subjects, and the earlier changes that a cooldown or a limit keeps back at the
        same subjects or locations. Those would otherwise come later, and pass for how things stand.
        """
        return self._waiters(
            """w.sink = ?1 AND w.wake = 0 AND w.cluster = ?2
               AND (w.lane = 'roundup' AND e.subject IS NOT NULL OR w.lane = 'change' AND w.event < ?3)
               AND w.event NOT IN (SELECT value FROM json_each(?4))
               AND (e.source, coalesce(e.subject, e.location)) IN
               (SELECT source, coalesce(subject, location) FROM json_each(?4) CROSS JOIN events i ON i.id = value)""",
            *(sink, waiters[0].cluster, waiters[-1].event, json.dumps([waiter.event for waiter in waiters])),
        )

    def was_told_by_another_source(self, sink: str, waiter: Waiter, lane: Lane) -> bool:
        """Whether the sink has had the same item for the same modules, as it does a mail that is in two folders.

        A line in a roundup doesn't make up for a wake in a quicker `lane`.
        """
        sql = f"""SELECT 1 FROM events e CROSS JOIN decisions d ON d.event = e.id CROSS JOIN deliveries v USING (wake)
                  WHERE location = ? AND e.source != ? AND repeat = ? AND modules = ? AND sink = ? AND {_STANDS}
                  AND (d.lane != 'roundup' OR d.lane = ?)"""
        item = pack(waiter.location), waiter.source, waiter.repeat
        return bool(self._db.value(sql, *item, joined(waiter.modules), sink, lane))

    def was_shown_for_another_cluster(self, sink: str, waiter: Waiter) -> bool:
        sql = f"""SELECT 1 FROM wake_changes CROSS JOIN deliveries v USING (wake)
                  WHERE event = ? AND cluster != ? AND line AND sink = ? AND {_STANDS}"""
        return bool(self._db.value(sql, *waiter.key, sink))

    def in_wake(self, sink: str, wake: int) -> list[Waiter]:
        return self._waiters("w.sink = ? AND w.wake = ?", sink, wake)

    def events_in(self, sink: str, wake: int) -> list[int]:
        """The events that a wake on its way tells of, and those that they stand for."""
        return [
            event for (event,) in self._db.rows("SELECT event FROM waiting WHERE sink = ? AND wake = ?", sink, wake)
        ]

    def _waiters(self, condition: str, *parameters: object) -> list[Waiter]:
        sql = f"{_WAITERS} WHERE {condition} ORDER BY w.event LIMIT ?"
        return self._db.rows(sql, *parameters, LARGEST_WAKE, shape=_waiter)

    def hold_back(self, sink: str, now: float) -> int:
        sql = "UPDATE waiting SET held = 1 WHERE sink = ? AND wake = 0 AND due <= ? AND lane != 'urgent' AND NOT held"
        return self._db.run(sql, sink, now)

    def move_to_roundup(self, sink: str, keys: Iterable[Key]) -> None:
        sql = "UPDATE waiting SET lane = 'roundup' WHERE event = ? AND cluster = ? AND sink = ?"
        self._db.run_many(sql, ((*key, sink) for key in keys))

    def assign(self, sink: str, keys: Iterable[Key], wake: int) -> None:
        sql = "UPDATE waiting SET wake = ? WHERE event = ? AND cluster = ? AND sink = ?"
        self._db.run_many(sql, ((wake, *key, sink) for key in keys))

    def remove(self, sink: str, keys: Iterable[Key]) -> None:
        sql = "DELETE FROM waiting WHERE event = ? AND cluster = ? AND sink = ?"
        self._db.run_many(sql, ((*key, sink) for key in keys))

    def clear(self, sink: str) -> list[Key]:
        """Remove what is in no wake yet, and return the event and cluster of each."""
        return self._db.rows("DELETE FROM waiting WHERE sink = ? AND wake = 0 RETURNING event, cluster", sink)

    def cancel(self, keys: Iterable[Key]) -> None:
        """Remove these (event, cluster) pairs for every sink that has them in no wake yet."""
        self._db.run_many("DELETE FROM waiting WHERE event = ? AND cluster = ? AND wake = 0", keys)

    def sinks_of(self, event: int, cluster: str) -> dict[str, float]:
        """The sinks that have the change in no wake yet, and when it is due at each."""
        sql = "SELECT sink, due FROM waiting WHERE event = ? AND cluster = ? AND wake = 0"
        return dict(self._db.rows(sql, event, cluster))

    def sinks(self) -> list[str]:
        return [sink for (sink,) in self._db.rows("SELECT DISTINCT sink FROM waiting WHERE wake = 0")]

    def shift(self, seconds: float) -> None:
        self._db.run("UPDATE waiting SET due = due + ? WHERE due > 0", seconds)
