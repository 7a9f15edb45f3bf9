"""Finds the chat in which OpenClaw's heartbeat reaches its owner, for that host's recipe."""

import json
import re
from typing import NamedTuple

from pulse_actors.transport import process

_ASK_FOR_OWNERS = ("openclaw", "config", "get", "commands.ownerAllowFrom", "--json")
_OWNER = re.compile(r"([a-z][\w-]*):([^*\s]+)")
_PREFIXING_USERS = ("discord", "mattermost", "slack")
"""On these, a bare id names a room."""


class Chat(NamedTuple):
    channel: str
    to: str


def owners_chat() -> Chat | None:
    """None if OpenClaw isn't installed here, or names no owner such as `telegram:123456789`."""
    try:
        owners = json.loads(process.run(_ASK_FOR_OWNERS, timeout=60).stdout)
    except (process.ProcessError, ValueError):
        return None
    for owner in owners if isinstance(owners, list) else ():
        if found := _OWNER.fullmatch(str(owner)):
            channel, person = found.groups()
            needs_prefix = channel in _PREFIXING_USERS and not person.startswith("user:")
            return Chat(channel, f"user:{person}" if needs_prefix else person)
    return None
