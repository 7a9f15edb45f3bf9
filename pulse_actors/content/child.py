"""A short-lived Python process, for work that could hang, crash or take memory that the daemon would never free."""

import json
import marshal
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from pulse_actors.errors import PulseError

T = TypeVar("T")

MAX_MEMORY = 500_000_000
START_UP = 60.0
"""How long the process may take to start and import a function's module. A call's own time begins after that."""
LENGTH_BYTES = 8
_STEP = 0.05


class Unreadable(PulseError):
    """The content can't be read. The message says why, and quotes none of it."""


class Child:
    """Runs functions in one process, which starts with the first call and again after a call that broke a limit.

    One thread at a time may use it. A function's arguments are plain data or bytes, and its result travels as JSON.
    A failure is raised as `error`, with a message that calls the function's job `work`.
    """

    def __init__(
        self,
        abort: threading.Event | None = None,
        max_memory: int | None = MAX_MEMORY,
        *,
        work: str = "reading it",
        error: type[PulseError] = Unreadable,
    ) -> None:
        self._max_memory, self._work, self._error = max_memory, work, error
        self._abort = abort or threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float) -> T:
        """The result of a module's top-level function. Of its exceptions, only a PulseError keeps its words."""
        try:
            process = self._process = self._process or self._start()
            assert process.stdin
            marshal.dump((function.__module__, function.__name__, arguments, timeout), process.stdin)
            process.stdin.flush()
            self._receive(process, START_UP)
            answer = self._receive(process, timeout)
        except (OSError, EOFError, ValueError):
            self.close()
            raise self._error(f"the process for {self._work} crashed, or could not start") from None
        except BaseException:
            self.close()
            raise
        if "problem" in answer:
            raise self._error(answer["problem"])
        if "exception" in answer:
            raise self._error(f"{self._work} failed ({answer['exception']})")
        result: T = answer["result"]
        return result

    def close(self) -> None:
        self._process = None
        with suppress(OSError):
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        # The PDF parser unpacks a library into the temporary folder and loads it, so no other user may write there.
        scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pulse-", ignore_cleanup_errors=True))
        folders = [folder for folder in sys.path if os.path.isabs(folder) and folder != os.getcwd()]
        search_path = os.pathsep.join([str(Path(__file__).parents[2]), *folders])
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pulse_actors.content.worker", scratch, str(self._max_memory or 0)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": search_path, "TMPDIR": scratch, "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
        )
        self._cleanup.callback(_end, process)
        return process

    def _receive(self, process: "subprocess.Popen[bytes]", timeout: float) -> Any:
        """One message, which is its length and then its JSON."""
        assert process.stdout
        descriptor, deadline = process.stdout.fileno(), time.monotonic() + timeout
        pipe = select.poll()
        pipe.register(descriptor, select.POLLIN)

        def read(size: int) -> bytearray:
            data = bytearray()
            while len(data) < size:
                if pipe.poll(1000 * _STEP):
                    if not (chunk := os.read(descriptor, min(size - len(data), 65_536))):
                        raise EOFError
                    data += chunk
                elif self._abort.is_set():
                    raise self._error(f"{self._work} was aborted")
                elif time.monotonic() > deadline:
                    raise self._error(f"{self._work} timed out after {timeout:g} s")
                elif self._max_memory and _memory_of(process) > self._max_memory:
                    raise self._error(f"{self._work} took more than {self._max_memory // 1_000_000} MB of memory")
            return data

        length = int.from_bytes(read(LENGTH_BYTES))
        return json.loads(read(length))


def _memory_of(process: "subprocess.Popen[bytes]") -> int:
    import psutil

    try:
        return psutil.Process(process.pid).memory_info().rss
    except psutil.Error:
        return 0


def _end(process: "subprocess.Popen[bytes]") -> None:
    """A process that is stuck on a hung mount outlives even SIGKILL, and must not hold up the caller."""
    process.kill()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
