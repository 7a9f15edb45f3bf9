"""The one door into the journal, shared by every source."""

from collections.abc import Callable, Container, Sequence
from datetime import UTC

from pulse_actors.fingerprints import Matcher
from pulse_actors.messages import Change
from pulse_actors.store import Store
from pulse_actors.store.journal import Sighting


class Recorder:
    """`matcher` is swapped when the modules change, so that a source needn't restart for it."""

    def __init__(self, store: Store, now: Callable[[], float], matcher: Matcher | None = None) -> None:
        self.store = store
        self.matcher = matcher or Matcher((), UTC)
        self._now = now
        self.unsettled: Container[str] | None = None
        """The paths with a change that is yet to be recorded. Until the first scan has ended, any path may have one."""
        self.logs: Container[str] = ()
        """The files that pulses write to."""

    def is_unsettled(self, path: str) -> bool:
        return (unsettled := self.unsettled) is None or path in unsettled

    def record(self, sightings: Sequence[Sighting]) -> list[Change]:
        """Journal the events, each with an open decision for every cluster that watches it.

        A source calls this in the transaction that updates what it remembers, and emits the result afterwards.
        """
        if not sightings:
            return []
        now = self._now()
        with self.store.transaction():
            ids = self.store.journal.append(sightings, now)
            changes = [Change(id_, e, self.matcher.clusters(e)) for id_, (e, _) in zip(ids, sightings, strict=True)]
            self.store.journal.route(changes, now)
        return changes
