"""`status`, `wakes` and `why`."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, when
from pulse_actors.cli.finding import mentioning, with_title
from pulse_actors.client import PulseClient, reports
from pulse_actors.client.api import access_of
from pulse_actors.client.explaining import plainly
from pulse_actors.messages.events import EXCERPT, SignalEvent, excerpted
from pulse_actors.messages.prompt import excerpt_of, facts_of
from pulse_actors.text import count, inline, printable

_Json = dict[str, Any]
_KINDS = {"root": "folder", "endpoint": "page"}


@click.command()
@config_option
@json_option
def status(config: Path, as_json: bool) -> None:
    """Show the health of each part, and where changes were stopped."""
    report = connect(config).status()
    if as_json:
        say_json(report)
        return
    say(f"The daemon is {'running' if report['running'] else 'not running'} on {report['state_dir']}.\n")
    if hold := report["held"]:
        until = f"until {when(hold['until'])}" if hold["until"] else "until further notice"
        say(f"Wakes are held back {until}: {hold['reason']}.\n")
    parts = [part for part in report["health"] if part["kind"] != "actor" or part["state"] != "ok"]
    rows = sorted((_KINDS.get(p["kind"], p["kind"]), p["name"], p["state"], p["detail"]) for p in parts)
    for sink in report["sinks"]:
        waiting = f"{count(sink['waiting'], 'wake')} waiting" if sink["waiting"] else ""
        rows.append(("sink", sink["name"], sink["state"], "; ".join(filter(None, (waiting, sink["detail"])))))
    say_table((state, kind, name + (f": {detail}" if detail else "")) for kind, name, state, detail in rows)
    if report["sources"]:
        say("")
        say_table((source["name"], _sightings(source)) for source in report["sources"])
    funnel = report["funnel"]
    say(f"\n{count(funnel['seen'], 'change')} seen")
    say(f"{funnel['stopped_at_retina']:>9,} that no module asked for")
    say(f"{funnel['stopped_at_limbic']:>9,} scored below the threshold")
    say(f"{funnel['stopped_at_prefrontal']:>9,} left out: ignored by a rule, own writes, renames, repeats or gone")
    say(f"{funnel['waiting']:>9,} waiting")
    say(f"{funnel['woke']:>9,} woke the agent")
    say(f"{count(funnel['wakes'], 'wake')} sent, for those changes and for pulses")
    if (money := report["spending"])["turn_usd"] is not None:
        ceiling = f", of at most ${most:,.2f} in 24 hours" if (most := money["max_cost_per_day"]) else ""
        say(f"\nSpent ${money['today_usd']:,.2f} today{ceiling}, and ${money['month_usd']:,.2f} this month.")
        say(
            f"At ${money['turn_usd']:,.4f} a turn, a 30-minute heartbeat would have cost "
            f"${money['heartbeat_today_usd']:,.2f} and ${money['heartbeat_month_usd']:,.2f} in the time that Pulse ran."
        )
    if kinds := report["held_back"]:
        say("\nLearning holds back these kinds of change, which the config calls relevant:")
        say_table(
            ("", k["module_id"], k["kind"], f"{k['changes']:,} since {when(k['since'])}", f"last at {k['location']}")
            for k in kinds
        )
        say("`pulse-actors missed LOCATION` says that one should have woken the agent.")
    if report["requests_waiting"] and not report["running"]:
        say(f"\nWaiting for the next start: {count(report['requests_waiting'], 'request')}.")


@click.command()
@click.argument("wake_id", metavar="[ID]", required=False)
@click.option("--near-misses", is_flag=True, help="List changes that almost woke the agent.")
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
            for wake in _follow(client):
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
        say_table((when(m["timestamp"]), f"{m['score']:.2f} < {m['threshold']:g}", with_title(m)) for m in found)
        say("\n`pulse-actors missed LOCATION` says that one should have woken the agent.")
    else:
        say_table(map(_row, found))


def _follow(client: PulseClient) -> Iterator[_Json]:
    since, shown, version = time.time(), set(), None
    while True:
        store = access_of(client).store
        if version != (version := store.outside_version()):
            for seq, _ in store.history.handed_over(since):
                if seq not in shown:
                    shown.add(seq)
                    yield reports.wake(store.history.wake(seq))
        time.sleep(0.2)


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

    If you don't know the location, give words from the title or the text, and it lists the changes that have them.
    """
    report = (client := connect(config)).why(location)
    if as_json:
        say_json(report)
        return
    if not (report["change"] or report["forecast"]) and (lines := mentioning(client, location)):
        say("\n".join(lines))
        return
    change = report["change"]
    what = change and ("fired" if change["source"] == "pulse" else change["delta_type"])
    say(printable(report["location"]) + (f": {what} {when(change['timestamp'])}" if change else ""))
    if change and change["delta_type"] != "tick":
        _say_content(change, "  ")
    if report["note"]:
        say(f"  {plainly(report['note'])}")
    for verdict in report["verdicts"]:
        _say_verdict(f"{verdict['cluster'] or 'the pulse'}: {plainly(verdict['summary'])}", verdict)
    past = {(verdict["cluster"], round(verdict["score"] or 0, 2)) for verdict in report["verdicts"]}
    for forecast in report["forecast"]:
        if (forecast["cluster"], round(forecast["score"], 2)) not in past:
            would = "would" if forecast["would_wake"] else "would not"
            _say_verdict(f"{forecast['cluster']}: such a change now {would} wake the agent", forecast)
    if report["forecast"] and not change and os.path.isfile(report["location"]):
        say("  This goes by its name alone. `pulse-actors preview filesystem` reads it, if a module does.")


def _say_content(change: _Json, indent: str) -> None:
    event = excerpted(SignalEvent(**change), EXCERPT)
    for line in (*facts_of(event), *excerpt_of(event)):
        say(indent + line)


def _say_verdict(heading: str, verdict: _Json) -> None:
    say(f"  {heading}")
    if verdict["threshold"] is not None:
        modules = ", ".join(verdict["modules"])
        say(f"    score {verdict['score']:.2f} against a threshold of {verdict['threshold']:g} for {modules}")
    for line in filter(None, (verdict["reason"], *verdict["factors"])):
        say(f"    {printable(line)}")


def _say_wake(wake: _Json) -> None:
    asker = wake["pulse_id"] or ", ".join(wake["candidates"])
    kind = "urgent " * wake["urgent"] + wake["kind"]
    say(f"wake {wake['id']} for {asker} ({kind}, {wake['confidence']:.2f}), {when(wake['created_at'])}")
    say(f"{_fate(wake)}\n\n{wake['question']}\n\n{count(wake['change_count'], 'change')}:")
    for change in wake["changes"]:
        say(f"  {change['delta_type']:8}  {printable(change['location'])}")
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
    more = f" (+{wake['change_count'] - 1:,} more)" if wake["change_count"] > 1 else ""
    question = wake["question"].partition("\n")[0]
    asked: _Json = max(wake["changes"], key=lambda change: change["location"] in question, default={})
    title = asked.get("title")
    opening = f"{inline(title, 100)}: " if title and title not in question and inline(title) not in question else ""
    return opening + printable(question, 400) + more


def _sightings(source: dict[str, Any]) -> str:
    labels = {"failing_since": "failing since", "last_look": "last look", "last_item": "last item"}
    times = [f"{label} {when(source[key])}" for key, label in labels.items() if source[key] is not None]
    return ", ".join(times if source["last_item"] is not None else [*times, "no item yet"])
