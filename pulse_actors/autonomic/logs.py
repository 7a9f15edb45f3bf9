"""Where a log pulse writes."""

import os
import re
import stat
import threading
from pathlib import Path

from pulse_actors.errors import InputError
from pulse_actors.options import absolute
from pulse_actors.text import printable

DEFAULT_LOG = "pulse.log"
ROTATE_AT = 10_000_000

_PATH = re.compile(r"(?:/|~/|\.\.?/)[^\n]*|\S*\.[A-Za-z]{2,5}")


def names_a_file(instruction: str) -> bool:
    """A path starts with /, ~/, ./ or ../, or is one word with an extension. Anything else is a message."""
    return bool(_PATH.fullmatch(instruction.strip()))


class Logs:
    def __init__(self, state_dir: Path, base: Path) -> None:
        self._state_dir = state_dir
        self._base = base
        self._lock = threading.Lock()

    def path_for(self, instruction: str, *, by_agent: bool) -> Path:
        """With its links resolved. Raises InputError for a file that an agent may not write."""
        written = instruction.strip() if names_a_file(instruction) else None
        folder = self._base if written and not by_agent else self._state_dir
        path = Path(os.path.realpath(absolute(written or DEFAULT_LOG, folder)))
        if by_agent and not self._is_for_agents(path):
            raise InputError(
                "an agent's log pulse writes only to a .log or .txt file inside the state folder or its logs/, "
                f"and {printable(written or DEFAULT_LOG, 200)!r} is not one; give a name such as metrics.log"
            )
        return path

    def append(self, path: Path, line: str) -> None:
        """A full log in the state folder becomes NAME.1, in place of the one before. Raises OSError."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            if self._is_inside(path) and path.is_file() and path.stat().st_size >= ROTATE_AT:
                path.replace(f"{path}.1")
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(path, flags, 0o666), "ab") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise OSError(0, "not a regular file", str(path))
            file.write(f"{line}\n".encode())

    def _is_for_agents(self, path: Path) -> bool:
        """Neither such a file nor a folder made for it can take the place of one of Pulse's own."""
        home = Path(os.path.realpath(self._state_dir))
        return path.suffix in (".log", ".txt") and (path.parent == home or home / "logs" in path.parents)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(self._state_dir)) in path.parents
