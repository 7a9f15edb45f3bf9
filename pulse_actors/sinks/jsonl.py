"""`type = "jsonl"`: one wake a line, appended to a file."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

from pulse_actors.messages import ScopedQuestion
from pulse_actors.options import FilePath
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding, Surroundings, can_write_in

_WAKE_START = b'{"id": "'


class JsonlSink(SinkActor):
    """The file is opened for each wake, so it may be rotated or deleted at any time."""

    class Options(SinkActor.Options):
        path: FilePath

    @classmethod
    def review_options(cls, options: Options, surroundings: Surroundings) -> Iterator[Finding]:
        path = options.path
        is_writable = os.access(path, os.W_OK) if os.path.exists(path) else can_write_in(path.parent)
        if os.path.isdir(path) or not is_writable:
            yield Finding("problem", f"{path} can't be written", "correct its path, or give this user access")

    def open(self) -> None:
        self.options.path.parent.mkdir(parents=True, exist_ok=True)
        if self.options.path.is_file():
            _append(self.options.path, b"")

    def deliver(self, question: ScopedQuestion) -> None:
        path, line = self.options.path, question.to_json().encode() + b"\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a pipe or a terminal
            path.write_bytes(line)
        else:
            _append(path, line)


def _append(path: Path, line: bytes) -> None:
    """Leave whole lines only, and `line` once, even if the last try was killed while or after it wrote."""
    with path.open("a+b", buffering=0) as file:
        start, last = _last_line(file)
        if last == line:
            return
        if last and not last.endswith(b"\n"):
            if last.startswith(_WAKE_START[: len(last)]) and not last.endswith(b"]}"):
                file.truncate(start)
            elif line:
                line = b"\n" if last + b"\n" == line else b"\n" + line
        end = file.seek(0, os.SEEK_END)
        if file.write(line) != len(line):
            file.truncate(end)
            raise OSError(f"the disk that holds {path} is full")
        os.fsync(file.fileno())


def _last_line(file: io.FileIO) -> tuple[int, bytes]:
    start, tail = file.seek(0, os.SEEK_END), b""
    while start and b"\n" not in tail[:-1] and len(tail) < 2**24:
        step = min(start, 65_536)
        start = file.seek(start - step)
        tail = file.read(step) + tail
    cut = tail.rfind(b"\n", 0, -1) + 1
    return start + cut, tail[cut:]
