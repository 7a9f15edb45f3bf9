"""One item of a list, and how it is read from JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

from pydantic import Field

from pulse_actors.content.pointers import reaches, resolve
from pulse_actors.errors import SourceError
from pulse_actors.options import Many, Name, Options, Pointer
from pulse_actors.text import count

MAX_ITEMS = 10_000


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    title: str
    text: str
    link: str
    features: Mapping[str, Any] = field(default_factory=dict)
    version: str | None = None
    """None if the list has no versions."""
    published: float | None = None


class Pointers(Options):
    """The keys that say how JSON is read as a list of items."""

    items: Pointer | None = None
    id: Pointer | None = None
    title: Pointer | None = None
    text: Pointer | None = None
    link: Pointer | None = None
    version: Many[Pointer] = ()
    features: dict[Name, Pointer] = Field(default_factory=dict)
    complete: bool = False

    @property
    def list_keys(self) -> list[str]:
        """Those of these keys that are set."""
        return [name for name in Pointers.model_fields if getattr(self, name) not in (None, (), {}, False)]

    @property
    def is_stateful(self) -> bool:
        """Whether items are followed after they have appeared."""
        return bool(self.version or self.features or self.complete)

    def unmatched_in(self, values: Sequence[Any]) -> set[str]:
        """The settings whose pointers lead nowhere in any of the values, as they would be written."""
        settings = [(name, getattr(self, name)) for name in ("title", "text", "link")]
        settings += [("version", pointer) for pointer in self.version]
        settings += [(f"features.{name}", pointer) for name, pointer in self.features.items()]
        return {
            f"{name} = {pointer!r}"
            for name, pointer in settings
            if pointer is not None and not any(reaches(value, pointer) for value in values)
        }


def list_in(document: Any, pointers: Pointers) -> list[Any]:
    """The list that `items` points to."""
    pointer = pointers.items or ""
    try:
        values = resolve(document, pointer)
    except LookupError:
        raise SourceError(f"the pointer items = {pointer!r} matches nothing{choices_in(document)}") from None
    has_failed = isinstance(document, dict) and (document.get("error") or document.get("errors"))
    if values is None and not has_failed:  # Programs in Go write an empty list as null.
        return []
    if not isinstance(values, list):
        raise SourceError(f"the pointer items = {pointer!r} is not at a list{choices_in(values)}")
    check_count(len(values))
    if values and pointers.id is not None and not any(reaches(value, pointers.id) for value in values):
        where = f"any of {count(len(values), 'item')}"
        raise SourceError(f"the pointer id = {pointers.id!r} matches nothing in {where}{choices_in(values[0])}")
    return values


def item_from(value: Any, pointers: Pointers, base: str = "") -> Item:
    """A field that has no pointer is looked for under its own name. The link is resolved against `base`."""

    def field_text(name: str) -> str:
        pointer = getattr(pointers, name)
        return text_at(value, f"/{name}" if pointer is None else pointer)

    title = field_text("title")
    return Item(
        id=field_text("id"),
        title=one_line(title),
        text=field_text("text") or ("" if title else as_text(value)),
        link=full_link(base, field_text("link")),
        features=features_in(value, pointers.features),
        version=ascii([text_at(value, pointer) for pointer in pointers.version]) if pointers.version else None,
    )


def features_in(value: Any, pointers: Mapping[str, str]) -> dict[str, Any]:
    """What each pointer finds. One that finds nothing, or null, gives no feature."""
    features = {}
    for name, pointer in pointers.items():
        with suppress(LookupError):
            features[name] = resolve(value, pointer)
    return {name: found for name, found in features.items() if found is not None}


def check_count(items: int) -> None:
    if items > MAX_ITEMS:
        raise SourceError(f"it has more than {MAX_ITEMS:,} items")


def text_at(value: Any, pointer: str) -> str:
    try:
        return as_text(resolve(value, pointer))
    except LookupError:
        return ""


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def choices_in(value: Any) -> str:
    """The end of a message about a pointer, which says what could be pointed at."""
    if isinstance(value, list):
        return '; the answer is itself a list, for which items = ""'
    return f"; there are {_listed(value)}" if isinstance(value, dict) and value else ""


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(f"/{key}"[:40] for key in list(keys)[:12])


def one_line(text: str | None) -> str:
    return " ".join((text or "")[:1000].split())


def full_link(base: str, link: str) -> str:
    """The link as it is resolved against `base`, or nothing if it is malformed."""
    try:
        full = urljoin(base, link.strip())[:2000] if link.strip() else ""
        urlsplit(full)
    except ValueError:
        return ""
    return full
