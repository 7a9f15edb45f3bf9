"""The changes that an agent says it made itself, which must not wake it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pulse_actors.messages import SignalEvent
from pulse_actors.store.database import Database, pack
from pulse_actors.store.decisions import Modules, joined, split


class Written(NamedTuple):
    location: str
    digest: bytes | None
    """Of the version that is there now."""
    named: bool
    """False for a file that is only inside a folder that the agent named."""


class OwnWrites:
    def __init__(self, db: Database) -> None:
        self._db = db

    def report(
        self, writes: Iterable[Written], clusters: Mapping[str, Iterable[str]], wake: int, since: float, now: float
    ) -> None:
        """The agent behind `clusters` made these in its turn on `wake`, which began at `since`.

        Each cluster comes with the modules in it that have other agents behind them.
        """
        asked_about = self._db.value("SELECT max(event) FROM wake_changes WHERE wake = ?", wake) or 0
        for written, digest, named in writes:
            location = pack(written)
            self._db.run_many(
                "REPLACE INTO own_writes VALUES (?, ?, ?, ?, ?, ?)",
                ((location, cluster, digest, since, now, joined(others)) for cluster, others in clusters.items()),
            )
            self._db.run_many(
                """UPDATE decisions SET own = 1, others = ?6 WHERE cluster = ?1 AND event IN
                   (SELECT id FROM events WHERE location = ?2 AND id > ?3 AND (at >= ?4 OR digest = ?5))""",
                (
                    (cluster, location, asked_about, since, digest if named else None, joined(others))
                    for cluster, others in clusters.items()
                ),
            )

    def others(self, cluster: str, event: SignalEvent, digest: bytes | None, *, by_content: bool) -> Modules | None:
        """For a change that was reported before it was seen, the modules that should still hear of it.

        A change that wasn't reported gives None, and ends the report.
        """
        key = pack(event.location), cluster
        row = self._db.row(
            "SELECT digest, since, until, others FROM own_writes WHERE location = ? AND cluster = ?", *key
        )
        if not row:
            return None
        if digest == row[0] if by_content else row[1] <= event.timestamp <= row[2]:
            return split(row[3])
        self._db.run("DELETE FROM own_writes WHERE location = ? AND cluster = ?", *key)
        return None
