"""One subprocess, bounded in time and in output, which does not outlive the process that has started it."""

import contextlib
import errno
import math
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
import tty
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Annotated, Literal, NamedTuple

import webencodings
from pydantic import AfterValidator, Field, ValidationInfo

from pulse_actors.errors import PulseError
from pulse_actors.options import Many, absolute
from pulse_actors.text import printable
from pulse_actors.transport.descendants import GRACE, MARKER, Descendants

_STEP = 0.05
_IDLE_STEP = 0.25
_CHUNK = 65_536
_PLAIN_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat"}

_Reader = Callable[[bytes], object]
CutShort = Literal["timed out", "aborted", "printed too much"]


def _located(command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    if not command or not command[0].strip() or any("\0" in word for word in command):
        raise ValueError('should be a program and its arguments, such as ["./check.sh", "--quiet"]')
    program, *arguments = command
    if os.sep not in program:
        return command
    path = absolute(program, (info.context or {}).get("base", ""))
    is_path = os.sep in program.split()[0] or os.path.exists(path)  # "df -h /" is a line for a shell, and no path.
    return (path, *arguments) if is_path else command


Command = Annotated[Many[str], AfterValidator(_located), Field(repr=False)]
"""The option that names a program and its arguments. A program with a slash is found from the folder of pulse.toml."""


class Obstacle(NamedTuple):
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.problem}; {self.fix}"


def obstacle(command: Sequence[str], cwd: str | None = None) -> Obstacle | None:
    """What would keep the program from starting. It is not run."""
    program = command[0]
    if cwd and not os.path.isdir(cwd):
        return Obstacle(f"its cwd, {cwd}, is not a folder", "create it")
    if shutil.which(program):
        return None
    is_path = os.path.isabs(program)
    if is_path and os.path.isfile(program):
        return Obstacle(f"{program} is not executable", "run chmod +x on it")
    missing = f"there is no program {program}" if is_path else f"{program} is not on the PATH"
    if " " in (os.path.basename(program) if is_path else program):
        return Obstacle(missing, 'there is no shell, so give each argument an item of its own, as in ["df", "-h"]')
    if is_path:
        return Obstacle(missing, "correct the path, which starts at the folder of pulse.toml")
    return Obstacle(missing, f"install it, give its full path, or write ./{program} for a file beside pulse.toml")


class ProcessError(PulseError):
    """The program could not be started."""


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    """The exit status, or minus the number of the signal that ended it."""
    stdout: str
    stderr: str
    cut_short: CutShort | None
    truncated: bool = False
    """The middle of `stdout` was left out."""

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

    @property
    def lost(self) -> int:
        return self._size - len(self._head) - len(self._tail)

    def text(self) -> str:
        gap = f"\n[{self.lost:,} bytes left out]\n".encode() if self.lost else b""
        return webencodings.decode(self._head + gap + self._tail, "utf-8")[0]


class _Pipes:
    """Feeds a process and reads from it on one thread, so that neither side can block the other."""

    def __init__(self, readers: Mapping[IO[bytes] | None, _Reader], feed: IO[bytes] | None, stdin: bytes) -> None:
        self._unsent = memoryview(stdin)
        self._selector = selectors.PollSelector()
        for pipe, reader in (*readers.items(), (feed, None)):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                self._selector.register(pipe, selectors.EVENT_READ if reader else selectors.EVENT_WRITE, (pipe, reader))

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
            for key, _ in self._selector.select(_IDLE_STEP if left == math.inf else min(_STEP, left)):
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

    def _move(self, pipe: IO[bytes], reader: _Reader | None) -> None:
        if reader:
            reader(chunk := _read(pipe))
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


def _read(pipe: IO[bytes]) -> bytes:
    try:
        return os.read(pipe.fileno(), _CHUNK)
    except OSError as error:
        if error.errno == errno.EIO:  # This is how a terminal ends on Linux.
            return b""
        raise


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    max_bytes: int = 65_536,
    end_past_max: bool = False,
    abort: threading.Event | None = None,
    pass_fds: Sequence[int] = (),
) -> Finished:
    """Block until the program ends. Raises ProcessError if it can't start.

    A time-out or an abort ends it and all that it has started. What it leaves in the background when it exits by
    itself is neither awaited nor ended. Of each output stream, the first and the last `max_bytes / 2` are kept.
    With `end_past_max`, a program that prints more than that is ended at once.
    """
    stdout, stderr = _Capture(max_bytes), _Capture(max_bytes)

    def reason_to_end() -> CutShort | None:
        if abort and abort.is_set():
            return "aborted"
        return "printed too much" if end_past_max and stdout.lost else None

    feed = subprocess.PIPE if stdin else subprocess.DEVNULL
    with _running(argv, cwd, env, feed, pass_fds=pass_fds) as (process, family):
        exited = False
        pipes = _Pipes({process.stdout: stdout.add, process.stderr: stderr.add}, process.stdin, stdin)
        try:
            in_time = pipes.pump_until(lambda: process.poll() is not None or bool(reason_to_end()), timeout)
            exited = process.poll() is not None
        finally:
            if not exited:
                _end(process, family, pipes)
        if not pipes.pump_until(pipes.closed, GRACE if exited else _STEP) and exited:
            pipes.hand_over()
    cut_short: CutShort | None = reason_to_end() if in_time else "timed out"
    return Finished(process.returncode, stdout.text(), stderr.text(), None if exited else cut_short, bool(stdout.lost))


def follow(
    argv: Sequence[str],
    output: Callable[[bytes], object],
    *,
    cwd: str | os.PathLike[str] | None,
    abort: threading.Event,
) -> Finished:
    """Like `run`, but there is no time limit, `output` is given what it prints at once, and nothing is left running.

    The program prints to a terminal, because most programs hold their output back while it goes to a pipe.
    """
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb", buffering=0) as their_end:
        tty.setraw(theirs)
        with _running(argv, cwd, os.environ | _PLAIN_TERMINAL, subprocess.DEVNULL, theirs) as (process, family):
            their_end.close()
            stderr = _Capture(_CHUNK)
            pipes = _Pipes({terminal: output, process.stderr: stderr.add}, None, b"")
            try:
                pipes.pump_until(lambda: process.poll() is not None or abort.is_set(), math.inf)
                exited = process.poll() is not None
            finally:
                _end(process, family, pipes)
            pipes.pump_until(pipes.closed, GRACE)
    return Finished(process.returncode, "", stderr.text(), None if exited else "aborted")


@contextlib.contextmanager
def _running(
    argv: Sequence[str],
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str] | None,
    stdin: int,
    stdout: int = subprocess.PIPE,
    pass_fds: Sequence[int] = (),
) -> Iterator[tuple[subprocess.Popen[bytes], Descendants]]:
    marker = os.urandom(8).hex()
    try:
        process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env={**(os.environ if env is None else env), MARKER: marker},
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        place = f" in {cwd}" if cwd and str(error.filename) == str(cwd) else ""
        raise ProcessError(printable(f"can't start {argv[0]}{place}: {error.strerror}")) from None
    except ValueError as error:
        raise ProcessError(printable(f"can't start {argv[0]}: {error}")) from None
    family = Descendants(process.pid, marker)
    with process, family.guarded():
        yield process, family


def _end(process: subprocess.Popen[bytes], family: Descendants, pipes: _Pipes) -> None:
    family.signal(signal.SIGTERM)
    try:
        pipes.pump_until(lambda: process.poll() is not None and pipes.closed(), GRACE)
    finally:
        family.signal(signal.SIGKILL)
