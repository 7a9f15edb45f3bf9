"""Two hashes by which a change is compared with earlier ones, without their text being read again."""

import hashlib
from typing import NamedTuple

from pulse_actors.content.kinds import kind_of
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import sender_of


class Likeness(NamedTuple):
    kind: int
    """Changes of one kind share it, such as the daily mails of one sender under one subject."""
    repeat: int | None
    """Changes share it if one can stand for the other. None for a change that says nothing but its location."""


def likeness_of(event: SignalEvent, traits: Traits) -> Likeness:
    """Only a program's messages may differ in their details, since two bills that differ in a number are two bills."""
    words = kind_of(event, traits)
    kind = _hashed(event.source, words)
    if not (event.title or event.text):
        return Likeness(kind, None)
    if traits.monitor:
        return Likeness(kind, kind)
    if traits.paths:
        return Likeness(kind, _hashed(event.location, event.text))
    # The features of a person's message differ each time. Those of any other item may be all that tells it apart.
    sender = sender_of(event)
    origin = sender if sender and sender in event.features.values() else event.features
    return Likeness(kind, _hashed(words, origin, event.title, event.text))


def follow_up_repeat(location: str, due: float | None) -> int:
    """Each date of each item is news of its own."""
    return _hashed(location, due)


def _hashed(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest(), signed=True)
