"""Time as a parameter."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol, runtime_checkable

from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable
from reactivex.internal.exceptions import DisposedException
from reactivex.scheduler import EventLoopScheduler

log = logging.getLogger(__name__)


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch, for timestamps. It can jump."""

    def monotonic(self) -> float:
        """Seconds spent awake, for delays."""

    def call_later(self, delay: float, action: Callable[[], None]) -> DisposableBase:
        """Run `action`, which must not block, after `delay` monotonic seconds."""


@runtime_checkable
class SteppedClock(Protocol):
    """A clock that is moved by hand, and lets the actors catch up between its timers."""

    def pace_with(self, wait: Callable[[], object]) -> DisposableBase: ...


class _MonotonicLoop(EventLoopScheduler):
    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(time.monotonic(), UTC)


class SystemClock:
    """Real time. All its timers share one thread."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._loop = _MonotonicLoop(thread_factory=self._make_thread)

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, delay: float, action: Callable[[], None]) -> DisposableBase:
        def guarded(*_: object) -> None:
            try:
                action()
            except Exception:  # it would end the thread, and every other timer with it
                log.exception("a timer failed")

        try:
            return self._loop.schedule_relative(delay, guarded)
        except DisposedException:
            return Disposable()

    def close(self) -> None:
        self._loop.dispose()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(1)

    def _make_thread(self, target: Callable[[], None]) -> threading.Thread:
        self._thread = threading.Thread(target=target, name="pulse-timers", daemon=True)
        return self._thread
