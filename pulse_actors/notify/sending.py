"""Sends through Apprise. That runs in a child process, since it takes 50 MB that the daemon would never get back."""

import logging
import re
import threading
from typing import Any

from pulse_actors.content.child import Child
from pulse_actors.errors import PulseError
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
            child.call(_send_here, url, message and tuple(message), timeout=TIMEOUT)
    except PulseError as error:
        secrets.refused(address)
        raise NotSent(printable(secrets.hide(str(error)), 300)) from None


def _send_here(url: str, message: tuple[str, str, bool] | None) -> None:
    import apprise

    asset = apprise.AppriseAsset(app_id="Pulse", app_desc="Pulse", async_mode=False)
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        raise NotSent("Apprise can't use this address: its form is wrong, or its service needs another package")
    if message is None:
        return
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # or the service would refuse a long message for good
        service.overflow_mode = apprise.OverflowMode.SPLIT
    title, body, is_fault = message
    kind = apprise.NotifyType.WARNING if is_fault else apprise.NotifyType.INFO
    with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as log:  # type: ignore[no-untyped-call]
        sender = apprise.Apprise(service, asset=asset)
        if not sender.notify(body, title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT):
            warnings = _without_parts_of(url, log.getvalue()).strip().splitlines()
            raise NotSent(warnings[0] if warnings else "the service did not take the message")


def _without_parts_of(url: str, text: str) -> str:
    """Apprise's warnings name single parts of an address, and any of them may be its token."""
    parts = Secrets()
    for part in re.split(r"[/:@?&=]", url.partition("://")[2]):
        parts.add(part)
    return parts.hide(text)
