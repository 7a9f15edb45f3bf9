"""One slow beat for everything that has to be polled, so that an idle topology wakes up as seldom as it can."""

import threading
from collections.abc import Callable

from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable

PERIOD = 0.5


class Beat:
    """Its listeners run on its thread, in real time, and must neither block nor raise."""

    def __init__(self) -> None:
        self._listeners: dict[Callable[[], None], int] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pulse-beat", daemon=True)
        self._thread.start()

    def every(self, period: float, listener: Callable[[], None]) -> DisposableBase:
        """`period` is rounded to whole beats."""

        def leave() -> None:
            del self._listeners[listener]

        self._listeners[listener] = max(round(period / PERIOD), 1)
        return Disposable(leave)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _run(self) -> None:
        count = 0
        while not self._closed.wait(PERIOD):
            count += 1
            for listener, beats in self._listeners.copy().items():
                if count % beats == 0:
                    listener()
