"""How a module's fingerprint matches the events of one source."""

from typing import ClassVar, Literal, NamedTuple

from pulse_actors.messages import Relevance, SignalEvent, Traits
from pulse_actors.options import Many, Options

DeltaTypes = Many[Literal["created", "modified", "deleted"]]


class Interest(NamedTuple):
    """What a prior makes of an event that it watches."""

    relevance: Relevance
    reason: str
    asked: bool = True
    """False for a kind of change that the module did not ask for, which not even its `always` patterns let through."""

    @classmethod
    def unasked(cls, event: SignalEvent) -> "Interest":
        return cls("irrelevant", f"{event.delta_type!r} is not among the delta_types", asked=False)


class Prior(Options):
    """Which of a source's events a module watches. This base takes all those of the source with its name."""

    source: ClassVar[str | None] = None
    """The built-in source whose events it picks from."""
    traits: ClassVar[Traits] = Traits()

    def places(self) -> tuple[str, ...]:
        """The beginnings of the locations that it watches. Each ends with a slash, or is empty to watch them all."""
        return ("",)

    def admits(self, event: SignalEvent, place: str) -> bool:
        """Whether it watches this event, which lies in one of its places."""
        return True

    def place_of(self, event: SignalEvent) -> str | None:
        """The deepest of its places in which it watches this event."""
        holding = (place for place in self.places() if event.location.startswith(place) and self.admits(event, place))
        return max(holding, key=len, default=None)

    def fit(self, event: SignalEvent, place: str, module_id: str, active: bool) -> Interest:
        """`active` says whether the event falls inside the module's active hours."""
        return Interest("relevant", "it comes from a watched source")

    def question(self, event: SignalEvent, module_id: str) -> str | None:
        """A built-in template that suits this event better than the one in the source's traits."""
        return None
