"""What each sink has lately been told, which delays the next word of the same."""

from collections.abc import Iterable
from typing import NamedTuple

from pulse_actors.store.database import Database, pack
from pulse_actors.store.waiting import Waiter


class Streak(NamedTuple):
    """How many wakes in a row have reported one message, and when the next may."""

    reports: int = 0
    until: float = 0


class Pacing:
    def __init__(self, db: Database) -> None:
        self._db = db

    def start_cooldowns(self, sink: str, told: Iterable[Waiter], until: float) -> None:
        """A cooldown holds for the location, and for its subject under any later name."""
        rows = ((sink, each.cluster, each.source, pack(each.location), each.subject, until) for each in told)
        self._db.run_many("REPLACE INTO cooldowns VALUES (?, ?, ?, ?, ?, ?)", rows)

    def streak(self, sink: str, cluster: str, repeat: int) -> Streak:
        sql = "SELECT reports, until FROM repeats WHERE sink = ? AND cluster = ? AND repeat = ?"
        return Streak(*self._db.row(sql, sink, cluster, repeat) or ())

    def put_streak(self, sink: str, cluster: str, repeat: int, streak: Streak) -> None:
        self._db.run("REPLACE INTO repeats VALUES (?, ?, ?, ?, ?)", sink, cluster, repeat, *streak)

    def last_wakes(self, sink: str) -> dict[str, float]:
        """When each module last woke the sink, other than urgently."""
        return dict(self._db.rows("SELECT module, at FROM last_wakes WHERE sink = ?", sink))

    def note_wake(self, sink: str, modules: Iterable[str], now: float) -> None:
        self._db.run_many("REPLACE INTO last_wakes VALUES (?, ?, ?)", ((sink, module, now) for module in modules))

    def shift(self, seconds: float) -> None:
        for table, column in (("cooldowns", "until"), ("repeats", "until"), ("last_wakes", "at")):
            self._db.run(f"UPDATE {table} SET {column} = {column} + ?", seconds)
