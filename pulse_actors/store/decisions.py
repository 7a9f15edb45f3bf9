"""What each cluster made of each change."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pulse_actors.messages import Factor, SignalEvent
from pulse_actors.store.database import Database, pack

State = Literal[
    "pending",  # It has not been judged yet.
    "batching",  # It is accepted, and waits for the changes that come with it.
    "waiting",  # It waits for its sinks, none of which has had it in a wake.
    "woke",  # A wake has shown it.
    "counted",  # A wake has counted it, and had no room to show it.
    "due",  # A rule has given it a date, and a follow-up comes then.
    "below",  # It scored under the threshold, and the config keeps it out of roundups.
    "ignored",  # A rule says to ignore it.
    "no_question",
    "failed",  # It was set aside after crashing an actor.
    "own_write",
    "moved",
    "merged",
    "gone",
    "discarded",
]
ENDINGS: dict[State, str] = {
    "own_write": "the agent said that it made this change itself",
    "moved": "it has only moved between watched folders",
    "merged": "a later change that says the same, or is at the same place, took over its wake",
    "gone": "it was deleted, moved or dealt with before the agent heard of it",
    "discarded": "it was discarded while it waited",
}
Lane = Literal["change", "urgent", "roundup", "pulse"]
"""The way by which an accepted change reaches the agent."""
Modules = tuple[str, ...]
Key = tuple[int, str]
"""An event's id and a cluster's name."""

PULSES = ""
"""The cluster under which the results of pulses are kept."""
OPEN = "('pending', 'batching', 'waiting')"
_HAS_ARRIVED = """(EXISTS (SELECT 1 FROM deliveries v WHERE v.wake = d.wake AND v.state IN ('claimed', 'open', 'done'))
    AND NOT EXISTS (SELECT 1 FROM deliveries v WHERE v.wake = d.wake AND v.state = 'withdrawn'))"""
"""A sink has taken the wake of the decision `d`, and it has gone out of date for none."""


def joined(modules: Iterable[str]) -> str:
    """The ids of modules as a column holds them, one a line."""
    return "\n".join(modules)


def split(column: str | None) -> Modules:
    return tuple(column.split("\n")) if column else ()


class Decision(NamedTuple):
    event: int
    cluster: str
    state: State
    modules: Modules = ()
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    factors: Sequence[Factor] = ()
    question: str | None = None
    lane: Lane = "change"
    momentary: bool = False
    due: float | None = None
    """When it brings about a roundup. It is infinite for a change that only joins one."""
    kind: int | None = None
    """A hash that changes of one kind share."""
    repeat: int | None = None
    """A hash that changes share if they say the same. None if it says nothing but its location."""


class Batch(NamedTuple):
    """Changes that may share a wake."""

    cluster: str
    modules: Modules
    source: str
    lane: Lane


class Pending(NamedTuple):
    others: Modules | None
    """If it is an agent's own write, the modules that should still hear of it."""
    digest: bytes | None
    subject: bytes | None
    origin: bytes | None
    is_reported: bool
    """Whether an agent has reported a write at its location."""


class Reception(NamedTuple):
    """What has been said of the changes of one kind."""

    times_passed_over: int
    was_useful: bool
    is_rated_useless: bool
    """Whether the user's latest word on it is that it was useless."""


class Decisions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def pending(self, cluster: str, first: int, last: int) -> dict[int, Pending]:
        rows = self._db.rows(
            """SELECT event, own, others, digest, subject, origin,
               EXISTS (SELECT 1 FROM own_writes WHERE location = e.location AND cluster = d.cluster)
               FROM decisions d INDEXED BY decisions_by_cluster
               JOIN events e ON e.id = event WHERE cluster = ? AND event BETWEEN ? AND ? AND state = 'pending'""",
            *(cluster, first, last),
        )
        return {event: Pending(split(others) if own else None, *rest) for event, own, others, *rest in rows}

    def record(self, decisions: Iterable[Decision], now: float) -> None:
        self._db.run_many(
            """UPDATE decisions
               SET (state, modules, score, threshold, reason, question, lane, momentary, due, kind, repeat, factors, at)
               = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE event = ? AND cluster = ?""",
            (
                (
                    *(d.state, joined(d.modules), d.score, d.threshold, d.reason, d.question, d.lane, d.momentary),
                    *(d.due, d.kind, d.repeat, json.dumps(d.factors) if d.factors else None, now, d.event, d.cluster),
                )
                for d in decisions
            ),
        )

    def close(self, keys: Iterable[tuple[int | None, str]], state: State, reason: str, sink: str | None = None) -> None:
        """End these (event, cluster) decisions without a wake, unless a sink other than `sink` still waits for them."""
        self._db.run_many(
            f"""UPDATE decisions AS d SET state = ?, reason = ? WHERE event = ? AND cluster = ? AND state IN {OPEN}
                AND NOT EXISTS (SELECT 1 FROM waiting
                                WHERE event = d.event AND cluster = d.cluster AND wake = 0 AND sink IS NOT ?)""",
            ((state, reason, *key, sink) for key in keys),
        )

    def woke(self, wake: int, lane: Lane) -> None:
        """Note the wake on each of its changes. A change that is in several keeps the first that a sink took."""
        self._db.run(
            f"""UPDATE decisions AS d SET state = iif(line, 'woke', 'counted'), wake = c.wake, lane = ?
               FROM wake_changes c WHERE c.wake = ? AND d.event = c.event AND d.cluster = c.cluster
               AND (state != 'woke' OR line AND NOT {_HAS_ARRIVED})""",
            *(lane, wake),
        )

    def covered(self, keys: Iterable[Key], wake: int, lane: Lane) -> None:
        """Note the wake in which another change stands for each of these."""
        sql = f"UPDATE decisions AS d SET wake = ?, lane = ? WHERE event = ? AND cluster = ? AND NOT {_HAS_ARRIVED}"
        self._db.run_many(sql, ((wake, lane, *key) for key in keys))

    def mark_untold(self, keys: Iterable[Key]) -> None:
        """A sink will never hear of these changes, so their content is news again if it turns up."""
        self._db.run_many("UPDATE decisions SET untold = 1 WHERE event = ? AND cluster = ?", keys)

    def question(self, event: int, cluster: str, modules: Modules) -> str | None:
        """The question that was decided on, if it was for just these modules."""
        sql = "SELECT question FROM decisions WHERE event = ? AND cluster = ? AND modules = ?"
        question: str | None = self._db.value(sql, event, cluster, joined(modules))
        return question

    def batches(self) -> list[Batch]:
        """The batches with a change that is still batching, oldest first."""
        rows = self._db.rows(
            """SELECT cluster, modules, source, lane FROM decisions INDEXED BY decisions_batching
               WHERE state = 'batching' GROUP BY 1, 2, 3, 4 ORDER BY min(event)"""
        )
        return [Batch(cluster, split(modules), source, lane) for cluster, modules, source, lane in rows]

    def pulse_batches(self) -> list[Batch]:
        sql = """SELECT modules, source FROM decisions INDEXED BY decisions_batching
                 WHERE state = 'batching' AND cluster = ? GROUP BY 1, 2 ORDER BY min(event)"""
        return [Batch(PULSES, split(pulse), source, "pulse") for pulse, source in self._db.rows(sql, PULSES)]

    def of_pulse(self, pulse_id: str) -> list[Key]:
        sql = "SELECT event, cluster FROM decisions WHERE cluster = ? AND modules = ?"
        return self._db.rows(sql, PULSES, pulse_id)

    def accepted_for(self, cluster: str, subject: bytes, digest: bytes | None) -> Modules:
        """The modules that know or will be told of this version of the subject.

        A move whose origin isn't known stands for the wake that came before it.
        """
        rows = self._db.rows(
            """SELECT DISTINCT modules FROM events e CROSS JOIN decisions ON event = e.id AND cluster = ?
               WHERE subject = ? AND digest = ? AND NOT untold AND (state IN ('batching', 'waiting', 'woke', 'counted',
               'own_write') OR (state = 'moved' AND origin IS NULL))""",
            *(cluster, subject, digest),
        )
        return tuple(module for (modules,) in rows for module in split(modules))

    def is_waiting_at(self, cluster: str, event: SignalEvent) -> bool:
        sql = """SELECT 1 FROM events e CROSS JOIN decisions ON event = e.id AND cluster = ?
                 WHERE location = ? AND e.source = ? AND state IN ('batching', 'waiting') LIMIT 1"""
        return bool(self._db.value(sql, cluster, pack(event.location), event.source))

    def reception(self, cluster: str, kind: int) -> Reception:
        rows = self._db.rows(
            """SELECT giver, useful, d.wake FROM decisions d INDEXED BY decisions_by_kind
               CROSS JOIN standing_labels l ON l.event = d.event AND l.cluster = d.cluster
               WHERE kind = ? AND d.cluster = ? ORDER BY l.at""",
            *(kind, cluster),
        )
        passed_over = {wake for giver, useful, wake in rows if giver == "agent" and not useful}
        ratings = [useful for giver, useful, _ in rows if giver == "user"]
        return Reception(len(passed_over), any(useful for _, useful, _ in rows), ratings[-1:] == [False])

    def has_told_repeat(self, cluster: str, kind: int, repeat: int | None, since: float) -> bool:
        """Whether a change that says the same has come since then, and has been in a wake."""
        sql = """SELECT 1 FROM decisions INDEXED BY decisions_by_kind
                 WHERE kind = ? AND repeat IS ? AND cluster = ? AND at > ? AND wake LIMIT 1"""
        return bool(self._db.value(sql, kind, repeat, cluster, since))

    def discard(self, event: int | None, cluster: str) -> None:
        self._db.run("DELETE FROM decisions WHERE event = ? AND cluster = ?", event, cluster)

    def reopen_failed(self) -> int:
        return self._db.run("UPDATE decisions SET state = 'pending' WHERE state = 'failed'")

    def reopen(self, keys: Iterable[tuple[int | None, str]]) -> None:
        """Have these (event, cluster) decisions made again, if they fell below the threshold or were ignored."""
        sql = "UPDATE decisions SET state = 'pending' WHERE event = ? AND cluster = ? AND state IN ('below', 'ignored')"
        self._db.run_many(sql, keys)

    def rename_cluster(self, old: str, new: str) -> None:
        tables = "decisions", "waiting", "cooldowns", "repeats", "wakes", "wake_changes", "own_writes"
        for table in (*tables, "labels", "replaced_labels"):
            self._db.run(f"UPDATE OR IGNORE {table} SET cluster = ? WHERE cluster = ?", new, old)
