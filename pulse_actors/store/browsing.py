"""Read-only queries for someone who is looking through the history: filters, search, and what waits."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pulse_actors.store.database import Database, pack, unpack
from pulse_actors.store.decisions import Key
from pulse_actors.store.history import UNDELIVERED
from pulse_actors.store.labels import WAKE_RATING, WAKE_VERDICT

Terms = Sequence[Sequence[str]]
"""What to search for. Every term must be found, in any one of its spellings and in any ASCII case."""

_SENDER = (f"json_extract(e.features, '$.{name}')" for name in ("from", "from_name", "sender", "author"))
_WORDS = ("e.location", "e.title", "t.text", *_SENDER)
_TAKEN = "('sending', 'claimed', 'open', 'done')"


Verdict = Literal["unrated", "useful", "useless"]

_VERDICTS: dict[Verdict | None, str] = {
    None: "1",
    "unrated": f"{WAKE_RATING} IS NULL",  # by the user
    "useful": f"kind != 'roundup' AND {WAKE_VERDICT} = 1",
    "useless": f"kind != 'roundup' AND {WAKE_VERDICT} = 0",
}


class WakeFilter(NamedTuple):
    """None stands for any."""

    module: str | None = None
    source: str | None = None
    verdict: Verdict | None = None
    start: float = 0
    end: float = math.inf


class Mention(NamedTuple):
    """A wake that told the agent of some location or subject."""

    wake_id: str
    at: float
    is_roundup: bool
    event_id: int
    location: str
    useful: bool | None
    is_same_content: bool
    is_delivered: bool


class Tally(NamedTuple):
    """A wake's changes, and how many of them the user has rated and the agent has named."""

    changes: int
    useful: int
    useless: int
    named: int
    passed_over: int


class Backlog(NamedTuple):
    """What one sink has yet to be given."""

    wakes: int
    failed_wakes: int
    """Those of them that were refused, or whose last try failed."""
    changes: int
    """Those that wait for a wake of their own, and are in none yet."""
    for_roundup: int
    roundup_due: float | None


def _holding(columns: Sequence[str], terms: Terms) -> tuple[str, list[bytes]]:
    """A condition that every term is in one of the columns, and its parameters."""
    tests = [f"CAST({column} AS TEXT) LIKE CAST(? AS TEXT) ESCAPE '!'" for column in columns]
    condition = " AND ".join(f"({' OR '.join(tests * len(term))})" for term in terms)
    patterns = (pack("%" + re.sub("[!%_]", r"!\g<0>", spelling) + "%") for term in terms for spelling in term)
    return condition or "1", [pattern for pattern in patterns for _ in columns]


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


class Browsing:
    def __init__(self, db: Database) -> None:
        self._db = db

    def wakes(self, wanted: WakeFilter, before: int, limit: int) -> list[int]:
        """The sequence numbers of the wakes that pass the filter, newest first."""
        module, source = (name and pack(name) for name in (wanted.module, wanted.source))
        return self._column(
            f"""SELECT seq FROM wakes w WHERE seq < ?1 AND +at >= ?2 AND +at < ?3
                AND {_VERDICTS[wanted.verdict]}
                AND (coalesce(?4, ?5) IS NULL OR EXISTS (
                    SELECT 1 FROM wake_changes c CROSS JOIN decisions d USING (event, cluster)
                    WHERE c.wake = seq AND d.source = coalesce(CAST(?5 AS TEXT), d.source)
                    AND (?4 IS NULL OR instr(char(10) || modules || char(10), char(10) || ?4 || char(10)))))
                ORDER BY seq DESC LIMIT ?6""",
            *(before, wanted.start, wanted.end, module, source, limit),
        )

    def wakes_starting(self, start: str, limit: int) -> list[int]:
        """The sequence numbers of the wakes whose id starts with these hexadecimal digits, newest first."""
        sql = "SELECT seq FROM wakes WHERE id >= ?1 AND id < ?1 || 'g' ORDER BY +seq DESC LIMIT ?2"
        return self._column(sql, start, limit)

    def tally(self, wake: int) -> Tally:
        (changes,) = self._db.row("SELECT count(DISTINCT event) FROM wake_changes WHERE wake = ?", wake)
        rows = self._db.rows(
            """SELECT giver, useful, count(DISTINCT event) FROM wake_changes CROSS JOIN labels USING (event, cluster)
               WHERE wake = ? AND (giver = 'user' OR basis = 'line') GROUP BY 1, 2""",
            wake,
        )
        counts = {(giver, useful): number for giver, useful, number in rows}
        return Tally(changes, *(counts.get((giver, useful), 0) for giver in ("user", "agent") for useful in (1, 0)))

    def lines(self, wake: int, terms: Terms, only: int | None, offset: int, limit: int) -> dict[int, int | None]:
        """The event id and the number of a wake's changes that hold the terms, in its order. `only` is an event id."""
        holds, patterns = _holding((*_WORDS, "json_extract(revised, '$.location')"), terms)
        texts = "CROSS JOIN events e ON id = c.event LEFT JOIN texts t ON t.event = id" if terms else ""
        rows = self._db.rows(
            f"""SELECT c.event, line FROM wake_changes c {texts}
                WHERE wake = ? AND c.event = coalesce(?, c.event) AND {holds}
                GROUP BY c.event ORDER BY line NULLS LAST, c.event LIMIT ? OFFSET ?""",
            *(wake, only, *patterns, limit, offset),
        )
        return dict(rows)

    def named_in(self, wake: int, limit: int) -> list[int]:
        """The event ids of the first changes that the agent said mattered."""
        sql = """SELECT event FROM wake_changes CROSS JOIN labels USING (event, cluster)
                 WHERE wake = ? AND basis = 'line' AND useful GROUP BY event ORDER BY line LIMIT ?"""
        return self._column(sql, wake, limit)

    def clusters_in(self, wake: int, event_id: int) -> list[str]:
        sql = "SELECT cluster FROM wake_changes WHERE wake = ? AND event = ?"
        return [cluster for (cluster,) in self._db.rows(sql, wake, event_id)]

    def times_changed(self, key: Key, since: float) -> int:
        """How many changes a cluster has judged at this one's location, from that time up to this one."""
        sql = """SELECT count(*) FROM events e CROSS JOIN events o ON o.location = e.location AND o.id <= e.id
                 CROSS JOIN decisions ON event = o.id WHERE e.id = ? AND cluster = ? AND o.at >= ?"""
        return int(self._db.value(sql, *key, since))

    def mentions(self, event_id: int, limit: int) -> list[Mention]:
        """The latest wakes about an event's location, or about its subject under an earlier or a later name."""
        return self._db.rows(
            f"""SELECT w.id, w.at, w.kind = 'roundup', o.id, o.location,
                   (SELECT useful FROM labels WHERE event = o.id AND cluster = c.cluster AND giver = 'user'),
                   max(o.id = e.id OR coalesce(o.digest = e.digest AND o.subject IN (e.subject, e.origin), 0)),
                   EXISTS (SELECT 1 FROM deliveries v WHERE v.wake = seq AND state IN {_TAKEN})
               FROM events e CROSS JOIN events o ON o.id IN (
                   SELECT id FROM events WHERE location = e.location
                   UNION ALL SELECT id FROM events WHERE subject = e.subject
                   UNION ALL SELECT id FROM events WHERE subject = e.origin)
               CROSS JOIN wake_changes c ON c.event = o.id CROSS JOIN wakes w ON seq = c.wake
               WHERE e.id = ? AND NOT withdrawn GROUP BY seq ORDER BY seq DESC LIMIT ?""",
            *(event_id, limit),
            shape=lambda row: Mention._make((*row[:4], unpack(row[4]), _flag(row[5]), *row[6:])),
        )

    def search(self, terms: Terms, before: int, limit: int) -> list[int]:
        """The ids of the changes whose location, sender, title or text holds the terms: the latest at each location.

        It reads every text until it has enough, so it can take a while.
        """
        holds, patterns = _holding(_WORDS, terms)
        matching = f"FROM events e LEFT JOIN texts t ON t.event = e.id WHERE {holds}"
        return self._column(
            f"""SELECT id FROM (SELECT id, location {matching} AND id < ?) AS found
                WHERE NOT EXISTS (SELECT 1 {matching} AND e.location = found.location AND e.id > found.id)
                ORDER BY id DESC LIMIT ?""",
            *(*patterns, before, *patterns, limit),
        )

    def unchanged_files(self, terms: Terms, limit: int) -> list[str]:
        """The paths in the file index that hold the terms and have no change on record."""
        holds, patterns = _holding(["path"], terms)
        return self._db.rows(
            f"""SELECT path FROM (SELECT CAST(folder || '/' || name AS BLOB) AS path FROM files)
                WHERE {holds} AND NOT EXISTS (SELECT 1 FROM events WHERE location = path) LIMIT ?""",
            *(*patterns, limit),
            shape=lambda row: unpack(row[0]),
        )

    def backlog(self, sink: str) -> Backlog:
        wakes = self._db.row(
            f"""SELECT count(*), count(iif(state IN ('pending', 'refused'), error, NULL)) FROM deliveries
                WHERE state IN {UNDELIVERED} AND sink = ?""",
            sink,
        )
        changes = self._db.row(
            """SELECT count(nullif(lane, 'roundup')),
                   count(DISTINCT iif(lane = 'roundup', event, NULL)), min(iif(lane = 'roundup', due, NULL))
               FROM waiting WHERE sink = ? AND wake = 0""",
            sink,
        )
        return Backlog(*wakes, *changes)

    def waiting_for(self, sink: str, offset: int, limit: int) -> list[tuple[int, str, str | None]]:
        """The event, cluster and question of the changes that wait for a wake of their own, oldest first."""
        return self._db.rows(
            """SELECT event, cluster, question FROM waiting w CROSS JOIN decisions USING (event, cluster)
               WHERE sink = ? AND w.wake = 0 AND w.lane != 'roundup' ORDER BY event LIMIT ? OFFSET ?""",
            *(sink, limit, offset),
        )

    def undelivered(self, sink: str, offset: int, limit: int) -> list[int]:
        """The sequence numbers of the wakes that a sink has yet to deliver, or has refused, oldest first."""
        sql = f"SELECT wake FROM deliveries WHERE state IN {UNDELIVERED} AND sink = ? ORDER BY wake LIMIT ? OFFSET ?"
        return self._column(sql, sink, limit, offset)

    def _column(self, sql: str, *parameters: object) -> list[int]:
        return [value for (value,) in self._db.rows(sql, *parameters)]
