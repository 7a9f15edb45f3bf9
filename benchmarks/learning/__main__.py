"""Replays simulated users, git histories or any labelled traces, and prints a table of how the agent was woken."""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest import mock

from benchmarks.learning.history import from_git
from benchmarks.learning.traces import Trace
from benchmarks.learning.users import KINDS, simulate
from pulse_actors.content.encoder import encoder_for
from pulse_actors.content.options import ContentOptions
from pulse_actors.learning import learner
from pulse_actors.learning.due import has_torch
from pulse_actors.plan import load
from pulse_actors.topology.baselines import accuracy, cost
from pulse_actors.topology.replay import replay
from pulse_actors.topology.trace import read_trace

Row = dict[str, float]


def measure(events: Path, arguments: argparse.Namespace) -> Row:
    """The config is the file beside the trace that has its name and ends in .toml."""
    plan, lines = load(events.with_suffix(".toml")), read_trace(events)
    if arguments.encoder:
        plan = replace(plan, content=arguments.encoder)
    if arguments.no_misses:
        lines = [line._replace(report_if_missed=False) for line in lines]
    with mock.patch.object(learner, "has_torch", return_value=has_torch() and not arguments.no_lstm):
        replayed = replay(plan, lines)
    start, useful = 0 if arguments.whole else len(lines) // 2, [line.useful for line in lines]
    results = replayed.results[start:]
    at_once = accuracy(useful[start:], [result.woke for result in results])
    paid = cost(replayed.hearing, [line.event.timestamp for line in lines], useful)
    return {
        "F1, always wake": accuracy(useful[start:], [True] * len(results)).f1,
        "F1, no learning": accuracy(useful[start:], [result.fingerprint_passes for result in results]).f1,
        "F1": at_once.f1,
        "useful at once": at_once.recall,
        "within 4 hours": paid.within_4h or 0,
        "ever": paid.reached or 0,
        "turns a day": paid.turns_a_day,
        "delay, minutes": (paid.mean_delay or 0) / 60,
    }


def measure_made_up(traces: list[Trace], arguments: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        return mean([measure(trace.write(Path(folder))[0], arguments) for trace in traces])


def mean(rows: list[Row]) -> Row:
    return {column: fmean(row[column] for row in rows) for column in rows[0]}


def rows(arguments: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    for path in arguments.paths:
        if path.is_dir():
            yield path.resolve().name, measure_made_up([from_git(path, seed) for seed in arguments.seeds], arguments)
        else:
            yield path.stem, measure(path, arguments)
    for kind in () if arguments.paths else KINDS:
        yield kind, measure_made_up([simulate(kind, seed) for seed in arguments.seeds], arguments)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="git repositories, or traces with NAME.toml beside each")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1001, 1002])
    parser.add_argument("--whole", action="store_true", help="score the whole trace, not only its second half")
    parser.add_argument("--no-misses", action="store_true", help="the user never reports a miss")
    parser.add_argument("--no-lstm", action="store_true", help="never train the LSTM")
    parser.add_argument("--encoder", type=lambda model: ContentOptions(encoder=model), help="a sentence model")
    arguments = parser.parse_args()
    if arguments.encoder and (problem := encoder_for(arguments.encoder.encoder).check()):
        parser.error(f"the encoder can't be used: {problem}")
    measured: list[Row] = []
    for name, row in rows(arguments):
        if not measured:
            print("| |", " | ".join(row), "|\n" + "|---" * (len(row) + 1) + "|")
        measured.append(row)
        print(f"| {name} |", " | ".join(f"{value:.2f}" for value in row.values()), "|", flush=True)
    print("| **mean** |", " | ".join(f"{value:.3f}" for value in mean(measured).values()), "|")


if __name__ == "__main__":
    main()
