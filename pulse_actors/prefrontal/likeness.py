"""Two hashes by which a change is compared with earlier ones, without their text being read again."""

import hashlib

from pulse_actors.content.kinds import kind_of
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import sender_of


def kind_hash(event: SignalEvent, traits: Traits) -> int:
    """Changes of one kind share it, such as the daily mails of one sender under one subject."""
    return _hashed(event.source, kind_of(event, traits))


def repeat_hash(event: SignalEvent, traits: Traits) -> int | None:
    """Changes share it if one can stand for the other. None for a change that says nothing but its location.

    Only a program's messages may differ in their details, since two bills that differ in a number are two bills.
    """
    if not (event.title or event.text):
        return None
    if traits.monitor:
        return kind_hash(event, traits)
    if traits.paths:
        return _hashed(event.location, event.text)
    return _hashed(sender_of(event) or event.features, event.title, event.text)


def _hashed(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest(), signed=True)
