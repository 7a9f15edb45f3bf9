"""Wakes, and how far each has got with each sink."""

import json
import math
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from pulse_actors.messages import Outcome, ScopedQuestion, SignalEvent
from pulse_actors.store.database import Database, unpack
from pulse_actors.store.waiting import NoSink

DeliveryState = Literal[
    "unrouted",  # formed when there was no sink at all; its sink is NoSink.YET
    "pending",
    "sending",  # the sink's deliver() is running
    "claimed",  # a client has taken it, and it returns to pending unless answered in time
    "open",  # delivered; the sink's next wake waits for its outcome
    "done",
    "refused",
    "discarded",  # by hand
    "withdrawn",  # all that it named had moved or gone by the time of a retry
]

_SINK_WORKS = """EXISTS (SELECT 1 FROM deliveries WHERE wake > d.wake AND sink = d.sink AND finished IS NOT NULL)"""

Turn = tuple[float, float]
"""A start and an end in monotonic time, which the processes of a machine share."""


class Delivery(NamedTuple):
    wake: int
    sink: str
    attempts: int
    due: float


class Wake(NamedTuple):
    seq: int
    question: ScopedQuestion
    at: float
    answered: float | None
    cluster: str | None
    """By its present name."""


class Told(NamedTuple):
    """A change in a wake, for one cluster."""

    event: int
    cluster: str
    line: int | None
    """Its number in the wake's `changes`, from 1. None if the wake only counts it."""
    location: str
    score: float


def _told(row: Any) -> Told:
    event, cluster, line, location, revised, score = row
    return Told(event, cluster, line, json.loads(revised)["location"] if revised else unpack(location), score)


class WakeChange(NamedTuple):
    """A change as it is put into a wake."""

    event: int
    cluster: str
    number: int | None
    revised: SignalEvent | None
    """The event as the wake tells it, if that differs from the journal's."""


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, question: ScopedQuestion, lines: Iterable[WakeChange], now: float) -> int:
        seq: int = self._db.value(
            "INSERT INTO wakes (id, kind, cluster, at, body) VALUES (?, ?, ?, ?, ?) RETURNING seq",
            *(question.id, question.kind, question.cluster, now, question.to_json()),
        )
        rows = ((seq, *line[:3], line.revised and json.dumps(line.revised.to_dict())) for line in lines)
        self._db.run_many("INSERT INTO wake_changes VALUES (?, ?, ?, ?, ?)", rows)
        return seq

    def address(self, wake: int, sink: str) -> None:
        self._db.run("INSERT INTO deliveries (wake, sink, state) VALUES (?, ?, 'pending')", wake, sink)

    def members(self, wake: int) -> list[Told]:
        """In the order of the wake's lines. A change that two clusters watch is there for each, with one number."""
        return self._db.rows(
            """SELECT event, cluster, line, location, revised, score FROM wake_changes c
               CROSS JOIN events e ON e.id = event CROSS JOIN decisions USING (event, cluster)
               WHERE c.wake = ? ORDER BY line NULLS LAST, event, cluster""",
            wake,
            shape=_told,
        )

    def carrying(self, event: int, cluster: str | None, not_for: str) -> list[Wake]:
        """The cluster's wakes that hold an event and were never addressed to that sink."""
        rows = self._db.rows(
            """SELECT DISTINCT seq FROM wake_changes CROSS JOIN wakes w ON seq = wake WHERE event = ? AND w.cluster IS ?
               AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.wake = seq AND sink = ?)""",
            *(event, cluster, not_for),
        )
        return [self.get(seq) for (seq,) in rows]

    def route_unrouted(self, sinks: Collection[str]) -> None:
        if sinks:
            self._db.run_many(
                """INSERT OR IGNORE INTO deliveries (wake, sink, state)
                   SELECT wake, ?, 'pending' FROM deliveries WHERE state = 'unrouted'""",
                ((sink,) for sink in sinks),
            )
            self._db.run("DELETE FROM deliveries WHERE state = 'unrouted'")
            self._db.run_many(
                "INSERT OR IGNORE INTO waiting SELECT event, cluster, ?, wake, due, lane, held "
                "FROM waiting WHERE sink = ?",
                ((sink, NoSink.YET) for sink in sinks),
            )
            self._db.run("DELETE FROM waiting WHERE sink = ?", NoSink.YET)

    def adopt(self, sink: str, since: float) -> None:
        """Give a sink every wake from `since`, and every change that is in no wake yet."""
        self._db.run(
            """INSERT OR IGNORE INTO waiting SELECT event, cluster, ?, 0, min(w.due), w.lane, held FROM waiting w
               JOIN decisions USING (event, cluster) WHERE state = 'waiting' GROUP BY 1, 2""",
            sink,
        )
        self._db.run(
            """INSERT OR IGNORE INTO deliveries (wake, sink, state) SELECT seq, ?, 'pending' FROM wakes
               WHERE NOT withdrawn AND at >= ?""",
            *(sink, since),
        )

    def find(self, wake: str | int) -> Wake | None:
        """By id or by sequence number."""
        column = "id" if isinstance(wake, str) else "seq"
        row = self._db.row(f"SELECT seq, body, at, answered, cluster FROM wakes WHERE {column} = ?", wake)
        return Wake(row[0], ScopedQuestion.from_json(row[1]), *row[2:]) if row else None

    def get(self, seq: int) -> Wake:
        """A wake that is known to be there."""
        wake = self.find(seq)
        assert wake
        return wake

    def turn_left(self, sink: str, monotonic: float) -> float | None:
        """The seconds left of the sink's open turn, after closing one that has run out or predates a reboot."""
        self._db.run(
            """UPDATE deliveries SET state = iif(state = 'open', 'done', 'pending')
               WHERE state IN ('open', 'claimed') AND sink = ?1 AND (?2 < turn_from OR ?2 >= turn_until)""",
            *(sink, monotonic),
        )
        sql = "SELECT max(turn_until) - ? FROM deliveries WHERE state IN ('open', 'claimed') AND sink = ?"
        left: float | None = self._db.value(sql, monotonic, sink)
        return left

    def deliveries(self, sink: str, state: DeliveryState) -> list[Delivery]:
        """Oldest first."""
        sql = "SELECT wake, sink, attempts, due FROM deliveries WHERE state = ? AND sink = ? ORDER BY wake"
        return self._db.rows(sql, state, sink, shape=Delivery._make)

    def begin(self, delivery: Delivery, now: float, claim: Turn | None) -> None:
        self._db.run(
            """UPDATE deliveries SET state = ?1, attempts = attempts + 1, started = ?2, due = ?2,
               turn_from = ?3, turn_until = ?4 WHERE wake = ?5 AND sink = ?6""",
            *("claimed" if claim else "sending", now, *(claim or (None, None)), delivery.wake, delivery.sink),
        )

    def finish(self, wake: int, sink: str, now: float, turn: Turn) -> None:
        """It was delivered. Its turn opens, unless the outcome has come already."""
        self._db.run(
            """UPDATE deliveries SET finished = ?3, turn_from = ?4, turn_until = ?5, error = NULL,
               state = iif(sink = ?6, 'unrouted', iif(?5 > ?4 AND NOT answered, 'open', 'done'))
               WHERE wake = ?1 AND sink = ?2 AND finished IS NULL""",
            *(wake, sink, now, *turn, NoSink.YET),
        )

    def fail(self, delivery: Delivery, state: DeliveryState, error: str, due: float = 0) -> None:
        self._db.run(
            """UPDATE deliveries SET state = ?, error = ?, due = ?, attempts = ?
               WHERE wake = ? AND sink = ? AND state = 'sending'""",
            *(state, error, due, delivery.attempts, delivery.wake, delivery.sink),
        )

    def withdraw(self, delivery: Delivery) -> None:
        sql = "UPDATE deliveries SET state = 'withdrawn', error = NULL WHERE wake = ? AND sink = ?"
        self._db.run(sql, delivery.wake, delivery.sink)
        self._db.run(
            """UPDATE wakes SET withdrawn = (SELECT min(state = 'withdrawn') FROM deliveries WHERE wake = seq)
               WHERE seq = ?""",
            delivery.wake,
        )

    def finish_answered(self, sink: str, now: float) -> None:
        """A try that seemed to fail got through, if the wake has an outcome and no other sink has had it."""
        self._db.run(
            """UPDATE deliveries AS d SET state = 'done', finished = ?2, error = NULL
               WHERE state IN ('pending', 'refused') AND sink = ?1 AND answered AND NOT EXISTS
               (SELECT 1 FROM deliveries WHERE wake = d.wake AND sink != ?1 AND started IS NOT NULL)""",
            *(sink, now),
        )

    def refuse_tried(self, sink: str, attempts: int, error: str) -> None:
        """Give up on the wakes that have had that many tries. One that has been revived has another first."""
        for delivery in self.deliveries(sink, "pending"):
            if delivery.attempts >= attempts and delivery.due:
                self.give_up(delivery, error, math.inf)

    def give_up(self, delivery: Delivery, error: str, next_try: float) -> None:
        """Refuse a wake that keeps failing. That is final only if the sink has taken another since it was written."""
        self._db.run(
            f"""UPDATE deliveries AS d SET state = 'refused', error = ?, attempts = ?, due = iif({_SINK_WORKS}, 0, ?)
                WHERE wake = ? AND sink = ? AND state IN ('sending', 'pending')""",
            *(error, delivery.attempts, next_try, delivery.wake, delivery.sink),
        )

    def revive_given_up(self, sink: str, now: float) -> None:
        """What may only have failed in an outage gets another try, once the sink works or its time has come."""
        self._db.run(
            f"""UPDATE deliveries AS d SET state = 'pending', due = 0
                WHERE state = 'refused' AND sink = ? AND due > 0 AND (due <= ? OR {_SINK_WORKS})""",
            *(sink, now),
        )

    def next_revival(self, sink: str) -> float | None:
        sql = "SELECT min(due) FROM deliveries WHERE state = 'refused' AND sink = ? AND due > 0"
        due: float | None = self._db.value(sql, sink)
        return due

    def put_off(self, sink: str, until: float) -> None:
        self._db.run("UPDATE deliveries SET due = max(due, ?) WHERE state = 'pending' AND sink = ?", until, sink)

    def revive(self, sink: str, wake: int, due: float) -> None:
        sql = "UPDATE deliveries SET state = 'pending', due = ? WHERE state = 'refused' AND sink = ? AND wake = ?"
        self._db.run(sql, due, sink, wake)

    def end_backoff(self, sink: str) -> None:
        self._db.run("UPDATE deliveries SET due = 0 WHERE state = 'pending' AND sink = ? AND attempts", sink)

    def give_back(self, sink: str, state: DeliveryState, wake: int | None = None) -> None:
        """Whoever was sending or had claimed a wake of this sink has gone."""
        self._db.run(
            """UPDATE deliveries SET state = 'pending', due = 0
               WHERE state = ? AND sink = ? AND wake = coalesce(?, wake)""",
            *(state, sink, wake),
        )

    def retry(self, wake: int | None = None, sink: str | None = None) -> int:
        """Make refused wakes pending again, and those that are backing off due now. None stands for any."""
        return self._db.run(
            """UPDATE deliveries SET state = 'pending', attempts = 0, due = 0 WHERE state IN ('refused', 'pending')
               AND error IS NOT NULL AND wake = coalesce(?, wake) AND sink = coalesce(?, sink)""",
            *(wake, sink),
        )

    def discard(
        self,
        wake: int | None,
        sink: str | None,
        states: Collection[DeliveryState] = ("unrouted", "pending", "refused"),
        *,
        failed_only: bool = False,
    ) -> int:
        """Give up on deliveries that wait or were refused. None stands for any."""
        return self._db.run(
            """UPDATE deliveries SET state = 'discarded' WHERE state IN (SELECT value FROM json_each(?))
               AND wake = coalesce(?, wake) AND sink = coalesce(?, sink) AND (error IS NOT NULL OR NOT ?)""",
            *(json.dumps([*states]), wake, sink, failed_only),
        )

    def turn_to_bill(self, wake: int) -> dict[str, float]:
        """The sink and the start of the latest turn on a wake that has no cost yet, or else of the latest, if any."""
        rows = self._db.rows(
            """SELECT sink, started FROM deliveries d LEFT JOIN costs USING (wake, sink, started)
               WHERE wake = ? AND started IS NOT NULL AND (state = 'sending' OR turn_until > turn_from OR dollars)
               ORDER BY dollars IS NOT NULL, started DESC LIMIT 1""",
            wake,
        )
        return dict(rows)

    def shift(self, seconds: float, since: float) -> None:
        """Move retries, and the times of the wakes after `since`."""
        self._db.run("UPDATE deliveries SET due = due + ? WHERE state IN ('pending', 'refused') AND due > 0", seconds)
        self._db.run("UPDATE wakes SET at = at + ? WHERE at > ?", seconds, since)

    def takers(self, wake: int, sink: str | None) -> dict[str, float]:
        """The sinks that an outcome may come from, with the start of each one's turn.

        Where `sink` doesn't say, those that are waiting for an outcome, or else all that have had the wake.
        """
        rows = self._db.rows(
            """SELECT sink, started, state IN ('sending', 'open', 'claimed') FROM deliveries
               WHERE wake = ? AND sink = coalesce(?, sink) AND started IS NOT NULL""",
            *(wake, sink),
        )
        return {name: started for name, started, waits in rows if waits} or {name: at for name, at, _ in rows}

    def answer(self, wake: int, sinks: Iterable[str], now: float, acted: bool | None, reply: str | None) -> None:
        """Keep the outcome, and close the turns of `sinks`, also a claim that has run out. Acted beats idle."""
        self._db.run(
            """UPDATE wakes SET answered = ?1, acted = coalesce(max(acted, ?2), acted, ?2), reply = coalesce(?3, reply)
               WHERE seq = ?4""",
            *(now, acted, reply, wake),
        )
        keys = [(wake, sink) for sink in sinks]
        self._db.run_many("UPDATE deliveries SET answered = 1 WHERE wake = ? AND sink = ?", keys)
        self._db.run_many(
            """UPDATE deliveries SET state = 'done', finished = coalesce(finished, ?3) WHERE wake = ?1 AND sink = ?2
               AND (state IN ('open', 'claimed') OR state IN ('pending', 'refused') AND turn_from IS NOT NULL)""",
            ((*key, now) for key in keys),
        )

    def outcome(self, wake_id: str, sink: str) -> Outcome:
        """The label and the reply of a wake that this sink's agent has answered. Empty if it hasn't."""
        row = self._db.row(
            "SELECT acted, reply FROM wakes JOIN deliveries d ON wake = seq WHERE id = ? AND sink = ? AND d.answered",
            *(wake_id, sink),
        )
        return Outcome(None if row[0] is None else bool(row[0]), reply=row[1]) if row else Outcome()
