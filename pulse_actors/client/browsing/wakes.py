"""Wakes, and the changes in them."""

import math
from typing import Any

from pulse_actors.client import reports
from pulse_actors.client.access import Access
from pulse_actors.client.browsing.changes import ChangeViews, named_sender
from pulse_actors.messages import ScopedQuestion
from pulse_actors.store.browsing import Browsing, Terms, WakeFilter
from pulse_actors.store.history import Ratings
from pulse_actors.text import inline, printable

Json = dict[str, Any]


def _lead(wake: ScopedQuestion) -> str:
    """The first line of its question, with senders in place of Message-IDs and ended if it leads in to a list."""
    line = wake.question.partition("\n")[0]
    for change in wake.changes:
        if change.location.startswith("mid:"):
            line = line.replace(inline(change.location), f"(from {printable(named_sender(change) or 'nobody')})")
    return line[:-1] + "." if line.endswith(":") else line


class WakeViews:
    """A wake is named by its sequence number."""

    def __init__(self, access: Access, changes: ChangeViews) -> None:
        self._access, self._changes, self._history = access, changes, access.store.history
        self._browsing = Browsing(access.store.db)

    def passing(self, wanted: WakeFilter, before: int, limit: int) -> list[int]:
        """Newest first."""
        return self._browsing.wakes(wanted, before, limit)

    def starting(self, start_of_id: str, limit: int) -> list[int]:
        return self._browsing.wakes_starting(printable(start_of_id), limit)

    def number_of(self, wake_id: str) -> int:
        """Raises InputError."""
        return self._access.wake(wake_id).seq

    def card(self, seq: int, changes: int = 0) -> Json:
        """It has a few `changes`: those that mattered, or else the first. A `rating` covers all of them."""
        record, tally = self._history.wake(seq), self._browsing.tally(seq)
        named = self._browsing.named_in(seq, changes) if tally.named else []
        shown = [line for event_id in named for line in self.lines(seq, only=event_id, limit=1)]
        if changes and not shown:
            shown = self.lines(seq, limit=changes)
        return reports.wake(record) | {
            "lead": _lead(record.question),
            "rating": {tally.useful: True, tally.useless: False}.get(tally.changes) if tally.changes else None,
            "tally": tally,
            "changes": shown,
        }

    def lines(self, seq: int, terms: Terms = (), *, only: int | None = None, offset: int = 0, limit: int) -> list[Json]:
        """Its changes that hold the terms, or `only` one event, each with its `line` unless it was only counted."""
        numbers = self._browsing.lines(seq, terms, only, offset, limit)
        records = self._history.changes_in(seq, only=list(numbers))
        return [
            self._changes.decision(record)
            | {"line": numbers[record.event_id], "clusters": self._browsing.clusters_in(seq, record.event_id)}
            for record in records
        ]

    def ratings(self, start: float, end: float = math.inf) -> dict[str | None, Ratings]:
        """By cluster. Roundups and pulses have none."""
        return self._history.ratings(start, end)

    def ever(self) -> int:
        return self._history.wakes_ever()
