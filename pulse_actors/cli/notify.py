"""`notify test`."""

import sys
from pathlib import Path

import click

from pulse_actors import plan
from pulse_actors.cli.common import config_option, say
from pulse_actors.errors import InputError
from pulse_actors.notify.messages import Message
from pulse_actors.notify.options import missing_extra
from pulse_actors.notify.sending import NotSent, send

TEST = Message("Pulse test", "This is a test. Your agent's replies, and faults that need you, will arrive here.")


@click.group()
def notify() -> None:
    """Try out the addresses at which you are told things."""


@notify.command("test")
@config_option
def send_test(config: Path) -> None:
    """Send a test message to each address under [notify]."""
    loaded = plan.load(config)
    if not loaded.notify.urls:
        raise InputError(f'{config} has no address; add [notify] with urls = ["${{NTFY_URL}}"] or the like')
    for problem in missing_extra(loaded.notify):
        raise InputError(f"{loaded.where}notify.urls: {problem}")
    has_failed = False
    for name, address in loaded.notify.addresses.items():
        try:
            send(address, TEST, loaded.secrets)
        except NotSent as error:
            has_failed = True
            say(f"error: {name}: {error}", err=True)
        else:
            say(f"Sent a test message to {name}.")
    sys.exit(1 if has_failed else 0)
