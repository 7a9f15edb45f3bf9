"""`sinks test`, `doctor` and `service`."""

import contextlib
import sys
from pathlib import Path

import click

from pulse_actors import plan
from pulse_actors.cli import units
from pulse_actors.cli.common import config_option, json_option, log_to_stderr, say, say_json
from pulse_actors.client import PulseClient
from pulse_actors.errors import PulseError
from pulse_actors.text import count, printable


@click.group()
def sinks() -> None:
    """Try out a sink."""


@sinks.command("test")
@click.argument("name")
@config_option
@json_option
def send_test(name: str, config: Path, as_json: bool) -> None:
    """Send one test wake to a sink, and show its answer. The agent really runs, and nothing is learned."""
    log_to_stderr()
    with PulseClient(plan.load(config)) as client, contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        report = client.test_sink(name)
    if as_json:
        say_json({"sink": name, **report})
        sys.exit(0 if report["ok"] else 1)
    if not report["ok"]:
        raise PulseError(report["summary"])
    say(report["summary"])
    if outcome := report["outcome"]:
        say(f"outcome: { {True: 'acted', False: 'idle', None: 'unknown'}[outcome['acted']] }")
        for place in outcome["wrote"]:
            say(f"wrote: {printable(place)}")
        if outcome["cost_usd"] is not None:
            say(f"cost: ${outcome['cost_usd']:.4f}")
        if outcome["reply"]:
            say(f"reply:\n{outcome['reply']}")


@click.command()
@config_option
@json_option
def doctor(config: Path, as_json: bool) -> None:
    """Find what would stop it working, and say how to fix it."""
    from pulse_actors.cli.diagnosis import Diagnosis, examine

    loaded, faults = plan.read(config)
    findings = [Diagnosis("problem", "config", fault, "correct the file") for fault in faults] or [*examine(loaded)]
    problems = sum(finding.state == "problem" for finding in findings)
    if as_json:
        say_json({"ok": not problems, "findings": [finding._asdict() for finding in findings]})
    else:
        for finding in findings:
            say(printable(f"{finding.state:<8} {finding.subject}: {finding.detail}", 4000))
            if finding.fix:
                say(printable(f"{'':<8} fix: {finding.fix}", 4000))
        warnings = sum(finding.state == "warning" for finding in findings)
        say(f"\n{count(problems, 'problem')}, {count(warnings, 'warning')}.")
    sys.exit(2 if faults else 1 if problems else 0)


@click.command()
@config_option
@click.option(
    "--format",
    "manager",
    type=click.Choice(["systemd", "launchd"]),
    default="launchd" if sys.platform == "darwin" else "systemd",
    help="Default: this system's.",
)
def service(config: Path, manager: str) -> None:
    """Print a systemd user unit or a launchd plist. The steps to install it go to stderr."""
    loaded = plan.load(config)
    click.echo((units.systemd if manager == "systemd" else units.launchd)(loaded), nl=False)
    say(units.instructions(loaded, manager), err=True)
