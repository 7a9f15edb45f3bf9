"""Turns a label on a wake, or a reported miss, into training examples."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import SignalEvent, Window
from pulse_actors.store import Store
from pulse_actors.store.training import MISSED, Example, TrainingStore

SAMPLE = 8
"""The most changes of one wake that become examples."""
NAMED_WEIGHT = 3.0
"""What a label weighs at most, however many locations it names."""


class Scored(NamedTuple):
    """One change of a wake."""

    event_id: int
    location: str
    score: float


class LabelRecorder:
    """Finds the changes of a label in state.db, and stores them as examples. Repeating a call changes nothing."""

    def __init__(self, store: Store, training: TrainingStore, clusters: Sequence[Cluster]) -> None:
        self._store, self._training = store, training
        self._clusters = {cluster.name: cluster for cluster in clusters}

    def mirror(self, keys: Sequence[tuple[int, str]]) -> None:
        """Make the examples of these changes say what their standing labels say."""
        for event_id, cluster in keys:
            if not (window := self._window_of(cluster, event_id)):
                continue
            key = f"{event_id}@{window[-1].timestamp}"
            if earlier := self._training.explicit_examples(cluster, key):
                self._training.remove(cluster, earlier.values())
            if label := self._store.labels.standing(event_id, cluster):
                self._training.add(
                    cluster, [Example(key, key, window, label.useful, "explicit", label.share, label.at)]
                )

    def label(self, now: float, wake: str, useful: bool, explicit: bool, named: Sequence[str]) -> None:
        found = self._store.outbox.find(wake)
        if found and (cluster := found.cluster):
            changes = [Scored(m.event, m.location, m.score) for m in self._store.outbox.members(found.seq)]
            record_label(
                *(self._training, cluster, wake, changes),
                useful=useful,
                explicit=explicit,
                named=named,
                now=now,
                window_of=partial(self._window_of, cluster),
            )

    def clear(self, wake: str, named: Sequence[str]) -> str | None:
        """Take back the user's feedback on these locations, or on all. Returns the cluster if that changed anything."""
        found = self._store.outbox.find(wake)
        if not (found and found.cluster):
            return None
        examples = self._training.explicit_examples(found.cluster, wake)
        events = {str(m.event) for m in self._store.outbox.members(found.seq) if not named or m.location in named}
        self._training.remove(found.cluster, ids := [examples[event] for event in events & examples.keys()])
        return found.cluster if ids else None

    def missed(self, now: float, event: SignalEvent, event_id: int | None, clusters: Sequence[str]) -> None:
        key = _key_of_miss(event.location, event.timestamp)
        for cluster in clusters:
            record_miss(self._training, cluster, key, self._window(cluster, event, event_id), now)

    def clear_missed(self, location: str, timestamp: float) -> list[str]:
        """Take back a reported miss. Returns the clusters that had it."""
        key, changed = _key_of_miss(location, timestamp), []
        for cluster in self._clusters:
            if number := self._training.explicit_examples(cluster, MISSED).get(key):
                self._training.remove(cluster, [number])
                changed.append(cluster)
        return changed

    def _window_of(self, cluster: str, event_id: int) -> Window:
        event = self._store.journal.event(event_id)
        return self._window(cluster, event, event_id) if event else ()

    def _window(self, cluster: str, event: SignalEvent, event_id: int | None) -> Window:
        size = (self._clusters.get(cluster) or Cluster(name=cluster, modules=())).window_for(event)
        return self._store.journal.window(cluster, size, event, event_id)


def _key_of_miss(location: str, timestamp: float) -> str:
    return f"{location}@{timestamp}"  # An id would come round again in a fresh state.db.


def record_label(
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
    """A label goes to the locations that it names.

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
