"""The items that rules have given a date: one row for each item and module.

A row stays after it has fired, so that a later change which leaves the date as it was doesn't fire it again.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pulse_actors.messages import SignalEvent
from pulse_actors.messages.events import FOLLOW_UP
from pulse_actors.messages.scores import FollowUp
from pulse_actors.store.database import Database, pack
from pulse_actors.store.decisions import Key, State
from pulse_actors.store.journal import EVENT, PAGE, event_from

_AMONG = "module IN (SELECT value FROM json_each(?))"
_ROWS = f"""SELECT f.source, item, module, f.event, action, due, words, reason, has_fired, e.subject, {EVENT}
    FROM follow_ups f CROSS JOIN events e ON e.id = f.event"""


class Followed(NamedTuple):
    """One item, as one module follows it."""

    source: str
    item: bytes
    module: str

    @classmethod
    def of(cls, event: SignalEvent, subject: bytes | None, module: str) -> "Followed":
        return cls(event.source, subject or pack(event.location), module)


class Scheduled(NamedTuple):
    followed: Followed
    event_id: int
    follow_up: FollowUp
    reason: str
    has_fired: bool
    subject: bytes | None
    event: SignalEvent


def _scheduled(row: Any) -> Scheduled:
    return Scheduled(Followed(*row[:3]), row[3], FollowUp(*row[4:7]), row[7], bool(row[8]), row[9], event_from(row))


class FollowUps:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, followed: Followed) -> Scheduled | None:
        row = self._db.row(f"{_ROWS} WHERE f.source = ? AND item = ? AND module = ?", *followed)
        return _scheduled(row) if row else None

    def put(
        self, followed: Followed, event_id: int, follow_up: FollowUp, reason: str, *, has_fired: bool = False
    ) -> None:
        sql = "REPLACE INTO follow_ups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.run(sql, *followed, event_id, *follow_up, reason, has_fired)

    def drop(self, followed: Followed) -> None:
        self._db.run("DELETE FROM follow_ups WHERE source = ? AND item = ? AND module = ?", *followed)

    def drop_module(self, module: str) -> None:
        self._db.run("DELETE FROM follow_ups WHERE module = ?", module)

    def drop_upcoming(self, module: str) -> None:
        self._db.run("DELETE FROM follow_ups WHERE module = ? AND NOT has_fired", module)

    def is_scheduled(self, event_id: int) -> bool:
        """Whether the change has given its item a date that is still to come."""
        return bool(self._db.value("SELECT 1 FROM follow_ups WHERE event = ? AND NOT has_fired", event_id))

    def end_undated_decisions(self, reason: str) -> None:
        self._db.run(
            """UPDATE decisions SET state = 'gone', reason = ?
               WHERE state = 'due' AND event NOT IN (SELECT event FROM follow_ups WHERE NOT has_fired)""",
            reason,
        )

    def end_decision(self, key: Key, state: State, reason: str) -> None:
        """The change that gave the item its date no longer does."""
        sql = "UPDATE decisions SET state = ?, reason = ? WHERE event = ? AND cluster = ? AND state = 'due'"
        self._db.run(sql, state, reason, *key)

    def upcoming(self, modules: Collection[str], until: float, limit: int = -1) -> list[Scheduled]:
        """Those of these modules that have yet to fire and are due by then, soonest first."""
        sql = f"{_ROWS} WHERE has_fired = 0 AND due <= ? AND {_AMONG} ORDER BY due, f.event LIMIT ?"
        return self._db.rows(sql, until, json.dumps([*modules]), limit, shape=_scheduled)

    def next_due(self, modules: Collection[str], after: float) -> float | None:
        sql = f"SELECT due FROM follow_ups WHERE has_fired = 0 AND due > ? AND {_AMONG} ORDER BY due LIMIT 1"
        due: float | None = self._db.value(sql, after, json.dumps([*modules]))
        return due

    def count(self) -> int:
        return int(self._db.value("SELECT count(due) FROM follow_ups WHERE has_fired = 0"))

    def undated(self, limit: int) -> list[Scheduled]:
        """The latest items whose date can't be read."""
        sql = f"{_ROWS} WHERE has_fired = 0 AND due IS NULL ORDER BY f.event DESC LIMIT ?"
        return self._db.rows(sql, limit, shape=_scheduled)

    def at(self, location: str) -> list[Scheduled]:
        """Those that have yet to fire for the item at a location."""
        sql = f"{_ROWS} WHERE f.event IN (SELECT id FROM events WHERE location = ?) AND NOT has_fired"
        return self._db.rows(sql, pack(location), shape=_scheduled)

    def has_undecided_news(self, scheduled: Scheduled) -> bool:
        sql = """SELECT 1 FROM events e CROSS JOIN decisions d ON d.event = e.id
                 WHERE location = ? AND e.source = ? AND id > ? AND state = 'pending'"""
        event = scheduled.event
        return bool(self._db.value(sql, pack(event.location), event.source, scheduled.event_id))

    def latest_events(self, source: str) -> Iterator[tuple[int, bytes | None, SignalEvent]]:
        """The id, subject and event of its source's last word on each item, unless that is only to be learned from."""
        ids = self._db.rows(
            """SELECT max(id) FROM events WHERE source = ? AND json_type(features, ?) IS NULL
               GROUP BY coalesce(subject, location)""",
            *(source, f"$.{FOLLOW_UP}"),
        )
        for start in range(0, len(ids), PAGE):
            rows = self._db.rows(
                f"""SELECT id, subject, {EVENT} FROM events e WHERE id IN (SELECT value FROM json_each(?))
                    AND NOT (quiet AND EXISTS (SELECT 1 FROM labels WHERE event = id AND giver = 'owner')
                             AND NOT EXISTS (SELECT 1 FROM decisions WHERE event = id))""",
                json.dumps([event_id for (event_id,) in ids[start : start + PAGE]]),
            )
            yield from ((row[0], row[1], event_from(row)) for row in rows)
