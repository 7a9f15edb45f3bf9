"""What a source declares about its events, so that no later stage has to ask which source it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pulse_actors.messages.events import SignalEvent

DEFAULT_QUESTION = "There is a {change}. Does {module} need to act on it?"


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Traits are plain data, because processes that can't load the source's class read them from the store."""

    noun: str | None = None
    """What one item is called, as in "new ticket 42". The default is the source's name and the word "item"."""
    question: str = DEFAULT_QUESTION
    """The template for a module that has none of its own."""
    stateful: bool = False
    """A location holds one thing. A later change there replaces one that still waits, and a deletion cancels it."""
    counted: bool = False
    """With `stateful`: an event stands for `features.count` repeats, and the counts of waiting events are added up."""
    read_only: bool = False
    """Polling takes nothing away from the outside world, so a dry run may do it."""
    scope: tuple[str, ...] = ()
    """The options that say what is watched. If one of them changes, the source starts afresh, with no checkpoint."""
    momentary: bool = False
    """An event marks a moment, not a thing. It is judged by its time alone, and has no cooldown."""
    paths: bool = False
    """Locations are file paths, so the model learns about extensions."""
    few_locations: bool = False
    """The same few locations change again and again, so the model learns the order in which they do."""
    monitor: bool = False
    """Events are a program's messages, as in a log. Labels quieten only the very kinds of message that were rated."""
    alarm: bool | str = False
    """Events are reminders or outages, which an agent's outcomes never delay. A name marks those with that feature."""
    learn_features: bool | Sequence[str] = True
    """Whether the model learns from `features`, or the names of those that mean something."""
    leanings: Mapping[str, Mapping[str, float]] = field(default_factory=dict, hash=False)
    """What a feature's value adds to the log-odds before anything is learned, as in `{"bulk": {"true": -2.0}}`."""

    def is_alarm(self, event: SignalEvent) -> bool:
        return self.alarm in event.features if isinstance(self.alarm, str) else self.alarm
