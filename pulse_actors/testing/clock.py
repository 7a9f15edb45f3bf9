"""Virtual time."""

import heapq
import itertools
import threading
from collections.abc import Callable
from datetime import datetime

from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable

from pulse_actors.errors import InputError
from pulse_actors.options import seconds


class VirtualClock:
    """Stands still until it is told to move. It starts at `start`, by default noon UTC on Monday 5 January 2026."""

    def __init__(self, start: datetime | float = 1767614400.0) -> None:
        self._offset = start.timestamp() if isinstance(start, datetime) else float(start)
        self._awake = 0.0
        self._lock = threading.Lock()
        self._timers: list[tuple[float, int, Disposable, Callable[[], None]]] = []
        self._order = itertools.count()
        self._waits: list[Callable[[], object]] = []

    def now(self) -> float:
        return self._offset + self._awake

    def monotonic(self) -> float:
        return self._awake

    def advance(self, duration: float | str) -> None:
        """Move on by seconds or by text such as "5m". Timers fire in order, and the actors finish after each."""
        end = self._awake + _seconds(duration)
        while True:
            for wait in list(self._waits):
                wait()
            with self._lock:
                if not self._timers or self._timers[0][0] > end:
                    self._awake = end
                    return
                due, _, handle, action = heapq.heappop(self._timers)
                self._awake = max(self._awake, due)
            if not handle.is_disposed:
                action()

    def suspend(self, duration: float | str) -> None:
        """The machine sleeps: the wall clock moves on, and no timer fires. `drain` lets a topology notice."""
        self._offset += _seconds(duration)

    def call_later(self, delay: float, action: Callable[[], None]) -> DisposableBase:
        handle = Disposable()
        with self._lock:
            heapq.heappush(self._timers, (self._awake + delay, next(self._order), handle, action))
        return handle

    def pace_with(self, wait: Callable[[], object]) -> DisposableBase:
        """A topology calls this, so that `advance` waits for its actors."""
        self._waits.append(wait)
        return Disposable(lambda: self._waits.remove(wait))


def _seconds(duration: float | str) -> float:
    try:
        return seconds(duration)
    except ValueError as error:
        raise InputError(str(error)) from None
