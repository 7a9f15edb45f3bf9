"""The `pulses` commands."""

import shlex
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click

from pulse_actors.autonomic.pulse import PulseType
from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, when
from pulse_actors.client import PulseClient
from pulse_actors.errors import InputError
from pulse_actors.text import count, printable, suggestion

_Json = dict[str, Any]
_pulse_id = click.argument("pulse_id", metavar="ID")


@click.group()
def pulses() -> None:
    """Manage scheduled work: scripts, alerts, cron prompts, logs and webhooks."""


@pulses.command("set")
@_pulse_id
@click.option("--type", required=True, type=click.Choice(get_args(PulseType)))
@click.option("--instruction", required=True, help="The shell command, message, prompt, log file or URL.")
@click.option("--interval", metavar="DURATION", help="Between runs: seconds, or text such as 5m.")
@click.option("--cron-expression", help='In place of an interval: "0 17 * * FRI", @daily.')
@click.option("--at", metavar="TIME", help="Run once: 15:00, or 2026-04-08T15:00.")
@click.option(
    "--alert-monitor/--no-alert-monitor", default=None, help="Wake the agent. Default: only for alert and cron."
)
@click.option("--condition", help="Such as 'cpu > 90 or age(\"~/scans/*.pdf\") > 20d'.")
@click.option("--expires-in", metavar="DURATION", help="Remove the pulse after this long.")
@click.option("--catch-up", metavar="DURATION", help="Skip a run that is later than this.")
@click.option("--timeout", metavar="DURATION", help="For one run. Default: 10m for a script, else 30s.")
@click.option("--sink", "sinks", metavar="NAME", multiple=True, help="Where wakes go. Repeat it. Default: every sink.")
@config_option
@json_option
def set_(pulse_id: str, sinks: tuple[str, ...], config: Path, as_json: bool, **parameters: Any) -> None:
    """Create a pulse, or replace all its parameters."""
    client = connect(config)
    _confirm(client, client.set_pulse(pulse_id, sinks=sinks or None, **parameters), "Set", as_json)


@pulses.command("list")
@click.argument("pulse_id", metavar="[ID]", required=False)
@config_option
@json_option
def list_(pulse_id: str | None, config: Path, as_json: bool) -> None:
    """List the pulses, or show one in full."""
    client = connect(config)
    found = client.list_pulses()
    if pulse_id is not None:
        pulse = _named(found, pulse_id)
        if as_json:
            say_json(pulse)
        else:
            _say_pulse(pulse)
    elif as_json:
        say_json(found)
    elif not found:
        say("No pulses yet.")
    else:
        say_table([("ID", "TYPE", "SCHEDULE", "NEXT RUN", "LAST RESULT"), *(_row(each) for each in found)])
        if any(pulse["awaiting_approval"] for pulse in found):
            say("\n`pulse-actors pulses list ID` shows what an agent asks to run, and how to approve it.")


@pulses.command()
@_pulse_id
@config_option
def remove(pulse_id: str, config: Path) -> None:
    """Delete a pulse."""
    client = connect(config)
    if not client.remove_pulse(pulse_id):
        raise _unknown(client.list_pulses(), pulse_id)
    say(printable(f"Removed {pulse_id}."))


@pulses.command()
@_pulse_id
@config_option
@json_option
def run(pulse_id: str, config: Path, as_json: bool) -> None:
    """Run a pulse once, now, and show the result. The exit status is 1 if it fails."""
    client = connect(config)
    pulse = client.run_pulse(pulse_id)
    result = pulse["last_result"]
    if as_json:
        say_json(pulse)
    else:
        say("\n".join(filter(None, (result["output"], f"{result['status']}: {result['summary']}"))))
        if result["alerted"] and not client.is_running():
            say("The daemon is not running; the agent is woken with this at its next start.")
    if result["status"] == "failed":
        sys.exit(1)


@pulses.command()
@_pulse_id
@click.option("--token", help="From `pulses list ID`: approve only if the pulse is still as it was shown.")
@config_option
@json_option
def approve(pulse_id: str, token: str | None, config: Path, as_json: bool) -> None:
    """Let a pulse that an agent set run."""
    client = connect(config)
    pulse = client.approve_pulse(pulse_id, token)
    if not as_json:
        _say_block("instruction", pulse["instruction"])
    _confirm(client, pulse, "Approved", as_json)


@pulses.command()
@_pulse_id
@config_option
@json_option
def reject(pulse_id: str, config: Path, as_json: bool) -> None:
    """Stop a pulse that an agent set, and keep it from running."""
    pulse = connect(config).reject_pulse(pulse_id)
    if as_json:
        say_json(pulse)
    else:
        say(f"Rejected {pulse['id']}. It won't run unless you approve it.")


@pulses.command("next")
@_pulse_id
@click.option("--after", metavar="ISO_TIME", help="Without an offset, in the configured zone. Default: now.")
@click.option("--count", "number", type=click.IntRange(1, 100_000), default=5, help="How many. Default: 5.")
@config_option
@json_option
def next_(pulse_id: str, after: str | None, number: int, config: Path, as_json: bool) -> None:
    """Print the coming run times."""
    try:
        start = None if after is None else datetime.fromisoformat(after)
    except ValueError:
        raise InputError(printable(f"--after: {after!r} is not a time such as 2026-03-29T01:30:00+01:00")) from None
    times = [time.isoformat(timespec="seconds") for time in connect(config).next_runs(pulse_id, start, number)]
    if as_json:
        say_json(times)
    elif times:
        say("\n".join(times))


def _confirm(client: PulseClient, pulse: _Json, done: str, as_json: bool) -> None:
    if as_json:
        say_json(pulse)
        return
    first = f"Next run: {when(pulse['next_run'])}." if pulse["next_run"] else "It expires before it is due."
    say(f"{done} {pulse['id']}. {first}" + ("" if client.is_running() else " It runs only while the daemon does."))


def _named(found: list[_Json], pulse_id: str) -> _Json:
    for pulse in found:
        if pulse["id"] == pulse_id:
            return pulse
    raise _unknown(found, pulse_id)


def _unknown(found: list[_Json], pulse_id: str) -> InputError:
    return InputError(printable(f"there is no pulse {pulse_id!r}{suggestion(pulse_id, (p['id'] for p in found))}", 400))


def _row(pulse: _Json) -> tuple[object, ...]:
    if pulse["problem"]:
        return pulse["id"], pulse["type"], "", "invalid", pulse["problem"]
    result = pulse["last_result"]
    last = printable(f"{result['status']}: {result['summary']}", 100) if result else ""
    return pulse["id"], pulse["type"], _schedule(pulse), _next(pulse), last


def _schedule(pulse: _Json) -> str:
    if not (seconds := pulse["interval"]):
        return str(pulse["cron_expression"] or "once")
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next((each for each in units if seconds % each[1] == 0), ("s", 1))
    return f"every {seconds / size:.12g}{unit}"


def _next(pulse: _Json) -> str:
    if pulse["next_run"]:
        return when(pulse["next_run"])
    return {"awaiting_approval": "awaits approval", "active": "none"}.get(pulse["state"], str(pulse["state"]))


def _facts(pulse: _Json) -> Iterator[tuple[str, object]]:
    yield "type", pulse["type"]
    yield "set by", {"config": "pulse.toml", "user": "you", "agent": "an agent"}[pulse["origin"]]
    yield "schedule", _schedule(pulse)
    yield "condition", pulse["condition"]
    yield "wakes", ", ".join(pulse["sinks"] or ["every sink"]) if pulse["alert_monitor"] else "nobody"
    yield from ((key, f"{pulse[key]:g} s") for key in ("catch_up", "timeout") if pulse[key] is not None)
    yield "expires", pulse["expires_at"] and when(pulse["expires_at"])
    yield "next run", _next(pulse)
    if result := pulse["last_result"]:
        missed = f" (missed {count(result['missed'], 'run')})" if result["missed"] else ""
        yield "last result", f"{when(result['at'])} {result['status']}: {result['summary']}{missed}"


def _say_pulse(pulse: _Json) -> None:
    if pulse["problem"]:
        say(printable(f"{pulse['id']} is not valid: {pulse['problem']}"))
        return
    say_table((f"{name}:", value) for name, value in _facts(pulse) if value)
    if output := pulse["last_result"] and pulse["last_result"]["output"]:
        _say_block("last output", output)
    _say_block("instruction", pulse["instruction"])
    if pulse["awaiting_approval"]:
        words = ["pulse-actors", "pulses", "approve", "--token", pulse["token"], *["--"] * pulse["id"].startswith("-")]
        say(f"\nTo let it run: {shlex.join([*words, pulse['id']])}")


def _say_block(title: str, text: str) -> None:
    """Whole and behind a margin, so that no part of it is hidden or can pass for Pulse's own words."""
    say(f"{title}:\n" + "\n".join(f"  | {printable(line.expandtabs(4), 10**6)}" for line in text.split("\n")))
