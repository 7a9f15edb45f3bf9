"""The commands that tell the topology something: labels, retries and memory writes."""

import sys
from pathlib import Path

import click

from pulse_actors.cli.common import config_option, connect, say, warn
from pulse_actors.cli.finding import choices, mentioning
from pulse_actors.client import PulseClient
from pulse_actors.client.effects import Effects
from pulse_actors.errors import InputError
from pulse_actors.text import printable

_wake_id = click.argument("wake_id", metavar="ID")


def _confirm(client: PulseClient, text: str, effects: Effects | None = None) -> None:
    later = "" if client.is_running() else " The daemon is not running; this applies at its next start."
    say(printable(text) + later)
    for effect in (effects or {}).values():
        say(effect.summary)
        if effect.caveat:
            warn(effect.caveat)


@click.command()
@_wake_id
@click.argument("verdict", type=click.Choice(["useful", "useless", "undo", "clear"], case_sensitive=False))
@click.argument("locations", metavar="[LOCATION|NUMBER]...", nargs=-1)
@config_option
def feedback(wake_id: str, verdict: str, locations: tuple[str, ...], config: Path) -> None:
    """Say whether a wake, or some of its changes, was worth it.

    `undo` takes back your last rating, and `clear` all of them.
    """
    client = connect(config)
    named = ", ".join(f"change {name}" if name.isdigit() else name for name in locations)
    subject = f"{named} in wake {wake_id}" if locations else f"wake {wake_id}"
    if verdict == "clear":
        _confirm(client, f"Noted: your feedback on {subject} is taken back.", client.clear_feedback(wake_id, locations))
    elif verdict == "undo":
        _confirm(client, f"Noted: your last rating of {subject} is undone.", client.undo_feedback(wake_id, locations))
    else:
        effects = client.record_feedback(wake_id, verdict == "useful", locations)
        _confirm(client, f"Noted: {subject} {'were' if len(locations) > 1 else 'was'} {verdict}.", effects)


@click.command()
@_wake_id
@click.argument("result", type=click.Choice(["acted", "idle"], case_sensitive=False), required=False)
@click.option(
    "--mattered",
    metavar="NUMBER|LOCATION",
    multiple=True,
    help="A change that deserved attention. Repeat it. The others that were shown did not.",
)
@click.option("--wrote", metavar="PATH", multiple=True, help="Something that the agent wrote or moved. Repeat it.")
@click.option("--cost-usd", type=float, metavar="DOLLARS", help="What the turn cost.")
@click.option("--sink", metavar="NAME", help="The sink whose turn this was, if the wake went to several.")
@config_option
def outcome(
    wake_id: str,
    result: str | None,
    mattered: tuple[str, ...],
    wrote: tuple[str, ...],
    cost_usd: float | None,
    sink: str | None,
    config: Path,
) -> None:
    """Report what the agent did with a wake.

    Without acted, idle or --mattered, nothing is learned. A roundup teaches only through --mattered, or idle if
    none of it did.
    """
    client = connect(config)
    acted = result == "acted" if result else None
    client.record_outcome(wake_id, acted, wrote, cost_usd=cost_usd, mattered=mattered or None, sink=sink)
    deed = {"acted": "acted on", "idle": "did nothing with", None: "is done with"}[result]
    named = f", in which {', '.join(mattered)} mattered" if mattered else ""
    _confirm(client, f"Noted: the agent {deed} wake {wake_id}{named}.")


@click.command()
@click.argument("location")
@click.option("--cluster", metavar="NAME", help="Teach only this cluster. Default: all that watch it and didn't wake.")
@click.option("--undo", is_flag=True, help="Take back the latest such report.")
@config_option
def missed(location: str, cluster: str | None, undo: bool, config: Path) -> None:
    """Say that a change should have woken the agent."""
    if undo and cluster is not None:
        raise InputError("--undo takes back the whole of the latest report, so leave out --cluster")
    client = connect(config)
    if undo:
        _confirm(client, f"Noted: the miss at {location} is taken back.", client.clear_missed(location))
        return
    try:
        effects = client.report_missed(location, cluster=cluster)
    except InputError as error:
        if cluster is None and (found := mentioning(client, location)):
            raise InputError("\n".join([str(error), *choices(location, found)])) from None
        raise
    later = "" if any(effect.learns for effect in effects.values()) else " once it no longer has learn = false"
    _confirm(client, f"Noted: {', '.join(effects)} will learn from {location}{later}.", effects)


@click.command()
@click.argument("wake_id", metavar="[ID]", required=False)
@click.option("--sink", metavar="NAME", help="Only to this sink.")
@config_option
def retry(wake_id: str | None, sink: str | None, config: Path) -> None:
    """Deliver refused wakes again."""
    client = connect(config)
    if retried := client.retry(wake_id, sink=sink):
        _confirm(client, f"{retried:,} will be tried again.")
    else:
        say("There is nothing to retry: what is left has been delivered, discarded or not yet tried.")


@click.command()
@click.argument("wake_id", metavar="[ID]", required=False)
@click.option("--sink", metavar="NAME", help="Only this sink's; with no ID, all that it has yet to take.")
@config_option
def discard(wake_id: str | None, sink: str | None, config: Path) -> None:
    """Give up on wakes that are waiting or were refused."""
    say(f"Discarded: {connect(config).discard(wake_id, sink=sink):,}.")


@click.group()
def model() -> None:
    """Manage what a cluster has learned."""


@model.command()
@click.argument("cluster")
@config_option
def reset(cluster: str, config: Path) -> None:
    """Forget a cluster's labels, so that only the config decides."""
    client = connect(config)
    client.reset_model(cluster)
    _confirm(client, f"{cluster} forgets what it has learned, and scores as the config says.")


@click.group()
def memory() -> None:
    """Report a change in the agent's memory."""


@memory.command(context_settings={"ignore_unknown_options": True})
@click.argument("namespace")
@click.argument("key")
@click.argument("value")
@config_option
def write(namespace: str, key: str, value: str, config: Path) -> None:
    """A key was written. VALUE is kept only if a module reads it; - takes it from standard input."""
    connect(config).memory_written(namespace, key, sys.stdin.buffer.read() if value == "-" else value)


@memory.command()
@click.argument("namespace")
@click.argument("key")
@config_option
def delete(namespace: str, key: str, config: Path) -> None:
    """A key was deleted."""
    connect(config).memory_deleted(namespace, key)
