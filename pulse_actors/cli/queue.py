"""`next`."""

import select
import signal
import sys
import time
from pathlib import Path

import click

from pulse_actors.cli.common import config_option, connect, json_option, say
from pulse_actors.client.waiting import POLL, why_none_is_ready
from pulse_actors.messages import ScopedQuestion
from pulse_actors.messages.prompt import as_text
from pulse_actors.options import seconds

NOTHING_WAITS = 3
"""The exit status by which a scheduled job knows to skip its agent's turn."""


@click.command("next")
@click.option("--sink", metavar="NAME", help="The queue. Needed only if there are several.")
@click.option("--wait", type=seconds, metavar="DURATION", help="Wait this long for a wake, such as 30s or 5m.")
@click.option("--follow", is_flag=True, help="Go on claiming wakes, and print each on one line.")
@config_option
@json_option
def next(sink: str | None, wait: float | None, follow: bool, config: Path, as_json: bool) -> None:  # noqa: A001
    """Claim the next wake from a queue, and print it. Exits 3 if there is none.

    Answer it with `pulse-actors outcome ID`, or it comes back later and holds up the wakes behind it.
    """
    client = connect(config)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a claim is one transaction, so there is nothing to clean up
    patience = float("inf") if follow and wait is None else wait or 0
    deadline, claimed = time.monotonic() + patience, False
    while follow or not claimed:
        if wake := client.claim(sink):
            say(wake.to_json() if as_json else _as_line(wake) if follow else wake.prompt.rstrip())
            claimed = True
        else:
            time.sleep(max(min(POLL, deadline - time.monotonic()), 0))
        if time.monotonic() >= deadline or _reader_has_left():
            break
    if not claimed:
        say(why_none_is_ready(client, sink), err=True)
        sys.exit(NOTHING_WAITS)


def _as_line(wake: ScopedQuestion) -> str:
    """The id comes first, so that it survives a reader that cuts long lines."""
    return " ".join(filter(None, (f"Pulse wake {wake.id}:", *as_text(wake).split("\n"))))


def _reader_has_left() -> bool:
    """Whether the other end of standard output was closed. A wake claimed after that would reach nobody."""
    poller = select.poll()
    poller.register(sys.stdout, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))
