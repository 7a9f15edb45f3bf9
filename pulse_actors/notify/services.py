"""The part of sending that runs in the child process: one call to Apprise."""

import logging
import re
from typing import Any

from pulse_actors.errors import PulseError
from pulse_actors.secrets import Secrets


def hand_over(url: str, message: tuple[str, str, bool] | None) -> None:
    """The message is its title, its body and whether it tells of a fault. Without one, the URL is only checked."""
    import apprise

    asset = apprise.AppriseAsset(app_id="Pulse", app_desc="Pulse", async_mode=False)
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        raise PulseError("Apprise can't use this address: its form is wrong, or its service needs another package")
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
            raise PulseError(warnings[0] if warnings else "the service did not take the message")


def _without_parts_of(url: str, text: str) -> str:
    """Apprise's warnings name single parts of an address, and any of them may be its token."""
    parts = Secrets()
    for part in re.split(r"[/:@?&=]", url.partition("://")[2]):
        parts.add(part)
    return parts.hide(text)
