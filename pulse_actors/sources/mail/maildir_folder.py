"""One Maildir on the disk. Its files are only ever read."""

import contextlib
import heapq
import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from pulse_actors.errors import SourceError
from pulse_actors.sources.files.hints import Hint, HintBox
from pulse_actors.sources.files.watchers import Watcher, system_watcher
from pulse_actors.sources.mail.folders import State, StoredMail
from pulse_actors.sources.mail.message import MAX_BYTES, Mail

PARTS = ("new", "cur")
"""A message moves from the first to the second, so one that moves while they are listed in this order is not missed."""
HEADER_BYTES = 64_000
LIST_EVERY = 600.0
"""A Maildir is listed this often in any case, since no event tells of what another machine writes."""

_FLAGS = re.compile(r"[:;!]2,(.*)")
_LETTERS = {"seen": "S", "answered": "R", "flagged": "F"}


def lasting_name(path: str) -> str:
    """The file's name without the flags."""
    return _FLAGS.sub("", os.path.basename(path))


def messages_in(maildir: Path) -> Iterator[tuple[str, str]]:
    """The lasting name and the present path of each message."""
    for part in PARTS:
        try:
            with os.scandir(maildir / part) as entries:
                for entry in entries:
                    if entry.is_file() and not entry.name.startswith("."):
                        yield _FLAGS.sub("", entry.name), entry.path
        except (FileNotFoundError, NotADirectoryError):
            problem = f"is not a Maildir, since it has no folder {part!r}" if maildir.exists() else "does not exist"
            raise SourceError(f"{maildir} {problem}") from None
        except OSError as error:
            raise SourceError(f"{maildir / part} can't be read: {error.strerror}") from None


def stamp_of(maildir: Path) -> list[tuple[int, int]] | None:
    """It changes when a message comes, goes or is renamed."""
    try:
        return [(status.st_ino, status.st_mtime_ns) for status in map(os.stat, (maildir / part for part in PARTS))]
    except OSError:
        return None


class MaildirFolder:
    """Its keys are paths. The system's file events say which files to look at, so a look costs the same at any size."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self._warn = path, warn
        self._hints = HintBox(lambda: None)
        self._watcher: Watcher | None = None
        self._stamp: list[tuple[int, int]] | None = None
        self._next_listing = 0.0
        self._touched: Collection[str] | None = None
        """The paths that the latest look has heard of, or None if it has listed them all."""
        self._present: dict[str, str] = {}
        """Those of them that were there, by lasting name."""

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()

    def look(self) -> dict[str, str]:
        """The paths of the messages that may have come or changed since the last look, by lasting name."""
        stamp = stamp_of(self.path)
        if self._watcher:
            self._watcher.flush()
        hints = self._hints.take()
        is_unexplained = stamp != self._stamp and not hints.files
        self._stamp = stamp
        if not stamp or is_unexplained or hints.lost or hints.folders or time.monotonic() >= self._next_listing:
            return self._list()
        written = (path for path, hint in hints.files.items() if hint is not Hint.WRITING)
        paths = [path for path in written if not os.path.basename(path).startswith(".")]
        self._touched = hints.files
        self._present = {lasting_name(path): path for path in paths if os.path.isfile(path)}
        return self._present

    def list_next_time(self) -> None:
        """Call it if some of what `look` gave has not been dealt with."""
        self._next_listing = 0

    def newest(self, count: int) -> list[str]:
        """A name starts with the time of delivery."""
        return [path for _, path in reversed(heapq.nlargest(count, messages_in(self.path)))]

    def read(self, path: str, most: int = MAX_BYTES) -> StoredMail | None:
        try:
            with open(path, "rb") as file:
                raw, stored_at = file.read(most), os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:  # It has been moved or given a flag, and the next look finds it again.
            return None
        except OSError as error:
            self._warn(f"{path} can't be read: {error.strerror}")
            self.list_next_time()
            return None
        return StoredMail(path, Mail(raw), stored_at, _state(path), "T" in _flags(path)) if raw else None

    def headers(self, keys: Sequence[str]) -> list[StoredMail]:
        return [stored for path in keys if (stored := self.read(path, HEADER_BYTES))]

    def with_text(self, stored: StoredMail) -> StoredMail:
        return self.read(stored.key) or stored

    def has(self, key: str) -> bool:
        return os.path.exists(key)

    def states(self, keys: Collection[str]) -> dict[str, State | None]:
        names = {key: lasting_name(key) for key in keys if self._touched is None or key in self._touched}
        guesses = {name: self._present.get(name, key) for key, name in names.items()}
        found = {name: path for name, path in guesses.items() if os.path.exists(path)}
        for _ in range(2):  # A file that is renamed while its folder is listed may be missing from that listing.
            if missing := guesses.keys() - found.keys():
                found |= {name: path for name, path in messages_in(self.path) if name in missing}
        paths = {key: found.get(name) for key, name in names.items()}
        return {key: _state(path) if path and "T" not in _flags(path) else None for key, path in paths.items()}

    def _list(self) -> dict[str, str]:
        self._touched, self._present, self._next_listing = None, {}, 0
        is_watched = False
        with contextlib.suppress(OSError):  # Then every look is a listing.
            self._watcher = self._watcher or system_watcher(self._hints)
            for part in PARTS:
                self._watcher.watch(str(self.path / part), str(self.path / part))
            is_watched = True
        paths = dict(messages_in(self.path))
        self._next_listing = time.monotonic() + LIST_EVERY if is_watched else 0
        return paths


def _flags(path: str) -> str:
    written = _FLAGS.search(os.path.basename(path))
    return written[1] if written else ""


def _state(path: str) -> State:
    flags = _flags(path)
    return {"path": path} | {name: letter in flags for name, letter in _LETTERS.items()}
