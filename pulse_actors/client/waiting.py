"""What the front ends that wait on a queue have in common."""

from pulse_actors.client.api import PulseClient

POLL = 0.25
"""Seconds between looks at a queue. Another process fills it, so there is no event to wait on."""


def why_none_is_ready(client: PulseClient, sink: str | None) -> str:
    """A note for whoever claimed from a queue and got nothing."""
    note = "No wake is ready."
    if client.has_open_claim(sink):
        note += " A claimed wake has no outcome yet, and the next one waits for it."
    if hold := client.status()["held"]:
        note += f" Wakes are held back: {hold['reason']}."
    if not client.is_running():
        note += " The daemon is not running, so none will form; `pulse-actors run` starts it."
    return note
