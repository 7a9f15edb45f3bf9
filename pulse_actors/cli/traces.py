"""`export` and `replay`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulse_actors import plan
from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, warn
from pulse_actors.errors import InputError
from pulse_actors.limits import HOUR
from pulse_actors.text import count, printable, span
from pulse_actors.topology.baselines import TOKENS_A_TURN, Cost, accuracy, cost, period_for, skipping_timer
from pulse_actors.topology.trace import Line, read_trace

if TYPE_CHECKING:
    from pulse_actors.topology.replay import LineResult, Replayed


@click.command()
@config_option
@json_option
def export(config: Path, as_json: bool) -> None:
    """Print the history as a trace, one JSON object a line."""
    for line in connect(config).export():
        click.echo(json.dumps(line))


@click.command()
@click.argument("trace", type=click.Path(path_type=Path))
@click.option("--decisions", type=click.Path(path_type=Path), metavar="OUT", help="Write each event's score and fate.")
@click.option("--no-learning", is_flag=True, help="Give the model no labels.")
@config_option
@json_option
def replay(trace: Path, decisions: Path | None, no_learning: bool, config: Path, as_json: bool) -> None:
    """Try the config on a trace, touching no folder, state or sink."""
    from rich.console import Console
    from rich.progress import track

    from pulse_actors.content.encoder import encoder_for
    from pulse_actors.topology import replay as replaying

    loaded, lines = plan.load(config), read_trace(trace)
    if decisions and decisions.exists() and (decisions.samefile(trace) or decisions.samefile(config)):
        raise InputError(f"--decisions would overwrite {decisions}")
    out = decisions and click.get_current_context().with_resource(decisions.open("w", encoding="utf-8"))
    if unwatched := [line.event for line in lines if not loaded.matcher.clusters(line.event)]:
        first = unwatched[0]
        warn(printable(f"no module watches {count(len(unwatched), 'event')}, such as {first.source} {first.location}"))
    if (model := loaded.content.encoder) and (problem := encoder_for(model).check()):
        warn(printable(f"the encoder {model} can't be used, so text is judged by its words alone: {problem}"))
    progress = track(lines, "Replaying", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    replayed = replaying.replay(loaded, progress, learning=not no_learning)
    if out:
        out.writelines(json.dumps(_decision(result)) + "\n" for result in replayed.results)
    _report(lines, replayed, as_json=as_json)


def _decision(result: "LineResult") -> dict[str, object]:
    reached = None if result.reached is None else round(result.reached, 3)
    return {"score": round(result.score, 6), "woke": result.woke, "reached": reached, "wake": result.wake}


def _report(lines: list[Line], replayed: "Replayed", *, as_json: bool) -> None:
    half = len(lines) // 2
    useful, results = [line.useful for line in lines[half:]], replayed.results[half:]
    accuracies = {
        "always wake": accuracy(useful, [True] * len(useful)),
        "fingerprint only": accuracy(useful, [result.fingerprint_passes for result in results]),
        "this config": accuracy(useful, [result.woke for result in results]),
    }
    times, labels = [line.event.timestamp for line in lines], [line.useful for line in lines]
    periods = sorted({30 * 60, 4 * HOUR, period_for(times, replayed.turns)})
    ours = cost(replayed.hearing, times, labels)
    timers = {period: cost(skipping_timer(times, period), times, labels) for period in periods}
    labelled = sum(label is not None for label in useful)
    if as_json:
        rows = {name.replace(" ", "_"): figures._asdict() for name, figures in accuracies.items()}
        costs = [{"period": period, **figures._asdict()} for period, figures in timers.items()]
        totals = {"events": len(lines), "judged": len(useful), "labelled": labelled}
        say_json({**totals, **rows, "cost": ours._asdict(), "skipping_timers": costs})
        return
    say(f"{count(len(lines), 'event')}. Of the last {len(useful):,}, {labelled:,} have a label:\n")
    figures = (
        (name, each.woke, *(f"{share:.2f}" if labelled else "-" for share in each[1:]))
        for name, each in accuracies.items()
    )
    say_table([("", "woke", "precision", "recall", "F1"), *figures])
    say("\nOver the whole trace, beside a timer that skips its turn when nothing is new:\n")
    heading = "", "turns", "a day", "tokens", "useful reached", "within 4 h", "mean delay"
    timed = (_cost_row(f"timer, {span(period)}", each) for period, each in timers.items())
    say_table([heading, _cost_row("this config", ours), *timed])
    say(f"\nTokens are estimated: {TOKENS_A_TURN:,} for each turn, and what the agent is told on top.")


def _cost_row(name: str, figures: Cost) -> tuple[str, ...]:
    shares = ("-" if share is None else f"{share:.1%}" for share in (figures.reached, figures.within_4h))
    delay = "-" if figures.mean_delay is None else span(figures.mean_delay)
    return name, f"{figures.turns:,}", f"{figures.turns_a_day:.1f}", f"{figures.tokens:,}", *shares, delay
