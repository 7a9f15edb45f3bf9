"""The geometry of the charts, in percent of their width and height."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from pulse_actors.store.audit import Fate
from pulse_actors.store.history import Ratings

THINNEST = 0.75
"""One change in 100,000 still shows."""
SMOOTHING = 7


class Band(NamedTuple):
    """One fate's part of the bar of all changes."""

    fate: Fate
    start: float
    width: float


class Bar(NamedTuple):
    day: date
    ratings: Ratings
    middle: float
    share: float | None
    """The share found useful in the week up to this day."""


class Trend(NamedTuple):
    bars: list[Bar]
    top: int
    """The number of wakes that fills the height."""
    lines: list[str]
    """The points of each unbroken stretch of `share`."""


def bands(counts: Mapping[Fate, int]) -> list[Band]:
    total = sum(counts.values())
    widths = {fate: max(100 * number / total, THINNEST) for fate, number in counts.items() if number}
    scale, start, found = 100 / (sum(widths.values()) or 1), 0.0, []
    for fate, width in widths.items():
        found.append(Band(fate, start, scale * width))
        start += scale * width
    return found


def trend(days: Mapping[date, Ratings]) -> Trend:
    """The first `SMOOTHING - 1` days only lead in to the first share."""
    ratings, shown = list(days.values()), list(days)[SMOOTHING - 1 :]
    bars = [
        Bar(day, days[day], 100 * (n + 0.5) / len(shown), Ratings.total(ratings[n : n + SMOOTHING]).share)
        for n, day in enumerate(shown)
    ]
    stretches = (list(run) for unrated, run in itertools.groupby(bars, lambda bar: bar.share is None) if not unrated)
    return Trend(bars, _round_up(max(bar.ratings.wakes for bar in bars)), list(map(_points, stretches)))


def _points(bars: Sequence[Bar]) -> str:
    return " ".join(f"{bar.middle:.2f},{100 - 100 * (bar.share or 0):.2f}" for bar in bars)


def _round_up(number: int) -> int:
    """To a round number whose half is whole."""
    steps: Iterator[int] = (step * 10**power for power in itertools.count() for step in (4, 6, 8, 10, 16, 20, 30))
    return next(step for step in steps if step >= number)
