"""Carries out the requests in state.db on a cluster's examples, first in memory and then, if asked, on disk."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic import settings
from pulse_actors.messages import Window
from pulse_actors.store import Store
from pulse_actors.store.labels import GIVERS, Label
from pulse_actors.store.marks import Request
from pulse_actors.store.training import Example, Labelled, TrainingStore

REQUESTS = ("labels", "wake_again", "reset")


class Syllabus:
    """What one cluster is to have learned. Carrying out a request twice is the same as once."""

    def __init__(self, name: str, training: TrainingStore) -> None:
        self.name, self._training = name, training
        self.labels: dict[int, Labelled] = {}
        """By the ids of their examples. Those that aren't stored yet have negative ids."""
        self.new_windows: dict[int, Window] = {}
        self.woken = training.woken_kinds(name)
        """The kinds that the user has asked to be woken for again, and when."""
        self._was_reset = False
        self._removed: list[int] = []
        self._last_new = 0
        self._by_second: dict[int, set[int]] = defaultdict(set)
        for number, labelled in training.labels(name).items():
            self._add(number, labelled)

    def teach(self, event_id: int, window: Window, label: Label | None) -> None:
        """From now on, this is the only label on the window's last event. With None there is none."""
        event = window[-1]
        known = [number for number in self._by_second[round(event.timestamp)] if self._is_on(number, event_id, window)]
        if [self.labels[number].label for number in known] == [label]:
            return
        for number in known:
            self._remove(number)
        if label and label.share:
            self._last_new -= 1
            self._add(self._last_new, Labelled(event_id, event.source, event.location, event.timestamp, label))
            self.new_windows[self._last_new] = window

    def reset(self) -> None:
        for number in list(self.labels):
            self._remove(number)
        self.woken, self._was_reset = {}, True

    def trim(self) -> None:
        """Forget the oldest label of the most numerous sort, until the rest fit in the memory.

        So useless lines don't push out the few useful ones, nor the agent's labels the user's, nor one source another.
        """
        if len(self.labels) <= settings.MEMORY:
            return
        pools: dict[tuple[str, bool, bool], list[tuple[float, float, int]]] = defaultdict(list)
        for number, (_, source, _, timestamp, label) in self.labels.items():
            pools[source, label.useful, GIVERS[label.basis] == "user"].append((label.at, timestamp, number))
        for pool in pools.values():
            heapq.heapify(pool)
        while len(self.labels) > settings.MEMORY:
            self._remove(heapq.heappop(max(pools.values(), key=len))[-1])

    def save(self) -> None:
        self.trim()
        added = [Example(self.labels[number], window) for number, window in self.new_windows.items()]
        ids = []
        with self._training.transaction(durable=True):
            if self._was_reset:
                self._training.reset(self.name)
            if self._removed or added or self.woken != self._training.woken_kinds(self.name):
                ids = self._training.revise(self.name, self._removed, added)
                self._training.set_woken_kinds(self.name, self.woken)
        for provisional, number, example in zip(list(self.new_windows), ids, added, strict=True):
            self._remove(provisional)
            self._add(number, example.labelled)
        self._removed, self._was_reset = [], False

    def _is_on(self, number: int, event_id: int, window: Window) -> bool:
        """An id alone would not do, since ids come round again in a fresh state.db. A folder may have been renamed."""
        labelled, event = self.labels[number], window[-1]
        same_name = labelled.location.rpartition("/")[2] == event.location.rpartition("/")[2]
        return labelled.event_id in (event_id, None) and same_name and abs(labelled.timestamp - event.timestamp) < 0.001

    def _add(self, number: int, labelled: Labelled) -> None:
        self.labels[number] = labelled
        self._by_second[round(labelled.timestamp)].add(number)

    def _remove(self, number: int) -> None:
        self._by_second[round(self.labels.pop(number).timestamp)].remove(number)
        if self.new_windows.pop(number, None) is None:
            self._removed.append(number)


class Syllabuses:
    """Those of the clusters that some requests speak of. One that the config no longer has still gets its labels."""

    def __init__(self, clusters: Sequence[Cluster], store: Store, training: TrainingStore) -> None:
        self._store, self._training = store, training
        self._clusters = {cluster.name: cluster for cluster in clusters}
        self._by_name: dict[str, Syllabus] = {}

    def __getitem__(self, name: str) -> Syllabus:
        if name not in self._by_name:
            self._by_name[name] = Syllabus(name, self._training)
        return self._by_name[name]

    def __iter__(self) -> Iterator[Syllabus]:
        return iter(self._by_name.values())

    def carry_out(self, request: Request) -> None:
        body = request.body
        if request.kind == "labels":
            self._mirror(body["keys"])
        elif request.kind == "reset":
            self[body["cluster"]].reset()
        elif body["undo"]:
            self[body["cluster"]].woken.pop(body["held"], None)
        else:
            self[body["cluster"]].woken[body["held"]] = request.at

    def save(self, done: Iterable[Request]) -> None:
        """If the process dies in between, the requests are carried out again."""
        for syllabus in self:
            syllabus.save()
        with self._store.transaction():
            for request in done:
                self._store.requests.done(request)

    def _mirror(self, keys: Iterable[tuple[int, str]]) -> None:
        journal = self._store.journal
        for event_id, name in keys:
            if event := journal.event(event_id):
                cluster = self._clusters.get(name) or Cluster(name=name, modules=())
                window = journal.window(name, cluster.window_for(event), event, event_id)
                self[name].teach(event_id, window, self._store.labels.standing(event_id, name))
