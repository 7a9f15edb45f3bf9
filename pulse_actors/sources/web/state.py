"""Which changes of a page are news."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

KNOWN_STATES = 16
KNOWN_FOR = 86_400.0
SETTLE = 3600.0

ABSENT = "absent"
"""Stands for the digest of a page that is not there, or of a service that is down."""
UP = "up"
"""Stands for the digest of any answer from a service of which only the status is watched."""


@dataclass
class PageState:
    """What is remembered of one endpoint. States are named by their digests."""

    current: str
    since: float
    reported: str
    """The baseline, or the state that the last event was about."""
    known: dict[str, float]
    """When each recent state was last seen, oldest first."""
    size: int = 0
    conditions: dict[str, Any] = field(default_factory=dict)
    """The headers that ask the server whether `current` still stands."""
    body: str | None = None
    """The digest of the whole answer that `current` came from. Release 1.0 stored none."""
    form: str = ""
    """Whether the reported state was `html`, `empty` or `other`."""
    value: float | None = None
    """The number in the reported state, if the page is read."""
    misses: int = 0
    """How many fetches in a row have found it absent."""
    unordered: str = ""
    """The digest of the reported state without regard to the order of any list."""

    def see(self, digest: str, now: float, interval: float, *, doubtful: bool = False, pressing: bool = False) -> bool:
        """Whether this sighting is news.

        A new state is at once. One that was seen lately, or is `doubtful`, is news only when it has lasted, unless it
        is `pressing`.
        """
        is_known = now - self.known.pop(digest, float("-inf")) < max(KNOWN_FOR, 10 * interval)
        self.known = dict([*self.known.items(), (digest, now)][-KNOWN_STATES:])
        if digest != self.current or self.since > now:
            self.current, self.since = digest, now
        must_last = (is_known or doubtful) and not pressing
        if digest == self.reported or (must_last and now - self.since < max(SETTLE, 2 * interval)):
            return False
        self.reported = digest
        return True

    def rename(self, old: str, new: str) -> None:
        """The state whose digest was `old` has the digest `new` from now on."""
        self.current, self.reported = (new if each == old else each for each in (self.current, self.reported))
        self.known = {new if each == old else each: at for each, at in self.known.items()}


def crosses(before: float | None, after: float | None, lines: Iterable[float]) -> bool:
    """Whether a number has come to another side of any line. Having no number is being on neither side."""

    def side(value: float | None, line: float) -> int:
        return 0 if value is None else (value > line) - (value < line)

    return any(side(before, line) != side(after, line) for line in lines)


def is_within(value: float | None, above: float | None, below: float | None) -> bool:
    return value is not None and (above is None or value > above) and (below is None or value < below)
