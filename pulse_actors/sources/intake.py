"""What happens to an event from outside before it is journaled: it is checked, keyed and cleared of secrets."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pulse_actors.messages import SignalEvent
from pulse_actors.messages.events import MAX_EVENT_BYTES, MAX_TEXT
from pulse_actors.secrets import Secrets
from pulse_actors.store.journal import Observation

_IDENTIFYING = ("source", "location", "delta_type", "magnitude", "timestamp", "features", "title", "text", "version")
_MOST_SALVAGED_FEATURES = 100


def identity(event: SignalEvent) -> bytes:
    """A hash of all that an event says. Such hashes are stored, so what goes into one must never change."""
    fields = ", ".join(f"{name}={getattr(event, name)!a}" for name in _IDENTIFYING)
    return _hash(f"SignalEvent({fields})")


def version_key(event: SignalEvent) -> bytes | None:
    return _hash(ascii((event.location, event.version))) if event.version else None


def item_key(location: str) -> bytes:
    """What an item's keys are filed under."""
    return _hash(ascii(location))[:8]


def observed(event: SignalEvent, secrets: Secrets, *, as_source: str | None = None) -> Observation:
    """The event as it is journaled, with the key that tells a repeat of it. Raises InputError.

    An event with no version has a key only `as_source`. Keys are made before secrets are masked, so that they don't
    depend on which secrets there are.
    """
    checked = SignalEvent.from_dict(event.to_dict())
    key = version_key(checked)
    if not key and as_source:
        key = identity(replace(checked, source=as_source))
    # A text is masked before it is cut, since a secret that is cut in two can't be found.
    fields = checked.to_dict() | {"title": event.title, "text": event.text and event.text[:MAX_EVENT_BYTES]}
    masked = {name: secrets.hide_in(fields[name]) for name in ("location", "title", "text", "features", "version")}
    if fields | masked != fields:
        checked = SignalEvent.from_dict(fields | masked)
    return Observation(checked, key=key)


def with_words_masked(event: SignalEvent, secrets: Secrets) -> SignalEvent:
    """For a file, a page or a memory key. Its location is the user's own, and modules find it by that."""
    if not (event.title or event.text):
        return event
    previous = {"previous": secrets.hide_in(event.features["previous"])} if "previous" in event.features else {}
    title, text = secrets.hide_in([event.title, event.text])
    return replace(event, title=title, text=text, features=event.features | previous)


def salvaged(event: SignalEvent, source: str, secrets: Secrets, now: float) -> Observation:
    """As much of an unusable event as can be read. The same unusable event again is a repeat."""
    kept: dict[str, Any] = {"source": source, "location": f"{source}/unreadable", "timestamp": now, "features": {}}
    for name, value in _parts(event, secrets):
        candidate = kept | {name: kept[name] | value if name == "features" else value}
        with contextlib.suppress(ValueError, RecursionError):
            SignalEvent.from_dict(candidate)
            kept = candidate
    readable = SignalEvent.from_dict(kept)
    observation = observed(readable, secrets)
    return observation._replace(key=observation.key or identity(replace(readable, timestamp=0)))


def _parts(event: SignalEvent, secrets: Secrets) -> Iterator[tuple[str, Any]]:
    """Each field, and then each feature, with long texts cut."""

    def cut(value: Any) -> Any:
        return secrets.hide(value[:MAX_EVENT_BYTES])[:MAX_TEXT] if isinstance(value, str) else value

    for name, value in event.to_dict().items():
        if name in ("location", "title", "text") and value is not None:
            with contextlib.suppress(ValueError, RecursionError):
                yield name, cut(value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value))
        elif name != "features":
            yield name, cut(value)
    features = event.features.items() if isinstance(event.features, dict) else ()
    for name, value in list(features)[:_MOST_SALVAGED_FEATURES]:
        yield "features", {name: cut(value)}


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
