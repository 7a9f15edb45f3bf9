"""A module's `[[modules.rules]]`, which decide before the model does.

A rule looks at one event and remembers nothing. What `below` and `above` need to know of the past is in the event:
the recorder adds each number's previous value to its features.
"""

import json
import math
import os
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulse_actors import regexes
from pulse_actors.fingerprints.dates import read_date
from pulse_actors.messages import SignalEvent
from pulse_actors.messages.scores import Action, FollowUp
from pulse_actors.options import Duration, Many, Name, Options, seconds
from pulse_actors.paths import Pattern, compiled
from pulse_actors.text import inline, plain_value, printable, span

PREVIOUS = "previous_"
"""The feature `previous_value` holds the number that `value` had before, and so on for other names."""


def number_in(features: Mapping[str, Any], name: str) -> int | float | None:
    """The feature as a number. APIs often send numbers as text, so "19.99" is one too."""
    value = features.get(name)
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def is_at(patterns: tuple[str, ...], location: str, place: str) -> bool:
    """Whether a location matches. Only a pattern that starts with / or ~ sees the folders above the watched `place`."""
    whole = tuple(os.path.expanduser(pattern) for pattern in patterns if pattern.startswith(("/", "~")))
    return compiled(patterns)(location[len(place) :]) or compiled(whole)(location)


@lru_cache(maxsize=64)
def _folded(text: str) -> str:
    """The text without differences of letter case, Unicode form and spacing."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())


@lru_cache(maxsize=64)
def _search(pattern: str, text: str) -> bool | None:
    """None if it took too long. An event is matched several times on its way, and should cost that time only once."""
    try:
        return regexes.search(pattern, text)
    except TimeoutError:
        return None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _not_blank(phrase: str) -> str:
    if not phrase.strip():
        raise ValueError("is empty, so it would match everything")
    return phrase


def _globs(value: object) -> object:
    """`up = false` and `status = 503` are compared as they are written."""
    values = value if isinstance(value, list | tuple) else [value]
    return [_as_text(each) if isinstance(each, int | float) else each for each in values]


_Glob = Annotated[str, Field(max_length=4096)]
_Globs = Annotated[
    tuple[_Glob, ...],
    Field(min_length=1, max_length=1000),
    BeforeValidator(_globs, json_schema_input_type=str | bool | float | list[str | bool | float]),
]
_Line = Annotated[float, Field(strict=True)]
_CHANGE = ""
"""Stands where a feature's name would, for a delay that counts from the change itself."""


def _delay(value: object) -> object:
    if isinstance(value, dict) and len(value) != 1:
        raise ValueError('should name one feature that holds a date, as in { due = "1d" }')
    return value if isinstance(value, dict) else {_CHANGE: seconds(value)}


def _from_a_feature(value: object) -> object:
    return _delay(value if isinstance(value, dict) else {})


_After = Annotated[dict[str, Duration], BeforeValidator(_delay, json_schema_input_type=Duration | dict[str, Duration])]
_Before = Annotated[dict[Name, Duration], BeforeValidator(_from_a_feature)]


class Rule(Options):
    """Every condition that is given must hold. With none, it always matches."""

    then: Action
    source: Annotated[Many[Name], Field(min_length=1)] | None = None
    location: Annotated[Many[Pattern], Field(min_length=1)] | None = None
    contains: Annotated[Many[Annotated[str, AfterValidator(_not_blank)]], Field(min_length=1)] | None = None
    matches: Annotated[regexes.Regex, AfterValidator(_not_blank)] | None = None
    features: dict[Name, _Globs] = Field(default_factory=dict)
    below: dict[Name, _Line] = Field(default_factory=dict)
    above: dict[Name, _Line] = Field(default_factory=dict)
    after: _After | None = None
    before: _Before | None = None

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.after and self.before:
            raise ValueError("give after or before, not both")
        if self.is_dated and self.then == "ignore":
            raise ValueError('after and before say when a change goes, so they make no sense with then = "ignore"')
        for name in self.below.keys() & self.above.keys():
            if self.below[name] <= self.above[name]:
                raise ValueError(
                    f"{name} can't be below {self.below[name]:g} and above {self.above[name]:g} at once; "
                    "write two rules"
                )
        return self

    @property
    def conditions(self) -> str:
        """The conditions in a few words, such as `contains "overdue", below value 300`. Empty if it has none."""
        given = self.model_dump(include={"source", "location", "contains", "matches"}, exclude_none=True)
        lists = {key: [value] if isinstance(value, str) else value for key, value in given.items()}
        words = [f"{key} {_either(values)}" for key, values in lists.items()]
        words += [f"{name} is {_either(globs)}" for name, globs in self.features.items()]
        words += [f"{name} falls below {line:.15g}" for name, line in self.below.items()]
        words += [f"{name} rises above {line:.15g}" for name, line in self.above.items()]
        return printable(", ".join(words), 200)

    @property
    def numbers(self) -> set[str]:
        """The features that it compares with a line."""
        return {*self.below, *self.above}

    @property
    def takes_all(self) -> bool:
        """Whether no change gets past it. An item that lacks a date does get past a rule that needs one."""
        return not (self.conditions or self.dates)

    @property
    def is_dated(self) -> bool:
        return bool(self.after or self.before)

    @property
    def dates(self) -> set[str]:
        """The features that it reads a date from."""
        return {*(self.after or self.before or ())} - {_CHANGE}

    @property
    def tested_features(self) -> set[str]:
        return {*self.features, *self.numbers, *self.dates}

    def follow_up(self, event: SignalEvent, zone: tzinfo) -> FollowUp | None:
        """When a dated rule makes the item due. None if the item has gone, or has no such date."""
        ((name, length),) = (self.after or self.before or {}).items()
        if event.delta_type in ("deleted", "tick"):
            return None
        if name == _CHANGE:
            return FollowUp(self.then, event.timestamp + length, f"no change for {span(length)}")
        try:
            date = read_date(event.features.get(name), zone)
        except ValueError:
            written = inline(plain_value(event.features[name]), 60)
            return FollowUp(self.then, None, f"its {name}, {written}, can't be read as a date")
        if date is None:
            return None
        due, side = (date + length, "after") if self.after else (date - length, "before")
        stands = f'its "{name}" date is {datetime.fromtimestamp(date, zone):%Y-%m-%d %H:%M}'
        return FollowUp(self.then, due, f"{stands}, and it is followed up from {span(length)} {side} that")

    def applies_to(self, source: str) -> bool:
        return not self.source or source in self.source

    def holds(self, event: SignalEvent, place: str) -> bool | None:
        """None if all else holds and the regular expression took too long. `place` is the watched folder."""
        texts = [text for text in (event.title, event.text) if text]
        if not (
            self.applies_to(event.source)
            and (not self.location or is_at(self.location, event.location, place))
            and all(_has(event.features.get(name), globs) for name, globs in self.features.items())
            and (not self.numbers or self._numbers_hold(event))
            and (
                not self.contains
                or any(_folded(part) in text for text in map(_folded, texts) for part in self.contains)
            )
        ):
            return False
        if not self.matches:
            return True
        found = {_search(self.matches, text) for text in texts}
        return True if True in found else None if None in found else False

    def _numbers_hold(self, event: SignalEvent) -> bool:
        """A dated rule asks where the numbers stand, and any other whether they have just got there."""
        return self._is_past(event, "") and (self.is_dated or not self._is_past(event, PREVIOUS))

    def _is_past(self, event: SignalEvent, prefix: str) -> bool:
        """Whether each number is past its line. One that is missing is not, so the first ever seen can cross."""
        return all(
            (number := number_in(event.features, prefix + name)) is not None
            and self.above.get(name, -math.inf) < number < self.below.get(name, math.inf)
            for name in self.numbers
        )


def _either(values: Sequence[str]) -> str:
    return " or ".join(f'"{value}"' for value in values)


def _has(feature: object, globs: Sequence[str]) -> bool:
    values = feature if isinstance(feature, list) else [feature]
    texts = (_folded(_as_text(value)) for value in values if value is not None)
    return any(fnmatchcase(text, _folded(glob)) for text in texts for glob in globs)


class Ruling(NamedTuple):
    action: Action
    reason: str
    follow_up: FollowUp | None = None


def first_ruling(rules: Sequence[Rule], module_id: str, event: SignalEvent, place: str, zone: tzinfo) -> Ruling | None:
    """What the first rule that matches says.

    If a rule can't be tested in time, the change wakes the agent: a later rule might ignore it, and it would be lost.
    """
    for number, rule in enumerate(rules, 1):
        if (holds := rule.holds(event, place)) is None:
            return Ruling("wake", f"the regular expression in rule {number} of {module_id} took too long, so it wakes")
        if not holds:
            continue
        says = f"rule {number} of {module_id} says {rule.then}"
        if not rule.is_dated:
            return Ruling(rule.then, f"{says}: {rule.conditions or 'all else'}")
        if follow_up := rule.follow_up(event, zone):
            return Ruling(
                rule.then, f"{says}: {', '.join(filter(None, (rule.conditions, follow_up.words)))}", follow_up
            )
    return None
