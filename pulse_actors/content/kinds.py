"""Tells when two changes are repeats of one kind."""

import hashlib
import math
import re

from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import sender_of

_COMPARED = 2_000
"""How many characters of an item's text are compared."""
_SHOWN = 120
_QUALIFIERS = ("log", "host", "instance", "service", "level", "severity", "status", "state", "conclusion", "up")
"""The features that say where a thing happened or how it went."""
_REPLY_MARKS = re.compile(r"^(?:\s*(?:re|fwd?|aw|wg|sv|tr)\s*:)+|\(?no subject\)?", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2,}")


def kind_of(event: SignalEvent, traits: Traits) -> str:
    """Readable words that the repeats of a change share within one source, and that other changes don't.

    What else sets the kind apart, such as the text under a title, is a short hash at the end.
    """
    if traits.paths or not (event.title or event.text):
        return event.location
    heading, body = _heading_and_body(event, traits)
    origin = event.location if traits.few_locations else sender_of(event)
    words = f"{origin}: {heading}" if origin else heading
    details = [body, *_qualifiers(event)]
    if event.delta_type == "deleted":
        details.append(event.delta_type)
    return abridged(words, *details)


def pattern_of(message: str) -> str:
    """The message in lower case, with `#` for each time and id, and with a range such as `10+` for each amount."""
    from pulse_actors.content import patterns  # Its regular expressions would slow every start.

    return patterns.masked(message)


def abridged(words: str, *details: str) -> str:
    """The beginning of the words, and a hash if there is more to them or there are details."""
    if len(words) <= _SHOWN and not any(details):
        return words
    whole = "\n".join([words, *details]).encode("utf-8", "surrogatepass")
    return f"{words[:_SHOWN]} [{hashlib.blake2b(whole, digest_size=4).hexdigest()}]"


def _heading_and_body(event: SignalEvent, traits: Traits) -> tuple[str, str]:
    title, text = event.title or "", (event.text or "")[:_COMPARED]
    if traits.counted and title:  # The text holds many repeats, so the source says what they share if the title can't.
        return str(event.features.get("pattern") or abridged(pattern_of(title))), ""
    if text.lstrip().startswith(title.removesuffix("…")):
        return pattern_of(text), ""
    if event.features.get("bulk") is True and not _is_trivial(title):  # Each issue of a newsletter has another text.
        return pattern_of(title), ""
    return pattern_of(title), pattern_of(text)


def _is_trivial(title: str) -> bool:
    return len(_WORD.findall(_REPLY_MARKS.sub("", title))) < 2


def _qualifiers(event: SignalEvent) -> list[str]:
    features = event.features
    found = [pattern_of(f"{name} {features[name]}"[:_COMPARED]) for name in _QUALIFIERS if name in features]
    if isinstance(value := features.get("value"), int | float):
        found.append(_first_digit(value))
    return found


def _first_digit(value: float) -> str:
    """The same for 345 and 352, and another for 299 or 3,450."""
    if not 0 < abs(value) < math.inf:
        return "0"
    power = math.floor(math.log10(abs(value)))
    return f"{'-' if value < 0 else ''}{str(abs(value)).lstrip('0.')[0]}e{power}"
