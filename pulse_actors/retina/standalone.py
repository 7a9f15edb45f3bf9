"""Sources on their own, for a program that wants events and nothing more."""

import os
import queue
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

from pulse_actors.actors import ChildSpec, Clock, Supervisor, plugins
from pulse_actors.actors.plugins import Plugin
from pulse_actors.fingerprints import Matcher
from pulse_actors.fingerprints.cluster import zone_named
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.options import absolute
from pulse_actors.retina.options import RetinaOptions
from pulse_actors.retina.recorder import Recorder
from pulse_actors.secrets import Secrets
from pulse_actors.sources.base import SourceActor, SourceSpec
from pulse_actors.store import Store


def run_sources(
    sources: Iterable[Plugin[SourceActor]],
    store: Store,
    receive: Callable[[SignalEvent], object],
    clock: Clock | None = None,
    *,
    wait: bool = True,
    sample: int | None = None,
    matcher: Matcher | None = None,
    labelled: Callable[[Sequence[tuple[SignalEvent, bool]]], None] = lambda _: None,
) -> Supervisor:
    """Start the sources with no layer behind them, and `wait` for the first poll of each."""

    def announce(changes: list[Change]) -> None:
        for change in changes:
            if not change.event.quiet:
                receive(change.event)

    supervisor = Supervisor(clock)
    recorder = Recorder(store, supervisor.runtime.clock.now)
    recorder.changes.subscribe(announce)
    recorder.labelled.subscribe(labelled)
    recorder.matcher = matcher or recorder.matcher
    specs = [SourceSpec(source, recorder, sample=sample) for source in sources]
    for spec in specs:
        recorder.secrets.include(spec.plugin.secrets)
    supervisor.apply({spec.plugin.name: ChildSpec(spec.plugin.actor, spec, may_hang=not wait) for spec in specs})
    return supervisor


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
        store, options = Store(None), RetinaOptions()
        store.marks.put("activation", "retina", time.time())
        files = built_in_source("filesystem", settings=options, roots=self._roots)
        ticks = built_in_source("time", tick=options.tick, zone=zone_named(None))

        def receive(event: SignalEvent) -> None:
            self._queue.put(event)
            store.history.prune(time.time(), retention=0)

        self._running = run_sources([files, ticks], store, receive), store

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


def built_in_source(name: str, secrets: Secrets | None = None, **options: object) -> Plugin[SourceActor]:
    """One of the four sources whose options come from the modules. They have timers of their own, besides `poll`."""
    table = {"type": name, "interval": "1d", **options}
    return plugins.load(SourceActor, name, table, where=name, base=Path(), secrets=secrets)
