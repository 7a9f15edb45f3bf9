"""What a cluster model emits."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pulse_actors.messages.events import SignalEvent, Window

Relevance = Literal["relevant", "unlisted", "irrelevant"]
Action = Literal["wake", "urgent", "later", "ignore"]


class FollowUp(NamedTuple):
    """What a rule with `after` or `before` makes of an item."""

    then: Action
    due: float | None
    """None if the item's date can't be read."""
    words: str
    """Why it is due, such as `no change for 3 days`, or what is wrong with its date."""


class Match(NamedTuple):
    """What one module's fingerprint says of an event that it watches."""

    module_id: str
    relevance: Relevance
    prior: float
    depth: int
    """The length of the folder or namespace that matched; the longer wins a tie."""
    always: bool
    """Whether it wakes whatever the score, because of a rule or an `always` pattern."""
    active: bool
    """Whether the event falls inside the module's active hours and days."""
    reason: str
    fits_about: bool = False
    """Whether the module has an `about` that the event fits, which puts it ahead of a module that takes everything."""
    ruled: Action | Literal["due"] | None = None
    """What the module's first matching rule says. `reason` then names the rule."""
    follow_up: FollowUp | None = None


class Factor(NamedTuple):
    """Something learned that moved a score: a phrase such as `'invoice' in the name`, and its push on the logit."""

    phrase: str
    push: float

    def __str__(self) -> str:
        return f"{self.phrase}: {'up' if self.push > 0 else 'down'}"


@dataclass(frozen=True, slots=True)
class RelevanceScore:
    """A cluster's opinion, from 0 to 1, of the last event in a window."""

    cluster: str
    score: float
    window: Window
    matches: tuple[Match, ...] = ()
    """The module that fits the event best, or all of those that tie."""
    factors: tuple[Factor, ...] = ()
    labels: int = 0
    """How many labels the model has learned from."""
    event_id: int | None = None
    held_back: str | None = None
    """The kind of change that it is held back as, if only learning keeps it below the threshold."""

    @property
    def event(self) -> SignalEvent:
        return self.window[-1]

    @property
    def is_urgent(self) -> bool:
        return any(match.ruled == "urgent" for match in self.matches)
