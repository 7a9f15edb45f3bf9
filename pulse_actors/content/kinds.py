"""Tells when two changes are repeats of one kind."""

import re

from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import sender_of

_NUMBER = re.compile(r"\d+")
_HEADING = 200


def pattern_of(text: str) -> str:
    """The text without what differs between repeats of one message."""
    return _NUMBER.sub("#", " ".join(text.casefold().split()))


def kind_of(event: SignalEvent, traits: Traits) -> str:
    """Readable words that the repeats of a change share within one source, and that other changes don't."""
    heading = event.title or (event.text or "")[:_HEADING]
    if traits.paths or not heading:
        return event.location
    return ": ".join(filter(None, (sender_of(event), pattern_of(heading))))
