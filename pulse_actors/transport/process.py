"""One subprocess, bounded in time and in output."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Literal

from pulse_actors.errors import PulseError
from pulse_actors.text import printable

GRACE = 0.3
"""Seconds between SIGTERM and SIGKILL, and for which pipes are read once the process has gone."""
_STEP = 0.05
_CHUNK = 65_536


class ProcessError(PulseError):
    """The program could not be started."""


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    """The exit status, or minus the number of the signal that ended it."""
    stdout: str
    stderr: str
    cut_short: Literal["timed out", "aborted"] | None

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.cut_short

    @property
    def summary(self) -> str:
        """`exited with status 3`, `timed out` and the like."""
        if self.cut_short:
            return self.cut_short
        return f"exited with status {self.status}" if self.status >= 0 else f"was ended by signal {-self.status}"


class _Capture:
    """The start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._half = max(limit // 2, 1)
        self._head = self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]

    def text(self) -> str:
        lost = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{lost:,} bytes left out]\n".encode() if lost else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace")


class _Pipes:
    """Feeds a process and reads from it on one thread, so that neither side can block the other."""

    def __init__(self, process: subprocess.Popen[bytes], stdin: bytes, limit: int) -> None:
        self.stdout, self.stderr = _Capture(limit), _Capture(limit)
        self._unsent = memoryview(stdin)
        self._selector = selectors.PollSelector()
        for pipe, capture in ((process.stdin, None), (process.stdout, self.stdout), (process.stderr, self.stderr)):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                self._selector.register(
                    pipe, selectors.EVENT_READ if capture else selectors.EVENT_WRITE, (pipe, capture)
                )

    def closed(self) -> bool:
        return not self._selector.get_map()

    def pump_until(self, done: Callable[[], bool], seconds: float) -> bool:
        """Whether `done` came true in time."""
        deadline, nap = time.monotonic() + seconds, 0.001
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            if self.closed():
                time.sleep(min(nap, left))
                nap = min(2 * nap, _STEP)
                continue
            for key, _ in self._selector.select(min(_STEP, left)):
                with contextlib.suppress(BlockingIOError):
                    self._move(*key.data)
        return True

    def hand_over(self) -> None:
        """Leave a reader on each open output, or what runs on in the background would die at its next print."""
        for key in self._selector.get_map().values():
            if key.events == selectors.EVENT_READ:
                os.set_blocking(key.fd, True)
                reader, quiet = ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"], subprocess.DEVNULL
                subprocess.run(reader, stdin=key.fd, stdout=quiet, stderr=quiet, start_new_session=True, check=False)

    def _move(self, pipe: IO[bytes], capture: _Capture | None) -> None:
        if capture:
            capture.add(chunk := os.read(pipe.fileno(), _CHUNK))
            more = bool(chunk)
        else:
            try:
                self._unsent = self._unsent[os.write(pipe.fileno(), self._unsent[:_CHUNK]) :]
                more = bool(self._unsent)
            except BrokenPipeError:
                more = False
        if not more:
            self._selector.unregister(pipe)
            pipe.close()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    max_bytes: int = 65_536,
    abort: threading.Event | None = None,
    pass_fds: Sequence[int] = (),
    started: Callable[[int], object] | None = None,
) -> Finished:
    """Block until the program ends. Raises ProcessError if it can't start.

    A time-out or an abort ends its whole process group. What it leaves in the background when it exits by itself
    is neither awaited nor ended. Of each output stream, the first and the last `max_bytes / 2` are kept.
    `started` is given its pid.
    """
    try:
        process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        place = f" in {cwd}" if cwd and str(error.filename) == str(cwd) else ""
        raise ProcessError(printable(f"can't start {argv[0]}{place}: {error.strerror}")) from None
    except ValueError as error:
        raise ProcessError(printable(f"can't start {argv[0]}: {error}")) from None
    with process:
        exited = False
        pipes = _Pipes(process, stdin, max_bytes)
        try:
            if started:
                started(process.pid)
            in_time = pipes.pump_until(lambda: process.poll() is not None or bool(abort and abort.is_set()), timeout)
            exited = process.poll() is not None
        finally:
            if not exited:
                _signal_group(process.pid, signal.SIGTERM)
                try:
                    pipes.pump_until(lambda: process.poll() is not None and pipes.closed(), GRACE)
                finally:
                    _signal_group(process.pid, signal.SIGKILL)
        if not pipes.pump_until(pipes.closed, GRACE if exited else _STEP) and exited:
            pipes.hand_over()
    cut_short: Literal["timed out", "aborted"] = "aborted" if in_time else "timed out"
    return Finished(process.returncode, pipes.stdout.text(), pipes.stderr.text(), None if exited else cut_short)


def start_time(pid: int) -> float | None:
    """Seconds from the boot, which tells a process from a later one with its pid. None if it has gone."""
    import psutil

    try:
        return round(psutil.Process(pid).create_time() - psutil.boot_time(), 2)
    except psutil.Error:
        return None


def end_orphan(pid: int, started_at: float | None) -> None:
    """End the group of a program that `run` started in a process which has since been killed."""
    if started_at is not None and start_time(pid) == started_at:
        _signal_group(pid, signal.SIGTERM)
        time.sleep(GRACE)
        _signal_group(pid, signal.SIGKILL)


def _signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
