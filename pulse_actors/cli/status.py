"""`status`."""

import sys
from pathlib import Path
from typing import Any

import click

from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, when
from pulse_actors.text import count, span

_Json = dict[str, Any]
_KINDS = {"root": "folder", "endpoint": "page"}
_FUNNEL = {
    "at_once": "woke the agent at once",
    "in_roundups": "went in roundups",
    "waiting": "waiting, for a roundup or a wake",
    "due": "waiting for a follow-up",
    "counted": "only counted, in a wake that had no room for them",
    "stopped_at_retina": "that no module asked for",
    "stopped_at_limbic": "under the threshold, and not listed by the config or kept out of roundups",
    "stopped_at_prefrontal": "left out: ignored by a rule, own writes, renames, repeats or gone",
}


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if anything is wrong, or the daemon is not running.")
@config_option
@json_option
def status(check: bool, config: Path, as_json: bool) -> None:
    """Show the health of each part, and what became of the changes."""
    report = connect(config).status()
    if as_json:
        say_json(report)
    else:
        _say_status(report)
    if check and report["problems"]:
        for problem in report["problems"]:
            say(f"error: {problem}", err=True)
        sys.exit(1)


def _say_status(report: _Json) -> None:
    say(f"The daemon is {'running' if report['running'] else 'not running'} on {report['state_dir']}.\n")
    if hold := report["held"]:
        until = f"until {when(hold['until'])}" if hold["until"] else "until further notice"
        say(f"Wakes are held back {until}: {hold['reason']}.\n")
    else:
        _say_delays(report["sinks"])
    _say_parts(report)
    _say_funnel(report["funnel"])
    _say_roundups(report["roundups"])
    _say_follow_ups(report["follow_ups"])
    _say_spending(report["spending"])
    _say_held_back(report["held_back"])
    if report["requests_waiting"] and not report["running"]:
        say(f"\nWaiting for the next start: {count(report['requests_waiting'], 'request')}.")


def _say_delays(sinks: list[_Json]) -> None:
    for sink in sinks:
        for each in sink["delayed"]:
            wakes = f"Wakes from {each['module_id']} to {sink['name']}"
            say(f"{wakes} are held back until {when(each['until'])}: {each['reason']}.\n")


def _say_parts(report: _Json) -> None:
    parts = [part for part in report["health"] if part["kind"] != "actor" or part["state"] != "ok"]
    rows = sorted((_KINDS.get(p["kind"], p["kind"]), p["name"], p["state"], p["detail"]) for p in parts)
    for sink in report["sinks"]:
        waiting = f"{count(sink['waiting'], 'wake')} waiting" if sink["waiting"] else ""
        rows.append(("sink", sink["name"], sink["state"], "; ".join(filter(None, (waiting, sink["detail"])))))
    say_table((state, kind, name + (f": {detail}" if detail else "")) for kind, name, state, detail in rows)
    if report["sources"]:
        say("")
        say_table((source["name"], _sightings(source)) for source in report["sources"])


def _sightings(source: _Json) -> str:
    labels = {"failing_since": "failing since", "last_look": "last look", "last_item": "last item"}
    times = [f"{label} {when(source[key])}" for key, label in labels.items() if source[key] is not None]
    return ", ".join(times if source["last_item"] is not None else [*times, "no item yet"])


def _say_funnel(funnel: dict[str, int]) -> None:
    say(f"\n{count(funnel['seen'], 'change')} seen")
    for key, words in _FUNNEL.items():
        if funnel[key] or key in ("at_once", "in_roundups"):
            say(f"{funnel[key]:>9,} {words}")
    say(f"{count(funnel['wakes'], 'wake')}, for those changes and for pulses")


def _say_roundups(figures: _Json) -> None:
    if figures["mean_wait"] is None:
        return
    say(f"\nThe {count(figures['sent'], 'change')} in roundups waited {span(figures['mean_wait'])} on average.")
    if not figures["judged"]:
        say("The agent has not said which of them mattered.")
    elif figures["mean_wait_of_mattered"] is None:
        say("None of them mattered.")
    else:
        mean, longest = span(figures["mean_wait_of_mattered"]), span(figures["longest_wait_of_mattered"])
        say(f"{figures['mattered']:,} of them mattered, and waited {mean} on average and {longest} at most.")


def _say_follow_ups(follow_ups: _Json) -> None:
    if listed := follow_ups["next"]:
        first = f", of which these {len(listed)} are first" if follow_ups["count"] > len(listed) else ""
        say(f"\n{count(follow_ups['count'], 'follow-up')} to come{first}:")
        say_table(("", when(each["due"]), each["module_id"], each["title"] or each["location"]) for each in listed)


def _say_spending(money: _Json) -> None:
    if money["turn_usd"] is None:
        return
    ceiling = f", of at most ${most:,.2f} in 24 hours" if (most := money["max_cost_per_day"]) else ""
    say(f"\nSpent ${money['today_usd']:,.2f} today{ceiling}, and ${money['month_usd']:,.2f} this month.")
    if not money["heartbeat_month_usd"]:
        return
    say(
        f"At ${money['turn_usd']:,.4f} a turn, a 30-minute heartbeat would have cost "
        f"${money['heartbeat_today_usd']:,.2f} and ${money['heartbeat_month_usd']:,.2f} in the time that Pulse ran."
    )


def _say_held_back(kinds: list[_Json]) -> None:
    if not kinds:
        return
    say("\nLearning holds back these kinds of change, which would otherwise wake the agent at once:")
    say_table(
        ("", k["module_id"], k["kind"], f"{k['changes']:,} since {when(k['since'])}", f"last at {k['location']}")
        for k in kinds
    )
    say("`pulse-actors missed LOCATION` says that one should have woken the agent.")
