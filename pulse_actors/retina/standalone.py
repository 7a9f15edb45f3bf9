"""The retina on its own, for a program that wants events and no more."""

import os
import queue
from collections.abc import Iterable, Sequence
from typing import Self

from pulse_actors.actors import Child, Slot, Supervisor
from pulse_actors.fingerprints.cluster import zone_named
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.options import absolute
from pulse_actors.retina.files import FilesActor, FilesSpec
from pulse_actors.retina.options import RetinaOptions
from pulse_actors.retina.recorder import Recorder
from pulse_actors.retina.ticks import TicksActor, TicksSpec
from pulse_actors.store import Store
from pulse_actors.store.journal import Sighting


class _Unrecorded(Recorder):
    def record(self, sightings: Sequence[Sighting]) -> list[Change]:
        return [Change(None, sighting.event, ()) for sighting in sightings]


class Retina:
    """Puts a SignalEvent on `signal_queue` for each settled file change, and a tick every 60 seconds.

    It keeps nothing on disk, so changes made while it is stopped go unreported.
    """

    def __init__(self, watch_dirs: Iterable[str | os.PathLike[str]], signal_queue: "queue.Queue[SignalEvent]") -> None:
        folders = [watch_dirs] if isinstance(watch_dirs, str | os.PathLike) else watch_dirs
        self._roots = frozenset(map(absolute, folders))
        self._queue = signal_queue
        self._running: tuple[Supervisor, Store] | None = None

    def start(self) -> None:
        """Returns once no change would be missed."""
        if self._running:
            return
        supervisor, store = self._running = Supervisor(), Store(None)
        options, recorder = RetinaOptions(), _Unrecorded(store, supervisor.runtime.clock.now)
        store.marks.put("activation", "retina", supervisor.runtime.clock.now())
        children = {
            "files": Child(FilesActor, FilesSpec(self._roots, options, recorder)),
            "time": Child(TicksActor, TicksSpec(options.tick, zone_named(None), recorder)),
        }
        supervisor.apply(children, self._wire)

    def stop(self) -> None:
        if self._running:
            (supervisor, store), self._running = self._running, None
            supervisor.stop()
            store.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _wire(self, slot: Slot) -> None:
        def enqueue(changes: list[Change]) -> None:
            for change in changes:
                self._queue.put(change.event)

        slot.out.subscribe(enqueue)
