"""Wakes, and how far each has got with each sink."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from pulse_actors.messages import ScopedQuestion, WakeKind
from pulse_actors.store.database import Database
from pulse_actors.store.decisions import State

DeliveryState = Literal[
    "unrouted",  # formed when there was no sink at all; its sink is ''
    "pending",
    "sending",  # the sink's deliver() is running
    "claimed",  # a client has taken it, and it returns to pending unless answered in time
    "open",  # delivered; the sink's next wake waits for its outcome
    "done",
    "refused",
    "discarded",  # by hand
    "withdrawn",  # it held nothing but the agent's own writes, or a file that has since moved
]
_UNTAKEN = "('unrouted', 'pending', 'refused')"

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


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, question: ScopedQuestion, sinks: Iterable[str] | None, now: float) -> int:
        """With None for `sinks`, the wake is left for the first sink that comes."""
        seq: int = self._db.value(
            "INSERT INTO wakes (id, kind, cluster, at, body) VALUES (?, ?, ?, ?, ?) RETURNING seq",
            *(question.id, question.kind, question.cluster, now, question.to_json()),
        )
        self._db.run_many(
            "INSERT INTO deliveries (wake, sink, state) VALUES (?, ?, ?)",
            [(seq, "", "unrouted")] if sinks is None else ((seq, sink, "pending") for sink in sinks),
        )
        return seq

    def route_unrouted(self, sinks: Collection[str]) -> None:
        if sinks:
            self._db.run_many(
                """INSERT OR IGNORE INTO deliveries (wake, sink, state)
                   SELECT wake, ?, 'pending' FROM deliveries WHERE state = 'unrouted'""",
                ((sink,) for sink in sinks),
            )
            self._db.run("DELETE FROM deliveries WHERE state = 'unrouted'")

    def adopt(self, sink: str, since: float) -> None:
        """Give a sink every wake from `since`."""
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

    def times(self, since: float, kind: WakeKind | None = None) -> list[float]:
        """When each wake that counts against the caps was formed."""
        sql = "SELECT at FROM wakes WHERE at > ?1 AND NOT withdrawn AND (?2 IS NULL OR kind = ?2) ORDER BY at"
        return [at for (at,) in self._db.rows(sql, since, kind)]

    def has_pulsed(self, pulse_id: str | None, since: float) -> bool:
        sql = "SELECT 1 FROM wakes WHERE at > ? AND kind = 'pulse' AND json_extract(body, '$.pulse_id') = ? LIMIT 1"
        return bool(self._db.value(sql, since, pulse_id))

    def explored(self, cluster: str, since: float) -> int:
        sql = "SELECT count(*) FROM wakes WHERE at > ? AND kind = 'explore' AND cluster = ?"
        return int(self._db.value(sql, since, cluster))

    def delivery_times(self, sink: str, since: float) -> list[float]:
        sql = "SELECT finished FROM deliveries WHERE sink = ? AND finished > ? ORDER BY finished"
        return [at for (at,) in self._db.rows(sql, sink, since)]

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

    def next_pending(self, sink: str, *, least_tried: bool = False) -> Delivery | None:
        row = self._db.row(
            f"""SELECT wake, sink, attempts, due FROM deliveries WHERE state = 'pending' AND sink = ?
                ORDER BY {"attempts, " if least_tried else ""}wake LIMIT 1""",
            sink,
        )
        return Delivery(*row) if row else None

    def being_sent(self, sink: str) -> list[Delivery]:
        sql = "SELECT wake, sink, attempts, due FROM deliveries WHERE state = 'sending' AND sink = ?"
        return [Delivery(*row) for row in self._db.rows(sql, sink)]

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
               state = iif(?5 > ?4 AND NOT answered, 'open', 'done')
               WHERE wake = ?1 AND sink = ?2 AND finished IS NULL""",
            *(wake, sink, now, *turn),
        )

    def fail(self, delivery: Delivery, state: DeliveryState, error: str, due: float = 0) -> None:
        self._db.run(
            """UPDATE deliveries SET state = ?, error = ?, due = ?, attempts = ?
               WHERE wake = ? AND sink = ? AND state = 'sending'""",
            *(state, error, due, delivery.attempts, delivery.wake, delivery.sink),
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
        self._db.run(
            "UPDATE deliveries SET state = 'refused', error = ? WHERE state = 'pending' AND sink = ? AND attempts >= ?",
            *(error, sink, attempts),
        )

    def end_backoff(self, sink: str) -> None:
        self._db.run("UPDATE deliveries SET due = 0 WHERE state = 'pending' AND sink = ? AND attempts", sink)

    def give_back(self, sink: str, state: DeliveryState, wake: int | None = None) -> None:
        """Whoever was sending or had claimed a wake of this sink has gone."""
        self._db.run(
            """UPDATE deliveries SET state = 'pending', due = 0
               WHERE state = ? AND sink = ? AND wake = coalesce(?, wake)""",
            *(state, sink, wake),
        )

    def retry(self, wake: int | None = None) -> int:
        """Make refused wakes pending again, and those that are backing off due now."""
        return self._db.run(
            """UPDATE deliveries SET state = 'pending', attempts = 0, due = 0
               WHERE state IN ('refused', 'pending') AND error IS NOT NULL AND (?1 IS NULL OR wake = ?1)""",
            wake,
        )

    def discard(self, wake: int | None, sink: str | None) -> int:
        """Give up on deliveries that wait or were refused. None stands for any."""
        return self._db.run(
            f"""UPDATE deliveries SET state = 'discarded' WHERE state IN {_UNTAKEN}
                AND wake = coalesce(?, wake) AND sink = coalesce(?, sink)""",
            *(wake, sink),
        )

    def shift(self, seconds: float, since: float) -> None:
        """Move retries, and the times after `since` that count against the caps."""
        self._db.run("UPDATE deliveries SET due = due + ? WHERE state = 'pending'", seconds)
        self._db.run("UPDATE deliveries SET finished = finished + ? WHERE finished > ?", seconds, since)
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

    def judge(self, wake: int, useful: bool) -> None:
        self._db.run("UPDATE wakes SET useful = ? WHERE seq = ?", useful, wake)

    def is_untaken(self, wake: int) -> bool:
        """Whether it waits for every one of its sinks."""
        return bool(self._db.value(f"SELECT min(state IN {_UNTAKEN}) FROM deliveries WHERE wake = ?", wake))

    def is_in_line(self, wake: int) -> bool:
        """Whether a sink that is in the middle of a turn has yet to come to it."""
        sql = """SELECT 1 FROM deliveries d WHERE wake = ? AND state = 'pending' AND EXISTS
                 (SELECT 1 FROM deliveries WHERE state IN ('sending', 'open', 'claimed') AND sink = d.sink)"""
        return bool(self._db.value(sql, wake))

    def shortest_line(self, sinks: Collection[str]) -> int:
        """The fewest wakes that any of these sinks has waiting."""
        sql = "SELECT count(*) FROM deliveries WHERE state = 'pending' AND sink = ?"
        return min((self._db.value(sql, sink) for sink in sinks), default=0)

    def withdraw(self, wake: int, state: State, reason: str) -> None:
        """No further sink gets it, and it doesn't count against the caps. Its changes end in `state`."""
        self._db.run(f"UPDATE deliveries SET state = 'withdrawn' WHERE wake = ? AND state IN {_UNTAKEN}", wake)
        self._db.run("UPDATE wakes SET withdrawn = 1 WHERE seq = ?", wake)
        self._db.run("UPDATE decisions SET state = ?, reason = ? WHERE wake = ?", state, reason, wake)
