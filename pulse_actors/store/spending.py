"""What the limits are checked against: each sink's runs, the money that outcomes reported, and a pause."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pulse_actors.store.database import Database
from pulse_actors.store.decisions import Lane
from pulse_actors.store.marks import Marks

_LAST_RUN = "(SELECT coalesce(max(number), 0) FROM runs WHERE sink = ?)"


class Usage(NamedTuple):
    """One sink's position against the limits."""

    hourly_mark: float | None = None
    """The time of the run that would have to leave the last hour before the hourly cap allows another."""
    daily_mark: float | None = None
    costs: Sequence[tuple[float, float]] = ()
    """The time and the dollars of each of the last day's runs of any sink, newest first."""
    paused_until: float = 0


class SinkRun(NamedTuple):
    """One time that a sink was handed a wake."""

    at: float
    lane: Lane
    asker: str | None
    """The module or the pulse. A roundup has none."""


class Spent(NamedTuple):
    dollars: float
    runs: int
    """How many runs reported a cost."""


class Spending:
    def __init__(self, db: Database, marks: Marks) -> None:
        self._db, self._marks = db, marks

    def usage(self, sink: str, hourly_cap: int, daily_cap: int, costs_since: float) -> Usage:
        costs = self._db.rows("SELECT at, dollars FROM costs WHERE at > ? ORDER BY at DESC", costs_since)
        hourly_mark, daily_mark = self.nth_latest_run(sink, hourly_cap), self.nth_latest_run(sink, daily_cap)
        return Usage(hourly_mark, daily_mark, costs, self.paused_until())

    def paused_until(self) -> float:
        """It is infinite for a pause with no end, and past if there is no pause."""
        pause = self._marks.get("pause") or {"until": 0}
        return math.inf if pause["until"] is None else float(pause["until"])

    def add_run(self, sink: str, run: SinkRun) -> None:
        sql = f"INSERT INTO runs (sink, number, at, lane, asker) VALUES (?, {_LAST_RUN} + 1, ?, ?, ?)"
        self._db.run(sql, sink, sink, *run)

    def forget_run(self, sink: str) -> None:
        self._db.run(f"DELETE FROM runs WHERE sink = ? AND number = {_LAST_RUN}", sink, sink)

    def nth_latest_run(self, sink: str, n: int) -> float | None:
        """When the sink was handed its n-th latest wake. Runs are numbered, so this costs the same for any n."""
        sql = f"SELECT at FROM runs WHERE sink = ? AND number = {_LAST_RUN} - ?"
        at: float | None = self._db.value(sql, sink, sink, n - 1)
        return at

    def runs(self, sink: str, since: float) -> list[SinkRun]:
        """Oldest first."""
        sql = "SELECT at, lane, asker FROM runs WHERE sink = ? AND at > ? ORDER BY number"
        return self._db.rows(sql, sink, since, shape=SinkRun._make)

    def add_cost(self, wake: int, sink: str, started: float, dollars: float, now: float) -> None:
        """A run is named by its wake, its sink and its start, so reporting it twice counts once."""
        self._db.run("REPLACE INTO costs VALUES (?, ?, ?, ?, ?)", wake, sink, started, now, dollars)

    def spent(self, since: float) -> Spent:
        return Spent(*self._db.row("SELECT total(dollars), count(*) FROM costs WHERE at >= ?", since))

    def pause(self, until: float | None) -> None:
        """None pauses until further notice, and 0 ends the pause."""
        self._marks.put("pause", "", {"until": until})

    def shift(self, seconds: float, since: float) -> None:
        for table in ("runs", "costs"):
            self._db.run(f"UPDATE {table} SET at = at + ? WHERE at > ?", seconds, since)
        if until := (self._marks.get("pause") or {}).get("until"):
            self.pause(until + seconds)
