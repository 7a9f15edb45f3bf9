"""The one way into the journal, which every source uses."""

import contextlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from reactivex import Subject

from pulse_actors.fingerprints import Matcher
from pulse_actors.fingerprints.rules import PREVIOUS
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.retina.numbers import with_previous_numbers
from pulse_actors.secrets import Secrets
from pulse_actors.sources import intake
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.journal import Observation
from pulse_actors.store.labels import Label
from pulse_actors.store.seen import Lifetime


class Recorder:
    """Any thread may use it."""

    def __init__(self, store: Store, now: Callable[[], float]) -> None:
        self.store = store
        self.matcher = Matcher((), UTC)
        """It is replaced when the modules change, so that no source has to restart for that."""
        self.unwatched: Container[str] = ()
        """The files that log pulses write to."""
        self.secrets = Secrets()
        """Those of the whole config."""
        self.changes: Subject[list[Change]] = Subject()
        """The new changes, once they are committed. They come on their source's thread, so a subscriber only posts."""
        self.labelled: Subject[Sequence[tuple[SignalEvent, bool]]] = Subject()
        """The labels that sources have given, likewise."""
        self._now = now

    @property
    def zone(self) -> tzinfo:
        return self.matcher.zone

    @contextlib.contextmanager
    def recording(self, *, durable: bool = False, quiet: bool = False) -> Iterator[list[Observation]]:
        """One transaction for what the source remembers and for the observations that it adds to the list.

        Repeats are dropped. With `quiet`, none of the observations is news.
        """
        observations: list[Observation] = []
        with self.store.transaction(durable=durable):
            yield observations
            new = list(self._without_repeats(observations))
            if quiet:
                new = [observation._replace(event=replace(observation.event, quiet=True)) for observation in new]
            changes = self._journal(new) if new else []
        if changes:
            self.changes.on_next(changes)

    def record(self, event: SignalEvent) -> None:
        """Journal an event that a client has emitted."""
        with self.recording(durable=True) as observations:
            observations.append(intake.observed(event, self.secrets))

    def is_asked_for(self, event: SignalEvent) -> bool:
        """False only if every module that watches the event turns it down."""
        matches = self.matcher.matches(event)
        return not matches or any(match.always or match.relevance != "irrelevant" for match in matches)

    def has_seen(self, observation: Observation) -> bool:
        return bool(observation.key and self.store.seen.has(observation.event.source, observation.key))

    def label(self, verdicts: Sequence[tuple[SignalEvent, bool]]) -> None:
        """Label the latest news at each event's location. An item that was never news is journaled quietly for that."""
        journal, now = self.store.journal, self._now()
        with self.store.transaction(durable=True):
            for event, useful in verdicts:
                if not (event_id := journal.latest_news(event.source, event.location)):
                    (event_id,) = journal.append([Observation(replace(event, quiet=True))], now)
                keys = [(event_id, cluster) for cluster in self.matcher.clusters(event)]
                self.store.labels.give(keys, Label("behaviour", useful, 1.0, now))
        if verdicts:
            self.labelled.on_next(verdicts)

    def pass_on(self, event: SignalEvent) -> None:
        """Announce an event that is not worth keeping unless it leads to a wake."""
        self.changes.on_next([Change(None, event, self.matcher.clusters(event))])

    def _without_repeats(self, observations: Iterable[Observation]) -> Iterator[Observation]:
        """News is a repeat if its key has been seen. A quiet event is one if its item already stands that way."""
        seen, now = self.store.seen, self._now()
        latest: dict[tuple[str, str], SignalEvent] = {}
        for observation in observations:
            event, key = observation.event, observation.key
            source, location = event.source, event.location
            is_new = not key or seen.add(source, key, now, Lifetime.HISTORY, intake.item_key(location))
            if event.quiet:
                before = latest.get((source, location)) or next(self.store.journal.earlier(source, location), None)
                is_new = not before or _standing(before) != _standing(event)
                if event.delta_type == "deleted":  # If the item comes back, that is news.
                    seen.forget_item(source, intake.item_key(location))
            if is_new:
                latest[source, location] = event
                yield observation

    def _prepared(self, observation: Observation) -> Observation:
        """With its secrets masked, and with a subject if the item can change."""
        event, subject = intake.with_words_masked(observation.event, self.secrets), observation.subject
        if not subject and self.matcher.traits(event).stateful:
            subject = pack(event.location)
        elif not subject and event.quiet:  # It shows that this one item has a state, whatever its source declares.
            subject = pack(event.location)
            self.store.journal.give_subject(event.source, event.location, subject)
        if event is observation.event and subject is observation.subject:
            return observation
        return observation._replace(event=event, subject=subject)

    def _journal(self, observations: Sequence[Observation]) -> list[Change]:
        """Write the events, each with an open decision for every cluster that watches it."""
        now = self._now()
        prepared = list(map(self._prepared, observations))
        observations = list(with_previous_numbers(prepared, self.store.journal, self.matcher))
        ids = self.store.journal.append(observations, now)
        changes, names, expecting = [], set[str](), set[tuple[str, str]]()
        for event_id, observation in zip(ids, observations, strict=True):
            audience = self.matcher.audience(event := observation.event)
            names.update(audience.names)
            expecting.update(audience.expecting)
            if audience.clusters or not event.quiet:
                changes.append(Change(event_id, event, audience.clusters))
        self.store.journal.route(changes, now)
        for name in names:
            self.store.sightings.note_item(name, now)
        for module, name in expecting:
            self.store.sightings.note_heard(module, name, now)
        return changes


def _standing(event: SignalEvent) -> object:
    """How an event says that its item stands, whenever and however it came to that."""
    if event.delta_type == "deleted":
        return None
    features = {name: value for name, value in event.features.items() if not name.startswith(PREVIOUS)}
    return event.title, event.text, event.version, features
