"""Work that can take seconds, such as reading every text. No page waits for it long."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pulse_actors.client import PulseClient
from pulse_actors.client.browsing import Browser
from pulse_actors.plan import Plan
from pulse_actors.web.visit import Visit

T = TypeVar("T")

REMEMBERED = 200
REST = 4
"""Work is repeated only after this many times as long as it took, or an open page could keep a core busy."""


class Computed(NamedTuple, Generic[T]):
    value: T | None
    is_current: bool
    """False while the value is missing, or is that of an earlier version."""


@dataclass
class _Job(Generic[T]):
    version: object = None
    running: Future[tuple[T, float]] | None = None
    value: T | None = None
    rests_until: float = 0


class Background(Generic[T]):
    """Runs one kind of work on a thread of its own, and remembers the results. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "background")
        self._jobs: dict[Hashable, _Job[T]] = {}

    def result(self, visit: Visit, key: Hashable, version: object, work: Callable[[Browser], T]) -> Computed[T]:
        """What `work` returns, which is worked out again whenever `version` changes. What it raises is raised here."""
        job = self._jobs[key] = self._jobs.pop(key, _Job())
        if len(self._jobs) > REMEMBERED:
            del self._jobs[next(iter(self._jobs))]
        if not job.running and job.version != version and time.monotonic() >= job.rests_until:
            job.version, job.running = version, self._worker.submit(_run, visit.plan, work)
        if job.running and wait([job.running], max(visit.deadline - time.monotonic(), 0)).done:
            if job.running.exception():
                del self._jobs[key]
            (job.value, job.rests_until), job.running = job.running.result(), None
        return Computed(job.value, job.version == version and not job.running)


def _run(plan: Plan, work: Callable[[Browser], T]) -> tuple[T, float]:
    """The result, from a connection of its own, and the time from which the work may be done again."""
    start = time.thread_time()
    with PulseClient(plan) as client:
        return work(client.browse()), time.monotonic() + REST * (time.thread_time() - start)
