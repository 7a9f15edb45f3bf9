"""Turns a verdict on a wake, or a reported miss, into training examples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pulse_actors.messages import Window
from pulse_actors.store.training import MISSED, Example, TrainingStore

SAMPLE = 8
"""The most changes of one wake that become examples."""
NAMED_WEIGHT = 3.0
"""What a verdict weighs at most, however many locations it names."""


class Scored(NamedTuple):
    """One change of a wake."""

    event_id: int
    location: str
    score: float


def record_verdict(
    training: TrainingStore,
    cluster_name: str,
    wake_id: str,
    changes: Sequence[Scored],
    *,
    useful: bool,
    explicit: bool,
    named: Sequence[str],
    now: float,
    window_of: Callable[[int], Window],
) -> None:
    """A verdict goes to the locations that it names.

    With none named, a negative is shared among the changes and a positive goes to the one that scored highest.
    """
    wanted = set(named)
    ranked = sorted(
        (change for change in changes if not wanted or change.location in wanted),
        key=lambda change: (-change.score, change.event_id),
    )
    size = min(len(ranked), SAMPLE if wanted or not useful else 1)
    kept = [ranked[step * len(ranked) // size] for step in range(size)]
    windows = {change.event_id: window for change in kept if (window := window_of(change.event_id))}
    total = min(len(wanted), len(windows), NAMED_WEIGHT) if wanted else 1.0
    examples = [
        Example(wake_id, str(number), window, useful, "explicit" if explicit else "implicit", total / len(windows), now)
        for number, window in windows.items()
    ]
    training.add(cluster_name, examples, whole_wake=not wanted)


def record_miss(training: TrainingStore, cluster_name: str, event_key: str, window: Window, now: float) -> None:
    """The last event of `window` should have woken the agent. Reporting it again changes nothing."""
    training.add(cluster_name, [Example(MISSED, event_key, window, True, "missed", 1.0, now)])
