"""`emit`."""

import json
import sys
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import click

from pulse_actors.cli.common import config_option, connect, say, warn
from pulse_actors.errors import InputError
from pulse_actors.plan.jsonlines import numbered_lines, parse_line
from pulse_actors.text import printable, suggestion


@click.command()
@click.argument("source")
@click.argument("location")
@click.option("--title", help="A headline, of up to 200 characters.")
@click.option("--text", help="What it says, of up to 4,000 characters.")
@click.option("--version", help="An event with the source, location and version of an earlier one is dropped.")
@click.option("--feature", "pairs", metavar="KEY=VALUE", multiple=True, help="A detail. Repeat it.")
@click.option("--quiet", is_flag=True, help="This is how the item stands now. It is no news, and wakes nobody.")
@click.option("--gone", is_flag=True, help="The item is dealt with. What waits about it is dropped.")
@config_option
def emit(
    source: str, location: str, pairs: tuple[str, ...], quiet: bool, gone: bool, config: Path, **fields: str | None
) -> None:
    """Report an event, also while the daemon is down. With - as LOCATION, read one JSON event a line from stdin."""
    client = connect(config)
    given: dict[str, Any] = {name: value for name, value in fields.items() if value is not None}
    if pairs:
        given["features"] = dict(map(_feature, pairs))
    if quiet or gone:
        given["quiet"] = True
    if gone:
        given["delta_type"] = "deleted"
    watched = client.watched_sources()
    if source not in watched:
        warn(printable(f"no module watches the source {source!r}, so this wakes nobody{suggestion(source, watched)}"))
    if location != "-":
        client.emit(given | {"source": source, "location": location})
        return
    faults = 0
    for number, line in numbered_lines(cast(BufferedReader, sys.stdin.buffer)):
        try:
            client.emit(given | parse_line(line) | {"source": source})
        except InputError as error:
            faults += 1
            say(printable(f"error: line {number}: {error}"), err=True)
    sys.exit(2 if faults else 0)


def _feature(pair: str) -> tuple[str, Any]:
    """A value that is written as JSON writes a number or a truth value is one. Anything else, such as 007, is text."""
    key, equals, value = pair.partition("=")
    if not (key and equals):
        raise InputError(printable(f"--feature should be KEY=VALUE, not {pair!r}"))
    try:
        parsed = json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return key, value
    return key, parsed if isinstance(parsed, int | float) and abs(parsed) < 2**63 else value
