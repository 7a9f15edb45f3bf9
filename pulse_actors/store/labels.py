"""Whether a change was useful to a cluster. The user's word stands over the owner's deeds and the agent's outcome."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pulse_actors.store.database import Database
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
    """The part of one label that falls to this change. It is under 1 where one word was said of a whole batch."""
    at: float


class Labels:
    """Each change of a label leaves a `labels` request with its keys, from which the models learn."""

    def __init__(self, db: Database, requests: Requests) -> None:
        self._db, self._requests = db, requests

    def give(self, keys: Collection[Key], label: Label) -> None:
        """It replaces what the same giver has said of these changes before."""
        with self._db.transaction():
            rows = ((*key, GIVERS[label.basis], *label) for key in keys)
            self._db.run_many("REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._announce(keys, label.at)

    def take_back(self, keys: Collection[Key], giver: Giver, now: float) -> None:
        with self._db.transaction():
            sql = "DELETE FROM labels WHERE event = ? AND cluster = ? AND giver = ?"
            self._db.run_many(sql, ((*key, giver) for key in keys))
            self._announce(keys, now)

    def standing(self, event: int, cluster: str) -> Label | None:
        """The label that counts."""
        sql = "SELECT basis, useful, share, at FROM standing_labels WHERE event = ? AND cluster = ?"
        row = self._db.row(sql, event, cluster)
        return Label(row[0], bool(row[1]), *row[2:]) if row else None

    def _announce(self, keys: Collection[Key], now: float) -> None:
        if keys:
            self._requests.add("labels", now, keys=list(keys))
