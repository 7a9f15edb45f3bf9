"""Keeps a program running, and passes on its lines as it prints them."""

import re
import threading
import time
from collections.abc import Callable, Sequence

from pulse_actors.backoff import backoff
from pulse_actors.errors import PulseError
from pulse_actors.transport import process

MAX_LINE = 1_000_000
STEADY = 10.0
"""A program that has run for this many seconds counts as working."""


class Follower:
    """It runs from the moment that it is made. `take` and `report_exit` are called on its own thread."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        cwd: str,
        take: Callable[[list[str]], None],
        report_exit: Callable[[process.Finished | Exception], None],
    ) -> None:
        self._command, self._cwd, self._take, self._report_exit = command, cwd, take, report_exit
        self._unfinished = b""
        self._running_since: float | None = time.monotonic()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"pulse-{name}-follower", daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def uptime(self) -> float | None:
        """For how long the program has been running. None while it waits to be started again."""
        since = self._running_since
        return None if since is None else time.monotonic() - since

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(5)

    def _run(self) -> None:
        exits = 0
        while not self._stopped.is_set():
            self._running_since = began = time.monotonic()
            ending: process.Finished | Exception
            try:
                ending = process.follow(self._command, self._split, cwd=self._cwd, abort=self._stopped)
                if ending.cut_short:
                    return
                self._split(b"\n")
            except (PulseError, OSError) as error:
                ending, self._unfinished = error, b""
            self._running_since = None
            exits = 1 if time.monotonic() - began > STEADY else exits + 1
            self._report_exit(ending)
            self._stopped.wait(backoff(exits))

    def _split(self, chunk: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", chunk)
        if lines:
            lines[0], self._unfinished = self._unfinished + lines[0], b""
        self._unfinished += rest[: MAX_LINE - len(self._unfinished)]
        self._take([line.decode("utf-8", "replace") for line in lines])
