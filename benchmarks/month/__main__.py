"""A simulated month of examples/heartbeat's sources, with Pulse and without. docs/benchmarks.md has the assumptions."""

import argparse
import logging
from bisect import bisect_left
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.month import baselines, chart, pulse, report
from benchmarks.month.report import Run
from benchmarks.month.streams import Month, simulate
from benchmarks.month.times import MINUTE
from pulse_actors.options import seconds

TIMERS = (5, 15, 30, 60, 120, 240)
"""In minutes."""
OFFSETS = 10


def timer(months: list[Month], minutes: int, *, skips: bool = True) -> list[Run]:
    """A timer's luck depends on the moment at which it starts, so it is run from several."""
    period = minutes * MINUTE
    offsets = [(number + 0.5) * period / OFFSETS for number in range(OFFSETS)]
    return [(month, baselines.timer(month, period, offset, skips=skips)) for month in months for offset in offsets]


def minutes_for(months: list[Month], turns: float) -> int:
    """The shortest interval at which a skipping timer takes no more turns than that."""

    def is_enough(minutes: int) -> bool:
        taken = sum(len(baselines.timer(month, minutes * MINUTE, 0, skips=True)) for month in months)
        return taken <= turns * len(months)

    return bisect_left(range(24 * 60), True, lo=1, key=is_enough)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.month", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--days", type=int, default=30, choices=range(2, 31), metavar="2..30")
    parser.add_argument("--step", type=seconds, default=pulse.STEP, help="the longest that the clock skips, such as 1m")
    parser.add_argument("--encoder", metavar="MODEL", help="run Pulse with this encoder")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw delay against turns as an SVG")
    arguments = parser.parse_args()

    logging.getLogger("pulse_actors").setLevel(logging.ERROR)
    months = [simulate(seed, arguments.days) for seed in arguments.seeds]
    settings = {"step": arguments.step, "encoder": arguments.encoder}
    with ProcessPoolExecutor() as pool:
        started = {
            name: [pool.submit(pulse.run, month, outcomes=outcomes, **settings) for month in months]
            for name, outcomes in (("Pulse, no outcomes", False), ("Pulse", True))
        }
    woken = {
        name: [(month, run.result()) for month, run in zip(months, runs, strict=True)] for name, runs in started.items()
    }
    equal = minutes_for(months, report.figures(woken["Pulse"]).turns)
    timers = {minutes: timer(months, minutes) for minutes in sorted({*TIMERS, equal})}
    others = {
        "heartbeat, 30 min": timer(months, 30, skips=False),
        "wake for every change": [(month, baselines.every_change(month)) for month in months],
    }
    print(report.comparison(others | {f"skipping timer, {minutes} min": timers[minutes] for minutes in timers} | woken))
    print(f"\nAt {equal} minutes, the skipping timer takes as many turns as Pulse.")
    print(f"\n{report.by_source(woken)}\n\n{report.mail(woken)}")
    for name, runs in woken.items():
        print(f"\n{name} missed these, this many times:\n{report.misses(runs)}")
    if arguments.chart:
        curve = {minutes: report.figures(timers[minutes]) for minutes in TIMERS}
        points = {name: report.figures(runs) for name, runs in (others | woken).items()}
        arguments.chart.write_text(chart.svg(curve, points))


if __name__ == "__main__":
    main()
