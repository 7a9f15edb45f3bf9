"""Helps someone who knows what a change said, but not its location, such as the Message-ID of a mail."""

from collections.abc import Mapping
from typing import Any

from pulse_actors.cli.common import when
from pulse_actors.client import PulseClient
from pulse_actors.text import inline, printable

LISTED = 10
MAX_WORDS = 20


def mentioning(client: PulseClient, typed: str) -> list[str]:
    """Lines that list the latest changes with all the typed words in their location, sender, title or text, if any."""
    changes = client.browse().changes
    # SQLite ignores the case of ASCII letters only.
    terms = [[*{word, word.lower(), word.capitalize()}] for word in typed[:4096].split()[:MAX_WORDS]]
    stories = filter(None, map(changes.story, changes.search(terms, None, LISTED).events if terms else []))
    lines = [f"  {when(story['timestamp'])}  {with_title(story)}" for story in stories]
    return lines and [
        f"No change has the location {inline(typed)}. These mention it; give one of their locations:",
        *lines,
    ]


def with_title(change: Mapping[str, Any]) -> str:
    """The location, and the title unless that is only the file's name."""
    location, title = change["location"], change["title"]
    return printable(location) + (f"  {inline(title)}" if title and not location.endswith(f"/{title}") else "")
