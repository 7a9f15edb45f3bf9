"""Decides, against the index, what happened to a path that has gone quiet."""

import itertools
import os
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pulse_actors.actors import Clock
from pulse_actors.messages import SignalEvent, file_event
from pulse_actors.sources.files import disk
from pulse_actors.sources.files.digests import STAND_IN, Hasher, is_hashed, same_content, stand_in
from pulse_actors.sources.files.hints import Hint
from pulse_actors.sources.files.ignore import icloud_stub
from pulse_actors.sources.files.moves import Moves
from pulse_actors.sources.files.reading import FileReader
from pulse_actors.sources.files.unfinished import Downloads, least_quiet
from pulse_actors.store.files import FileIndex, Stat, Version
from pulse_actors.store.journal import Observation

UNCLOSED_WAIT = 30.0
"""How long a write with no close counts as a pause, when the writer can't be seen."""
REPEAT = 12
"""A file that keeps changing is reported again after this many times the first wait."""

_subjects = itertools.count(random.SystemRandom().getrandbits(63))
"""They run on from a random start, so that a burst's rows lie together in the store's indexes."""
_NEVER_FINISHED = STAND_IN + b"new"


class Folders(Protocol):
    """What the detector asks of the watched folders."""

    def stat_of(self, path: str) -> Stat | None:
        """None where there is no regular file by exactly this name. Raises OSError where that can't be told."""

    def is_available(self, path: str) -> bool:
        """Whether the disk that holds this path is there. If not, a missing file is no deletion."""

    def is_asked_for(self, event: SignalEvent) -> bool:
        """Whether anybody may want to hear of it."""


class Suspicion(NamedTuple):
    path: str
    stat: Stat | None
    """How it looks now."""
    hint: Hint = Hint.TOUCHED


@dataclass(slots=True)
class _Suspect:
    stat: Stat | None
    hint: Hint
    first: float
    last: float
    indexed: bool = False
    awaited_arrival: bool = False
    replaced: bool = False
    """Whether the file that the index knows has left the path, whatever is there now."""


@dataclass
class Findings:
    """The outcome of one look at some paths. All but `unsettled` go into the store together."""

    observations: list[Observation] = field(default_factory=list)
    versions: dict[str, Version] = field(default_factory=dict)
    hashed: list[tuple[Version, Version]] = field(default_factory=list)
    """Content that had only a stand-in for its digest, before and after it was hashed."""
    removed: list[str] = field(default_factory=list)
    settled: list[str] = field(default_factory=list)
    """The indexed files among those that need no further look."""
    unsettled: list[str] = field(default_factory=list)
    restless: list[str] = field(default_factory=list)
    """The files among those that are still changing. Nothing else would tell when they stop."""


class ChangeDetector:
    def __init__(self, index: FileIndex, clock: Clock, longest: float, folders: Folders, reader: FileReader) -> None:
        self._reader = reader
        self._index = index
        self._clock = clock
        self._longest = longest
        self._folders = folders
        self._hasher = Hasher()
        self._suspects: dict[str, _Suspect] = {}
        self.stirred: list[str] = []
        """The indexed files that have come under suspicion since the caller last emptied this list."""
        self.moves = Moves()
        self.departures_lag = False
        """Set while a root is polled, where a file can leave well before that is noticed."""

    def __contains__(self, path: object) -> bool:
        return path in self._suspects

    def note(self, suspicions: Sequence[Suspicion]) -> None:
        """These paths may have changed."""
        now, others = self._clock.monotonic(), []
        for path, stat, hint in suspicions:
            before = self._suspects.get(path)
            is_other = not (before and before.stat and stat and before.stat.inode == stat.inode)
            suspect = self._suspects[path] = before or _Suspect(stat, hint, now, now)
            if hint is not Hint.TOUCHED or is_other:
                suspect.hint = hint
            suspect.stat, suspect.last = stat, now
            if is_other:
                others.append(path)
        for path, known in self._index.get_many(others).items():
            suspect = self._suspects[path]
            suspect.indexed = True
            self.stirred.append(path)
            if not (suspect.stat and suspect.stat.inode == known.stat.inode):
                suspect.replaced = True
                self.moves.departed(path, known, now)

    def distrust_hints(self) -> None:
        """Events were lost, and a close may be among them."""
        for suspect in self._suspects.values():
            suspect.hint = Hint.TOUCHED

    def arrivals_first(self, paths: Iterable[str]) -> list[str]:
        """So that a crash between the two ends of a move can't make the arrival look new."""
        suspects = self._suspects
        return sorted(filter(suspects.get, paths), key=lambda p: (suspects[p].stat is None, suspects[p].replaced))

    def inspect(self, paths: Iterable[str], *, restless: bool = False) -> Findings:
        findings, open_files, downloads = Findings(), disk.OpenFiles(), Downloads()
        for path in paths:
            try:
                settled = self._look(path, findings, open_files, downloads, restless)
            except OSError:  # its folder has become unreadable; a scan finds it when that ends
                settled = True
            if settled:
                findings.settled += [path] if self._suspects.pop(path).indexed else []
            else:
                findings.unsettled.append(path)
        if not self._suspects:
            self._suspects = {}
        return findings

    def _look(
        self,
        path: str,
        findings: Findings,
        open_files: disk.OpenFiles,
        downloads: Downloads,
        restless: bool,
    ) -> bool:
        """False if it needs another look."""
        suspect, stat = self._suspects[path], self._folders.stat_of(path)
        known = self._known(path, findings) if suspect.indexed else None
        steady = stat == suspect.stat and not restless
        is_moving = not steady
        if stat != suspect.stat:
            self.note([Suspicion(path, stat)])
        if self._reader.holds(path, stat, known):
            return False
        if stat is None:
            return steady and (not known or self._deleted(path, known, suspect, findings))
        quiet_for = self._clock.monotonic() - suspect.last
        rewritten = not known or bool(known.unfinished) or known.stat.stamp != stat.stamp
        if not known and steady and (before := self.moves.carried(path, stat)):
            return self._finished(path, Version(stat, before.digest), None, findings)
        if rewritten and not restless and self._awaits_more(path, stat, suspect):
            return False
        if rewritten and stat.size == 0 and downloads.will_replace(path):
            return True  # The download's last rename brings another hint.
        if rewritten and steady and suspect.hint is not Hint.CLOSED:
            paused = suspect.hint is Hint.WRITING and quiet_for < UNCLOSED_WAIT
            steady = not (paused or open_files.being_written(path, stat))
        if not steady and rewritten:
            if not self._unfinished(path, stat, known, suspect, findings):
                return False
            suspect.indexed = True
            findings.restless += [path] if is_moving else []
            return not is_moving  # Where a writer has only paused, its close or the next scan brings the file back.
        if (digest := self._hasher.digest_of(path, stat)) is None:
            return False
        return self._finished(path, Version(stat, digest, None, known.subject if known else None), known, findings)

    def _awaits_more(self, path: str, stat: Stat, suspect: _Suspect) -> bool:
        """Whether the file is evidently unfinished, and has not been so for long."""
        now = self._clock.monotonic()
        if now - suspect.first >= self._longest or self.moves.expects(stat):
            return False
        return now - suspect.last < least_quiet(path, stat, self._hasher.ends_of)

    def _deleted(self, path: str, known: Version, suspect: _Suspect, findings: Findings) -> bool:
        was_carried = self.moves.was_carried(path)
        target = self.moves.target_of(path)
        if not target and not suspect.awaited_arrival:  # the other end of a move may be just behind
            suspect.awaited_arrival = True
            return False
        folder, name = os.path.split(path)
        stub = os.path.join(folder, icloud_stub(name))
        if was_carried or (self._folders.is_available(path) and not disk.exists(stub)):
            extra = {"moved_to": target} if target else {}
            findings.removed.append(path)
            event = file_event(path, "deleted", known.stat.size, self._clock.now(), **extra)
            if not was_carried or self._folders.is_asked_for(event):  # Else its arrival has said it all.
                findings.observations.append(Observation(event, subject=_new_subject() if target else known.subject))
        return True

    def _unfinished(self, path: str, stat: Stat, known: Version | None, suspect: _Suspect, findings: Findings) -> bool:
        """Report the file as still changing if that is due. False if its first such report is yet to come."""
        now = self._clock.now()
        if known and known.unfinished:
            if now - known.unfinished < REPEAT * self._longest or known.stat.stamp == stat.stamp:
                return True
        elif self._clock.monotonic() - suspect.first < self._longest - 0.001:
            return False
        if not self._reader.is_ready(path, stat, known, still_changing=True):
            return False
        event = file_event(path, "modified" if known else "created", stat.size, now, still_changing=True)
        subject = known.subject if known else _new_subject()
        findings.observations.append(Observation(event, stand_in(stat), subject))
        is_new = not known or known.digest == _NEVER_FINISHED
        findings.versions[path] = Version(stat, _NEVER_FINISHED if is_new else stand_in(stat), now, subject)
        return True

    def _finished(self, path: str, version: Version, known: Version | None, findings: Findings) -> bool:
        if known and not known.unfinished and same_content(known, version):
            version = _with_best_digest(known, version, findings)
            findings.versions |= {path: version} if version != known else {}
            return True
        if not self._reader.is_ready(path, version.stat, known):
            return False
        twins = self._index.twins(version) if self.departures_lag else {}
        source, before = self.moves.source_of(path, version, self._clock.monotonic(), twins) or ("", None)
        target = self.moves.target_of(path) if self._suspects[path].replaced else None
        made_way = bool(target and not _is_backup(path, target))
        if before:
            version = _with_best_digest(before, version, findings)
        if before and self._take_subject(source, before, path, findings):
            version = version._replace(subject=before.subject)
        elif made_way or not known:
            version = version._replace(subject=_new_subject())
        delta_type = "modified" if known and known.digest != _NEVER_FINISHED and not made_way else "created"
        extra = {"moved_from": source} if source else {}
        event = file_event(path, delta_type, version.stat.size, self._clock.now(), **extra)
        findings.versions[path] = version
        findings.observations.append(Observation(event, version.digest, version.subject, before and before.subject))
        return True

    def _take_subject(self, source: str, before: Version, target: str, findings: Findings) -> bool:
        """Whether a file's identity goes with its content. It stays if the content is only an older version's.

        The old path gives it up in the same transaction, or after a crash its deletion would pass for the file's.
        """
        there = self._known(source, findings)
        holds_it = there and there.subject == before.subject
        is_older = there and holds_it and there.stat.stamp != before.stat.stamp
        if is_older or (_is_backup(source, target) and disk.exists(source)):
            return False
        if there and holds_it:
            findings.versions[source] = there._replace(subject=_new_subject())
        return True

    def _known(self, path: str, findings: Findings) -> Version | None:
        return findings.versions.get(path) or self._index.get(path)


def _is_backup(original: str, renamed: str) -> bool:
    """When a name is used again at once, the old file was an editor's backup unless it kept its extension."""
    return os.path.splitext(original)[1].lower() != os.path.splitext(renamed)[1].lower()


def _new_subject() -> bytes:
    return next(_subjects).to_bytes(8)


def _with_best_digest(old: Version, new: Version, findings: Findings) -> Version:
    """The content is the same. It keeps one digest as it goes to the cloud and back, so that a move is recognised."""
    if is_hashed(old) and not is_hashed(new):
        return new._replace(digest=old.digest)
    if old.digest and is_hashed(new) and not is_hashed(old):
        findings.hashed.append((old, new))
    return new
