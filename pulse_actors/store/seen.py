"""What each source has seen, so that nothing is news twice. A key is a hash, and has a lifetime."""

import enum
from collections.abc import Iterable

from pulse_actors.store.database import Database

SEEN_AGAIN = 86_400
"""The time at which a key was last seen is written at most this often."""
SPARED = 5_000
"""A source's newest keys are never pruned, so that one short answer doesn't make the rest of its items new again."""


class Lifetime(enum.StrEnum):
    POLL = "poll"
    """Until a poll ends that has not seen it."""
    HISTORY = "history"
    """Until its source has gone on seeing other things, and not this one, for as long as history is kept."""
    SCOPE = "scope"
    """Until its source is set to watch something else."""


class Seen:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, source: str, key: bytes, now: float, lifetime: Lifetime, item: bytes | None = None) -> bool:
        """Remember a key, or that it has been seen again. Returns whether it is new. `item` is what it belongs to."""
        last = self._db.value("SELECT at FROM seen WHERE source = ? AND key = ?", source, key)
        if last is None or now - last > SEEN_AGAIN:
            sql = "REPLACE INTO seen (source, key, at, lifetime, item) VALUES (?, ?, ?, ?, ?)"
            self._db.run(sql, source, key, now, lifetime.value, item)
        return last is None

    def has(self, source: str, key: bytes) -> bool:
        return bool(self._db.value("SELECT 1 FROM seen WHERE source = ? AND key = ?", source, key))

    def times(self, source: str, lifetime: Lifetime) -> dict[bytes, float]:
        sql = "SELECT key, at FROM seen WHERE source = ? AND lifetime = ?"
        return dict(self._db.rows(sql, source, lifetime.value))

    def source_of(self, item: bytes) -> str | None:
        """A source that has seen this item."""
        source: str | None = self._db.value("SELECT source FROM seen WHERE item = ?", item)
        return source

    def forget(self, source: str, keys: Iterable[bytes]) -> None:
        self._db.run_many("DELETE FROM seen WHERE source = ? AND key = ?", ((source, key) for key in keys))

    def forget_item(self, source: str, item: bytes) -> None:
        self._db.run("DELETE FROM seen INDEXED BY seen_by_item WHERE item = ? AND source = ?", item, source)

    def end_scope(self, source: str) -> None:
        self._db.run("DELETE FROM seen WHERE source = ? AND lifetime != ?", source, Lifetime.HISTORY.value)

    def rename_source(self, old: str, new: str) -> None:
        self._db.run("UPDATE OR REPLACE seen SET source = ? WHERE source = ?", new, old)

    def prune(self, retention: float) -> None:
        """Keys age only while their source sees others, so an outage or a feed that stands still makes nothing new."""
        history = Lifetime.HISTORY.value
        sql = "SELECT source, max(at) FROM seen WHERE lifetime = ? GROUP BY source HAVING count(*) > ?"
        for source, newest in self._db.rows(sql, history, SPARED):
            sql = "SELECT at FROM seen WHERE source = ? AND lifetime = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
            oldest_spared = self._db.value(sql, source, history, SPARED - 1) or 0
            before = min(newest - retention - 7 * SEEN_AGAIN, oldest_spared)
            self._db.run("DELETE FROM seen WHERE source = ? AND lifetime = ? AND at < ?", source, history, before)
