"""Gives an event the previous value of each number that a rule compares with a line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from pulse_actors.fingerprints import Matcher
from pulse_actors.fingerprints.rules import PREVIOUS, number_in
from pulse_actors.messages import SignalEvent
from pulse_actors.store.journal import Journal, Observation


def with_previous_numbers(
    observations: Sequence[Observation], journal: Journal, matcher: Matcher
) -> Iterator[Observation]:
    """The observations are not in the journal yet. A previous value that the source gave is left as it is."""
    batch: dict[object, list[SignalEvent]] = {}
    for observation in observations:
        event, subject = observation.event, observation.subject
        if names := matcher.numbers(event.source):
            earlier = batch.setdefault((event.source, subject or event.location), [])
            for name in names:
                if number_in(event.features, name) is not None and PREVIOUS + name not in event.features:
                    journaled = journal.earlier(event.source, event.location, subject)
                    previous = _latest(name, chain(reversed(earlier), journaled))
                    if previous is not None:
                        event = replace(event, features=event.features | {PREVIOUS + name: previous})
            earlier.append(event)
            yield observation._replace(event=event)
        else:
            yield observation


def _latest(name: str, newest_first: Iterator[SignalEvent]) -> float | None:
    """An event without the number says nothing about it, but a deletion ends it."""
    for event in newest_first:
        if event.delta_type == "deleted":
            break
        if (number := number_in(event.features, name)) is not None:
            return number
    return None
