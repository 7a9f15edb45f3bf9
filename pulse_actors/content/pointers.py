"""JSON as APIs write it, and pointers into it as in RFC 6901."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_SPACE = re.compile(r"\s*")


def resolve(value: Any, pointer: str) -> Any:
    """The part of a JSON value that the pointer names. Raises LookupError if there is none.

    The step `*` into a list gives a list of what the rest of the pointer finds in each member.
    """
    steps = pointer.split("/")[1:]
    for number, escaped in enumerate(steps, 1):
        step = escaped.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"0|[1-9][0-9]{0,9}", step) and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, list) and step == "*":
            return list(_in_each(value, "/".join(["", *steps[number:]])))
        else:
            raise LookupError(f"the JSON pointer {pointer!r} matches nothing")
    return value


def _in_each(members: list[Any], pointer: str) -> Iterator[Any]:
    for member in members:
        with suppress(LookupError):
            yield resolve(member, pointer)


def reaches(value: Any, pointer: str) -> bool:
    """Whether the pointer fits the value: it matches, or meets a null or an empty list on its way."""
    try:
        resolve(value, pointer)
    except LookupError:
        parent = pointer.rpartition("/")[0]
        return bool(parent) and reaches(value, parent) and not _holds_something(value, parent)
    return True


def _holds_something(value: Any, pointer: str) -> bool:
    try:
        return resolve(value, pointer) not in (None, [])
    except LookupError:
        return False


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 300 else digits


def _fraction(digits: str) -> float | str:
    return number if math.isfinite(number := float(digits)) else digits


_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=_fraction, parse_constant=str, strict=False)
"""A number that no float holds stays text, and control characters may stand in strings, so that one odd value costs
nothing else."""


def load_json(text: str) -> Any:
    """Raises ValueError."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def json_values(text: str) -> Iterator[Any]:
    """Each of the values that follow one another in the text. It raises ValueError where it meets something else."""
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, space.end())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        yield value
