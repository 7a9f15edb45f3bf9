"""Whether a change was useful to a cluster. The user's word stands over the owner's deeds and the agent's outcome."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pulse_actors.store.database import Database, pack
from pulse_actors.store.decisions import PULSES
from pulse_actors.store.marks import Requests

Giver = Literal["agent", "owner", "user"]
Basis = Literal[
    "outcome",  # The agent acted on a wake, or did nothing.
    "line",  # The agent named the change under `mattered`, or passed over it.
    "behaviour",  # A source saw what the item's owner did with it, such as answering a mail.
    "rating",
    "miss",
]
GIVERS: dict[Basis, Giver] = {
    "outcome": "agent",
    "line": "agent",
    "behaviour": "owner",
    "rating": "user",
    "miss": "user",
}

Key = tuple[int, str]
"""An event's id and a cluster's name."""


class Label(NamedTuple):
    basis: Basis
    useful: bool
    share: float
    """The part of one label that falls to this change. It is under 1 where one word was said of a whole batch,
    and 0 for the changes of that batch from which nothing is learned."""
    at: float


_OF_KEY = "event = ? AND cluster = ?"

_OF_WAKE = """CASE
    WHEN EXISTS (SELECT 1 FROM wake_changes c CROSS JOIN {labels} l USING (event, cluster)
                 WHERE c.wake = w.seq AND l.useful {by}) THEN 1
    WHEN (SELECT count(*) FROM wake_changes c WHERE c.wake = w.seq AND c.line = 1) AND NOT EXISTS (
        SELECT 1 FROM wake_changes c WHERE c.wake = w.seq AND c.line AND NOT EXISTS (
            SELECT 1 FROM labels WHERE event = c.event AND cluster = c.cluster {by})) THEN 0
    END"""
WAKE_RATING = _OF_WAKE.format(labels="labels", by="AND giver = 'user'")
"""SQL for what the user has said of the wake `w`: useful if any change was, useless if all that it showed were."""
WAKE_VERDICT = _OF_WAKE.format(labels="standing_labels", by="")
"""The same, from the labels that stand, whoever gave them."""


class Labels:
    """Each change of a label leaves a `labels` request with its keys, from which the models learn."""

    def __init__(self, db: Database, requests: Requests) -> None:
        self._db, self._requests = db, requests

    def give(self, keys: Collection[Key], label: Label) -> None:
        """It replaces what the same giver has said of these changes before. Saying the same again changes nothing."""
        giver = GIVERS[label.basis]
        with self._db.transaction():
            changed = [key for key in keys if not _says_the_same(self.by(giver, *key), label)]
            if giver == "user":
                self._db.run_many(
                    f"""INSERT INTO replaced_labels (event, cluster, basis, useful, share, at)
                        SELECT event, cluster, basis, useful, share, at FROM labels
                        WHERE {_OF_KEY} AND giver = 'user'""",
                    changed,
                )
            rows = ((*key, giver, *label) for key in changed)
            self._db.run_many("REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._announce(changed, label.at)

    def take_back(self, keys: Collection[Key], giver: Giver, now: float) -> None:
        """As if the giver had never said anything of these changes."""
        with self._db.transaction():
            labelled = [key for key in keys if self.by(giver, *key)]
            self._db.run_many(f"DELETE FROM labels WHERE {_OF_KEY} AND giver = ?", ((*key, giver) for key in labelled))
            if giver == "user":
                self._db.run_many(f"DELETE FROM replaced_labels WHERE {_OF_KEY}", labelled)
            self._announce(labelled, now)

    def undo(self, keys: Collection[Key], now: float) -> list[Key]:
        """Take back the last thing that the user said of any of these changes, and restore what it replaced.

        Returns the changes that it was said of.
        """
        with self._db.transaction():
            given_at = {key: label.at for key in keys if (label := self.by("user", *key))}
            last = max(given_at.values(), default=None)
            undone = [key for key, at in given_at.items() if at == last]
            for key in undone:
                self._db.run(f"DELETE FROM labels WHERE {_OF_KEY} AND giver = 'user'", *key)
                earlier = self._db.row(
                    f"""DELETE FROM replaced_labels WHERE id = (SELECT max(id) FROM replaced_labels WHERE {_OF_KEY})
                        RETURNING basis, useful, share, at""",
                    *key,
                )
                if earlier:
                    self._db.run("INSERT INTO labels VALUES (?, ?, 'user', ?, ?, ?, ?)", *key, *earlier)
            self._announce(undone, now)
        return undone

    def by(self, giver: Giver, event: int, cluster: str) -> Label | None:
        sql = f"SELECT basis, useful, share, at FROM labels WHERE {_OF_KEY} AND giver = ?"
        return _label(self._db.row(sql, event, cluster, giver))

    def standing(self, event: int, cluster: str) -> Label | None:
        """The label that counts."""
        sql = f"SELECT basis, useful, share, at FROM standing_labels WHERE {_OF_KEY}"
        return _label(self._db.row(sql, event, cluster))

    def misses_at(self, location: str) -> list[Key]:
        """The reported misses at a location, whatever has happened there since."""
        sql = "SELECT id, cluster FROM events CROSS JOIN labels ON event = id WHERE location = ? AND basis = 'miss'"
        return self._db.rows(sql, pack(location))

    def _announce(self, keys: Collection[Key], now: float) -> None:
        if learnable := [key for key in keys if key[1] != PULSES]:
            self._requests.add("labels", now, keys=learnable)


def _label(row: tuple[Basis, int, float, float] | None) -> Label | None:
    return Label(row[0], bool(row[1]), *row[2:]) if row else None


def _says_the_same(old: Label | None, new: Label) -> bool:
    return old is not None and old._replace(at=new.at) == new
