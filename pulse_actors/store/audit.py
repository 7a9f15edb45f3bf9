"""What became of each change, for a person who checks on Pulse."""

import math
from typing import Literal, NamedTuple, get_args

from pulse_actors.store.database import Database, pack
from pulse_actors.store.history import COLUMNS, DecisionRecord, decision_from

Fate = Literal[
    "at_once",  # It was shown in a wake that asked about it.
    "roundup",  # It was a line in a roundup, or waits to be one.
    "waiting",  # It waits for a wake of its own, or is in a wake that no sink has taken yet.
    "due",  # A rule has given it a date.
    "counted",  # A wake counted it, and had no room to show it.
    "merged",  # A later change or a follow-up stands for it.
    "ignored",  # A rule ignores it.
    "left_out",  # The config doesn't ask for it, or it had gone, had only moved, or was the agent's own.
]
FATES: tuple[Fate, ...] = get_args(Fate)
"""In the order in which they count, where clusters differ on a change."""

_TAKEN = "('sending', 'claimed', 'open', 'done')"
_UNTAKEN = f"""SELECT wake FROM deliveries v WHERE state IN {{}}
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE wake = v.wake AND state IN {_TAKEN})"""

FATE = f"""CASE
    WHEN d.wake IN ({_UNTAKEN.format("('unrouted', 'pending', 'refused')")}) THEN 'waiting'
    WHEN d.wake IN ({_UNTAKEN.format("('discarded', 'withdrawn')")}) THEN 'left_out'
    WHEN state IN ('due', 'counted', 'ignored') THEN state
    WHEN state = 'merged' AND d.wake IS NULL THEN state
    WHEN state NOT IN ('pending', 'batching', 'waiting', 'woke', 'merged') THEN 'left_out'
    WHEN lane = 'roundup' THEN lane
    WHEN d.wake IS NULL THEN 'waiting'
    ELSE 'at_once' END"""
"""The fate of a row `d` of `decisions`, in SQL."""
_RANK = f"CASE {FATE} {' '.join(f'WHEN {fate!r} THEN {rank}' for rank, fate in enumerate(FATES))} END"
_LABEL = "SELECT {} FROM labels WHERE event = d.event AND cluster = d.cluster ORDER BY giver DESC LIMIT 1"
_HANDED_OVER = f"SELECT min(started) FROM deliveries v WHERE wake = d.wake AND v.state IN {_TAKEN}"


class ChangeFilter(NamedTuple):
    """None stands for any."""

    start: float = 0
    end: float = math.inf
    module: str | None = None
    fate: Fate | None = None
    useful: bool | None = None
    latest_only: bool = False
    """Whether a location that passes the filter several times is listed only for the last."""


class Audited(NamedTuple):
    record: DecisionRecord
    fate: Fate
    seen_at: float
    reached_at: float | None
    """When a sink was handed the wake that has it."""
    due: float | None
    """When a change that waits, or has a date, goes at the latest."""
    useful: bool | None


class RoundupFigures(NamedTuple):
    """Of the changes that were left for roundups. Times are in seconds, and None if there is nothing to measure."""

    sent: int
    waiting: int
    judged: int
    """How many of those that were sent have a label."""
    mattered: int
    mean_wait: float | None
    mean_wait_of_mattered: float | None
    longest_wait_of_mattered: float | None


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    def changes(self, wanted: ChangeFilter, limit: int = -1, offset: int = 0) -> list[Audited]:
        """Newest first. A change is listed for each cluster that watches it."""
        selection, parameters = self._selection(wanted)
        rows = self._db.rows(
            f"""SELECT {FATE}, e.at, ({_HANDED_OVER}), coalesce(
                    (SELECT min(due) FROM waiting WHERE event = d.event AND cluster = d.cluster AND wake = 0),
                    (SELECT min(due) FROM follow_ups WHERE event = d.event AND state = 'due')),
                ({_LABEL.format("useful")}), {COLUMNS}
                FROM ({selection} ORDER BY 1 DESC, 2 LIMIT ? OFFSET ?) chosen
                CROSS JOIN decisions d USING (event, cluster) CROSS JOIN events e ON e.id = d.event
                ORDER BY d.event DESC, d.cluster""",
            *(*parameters, limit, offset),
        )
        return [
            Audited(decision_from(row), fate, seen, reached, None if due == math.inf else due, _flag(useful))
            for fate, seen, reached, due, useful, *row in rows
        ]

    def count(self, wanted: ChangeFilter) -> int:
        selection, parameters = self._selection(wanted)
        return int(self._db.value(f"SELECT count(*) FROM ({selection})", *parameters))

    def fates(self, since: float = 0) -> dict[Fate, int]:
        """How many changes had each fate. One that several clusters watch counts once."""
        rows = self._db.rows(
            f"""SELECT best, count(*) FROM (SELECT min({_RANK}) AS best FROM decisions d
                WHERE event >= ? AND cluster != '' GROUP BY event) GROUP BY best""",
            self._first_id(since),
        )
        return dict.fromkeys(FATES, 0) | {FATES[rank]: number for rank, number in rows}

    def count_below(self, since: float = 0) -> int:
        """The changes that no cluster took further than the threshold."""
        sql = f"""SELECT count(DISTINCT event) FROM decisions below WHERE state = 'below' AND event >= ?
                  AND NOT EXISTS (SELECT 1 FROM decisions d WHERE event = below.event AND {FATE} != 'left_out')"""
        return int(self._db.value(sql, self._first_id(since)))

    def count_lines_waiting(self, since: float = 0) -> int:
        """The changes that wait for a roundup, and that no cluster has sent."""
        sql = f"""SELECT count(DISTINCT event) FROM decisions line INDEXED BY decisions_by_state
                  WHERE state IN ('batching', 'waiting') AND lane = 'roundup' AND wake IS NULL AND event >= ?
                  AND NOT EXISTS (SELECT 1 FROM decisions d WHERE event = line.event AND d.wake
                                  AND {FATE} IN ('at_once', 'roundup'))"""
        return int(self._db.value(sql, self._first_id(since)))

    def roundups(self, since: float = 0) -> RoundupFigures:
        """A change that one cluster sent at once isn't counted, whatever another made of it."""
        row = self._db.row(
            f"""SELECT count(wake), count(*) - count(wake), count(useful), count(nullif(useful, 0)),
                avg(wait), avg(iif(useful, wait, NULL)), max(iif(useful, wait, NULL)) FROM (
                    SELECT max(d.wake) AS wake, max(({_LABEL.format("useful")})) AS useful,
                        min(({_HANDED_OVER})) - (SELECT at FROM events WHERE id = d.event) AS wait
                    FROM decisions d WHERE event >= ? AND lane = 'roundup' AND {FATE} = 'roundup'
                    AND NOT EXISTS (SELECT 1 FROM decisions WHERE event = d.event AND lane != 'roundup' AND wake)
                    GROUP BY event)""",
            self._first_id(since),
        )
        return RoundupFigures(*row)

    def _selection(self, wanted: ChangeFilter) -> tuple[str, list[object]]:
        """A query for the event and cluster of each change that passes the filter, and its parameters."""
        tests: dict[str, object] = {
            "d.event >= ?": self._first_id(wanted.start),
            "d.event < ?": self._first_id(wanted.end),
        }
        if wanted.module is not None:
            tests["instr(char(10) || modules || char(10), char(10) || ? || char(10))"] = pack(wanted.module)
        if wanted.fate is not None:
            tests[f"{FATE} = ?"] = wanted.fate
        if wanted.useful is not None:
            tests[f"({_LABEL.format('useful')}) = ?"] = wanted.useful
        condition = " AND ".join(["d.cluster != ''", *tests])
        if not wanted.latest_only:
            return f"SELECT event, cluster FROM decisions d WHERE {condition}", [*tests.values()]
        later = f"""SELECT 1 FROM events later CROSS JOIN decisions d ON d.event = later.id
                    WHERE later.location = e.location AND later.id > e.id AND d.cluster = mine AND {condition}"""
        passing = f"SELECT event, cluster AS mine FROM decisions d WHERE {condition}"
        return (
            f"""SELECT event, mine AS cluster FROM ({passing}) CROSS JOIN events e ON e.id = event
                WHERE NOT EXISTS ({later})""",
            2 * [*tests.values()],
        )

    def _first_id(self, since: float) -> int:
        """That of the first event that was seen from then on. Ids rise with time, so they stand in for it."""
        return int(self._db.value("SELECT id FROM events WHERE at >= ? ORDER BY at, id LIMIT 1", since) or 2**62)


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)
