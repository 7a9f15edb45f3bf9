"""The one way into the journal, which every source uses."""

import contextlib
import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from pulse_actors.fingerprints import Matcher
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.retina.numbers import with_previous_numbers
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.journal import Observation
from pulse_actors.store.labels import Label


class Recorder:
    """Any thread may use it. `announce` is given the new changes once they are committed."""

    def __init__(self, store: Store, now: Callable[[], float], announce: Callable[[list[Change]], object]) -> None:
        self.store = store
        self.matcher = Matcher((), UTC)
        """It is replaced when the modules change, so that no source has to restart for that."""
        self.unwatched: Container[str] = ()
        """The files that log pulses write to."""
        self._now, self._announce = now, announce

    @property
    def zone(self) -> tzinfo:
        return self.matcher.zone

    @contextlib.contextmanager
    def recording(self, *, durable: bool = False, silent: bool = False) -> Iterator[list[Observation]]:
        """One transaction for what the source remembers and for the observations that it adds to the list.

        Repeats are dropped. With `silent` the observations are no news, and only make later ones repeats.
        """
        observations: list[Observation] = []
        with self.store.transaction(durable=durable):
            yield observations
            news = [observation for observation in observations if self._is_new(observation)]
            changes = self._journal(news) if news and not silent else []
        if changes:
            self._announce(changes)

    def record(self, event: SignalEvent) -> None:
        with self.recording() as observations:
            observations.append(Observation(event))

    def label(self, verdicts: Iterable[tuple[SignalEvent, bool]]) -> None:
        """Label the latest news at each event's location. An item that was never news is journaled quietly for that."""
        journal, now = self.store.journal, self._now()
        with self.store.transaction(durable=True):
            for event, useful in verdicts:
                if not (event_id := journal.latest_news(event.source, event.location)):
                    (event_id,) = journal.append([Observation(replace(event, quiet=True))], now)
                keys = [(event_id, cluster) for cluster in self.matcher.clusters(event)]
                self.store.labels.give(keys, Label("behaviour", useful, 1.0, now))

    def pass_on(self, event: SignalEvent) -> None:
        """Announce an event that is not worth keeping unless it leads to a wake."""
        self._announce([Change(None, event, self.matcher.clusters(event))])

    def _is_new(self, observation: Observation) -> bool:
        event, key = observation.event, observation.key
        if event.version:
            key = hashlib.blake2b(ascii((event.location, event.version)).encode(), digest_size=16).digest()
        return not key or self.store.journal.note_seen(event.source, key, self._now())

    def _journal(self, observations: Sequence[Observation]) -> list[Change]:
        """Write the events, each with an open decision for every cluster that watches it."""
        now, traits = self._now(), self.matcher.traits
        observations = [
            o._replace(subject=pack(o.event.location)) if not o.subject and traits(o.event).stateful else o
            for o in observations
        ]
        observations = list(with_previous_numbers(observations, self.store.journal, self.matcher))
        ids = self.store.journal.append(observations, now)
        changes = [
            Change(id_, o.event, (self.matcher.following if o.event.quiet else self.matcher.clusters)(o.event))
            for id_, o in zip(ids, observations, strict=True)
        ]
        self.store.journal.route(changes, now)
        changes = [change for change in changes if change.clusters or not change.event.quiet]
        news = [change.event for change in changes if not change.event.quiet]
        for source in {event.source for event in news}:
            self.store.sightings.note_item(source, now)
        for module, source in {(m, event.source) for event in news for m in self.matcher.expecting(event)}:
            self.store.sightings.note_heard(module, source, now)
        return changes
