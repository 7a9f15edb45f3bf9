"""Conditions such as `cpu > 90% or age("~/scans/*.pdf") > 20d`: comparisons joined by `and`, `or` and brackets."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pulse_actors.options import seconds
from pulse_actors.text import span, suggestion

PERCENT, DURATION, NUMBER = "percent", "duration", "number"
UNITS = {
    **dict.fromkeys(("cpu", "memory", "swap", "disk", "battery"), PERCENT),
    **dict.fromkeys(("load", "load5", "load15", "processes"), NUMBER),
    **dict.fromkeys(("uptime", "age"), DURATION),
}
MAX_DEPTH = 20

_ALIASES = {"mem": "memory", "ram": "memory", "load1": "load"} | {
    f"{name}_percent": name for name, unit in UNITS.items() if unit == PERCENT
}
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_OR, _AND = r"or\b|\|\|", r"and\b|&&"
_ARGUMENT = r"""\(\s*(?:"([^"]+)"|'([^']+)'|([^()"'\s][^()"']*?))\s*\)"""
_AMOUNT = r"(?:\d+(?:\.\d+)?(?:\s*(?!and\b|or\b)[a-z]+)?)+(?:\s*%)?"


class Figure(NamedTuple):
    """Something to measure. Only `age` and `disk` take a path."""

    name: str
    path: str | None = None

    def describe(self, value: float) -> str:
        """`cpu is 93%`."""
        label = f'{self.name}("{self.path}")' if self.path else self.name
        if math.isinf(value):
            return f"{label} matches no file"
        if UNITS[self.name] == DURATION:
            return f"{label} is {span(value)}"
        return f"{label} is {round(value, 2):g}{'%' if UNITS[self.name] == PERCENT else ''}"


Measure = Callable[[Figure], float]


@dataclass(frozen=True, slots=True)
class Comparison:
    figure: Figure
    symbol: str
    amount: float

    def holds(self, measure: Measure) -> bool:
        return bool(_OPERATORS[self.symbol](measure(self.figure), self.amount))


@dataclass(frozen=True, slots=True)
class Junction:
    needs_all: bool
    parts: tuple["Comparison | Junction", ...]

    def holds(self, measure: Measure) -> bool:
        return (all if self.needs_all else any)(part.holds(measure) for part in self.parts)


def parse_condition(text: str) -> Junction:
    """Raises ValueError."""
    parser = _Parser(text)
    condition = parser.either(0)
    parser.expect(r"$", "'and' or 'or'")
    return condition


class _Parser:
    def __init__(self, text: str) -> None:
        self._rest = text.strip()

    def either(self, depth: int) -> Junction:
        parts = [self._both(depth)]
        while self._take(_OR):
            parts.append(self._both(depth))
        return Junction(False, tuple(parts))

    def expect(self, pattern: str, wanted: str) -> str:
        if not (found := self._take(pattern)):
            raise ValueError(f"expected {wanted} " + (f"at {self._rest[:40]!r}" if self._rest else "at the end"))
        return found[0]

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self._rest, re.IGNORECASE | re.ASCII):
            self._rest = self._rest[found.end() :].lstrip()
        return found

    def _both(self, depth: int) -> Junction:
        parts = [self._term(depth)]
        while self._take(_AND):
            parts.append(self._term(depth))
        return Junction(True, tuple(parts))

    def _term(self, depth: int) -> Comparison | Junction:
        if self._take(r"\("):
            if depth >= MAX_DEPTH:
                raise ValueError("has too many brackets")
            inner = self.either(depth + 1)
            self.expect(r"\)", "a closing bracket")
            return inner
        figure = self._figure()
        symbol = self.expect("|".join(_OPERATORS), f"one of {' '.join(_OPERATORS)}")
        return Comparison(figure, symbol, _amount(figure.name, self.expect(_AMOUNT, "a number")))

    def _figure(self) -> Figure:
        written = self.expect(r"[a-z_]\w*", "a figure such as cpu").lower()
        if (name := _ALIASES.get(written, written)) not in UNITS:
            raise ValueError(f"unknown figure {written!r}{suggestion(written, UNITS)}")
        argument = self._take(_ARGUMENT) if name in ("age", "disk") else None
        if name == "age" and not argument:
            raise ValueError('age needs the files to look at, as in age("~/scans/*.pdf") > 20d')
        return Figure(name, argument and (argument[1] or argument[2] or argument[3]))


def _amount(name: str, written: str) -> float:
    if UNITS[name] == DURATION:
        return seconds(written)
    try:
        return float(written.removesuffix("%") if UNITS[name] == PERCENT else written)
    except ValueError:
        kind = "a percentage" if UNITS[name] == PERCENT else "a plain number"
        raise ValueError(f"{name} is {kind}, so it can't be compared with {written!r}") from None
