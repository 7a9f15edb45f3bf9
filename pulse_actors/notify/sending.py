"""Sends through Apprise. That runs in a child process, since it takes 50 MB that the daemon would never get back."""

import threading

from pulse_actors.content.child import Child
from pulse_actors.errors import PulseError
from pulse_actors.notify import services
from pulse_actors.notify.messages import Message
from pulse_actors.secrets import Secrets
from pulse_actors.text import printable

TIMEOUT = 30.0


class NotSent(PulseError):
    """The message says why, and holds no part of the address."""


def send(
    address: str,
    message: Message | None,
    secrets: Secrets,
    now: float | None = None,
    abort: threading.Event | None = None,
) -> None:
    """`address` is as the config has it. With no message, it is only checked. Raises NotSent."""
    try:
        url = secrets.expand(address, now, abort)
        with Child(abort, work="sending it", error=NotSent) as child:
            child.call(services.hand_over, url, message and tuple(message), timeout=TIMEOUT)
    except PulseError as error:
        secrets.refused(address)
        raise NotSent(printable(secrets.hide(str(error)), 300)) from None
