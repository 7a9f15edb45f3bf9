"""One slow beat for everything that has to be polled, so that an idle topology wakes up as seldom as it can."""

import threading
from collections.abc import Callable

from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable

PERIOD = 0.5
DOZE_AFTER = 60
"""After this many beats with no news, every other beat is left out."""


class Beat:
    """Its listeners run on its thread, in real time, and must neither block nor raise."""

    def __init__(self) -> None:
        self._listeners: dict[Callable[[], None], int] = {}
        self._count = self._last_news = 0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pulse-beat", daemon=True)
        self._thread.start()

    def every(self, period: float, listener: Callable[[], None]) -> DisposableBase:
        """`period` is rounded to whole beats."""

        def leave() -> None:
            del self._listeners[listener]

        self._listeners[listener] = max(round(period / PERIOD), 1)
        return Disposable(leave)

    def note_news(self) -> None:
        """A listener has found something, so more may follow."""
        self._last_news = self._count

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _run(self) -> None:
        step = 1
        while not self._closed.wait(step * PERIOD):
            before, self._count = self._count, self._count + step
            for listener, beats in self._listeners.copy().items():
                if before // beats != self._count // beats:
                    listener()
            step = 1 if self._count - self._last_news < DOZE_AFTER else 2
