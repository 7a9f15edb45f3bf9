"""`preview`."""

import sys
import time
from collections import Counter
from datetime import datetime, tzinfo
from pathlib import Path

import click

from pulse_actors import plan
from pulse_actors.cli.common import config_option, json_option, say, say_json, sources_unlogged, warn
from pulse_actors.content.encoder import encoder_for
from pulse_actors.text import count, printable
from pulse_actors.topology import preview as previewing

_FATES = {"at_once": "wake", "roundup": "roundup", "due": "due"}


@click.command()
@click.argument("source", required=False)
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**6), default=100, help="How many items of each source. Default: 100."
)
@config_option
@json_option
def preview(source: str | None, limit: int, config: Path, as_json: bool) -> None:
    """Score what the sources hold now, and change nothing.

    SOURCE is the name of a [sources] table, or filesystem, network or memory. It exits 1 if a source fails.
    """
    loaded = plan.load(config)
    if (model := loaded.content.encoder) and (problem := encoder_for(model).check()):
        warn(printable(f"the encoder {model} can't be used, so text is judged by its words alone: {problem}"))
    with sources_unlogged():
        result = previewing.preview(loaded, source, limit)
    if as_json:
        say_json(result.rows)
    else:
        _say_rows(result.rows, loaded.zone)
    for warning in result.warnings:
        warn(printable(warning))
    for failure in result.failures:
        say(f"error: {printable(failure)}", err=True)
    sys.exit(1 if result.failures else 0)


def _say_rows(rows: list[previewing.Row], zone: tzinfo) -> None:
    for row in rows:
        fate = "urgent" if row["urgent"] else _FATES.get(row["fate"], "no")
        say(f"{fate:7}  {row['score']:.2f}  {', '.join(row['modules'])}  {printable(row['location'])}")
        title = None if row["location"].endswith(f"/{row['title']}") else row["title"]
        unread = row["features"].get("unread") and f"it was not read: {row['features']['unread']}"
        due = row["due"] and f"it is due at {datetime.fromtimestamp(row['due'], zone):%Y-%m-%d %H:%M}"
        for line in filter(None, (title, unread, due, row["reason"], *row["factors"])):
            say(f"{'':15}{printable(line)}")
    say(f"\n{_summary(rows, time.time())}" if rows else "Nothing that is there now would be news.")


def _summary(rows: list[previewing.Row], now: float) -> str:
    """An item's first row says how far it would get."""
    items = {(row["source"], row["location"], row["version"], row["title"]): row["fate"] for row in reversed(rows)}
    fates = Counter(items.values())
    overdue = len({row["location"] for row in rows if row["fate"] == "due" and row["due"] and row["due"] <= now})
    summary = f"{fates['at_once']:,} of {count(len(items), 'item')} would wake an agent."
    if fates["roundup"]:
        summary += f" {fates['roundup']:,} would come in a roundup."
    if fates["due"]:
        summary += f" {fates['due']:,} would be followed up"
        summary += f", {overdue:,} of them at once." if overdue else "."
    return summary
