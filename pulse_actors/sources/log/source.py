"""The source that follows log files through rotations and restarts."""

import glob
import json
import os
import time
import uuid
from typing import Annotated

from pydantic import Field

from pulse_actors.content.kinds import abridged, pattern_of
from pulse_actors.errors import SourceError
from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Folder, Many, Period
from pulse_actors.regexes import Regex
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.lines import digest
from pulse_actors.sources.log import files
from pulse_actors.sources.log.cursors import Cursor, pair
from pulse_actors.sources.log.files import READ_ERRORS, File
from pulse_actors.sources.log.reading import SETTLE, read
from pulse_actors.sources.log.repeats import Matches, Repeats
from pulse_actors.text import count

KINDS_AT_ONCE = 1_000
"""With this many kinds in hand, they are recorded before more is read."""
MISSING_GRACE = 60.0
"""For this many seconds, having no file is only a warning, since a program may be about to create its log."""
REMEMBER_MISSING = 7 * DAY
REMEMBER_DISPLACED = 60.0
"""Long enough for a rotation that is under way to end."""


class LogSource(SourceActor):
    class Options(SourceActor.Options):
        paths: Annotated[Many[Folder], Field(min_length=1)]
        match: Regex = ""
        interval: Period = 10
        backfill: bool = False

    # There is no scope, which would lose the place in every file when one path is added. See `_adopt_new_paths`.
    traits = Traits(
        noun="log entry",
        question="The log {features.log} has a new entry. Does it need looking into?",
        stateful=True,
        counted=True,
        monitor=True,
        learn_features=("log", "level"),
        read_only=True,
    )

    options: Options

    @classmethod
    def check_setup(cls, options: Options) -> str:
        """Find and open the files without reading them."""
        for pattern in options.paths:
            if not files.find([pattern]):
                raise SourceError(_no_match(pattern))
        logs = [file for file in files.find(options.paths) if not file.is_rotated]
        for file in logs:
            try:
                file.read(0, 1)
            except READ_ERRORS as error:
                raise SourceError(_unreadable(file, error)) from None
        return f"follows {count(len(logs), 'file')}"

    def open(self) -> None:
        self._last_found = self.clock.monotonic()

    def poll(self) -> None:
        saved = self.checkpoint or {"paths": [], "cursors": []}
        self._cursors = [Cursor.from_json(cursor) for cursor in saved["cursors"]]
        self._matches = Matches(self.options.match)
        self._problems: dict[str, str] = {}
        # A folder that may not be read yet has its first look once it may be, or all its archives would be news.
        self._paths = [path for path in self.options.paths if path in saved["paths"] or not _is_forbidden(path)]
        if saved["paths"] != self._paths:
            self._adopt_new_paths(saved["paths"])
        if "format" not in saved:
            self._pass_over_old_archives()
        if self._look() and not self.stopping.wait(SETTLE):
            self._look()
        self._record()
        self._report()

    def _adopt_new_paths(self, old_paths: list[str]) -> None:
        """Forget the logs that are no longer watched. What is already in a newly watched one is no news."""
        watched = files.find(self.options.paths, {cursor.file.log for cursor in self._cursors})
        logs, inodes = {file.log for file in watched}, {file.inode for file in watched}
        self._cursors = [cursor for cursor in self._cursors if cursor.file.log in logs or cursor.file.inode in inodes]
        if not self.options.backfill:
            old = {file.inode for file in files.find(old_paths)} | {cursor.file.inode for cursor in self._cursors}
            self._cursors += [Cursor.at_end(file) for file in watched if file.inode not in old]

    def _pass_over_old_archives(self) -> None:
        """Release 1.1 knew fewer names for rotated files, so its checkpoints lack some that were there all along."""
        known = {cursor.file.inode for cursor in self._cursors}
        read_until = {file.log: file.modified for file in (c.file for c in self._cursors) if not file.is_rotated}
        for file in files.find(self.options.paths, read_until):
            if file.is_rotated and file.inode not in known and file.modified < read_until.get(file.log, 0):
                self._cursors.append(Cursor.at_end(file))

    def _look(self) -> bool:
        """Read what is new in every file. Returns whether an entry that matches is waiting to settle."""
        found = self._files()
        paired, errors = pair(self._cursors, found)
        self._problems = {file.path: _unreadable(file, error) for file, error in errors.items()}
        self._keep(paired, {file.inode for file in errors})
        is_waiting = False
        for file, cursor in paired.items():
            if not cursor.finished and not self.stopping.is_set():
                try:
                    is_waiting |= self._read(cursor)
                except (*READ_ERRORS, SourceError) as error:
                    self._problems[file.path] = _unreadable(file, error)
        self._present = [file.path for file in found if not file.is_rotated]
        return is_waiting

    def _files(self) -> list[File]:
        """The files that the paths name, and those that were being read and have been given some other name."""
        found = {file.inode: file for file in files.find(self.options.paths, {c.file.log for c in self._cursors})}
        for cursor in self._cursors:
            is_lost = cursor.missing_since is None and cursor.file.inode not in found
            if is_lost and (file := cursor.renamed()):
                found[file.inode] = file
        return sorted(found.values(), key=lambda file: (file.modified, not file.is_rotated))

    def _keep(self, paired: dict[File, Cursor], unreadable: set[tuple[int, int]]) -> None:
        """Keep the cursors of missing files for a while, or a disk that comes back would be read from its start."""
        for file, cursor in paired.items():
            old = cursor.file
            is_unchanged = old.is_compressed or (file.size, file.modified) == (old.size, old.modified)
            cursor.file, cursor.finished = file, cursor.finished and is_unchanged
            cursor.missing_since, cursor.displaced = None, False
        now, in_use, taken = self.clock.now(), set(paired.values()), {file.path for file in paired}
        unused = [cursor for cursor in self._cursors if cursor.offset and cursor not in in_use]
        for cursor in unused:
            if cursor.file.inode not in unreadable:
                cursor.missing_since = cursor.missing_since or now
                cursor.displaced |= cursor.file.path in taken
        recent = [cursor for cursor in unused if now - (cursor.missing_since or now) < _memory_of(cursor)]
        recent.sort(key=lambda cursor: -(cursor.missing_since or now))
        self._cursors = [*paired.values(), *recent[: files.MAX_FILES - len(paired)]]

    def _read(self, cursor: Cursor) -> bool:
        is_waiting = False
        # A file's times are on the real clock. One that lies in the future comes from another machine's clock.
        for is_waiting in read(cursor, self._matches, quiet=abs(time.time() - cursor.file.modified)):  # noqa: B007
            if len(self._matches) >= KINDS_AT_ONCE:
                self._record()
            if self.stopping.is_set():
                break
        return is_waiting

    def _record(self) -> None:
        events = [self._event(log, pattern, repeats) for (log, pattern), repeats in self._matches.take().items()]
        checkpoint = {"format": 2, "paths": self._paths, "cursors": [vars(cursor) for cursor in self._cursors]}
        if events or json.dumps(checkpoint) != json.dumps(self.checkpoint):
            self.emit(*events, checkpoint=checkpoint)

    def _event(self, log: str, pattern: str, repeats: Repeats) -> SignalEvent:
        """Each kind has a location of its own, so its cooldown holds back its repeats and nothing else."""
        features = {"log": log, "count": repeats.count} | ({"level": repeats.level} if repeats.level else {})
        if pattern != abridged(pattern_of(repeats.title)):
            features["pattern"] = pattern
        location = f"{log}#{digest(pattern)}"
        version = uuid.uuid4().hex  # The cursor keeps a line from being read twice; the same words again are news.
        return self.event(location, title=repeats.title, text=repeats.text, features=features, version=version)

    def _report(self) -> None:
        problems = [problem for problem in self._problems.values() if problem]
        problems += [
            _no_match(pattern)
            for pattern in self.options.paths
            if not any(map(os.path.isfile, files.matching(pattern)))
        ]
        if not problems or any(not self._problems.get(path) for path in self._present):
            self._last_found = self.clock.monotonic()
        if self.clock.monotonic() - self._last_found > MISSING_GRACE:
            raise SourceError("; ".join(problems[:3]))
        if problems:
            self.warn("; ".join(problems[:3]))


def _memory_of(cursor: Cursor) -> float:
    return REMEMBER_DISPLACED if cursor.displaced else REMEMBER_MISSING


def _is_forbidden(pattern: str) -> bool:
    try:
        os.scandir(os.path.dirname(pattern)).close()
    except OSError as error:
        return isinstance(error, PermissionError) and not os.path.isfile(pattern)
    return False


def _no_match(pattern: str) -> str:
    if os.path.isdir(pattern):
        return f"{pattern} is a folder; name the files in it, as in {pattern}/*.log"
    folder = os.path.dirname(pattern)
    if _is_forbidden(pattern):
        return f"can't read the folder {folder}: Permission denied"
    if not glob.has_magic(folder) and not os.path.isdir(folder):
        return f"the folder {folder} does not exist"
    return f"no file matches {pattern}"


def _unreadable(file: File, error: Exception) -> str:
    """Empty for a file that was rotated while it was being opened."""
    if isinstance(error, FileNotFoundError):
        return ""
    return f"can't read {file.path}: {getattr(error, 'strerror', None) or error}"
