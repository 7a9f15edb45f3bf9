"""What the actors of one topology share: clocks, health, and whether any of them has work to do."""

import threading
import time

from pulse_actors.actors.beat import Beat
from pulse_actors.actors.clock import Clock, SystemClock
from pulse_actors.actors.health import Health


class Activity:
    """The work in progress, so that a test can wait until there is none."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._work: dict[object, float | None] = {}

    def begin(self, work: object, *, may_hang: bool = False) -> None:
        with self._changed:
            self._work[work] = time.monotonic() if may_hang else None

    def end(self, work: object) -> None:
        with self._changed:
            self._work.pop(work, None)
            if None not in self._work.values():
                self._changed.notify_all()

    def wait_idle(self, timeout: float, patience: float = float("inf")) -> bool:
        """Work that may hang counts as done once it has taken `patience` seconds."""
        deadline = time.monotonic() + timeout
        with self._changed:
            while any(since is None or time.monotonic() - since < patience for since in self._work.values()):
                if time.monotonic() >= deadline:
                    return False
                self._changed.wait(0.05)
        return True


class Runtime:
    def __init__(self, clock: Clock | None) -> None:
        self.real = SystemClock()
        self.beat = Beat()
        self.clock: Clock = clock or self.real
        self.health = Health()
        self.activity = Activity()
        self.settling: set[tuple[object, object]] = set()
        """The Rx timers that have yet to fire: debounce and batch periods."""
