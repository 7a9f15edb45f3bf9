"""Searches for better constants on some labelled traces, and reports on others that the search never sees.

It moves one constant at a time, and keeps a move that raises the mean F1 while enough useful items still go at once.
The traces don't show wrong lessons from a few labels, so run tests/limbic before taking a value over.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.learning.sketch import Figures, Sketch, Stream
from pulse_actors.limbic import settings
from pulse_actors.limbic.prior import Appraiser

AT_ONCE = 0.83
"""The share of the useful items that should get a wake of their own."""
NOISE = 0.003
"""A smaller gain is taken for chance."""
STEP = 1.4
OF_THE_PRIOR = ("NO_FIT", "BEST_FIT", "IN_TITLE", "SHORT_TEXT", "CLOSE_IN_MEANING", "UNREAD_PRIOR")
CONSTANTS = [name for name, value in vars(settings).items() if name.isupper() and isinstance(value, float)]


def measure(streams: Sequence[Stream]) -> Figures:
    return Figures(*map(fmean, zip(*(Sketch(stream).run() for stream in streams), strict=True)))


def merit(figures: Figures) -> float:
    return figures.f1 - max(AT_ONCE - figures.at_once, 0)


def assign(name: str, value: float, streams: Sequence[Stream]) -> None:
    setattr(settings, name, value)
    for stream in streams if name in OF_THE_PRIOR else ():
        stream.describe(Appraiser(stream.cluster))


def in_words(figures: Figures) -> str:
    f1, at_once, turns, delay = figures
    return f"F1 {f1:.3f}, {at_once:.0%} at once, {turns:.1f} turns a day, a delay of {delay:.0f} minutes"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning.tune", description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, help="to choose on, with NAME.toml beside each")
    parser.add_argument("--report", nargs="+", type=Path, default=[], help="traces that are only reported on")
    parser.add_argument("--only", nargs="+", choices=CONSTANTS, default=CONSTANTS, metavar="CONSTANT")
    arguments = parser.parse_args()
    streams = list(map(Stream, arguments.traces))
    best = measure(streams)
    print("as it stands:", in_words(best), flush=True)
    for name in arguments.only:
        chosen = start = getattr(settings, name)
        for value in (start * STEP, start / STEP):
            assign(name, value, streams)
            if merit(figures := measure(streams)) > merit(best) + NOISE:
                best, chosen = figures, value
        assign(name, chosen, streams)
        print(f"{name} = {chosen:.3g}: {'unchanged' if chosen == start else in_words(best)}", flush=True)
    if arguments.report:
        print("on the others:", in_words(measure(list(map(Stream, arguments.report)))))


if __name__ == "__main__":
    main()
