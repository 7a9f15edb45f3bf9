"""`wakes` and `why`."""

import contextlib
import json
import math
import os
from pathlib import Path
from typing import Any

import click

from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, when
from pulse_actors.cli.finding import choices, mentioning, with_title
from pulse_actors.client.explaining import plainly
from pulse_actors.messages.events import EXCERPT, SignalEvent, excerpted
from pulse_actors.messages.prompt import excerpt_of, facts_of
from pulse_actors.text import count, inline, printable

_Json = dict[str, Any]
_WOULD = {"at_once": "would wake the agent", "roundup": "would go in a roundup", "due": "would get a follow-up"}


@click.command()
@click.argument("wake_id", metavar="[ID]", required=False)
@click.option("--near-misses", is_flag=True, help="List changes that scored too low for a wake of their own.")
@click.option("--follow", is_flag=True, help="Print each wake as it is delivered, until interrupted.")
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), default=20, help="How many to list. Default: 20.")
@config_option
@json_option
def wakes(wake_id: str | None, near_misses: bool, follow: bool, limit: int, config: Path, as_json: bool) -> None:
    """List recent wakes, or show one in full."""
    if bool(wake_id) + near_misses + follow > 1:
        raise click.UsageError("give only one of an ID, --near-misses and --follow")
    client = connect(config)
    if follow:
        with contextlib.suppress(KeyboardInterrupt):
            for wake in client.follow_wakes():
                click.echo(json.dumps(wake)) if as_json else say_table([_row(wake)])
        return
    if wake_id:
        (say_json if as_json else _say_wake)(client.wake(wake_id))
        return
    found = client.near_misses(limit) if near_misses else client.wakes(limit)
    if as_json:
        say_json(found)
    elif not found:
        say(f"No {'near misses' if near_misses else 'wakes'} yet.")
    elif near_misses:
        say_table((when(m["timestamp"]), f"{_below(m)} < {m['threshold']:g}", with_title(m)) for m in found)
        say("\n`pulse-actors missed LOCATION` says that one should have woken the agent.")
    else:
        say_table(map(_row, found))


def _below(verdict: _Json) -> str:
    """The score, which rounding never takes up to a threshold that it has missed."""
    score, threshold = verdict["score"], verdict["threshold"]
    return f"{math.floor(100 * score) / 100 if score < threshold <= round(score, 2) else score:.2f}"


def _row(wake: _Json) -> tuple[str, ...]:
    route = f"{wake['pulse_id'] or ', '.join(wake['candidates'])} -> "
    route += ", ".join(delivery["sink"] for delivery in wake["deliveries"]) or "no sink"
    return (
        wake["id"],
        when(wake["created_at"]),
        "urgent" if wake["urgent"] else wake["kind"],
        route,
        _fate(wake),
        _gist(wake),
    )


@click.command()
@click.argument("location")
@config_option
@json_option
def why(location: str, config: Path, as_json: bool) -> None:
    """Say what became of the last change at a location, and why.

    If you don't know the location, give words from the title or the text, and it finds the changes that have them.
    """
    report = (client := connect(config)).why(location)
    if as_json:
        say_json(report)
        return
    if not (report["change"] or report["forecast"]) and (found := mentioning(client, location)):
        if len({each["location"] for each in found}) > 1:
            say("\n".join(choices(location, found)))
            return
        report = client.why(found[0]["location"])
    change = report["change"]
    say(printable(report["location"]) + (f": {_what_happened(change)} {when(change['timestamp'])}" if change else ""))
    if change and change["delta_type"] != "tick":
        _say_content(change, "  ")
    if report["note"]:
        say(f"  {plainly(report['note'])}")
    for verdict in report["verdicts"]:
        _say_verdict(f"{verdict['cluster'] or 'the pulse'}: {plainly(verdict['summary'])}", verdict)
    for follow_up in report["follow_ups"]:
        due = f"is due at {when(follow_up['due'])}" if follow_up["due"] else "has no date"
        say(f"  {follow_up['module_id']}: its follow-up {due}")
    past = {(verdict["cluster"], round(verdict["score"] or 0, 2)) for verdict in report["verdicts"]}
    for forecast in report["forecast"]:
        if (forecast["cluster"], round(forecast["score"], 2)) not in past:
            would = _WOULD.get(forecast["fate"], "would not wake the agent")
            _say_verdict(f"{forecast['cluster']}: such a change now {would}", forecast)
    if report["forecast"] and not change and os.path.isfile(report["location"]):
        say("  This goes by its name alone. `pulse-actors preview filesystem` reads it, if a module does.")


def _what_happened(change: _Json) -> str:
    if change["source"] == "pulse":
        return "fired"
    is_ended = change.get("quiet") and change["delta_type"] == "deleted"
    return "dealt with or gone since" if is_ended else str(change["delta_type"])


def _say_content(change: _Json, indent: str) -> None:
    event = excerpted(SignalEvent(**change), EXCERPT)
    for line in (*facts_of(event), *excerpt_of(event)):
        say(indent + line)


def _say_verdict(heading: str, verdict: _Json) -> None:
    say(f"  {heading}")
    if verdict["threshold"] is not None:
        modules = ", ".join(verdict["modules"])
        say(f"    score {_below(verdict)} against a threshold of {verdict['threshold']:g} for {modules}")
    for line in filter(None, (verdict["reason"], *verdict["factors"])):
        say(f"    {printable(line)}")


def _say_wake(wake: _Json) -> None:
    asker = wake["pulse_id"] or ", ".join(wake["candidates"])
    kind = "urgent " * wake["urgent"] + wake["kind"]
    say(f"wake {wake['id']} for {asker} ({kind}, {wake['confidence']:.2f}), {when(wake['created_at'])}")
    say(f"{_fate(wake)}\n\n{wake['question']}\n\n{count(wake['change_count'], 'change')}:")
    for number, change in enumerate(wake["changes"], 1):
        say(f"  {number}. {change['delta_type']:8}  {printable(change['location'])}")
        if change["delta_type"] != "tick":
            _say_content(change, "    ")
    say("\nsinks:")
    say_table(("", each["sink"], each["state"], each["error"] or "") for each in wake["deliveries"])
    if wake["reply"]:
        say(f"\nthe agent's reply:\n{wake['reply']}")


def _fate(wake: _Json) -> str:
    states = {delivery["state"] for delivery in wake["deliveries"]}
    if wake["withdrawn"]:
        return "withdrawn"
    if refusers := [delivery["sink"] for delivery in wake["deliveries"] if delivery["state"] == "refused"]:
        return f"refused by {', '.join(refusers)}"
    if wake["useful"] is not None:
        return "useful" if wake["useful"] else "useless"
    if wake["acted"] is not None:
        return "acted" if wake["acted"] else "idle"
    if states == {"discarded"}:
        return "discarded"
    return "delivered" if states and states <= {"done", "open", "discarded"} else "waiting"


def _gist(wake: _Json) -> str:
    """The question's first line, after the title of the change that it asks about, unless it gives that itself."""
    if wake["kind"] == "roundup":
        first = wake["changes"][0]
        return f"{count(wake['change_count'], 'change')}, first {inline(first['title'] or first['location'], 100)}"
    more = f" (+{wake['change_count'] - 1:,} more)" if wake["change_count"] > 1 else ""
    question = wake["question"].partition("\n")[0]

    def is_asked_about(change: _Json) -> bool:
        return change["location"] in question or inline(change["title"] or change["location"]) in question

    title = max(wake["changes"], key=is_asked_about)["title"] if wake["changes"] else None
    opening = f"{inline(title, 100)}: " if title and title not in question and inline(title) not in question else ""
    return opening + printable(question, 400) + more
