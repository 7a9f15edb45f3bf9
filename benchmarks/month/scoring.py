"""What it means for an important event to reach the agent. Every way is judged by this code."""

from bisect import bisect_left
from dataclasses import dataclass


@dataclass(frozen=True)
class Turn:
    """One run of the agent, and its text. Times are seconds since the start of the month."""

    at: float
    text: str
    """What the agent took in."""
    overlooked: str = ""
    """The rest of what it was given."""
    source: str | None = None
    """None for a heartbeat, a timer or a roundup, which are about every source."""
    locations: tuple[str, ...] = ()
    """The changes that Pulse woke the agent for at once."""


@dataclass(frozen=True)
class Event:
    """Something that the agent should hear of."""

    source: str
    at: float
    """When it began to matter. The delay is counted from here."""
    until: float
    """When it is too late."""
    phrases: tuple[str, ...]
    """A turn tells of the event if its text has any of these."""
    early: float = 0
    """How long before `at` a turn counts too, with no delay."""

    def is_told_by(self, turn: Turn) -> bool:
        return self.at - self.early <= turn.at < self.until and any(phrase in turn.text for phrase in self.phrases)


def delay(event: Event, turns: list[Turn]) -> float | None:
    """The seconds until the first turn that told of the event, or None if none did so in time. Turns are in order."""
    first, last = (bisect_left(turns, at, key=lambda turn: turn.at) for at in (event.at - event.early, event.until))
    return next((max(turn.at - event.at, 0) for turn in turns[first:last] if event.is_told_by(turn)), None)
