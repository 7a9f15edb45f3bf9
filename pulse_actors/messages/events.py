"""What the retina emits."""

from __future__ import annotations

import json
import math
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from pulse_actors.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FEATURE_DIM = 16
MAX_EVENT_BYTES = 65_536
MAX_NESTING = 200
"""Features that come near Python's limit on recursion would pass a check, and then crash whatever reads them."""
MAX_TITLE = 200
MAX_TEXT = 4_000
EXCERPT = 500
"""The characters of each change's text that a wake has, unless its sink asks otherwise."""

FOLLOW_UP = "follow_up"
"""The feature that says why an item has fallen due."""

_DELTA_CODES = {"created": 1.0, "tick": 0.75, "modified": 0.5, "deleted": 0.0}
_SOURCE_CODES = {"filesystem": 1.0, "time": 0.5, "memory": 0.25, "network": 0.0}
_TIME_FEATURES = ("hour_sin", "hour_cos", "dow_sin", "dow_cos", "minutes_since_last_activation")
_NUMERIC_FEATURES = (*_TIME_FEATURES, "size_bytes", "directory_depth")
_SENDER_FEATURES = ("from", "sender", "author")
_SITE = re.compile(r"https?://(?:[^/?#]*@)?([^/?#:]+)")
_WORD = re.compile(r"[^\W_]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_YEAR_3000 = 32_503_680_000


def log_size(size: float) -> float:
    """A size in bytes on a scale from 0 to 1, which a gibibyte fills."""
    return min(math.log1p(max(size, 0)) / math.log(2**30), 1.0)


@dataclass(frozen=True, slots=True)
class SignalEvent:
    """One detected change: a file, a memory key, a page, a tick, or an item of any other source."""

    source: str
    location: str
    delta_type: str
    magnitude: float
    timestamp: float
    features: dict[str, Any] = field(default_factory=dict)
    title: str | None = None
    text: str | None = None
    version: str | None = None
    """An event with the source, location and version of one that was recorded earlier is dropped."""
    quiet: bool = False
    """It says how an item now stands, and is no news. It wakes nobody, but waiting wakes and follow-ups heed it."""

    def to_feature_vector(self) -> NDArray[np.float32]:
        """Sixteen slots: magnitude, delta type, source, five for a tick, three for a file and five reserved."""
        import numpy as np

        slots = [0.0] * FEATURE_DIM
        slots[:3] = self.magnitude, _DELTA_CODES.get(self.delta_type, 0.0), _SOURCE_CODES.get(self.source, 0.0)
        if self.source == "time":
            slots[3:8] = (self.features.get(name, 0.0) for name in _TIME_FEATURES)
        elif self.source == "filesystem":
            extension = self.features.get("extension", "").encode("utf-8", "surrogatepass")
            slots[8] = log_size(self.features.get("size_bytes", 0))
            slots[9] = min(self.features.get("directory_depth", 0) / 10, 1.0)
            slots[10] = zlib.crc32(extension) % 1000 / 1000
        return np.array(slots, dtype=np.float32)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON. `quiet` is there only if it is true."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "quiet" or self.quiet}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> SignalEvent:
        """A checked copy of an event that comes from outside, with its title and text cut. Raises InputError."""
        data = {"delta_type": "created", "magnitude": 1.0, "features": {}, **data}
        for name in ("source", "location", "delta_type"):
            if not isinstance(data.get(name), str) or not data[name]:
                raise InputError(f"an event's {name} should be text that is not empty")
        if _SURROGATE.search(data["source"]):
            raise InputError("an event's source should be valid UTF-8")
        if data["delta_type"] not in _DELTA_CODES:
            raise InputError(f"an event's delta_type should be one of {', '.join(_DELTA_CODES)}")
        features, version = _checked_features(data["features"]), data.get("version")
        version = _text("version", str(version) if isinstance(version, int | float) else version, MAX_EVENT_BYTES)
        if sum(map(len, (data["location"], data["source"], json.dumps(features), version or ""))) > MAX_EVENT_BYTES:
            raise InputError(f"an event should be under {MAX_EVENT_BYTES:,} bytes")
        magnitude = _number(data, "magnitude", 0, 1, "a number from 0 to 1")
        timestamp = _number(data, "timestamp", 0, _YEAR_3000, "seconds since 1970")
        words = _text("title", data.get("title"), MAX_TITLE), _text("text", data.get("text"), MAX_TEXT), version
        if not isinstance(quiet := data.get("quiet", False), bool):
            raise InputError("an event's quiet should be true or false")
        return cls(data["source"], data["location"], data["delta_type"], magnitude, timestamp, features, *words, quiet)


def repeats(event: SignalEvent) -> int:
    """How many times the thing happened, for a source whose events are counted."""
    count = event.features.get("count")
    return count if isinstance(count, int) and count > 0 else 1


def sender_of(event: SignalEvent) -> str | None:
    """Who wrote the item, if its features say so, or else the site that it is on."""
    for name in _SENDER_FEATURES:
        if isinstance(sender := event.features.get(name), str) and sender:
            return sender
    site = _SITE.match(event.location)
    return site[1] if site else None


def _text(name: str, value: object, limit: int) -> str | None:
    if not isinstance(value, str | None):
        raise InputError(f"an event's {name} should be text, not {value!r:.50}")
    return value[:limit].encode("utf-8", "backslashreplace").decode()[:limit] if value else None


def _number(data: Mapping[str, Any], name: str, low: int, high: int, kind: str = "a number") -> float:
    value = data.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"an event's {name} should be {kind}, not {value!r:.50}")
    return float(value)


def _checked_features(given: object) -> dict[str, Any]:
    try:
        features = json.loads(json.dumps(given, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"an event's features should be plain JSON: {error}") from None
    if not isinstance(features, dict):
        raise InputError("an event's features should be a dict")
    if _nesting(features) > MAX_NESTING:
        raise InputError(f"an event's features should be nested at most {MAX_NESTING} deep")
    for name in features.keys() & _NUMERIC_FEATURES:
        _number(features, name, -1, 2**63)
    for name in features.keys() & {"extension", "key", "moved_from", "moved_to"}:
        if not isinstance(features[name], str):
            raise InputError(f"an event's {name} should be text")
    return features


def _nesting(value: object) -> int:
    depth, level = 0, [value]
    while holders := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
    return depth


def excerpted(event: SignalEvent, length: int) -> SignalEvent:
    """The event with only the start of its text, and of what a page said before."""
    features = event.features
    if isinstance(previous := features.get("previous"), str) and len(previous) > length:
        features = {name: value for name, value in features.items() if name != "previous"}
        features |= {"previous": previous[:length]} if length else {}
    return replace(event, text=(event.text or "")[:length] or None, features=features)


Window = tuple[SignalEvent, ...]
"""A cluster's latest events, oldest first. The last is the one being judged."""


@dataclass(frozen=True, slots=True)
class Change:
    """An event on its way to the clusters that watch it. `id` is its journal row; a tick has none."""

    id: int | None
    event: SignalEvent
    clusters: tuple[str, ...]


def file_event(path: str, delta_type: str, size: int, timestamp: float, **extra: Any) -> SignalEvent:
    stem, extension = os.path.splitext(path.rpartition(os.sep)[2])
    features = {
        "path": path,
        "extension": extension.lower(),
        "size_bytes": size,
        "directory_depth": path.count(os.sep) - 1,
        "filename_tokens": _WORD.findall(stem.lower()),
        **extra,
    }
    magnitude = log_size(size) if delta_type == "modified" else 1.0
    return SignalEvent("filesystem", path, delta_type, magnitude, timestamp, features)


def memory_event(namespace: str, key: str, delta_type: str, length: int, timestamp: float) -> SignalEvent:
    namespace = namespace.rstrip("/") + "/"
    magnitude = log_size(length) if delta_type == "modified" else 1.0
    features = {"namespace": namespace, "key": key, "value_length": length}
    return SignalEvent("memory", namespace + key, delta_type, magnitude, timestamp, features)


def tick_event(timestamp: float, zone: tzinfo, minutes_idle: float, **extra: Any) -> SignalEvent:
    local = datetime.fromtimestamp(timestamp, zone)
    hour, day = math.tau * (local.hour + local.minute / 60) / 24, math.tau * local.weekday() / 7
    values = math.sin(hour), math.cos(hour), math.sin(day), math.cos(day), minutes_idle
    return SignalEvent("time", "tick", "tick", 1.0, timestamp, dict(zip(_TIME_FEATURES, values, strict=True)) | extra)
