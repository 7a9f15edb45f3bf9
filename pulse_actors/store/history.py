"""Reading the past for reports, and forgetting it when it is old."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pulse_actors.messages import Factor, ScopedQuestion, SignalEvent
from pulse_actors.store.database import Database
from pulse_actors.store.decisions import OPEN, Lane, State, split
from pulse_actors.store.journal import EVENT, PAGE, event_from
from pulse_actors.store.labels import WAKE_RATING, WAKE_VERDICT
from pulse_actors.store.outbox import DeliveryState
from pulse_actors.store.waiting import NoSink

_DAY = 86_400
UNDELIVERED = "('unrouted', 'pending', 'sending', 'claimed', 'refused')"


@dataclass(frozen=True, slots=True)
class DecisionRecord:
    """A change, and what one cluster made of it."""

    event_id: int
    cluster: str
    state: State
    modules: tuple[str, ...]
    score: float | None
    threshold: float | None
    reason: str
    factors: tuple[Factor, ...]
    wake_id: str | None
    event: SignalEvent
    lane: Lane = "change"


@dataclass(frozen=True, slots=True)
class DeliveryRecord:
    sink: str
    state: DeliveryState
    attempts: int
    error: str | None


@dataclass(frozen=True, slots=True)
class WakeRecord:
    """A wake, and what became of it."""

    seq: int
    question: ScopedQuestion
    withdrawn: bool
    acted: bool | None
    useful: bool | None
    reply: str | None
    deliveries: tuple[DeliveryRecord, ...]


class Ratings(NamedTuple):
    """Some wakes, and how many of them were found useful and useless."""

    wakes: int = 0
    useful: int = 0
    useless: int = 0

    @classmethod
    def total(cls, parts: Iterable["Ratings"]) -> "Ratings":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def share(self) -> float | None:
        """Of those that were rated."""
        return self.useful / rated if (rated := self.useful + self.useless) else None


_WAKE_BEFORE_MOVE = """SELECT max(p.wake) FROM events o
    CROSS JOIN decisions p ON p.event = o.id AND p.cluster = d.cluster
    WHERE d.state = 'moved' AND o.subject = e.origin"""
COLUMNS = f"""d.event, d.cluster, state, modules, score, threshold, reason, factors,
    (SELECT id FROM wakes WHERE seq = coalesce(d.wake, ({_WAKE_BEFORE_MOVE}))), d.lane, {EVENT}"""
_JUDGED = f"SELECT {COLUMNS}"


def decision_from(row: Any) -> DecisionRecord:
    event_id, cluster, state, modules, score, threshold, reason, factors, wake_id, lane = row[:10]
    pushes = tuple(Factor(*factor) for factor in json.loads(factors or "[]"))
    names = split(modules)
    event = event_from(row)
    return DecisionRecord(event_id, cluster, state, names, score, threshold, reason, pushes, wake_id, event, lane)


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


class History:
    def __init__(self, db: Database) -> None:
        self._db = db

    def wakes(self, limit: int, before: int = 2**62) -> list[WakeRecord]:
        """Newest first."""
        rows = self._db.rows(
            f"""SELECT seq, id, body, withdrawn, acted, {WAKE_RATING}, reply FROM wakes w
                WHERE seq < ? ORDER BY seq DESC LIMIT ?""",
            *(before, limit),
        )
        return [
            WakeRecord(
                *(seq, ScopedQuestion.from_json(body), bool(withdrawn), _flag(acted), _flag(useful), reply),
                deliveries=self.deliveries(id_),
            )
            for seq, id_, body, withdrawn, acted, useful, reply in rows
        ]

    def handed_over(self, since: float) -> list[tuple[int, float]]:
        """Each wake that a sink has taken, or a client has claimed, at or after that time, and when it first did."""
        return self._db.rows(
            """SELECT wake, min(coalesce(finished, started)) AS at FROM deliveries
               WHERE state IN ('claimed', 'open', 'done') GROUP BY wake HAVING at >= ? ORDER BY at, wake""",
            since,
        )

    def wake(self, seq: int) -> WakeRecord:
        return self.wakes(1, seq + 1)[0]

    def changes_in(self, wake: int, limit: int = -1, *, only: Sequence[int] | None = None) -> list[DecisionRecord]:
        """Each change as the wake tells it and in its order, or `only` those with these event ids."""
        chosen = "" if only is None else f"AND c.event IN ({', '.join('?' * len(only))})"
        rows = self._db.rows(
            f"""SELECT revised, {COLUMNS} FROM wake_changes c
                CROSS JOIN decisions d ON d.event = c.event AND d.cluster = c.cluster
                CROSS JOIN events e ON e.id = c.event WHERE c.wake = ? {chosen}
                GROUP BY c.event ORDER BY line NULLS LAST, c.event LIMIT ?""",
            *(wake, *(only or ()), limit),
        )
        changes = ((revised, decision_from(row)) for revised, *row in rows)
        return [replace(each, event=SignalEvent(**json.loads(told))) if told else each for told, each in changes]

    def verdicts_on(self, event_id: int) -> list[DecisionRecord]:
        sql = f"{_JUDGED} FROM decisions d JOIN events e ON e.id = event WHERE event = ?"
        return list(map(decision_from, self._db.rows(sql, event_id)))

    def near_misses(self, limit: int) -> list[DecisionRecord]:
        """The latest changes that got no wake of their own because of their score."""
        sql = f"""{_JUDGED} FROM decisions d CROSS JOIN events e ON e.id = event
                  WHERE score < threshold AND (state = 'below' OR lane = 'roundup' AND state != 'merged')
                  ORDER BY event DESC LIMIT ?"""
        return list(map(decision_from, self._db.rows(sql, limit)))

    def ratings(self, start: float, end: float = math.inf) -> dict[str | None, Ratings]:
        """By cluster. A roundup is neither useful nor useless, since it is meant to hold what may not matter."""
        rows = self._db.rows(
            f"""SELECT cluster, iif(kind = 'roundup', NULL, {WAKE_VERDICT}), count(*) FROM wakes w
                WHERE at >= ? AND at < ? AND NOT withdrawn GROUP BY 1, 2""",
            *(start, end),
        )
        counts: dict[str | None, Counter[int | None]] = defaultdict(Counter)
        for cluster, verdict, number in rows:
            counts[cluster][verdict] = number
        return {cluster: Ratings(each.total(), each[1], each[0]) for cluster, each in counts.items()}

    def wakes_ever(self) -> int:
        """Pruned and withdrawn ones included."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'wakes'") or 0)

    def unwatched(self, since: float = 0) -> int:
        """Changes that the retina saw and no module asked for."""
        sql = """SELECT count(*) FROM events WHERE at >= ? AND NOT quiet
                 AND NOT EXISTS (SELECT 1 FROM decisions WHERE event = id)"""
        return int(self._db.value(sql, since))

    def set_aside(self) -> int:
        return int(self._db.value("SELECT count(*) FROM decisions WHERE state = 'failed'"))

    def wake_kinds(self, since: float = 0) -> dict[str, int]:
        return dict(self._db.rows("SELECT kind, count(*) FROM wakes WHERE at >= ? AND NOT withdrawn GROUP BY 1", since))

    def backlog(self) -> list[tuple[str, DeliveryState, int, str | None, float | None]]:
        """Sink, state, count, one error and the time of a try, of wakes that are undelivered or have an open turn."""
        return self._db.rows(
            f"""SELECT sink, state, count(*), max(error), min(due) FROM deliveries
                WHERE state IN {UNDELIVERED} OR state = 'open' GROUP BY 1, 2"""
        )

    def labelled(self) -> Iterator[tuple[SignalEvent, bool | None, bool]]:
        """Every change that a source reported, in order, with its label and whether it was reported as missed.

        Where clusters differ, the user's word comes first, and then a useful label.
        """
        after = 0
        while rows := self._db.rows(
            f"""SELECT id, (SELECT useful FROM labels WHERE event = e.id ORDER BY giver DESC, useful DESC LIMIT 1),
                    EXISTS (SELECT 1 FROM labels WHERE event = e.id AND basis = 'miss'), {EVENT}
                FROM events e WHERE id > ? AND source != 'pulse' AND NOT quiet
                AND json_type(features, '$.follow_up') IS NULL ORDER BY id LIMIT ?""",
            *(after, PAGE),
        ):
            after = rows[-1][0]
            yield from ((event_from(row), _flag(row[1]), bool(row[2])) for row in rows)

    def prune(self, now: float, retention: float) -> bool:
        """Forget some old history, sparing whatever is undecided or undelivered. True if there may be more."""
        before, wakes_before = now - retention, now - max(retention, _DAY)
        with self._db.transaction():
            wakes = self._db.rows(
                f"""DELETE FROM wakes WHERE seq IN (SELECT seq FROM wakes WHERE at < ? AND NOT EXISTS
                    (SELECT 1 FROM deliveries WHERE wake = seq AND state IN {UNDELIVERED}) LIMIT ?) RETURNING seq""",
                *(wakes_before, PAGE),
            )
            for table in ("deliveries", "wake_changes"):
                self._db.run_many(f"DELETE FROM {table} WHERE wake = ?", wakes)
            self._end_stale_lines(before)
            events = self._db.rows(
                f"""DELETE FROM events WHERE id IN (SELECT id FROM events WHERE at < ?
                    AND NOT EXISTS (SELECT 1 FROM wake_changes WHERE event = events.id)
                    AND NOT EXISTS (SELECT 1 FROM decisions WHERE event = events.id
                                    AND (state IN {OPEN} OR state = 'failed'))
                    AND NOT EXISTS (SELECT 1 FROM follow_ups WHERE event = events.id AND due AND NOT has_fired)
                    AND coalesce(subject, location) NOT IN (SELECT coalesce(subject, location) FROM waiting
                                                      CROSS JOIN events ON id = event WHERE at < ?)
                    LIMIT ?) RETURNING id""",
                *(before, before, PAGE),
            )
            for table in ("decisions", "texts", "follow_ups"):
                self._db.run_many(f"DELETE FROM {table} WHERE event = ?", events)
            self._db.run("DELETE FROM own_writes WHERE until < ?", before)
            self._db.run("DELETE FROM unsettled WHERE since < ?", now - 60)
            self._db.run("DELETE FROM cooldowns WHERE until < ?", now)
            self._db.run("DELETE FROM repeats WHERE until < ?", now - _DAY)
            self._db.run("DELETE FROM runs WHERE at < ?", now - _DAY)
            self._db.run("DELETE FROM costs WHERE at < ?", min(before, now - 32 * _DAY))
        return PAGE in (len(wakes), len(events))

    def _end_stale_lines(self, before: float) -> None:
        """A change that only joins a roundup doesn't wait for one beyond `retention`."""
        keys = self._db.rows(
            """DELETE FROM waiting AS w WHERE wake = 0 AND due = ? AND (SELECT at FROM events WHERE id = w.event) < ?
               RETURNING event, cluster""",
            *(math.inf, before),
        )
        self._db.run_many(
            "UPDATE decisions SET state = 'below' WHERE event = ? AND cluster = ? AND state = 'waiting'", keys
        )

    def deliveries(self, wake_id: str | None) -> tuple[DeliveryRecord, ...]:
        sql = "SELECT sink, state, attempts, error FROM deliveries WHERE wake = (SELECT seq FROM wakes WHERE id = ?)"
        rows = self._db.rows(sql, wake_id)
        return tuple(DeliveryRecord(*row) for row in rows if row[0] != NoSink.WANTED)
