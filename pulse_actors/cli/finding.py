"""Helps someone who knows what a change said, but not its location, such as the Message-ID of a mail."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulse_actors.cli.common import when
from pulse_actors.client import PulseClient
from pulse_actors.text import inline, printable

LISTED = 10
MAX_WORDS = 20


def mentioning(client: PulseClient, typed: str) -> list[dict[str, Any]]:
    """The latest changes with all the typed words in their location, sender, title or text."""
    changes = client.browse().changes
    # SQLite ignores the case of ASCII letters only.
    terms = [[*{word, word.lower(), word.capitalize()}] for word in typed[:4096].split()[:MAX_WORDS]]
    return list(filter(None, map(changes.story, changes.search(terms, None, LISTED).events if terms else [])))


def choices(typed: str, found: Sequence[Mapping[str, Any]]) -> list[str]:
    """Lines that list what was found, for the user to choose from."""
    return [
        f"No change has the location {inline(typed)}. These mention it; give one of their locations:",
        *(f"  {when(change['timestamp'])}  {with_title(change)}" for change in found),
    ]


def with_title(change: Mapping[str, Any]) -> str:
    """The location, and the title unless that is only the file's name."""
    location, title = change["location"], change["title"]
    return printable(location) + (f"  {inline(title)}" if title and not location.endswith(f"/{title}") else "")
