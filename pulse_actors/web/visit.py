"""What a view has to work with."""

import re
import time
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pulse_actors.client import PulseClient
from pulse_actors.errors import InputError, StoreError
from pulse_actors.limits import DAY
from pulse_actors.text import printable, suggestion

T = TypeVar("T")

LISTED = 30
"""How many items a page of a list has."""
LAST = 2**62
"""A sequence number above all others."""
PATIENCE = 0.08
"""The seconds after its start until which a request waits for work in the background."""
PERIODS = {"day": DAY, "week": 7 * DAY}


class Slice(NamedTuple, Generic[T]):
    """A part of a list, and where the parts before and after it start, if there are any."""

    items: Sequence[T]
    previous: int | None
    next: int | None

    @staticmethod
    def of(found: Sequence[T], offset: int, size: int) -> "Slice[T]":
        """`found` starts at the offset, and has more than `size` items if another page follows."""
        previous = max(offset - size, 0) if offset else None
        return Slice(found[:size], previous, offset + size if len(found) > size else None)


class Visit:
    """One request's parameters, and the store as of one moment. A bad parameter raises InputError."""

    def __init__(self, client: PulseClient, parameters: Mapping[str, str]) -> None:
        self.deadline = time.monotonic() + PATIENCE
        self.client = client
        browser = client.browse()
        self.plan, self.now, self.running = browser.plan, browser.now, browser.running
        self.changes, self.wakes = browser.changes, browser.wakes
        self.machinery, self.learning = browser.machinery, browser.learning
        self._parameters = parameters

    @cached_property
    def pulses(self) -> list[dict[str, Any]] | None:
        """None if pulse.json can't be read, which the page of pulses reports."""
        try:
            return self.client.list_pulses()
        except StoreError:
            return None

    def given(self, name: str, default: str | None = None) -> str:
        if (value := self._parameters.get(name) or default) is None:
            raise InputError(f"the address has no {name}")
        return value

    def optional(self, name: str) -> str | None:
        """Unlike `given`, it tells an empty value from none. The empty name stands for a sink yet to be added."""
        return self._parameters.get(name)

    def choice(self, name: str, choices: Mapping[str, T], default: str | None = None) -> T:
        if (value := self.given(name, default)) not in choices:
            raise InputError(printable(f"there is no {name} {value!r}{suggestion(value, choices)}"))
        return choices[value]

    def number(self, name: str, default: int = 0) -> int:
        if not re.fullmatch("[0-9]{0,18}", value := self.given(name, "")):
            raise InputError(f"{name} should be a number")
        return int(value or default)

    def times(self) -> tuple[float, float]:
        """The start and the end of the chosen `day`, or else of the `period` up to now, or else of all time."""
        if typed := self.given("day", ""):
            try:
                return bounds(date.fromisoformat(typed), self.plan.zone)
            except (ValueError, OverflowError):
                raise InputError("day should be a date such as 2026-04-08") from None
        return self.now - self.choice("period", PERIODS | {"": self.now}, ""), float("inf")

    def kept(self, kind: str) -> list[str]:
        """The keys of the items of this kind that the reader is using. A list goes on showing them while that lasts."""
        ids = self.given("keep", "").split()[: 2 * LISTED]
        return [key for id_ in ids for start, _, key in [id_.partition("-")] if start == kind]


def bounds(day: date, zone: tzinfo) -> tuple[float, float]:
    start, end = (datetime.combine(each, datetime.min.time(), zone).timestamp() for each in (day, day + timedelta(1)))
    return start, end
