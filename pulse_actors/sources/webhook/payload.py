"""From the body of a webhook, in whatever form its sender chose, to what it says has happened."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

import webencodings

from pulse_actors.content.pointers import load_json, resolve
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.sources.webhook.senders import Sender

MAX_FEATURES = 20
MAX_LINES = 200
MAX_ITEMS = 10_000

_DELIVERY_IDS = "webhook-id svix-id x-github-delivery x-atlassian-webhook-identifier idempotency-key"
_TITLES = "/title /subject /summary /issue/title /issue/fields/summary /pull_request/title /head_commit/message"
_KINDS = ("/type", "/event", "/action", "/webhookEvent")

Headers = Mapping[str, str]


@dataclass(frozen=True)
class Announcement:
    """One thing that a request tells of."""

    title: str
    text: str
    features: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    """Set if it is about an item that other requests tell of too."""
    state: tuple[str, ...] = ()
    """How that item stands, if the title and the text don't say."""


def parse(body: bytes, content_type: str) -> Any:
    """The JSON value or the form that the body holds, or else its text."""
    text = webencodings.decode(body, "utf-8")[0]
    try:
        return load_json(text)
    except ValueError as error:
        if "json" in content_type:
            raise InputError(f"the body is not JSON: {error}") from None
    if "x-www-form-urlencoded" in content_type and " " not in text:  # It is also what curl calls any plain text.
        with suppress(ValueError):
            form = dict(parse_qsl(text, keep_blank_values=True, strict_parsing=True))
            return parse(form["payload"].encode(), "") if form.keys() == {"payload"} else form
    return text


def is_an_event(payload: Any) -> bool:
    return isinstance(payload, dict) and "location" in payload and payload.keys() <= {*SignalEvent.__slots__}


def delivery_id(sender: Sender | None, headers: Headers, payload: Any) -> str:
    """What the request keeps when it is sent again, or nothing."""
    return as_text(_first(f"{sender.delivery if sender else ''} {_DELIVERY_IDS}", headers, payload))


def handshake_answer(sender: Sender, headers: Headers, payload: Any) -> str | None:
    """None unless the request only tests the address."""
    wanted = sender.handshake.items()
    if wanted and all(_first(sender.features[name], headers, payload) == value for name, value in wanted):
        return as_text(_first("/challenge", headers, payload)) or "Pulse is listening.\n"
    return None


def announcements_from(sender: Sender, headers: Headers, payload: Any) -> list[Announcement]:
    items = _first(sender.items, headers, payload) if sender.items else None
    if isinstance(items, list) and len(items) > MAX_ITEMS:
        raise InputError(f"it has more than {MAX_ITEMS:,} items")
    return [announcement_from(sender, headers, item) for item in (items if isinstance(items, list) else [payload])]


def announcement_from(sender: Sender, headers: Headers, item: Any) -> Announcement:
    found = {name: _first(places, headers, item) for name, places in sender.features.items()}
    features = {name: value for name, value in found.items() if isinstance(value, str | int | float)}
    if "sender" in features:
        features["sender"] = as_text(features["sender"])
    words = {name: as_text(features.get(name)) for name in sender.features}
    words |= {name: _as_words(_first(places, headers, item)) for name, places in sender.words.items()}
    details = as_text(_first(sender.details, headers, item) or item)
    first_lines = {name: _first_line(value) for name, value in words.items()}
    parts = (" ".join(part.format_map(first_lines).split()) for part in sender.title.split(": "))
    lines = (line.format_map(words | {"details": details}) for line in sender.text.split("\n"))
    return Announcement(
        title=": ".join(filter(None, parts)) or plain_announcement(item).title,
        text="\n".join(filter(None, lines)) or details,
        features=features,
        id=as_text(_first(sender.id, headers, item)),
        state=tuple(words[name] for name in sender.state),
    )


def plain_announcement(payload: Any) -> Announcement:
    """What can be made of a body from an unknown sender."""

    def headings(pointers: Iterable[str]) -> Iterator[str]:
        for pointer in pointers:
            with suppress(LookupError):
                if isinstance(value := resolve(payload, pointer), str) and value.strip():
                    yield _first_line(value)

    title = next(headings(_TITLES.split()), "") or " ".join(headings(_KINDS))
    title = title or next(headings(("", "/message", "/text")), "")
    return Announcement(title, as_text(payload), plain_features(payload))


def plain_features(payload: Any) -> dict[str, Any]:
    """The short values at the top level, but for those whose names mean something else in an event."""

    def usable() -> Iterator[tuple[str, Any]]:
        for name, value in payload.items() if isinstance(payload, dict) else ():
            is_short = isinstance(value, str | int | float) and len(str(value)) <= 100 and len(name) <= 50
            if is_short and not _is_secret(name):
                with suppress(InputError):
                    SignalEvent.from_dict({"source": "-", "location": "-", "timestamp": 0, "features": {name: value}})
                    yield name, value

    return dict(islice(usable(), MAX_FEATURES))


def as_text(value: Any) -> str:
    """A line for each value in a structure. The outermost come first, so that a cut loses only details."""
    if not isinstance(value, dict | list):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return "\n".join(islice(_lines(value), MAX_LINES))


def _first(places: str, headers: Headers, payload: Any) -> Any:
    for place in places.split():
        with suppress(LookupError):
            value = resolve(payload, place) if place.startswith("/") else headers[place]
            if value not in (None, "", []):
                return value
    return None


def _as_words(value: Any) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def _lines(structure: Any) -> Iterator[str]:
    pending = [("", structure)]
    for path, inner in pending:
        for key, value in inner.items() if isinstance(inner, dict) else enumerate(inner):
            name = f"{path}{key}"[:100]
            if isinstance(value, dict | list):
                pending.append((f"{name}.", value))
            elif value not in (None, "") and not (_is_plumbing(str(key)) or _is_secret(str(key))):
                yield f"{name}: {as_text(value)}"


def _is_plumbing(key: str) -> bool:
    """GitHub and its like send dozens of addresses for their API, which would crowd out the words."""
    return key == "node_id" or (key.endswith("_url") and key != "html_url")


def _is_secret(key: str) -> bool:
    """Such as Slack's `token` and Stripe's `client_secret`, which are in no config and so can't be masked."""
    return key.rpartition("_")[2] in ("token", "secret")
