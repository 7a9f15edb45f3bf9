"""Finds and signals every process that a program has started, including those that have left its process group.

Run as a script, with a program's pid and marker, it ends them. It imports nothing of Pulse, so that it starts quickly.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

GRACE = 0.3
"""Seconds between SIGTERM and SIGKILL, and for which pipes are read once the process has gone."""
MARKER = "PULSE_RUN_ID"
"""An environment variable with a new value for each run. A process still has it after its parent has gone."""


class Descendants:
    """A program that leads a process group, the processes that carry its marker, and the children of them all."""

    def __init__(self, pid: int, marker: str) -> None:
        self._pid, self._marker = pid, marker
        self._found: set[psutil.Process] = set()

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Have them ended if this process dies inside the block, even by SIGKILL.

        The guard is a shell that waits on a pipe from this process. The system closes that pipe when the process dies.
        """
        ender = [sys.executable, "-P", __file__, str(self._pid), self._marker]
        quiet = subprocess.DEVNULL
        try:
            guard = subprocess.Popen(
                ["/bin/sh", "-c", 'read -r _; exec "$@"', "pulse-guard", *ender],
                stdin=subprocess.PIPE,
                stdout=quiet,
                stderr=quiet,
                start_new_session=True,
            )
        except OSError:
            self.signal(signal.SIGKILL)
            raise
        with guard:
            try:
                yield
            finally:
                guard.kill()

    def signal(self, number: int) -> None:
        import psutil

        # The first search comes before the signal, since a child can't be traced to a parent that has ended.
        # A later one comes after it, since a search is slow and a stop may not wait for it.
        is_first = not self._found
        try:
            if is_first:
                self._search()
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, number)
        if not is_first:
            self._search()
        for process in self._found:
            with contextlib.suppress(psutil.Error, OSError):
                if process.pid != os.getpid() and os.getpgid(process.pid) != self._pid:
                    process.send_signal(number)

    def _search(self) -> None:
        import psutil

        children: dict[int, list[psutil.Process]] = {}
        waiting = [process for process in self._found if process.is_running()]
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if os.getsid(pid) == self._pid or _marker_of(pid) == self._marker:
                    waiting.append(process)
        while waiting:
            self._found.add(process := waiting.pop())
            waiting += children.pop(process.pid, [])


def _marker_of(pid: int) -> str | None:
    import psutil

    try:
        return psutil.Process(pid).environ().get(MARKER)
    except (psutil.Error, OSError):
        return None


if __name__ == "__main__":
    orphans = Descendants(int(sys.argv[1]), sys.argv[2])
    orphans.signal(signal.SIGTERM)
    time.sleep(GRACE)
    orphans.signal(signal.SIGKILL)
