"""Runs one source by itself, for a test."""

import queue
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pulse_actors.actors import Supervisor, plugins
from pulse_actors.messages import SignalEvent
from pulse_actors.retina.standalone import run_sources
from pulse_actors.sources.base import SourceActor
from pulse_actors.store import Store
from pulse_actors.testing.clock import VirtualClock


class SourceTester:
    """Runs a source as the daemon would, on state in memory and a virtual clock.

    `source` is a class or a `type` as in pulse.toml, and `options` are the keys of its table.
    """

    def __init__(self, source: type[SourceActor] | str, name: str = "test", /, **options: Any) -> None:
        self.clock = VirtualClock()
        self._plugin = plugins.load(SourceActor, name, options | {"type": source}, where=name, base=Path.cwd())
        self._store = Store(None)
        self._events: queue.SimpleQueue[SignalEvent] = queue.SimpleQueue()
        self._last_id = 0
        self._supervisor: Supervisor | None = None
        self.labels: list[tuple[str, bool]] = []
        """The location of each item that the source has labelled, and whether it was useful."""

    def poll(self, timeout: float = 60, *, quiet: bool = False) -> list[SignalEvent]:
        """Poll once, after opening the source if need be, and return the news since the last call.

        With `quiet`, the quiet events are returned too.
        """
        if self._supervisor:
            self._supervisor.post(self._plugin.name, "poll")
        else:
            self._supervisor = self._start()
        if not self._supervisor.runtime.activity.wait_idle(timeout):
            raise TimeoutError(f"the source was still busy after {timeout:g} s")
        news = [self._events.get() for _ in range(self._events.qsize())]
        recorded = [row for page in self._store.journal.after(self._last_id) for row in page]
        self._last_id = recorded[-1][0] if recorded else self._last_id
        return [event for _, event in recorded] if quiet else news

    def wait(self, timeout: float = 60) -> SignalEvent:
        """The next event that the source emits unasked. Raises queue.Empty after `timeout` real seconds."""
        self._supervisor = self._supervisor or self._start()
        return self._events.get(timeout=timeout)

    def _start(self) -> Supervisor:
        return run_sources([self._plugin], self._store, self._events.put, self.clock, labelled=self._note_labels)

    def _note_labels(self, verdicts: Sequence[tuple[SignalEvent, bool]]) -> None:
        self.labels += ((event.location, useful) for event, useful in verdicts)

    @property
    def checkpoint(self) -> Any:
        return (self._store.marks.get("source", self._plugin.name) or {}).get("checkpoint")

    @property
    def problem(self) -> str | None:
        """What `status` would say is wrong with the source, such as the exception that ended its last poll."""
        parts = self._supervisor.runtime.health.snapshot() if self._supervisor else []
        return "; ".join(detail for *_, state, detail in parts if state != "ok") or None

    def stop(self) -> None:
        """Close the source. The next `poll` starts a new instance on the same state, as after a restart."""
        if self._supervisor:
            self._supervisor.stop()
        self._supervisor = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._store.close()
