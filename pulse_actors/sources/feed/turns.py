"""Makes feeds take turns. Hundreds fall due together, and all at once they would time each other out."""

import contextlib
import threading
from collections.abc import Iterator

AT_ONCE = 8


class Turns:
    """A semaphore whose holder gives way after `longest` seconds, so that no feed can hold up the others for long."""

    def __init__(self, at_once: int, longest: float) -> None:
        self._free = threading.Semaphore(at_once)
        self._longest = longest

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        done = threading.Event()

        def give_way() -> None:
            done.wait(self._longest)
            self._free.release()

        self._free.acquire()
        threading.Thread(target=give_way, name="pulse-feed-turn", daemon=True).start()
        try:
            yield
        finally:
            done.set()


fetching = Turns(AT_ONCE, longest=2)
parsing = Turns(1, longest=30)
"""More at once would be no faster, and would starve the threads that are fetching."""
