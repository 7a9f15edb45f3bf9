"""Pairs the two ends of a move. It keeps size, mtime and content; an inode alone proves nothing, being reused."""

import itertools
import os
from collections.abc import Mapping
from typing import NamedTuple

from pulse_actors.sources.files import disk
from pulse_actors.sources.files.digests import is_hashed, same_content
from pulse_actors.store.files import Stat, Version

MEMORY = 600.0


class _Target(NamedTuple):
    path: str
    at: float
    was_carried: bool


class Moves:
    def __init__(self) -> None:
        self._departed: dict[tuple[int, int], dict[str, tuple[Version, float]]] = {}
        """By size and mtime: the paths that have lately lost such a file, with its version and the time."""
        self._by_stat: dict[Stat, str] = {}
        """The same paths, by all that the disk said of the file."""
        self._targets: dict[str, _Target] = {}

    def departed(self, path: str, version: Version, now: float) -> None:
        self._departed.setdefault(version.stat.stamp, {})[path] = version, now
        self._by_stat[version.stat] = path

    def expects(self, stat: Stat) -> bool:
        """Whether a file like this one has lately left another path."""
        return bool(self._departed.get(stat.stamp))

    def carried(self, path: str, stat: Stat) -> Version | None:
        """The version that this file had, if it has only moved with its folder. It then needn't be read again."""
        source = self._by_stat.get(stat, "")
        old, _ = self._departed.get(stat.stamp, {}).get(source, (None, 0))
        return old if old and _is_carried(source, old.stat, path, stat) and is_hashed(old) else None

    def source_of(
        self, path: str, version: Version, now: float, twins: Mapping[str, Version]
    ) -> tuple[str, Version] | None:
        """Where the file came from, and as what. `twins` are indexed files like it that may have left unnoticed."""
        departed = self._departed.get(version.stat.stamp, {})
        if not (departed or twins):
            return None
        likeliest = [source] if (source := self._by_stat.get(version.stat, "")) in departed else []
        candidates = itertools.chain(likeliest, departed)
        alike = (source for source in candidates if same_content(departed[source][0], version))
        for source in itertools.chain(alike, (twin for twin in twins if twin not in self._targets)):
            # Where the old name is in use again, only the inode tells a move from a copy.
            kept_inode = source in departed and departed[source][0].stat.inode == version.stat.inode
            if source != path and (kept_inode or not disk.exists(source)):
                old = departed.pop(source)[0] if source in departed else twins[source]
                self._by_stat.pop(old.stat, None)
                self._targets[source] = _Target(path, now, _is_carried(source, old.stat, path, version.stat))
                return source, old
        return None

    def was_carried(self, path: str) -> bool:
        """Whether the file that was at `path` has gone along with its folder."""
        return path in self._targets and self._targets[path].was_carried

    def target_of(self, path: str) -> str | None:
        """Where the file that was at `path` went. It is told once."""
        target = self._targets.pop(path, None)
        return target.path if target else None

    def forget_old(self, now: float) -> None:
        before = now - MEMORY
        lately = (
            (key, {p: how for p, how in paths.items() if how[1] > before}) for key, paths in self._departed.items()
        )
        self._departed = {key: paths for key, paths in lately if paths}
        self._by_stat = {old.stat: path for paths in self._departed.values() for path, (old, _) in paths.items()}
        self._targets = {source: target for source, target in self._targets.items() if target.at > before}


def _is_carried(old_path: str, old: Stat, path: str, stat: Stat) -> bool:
    """A rename of the file itself would have changed its ctime, or its name."""
    return old == stat and old_path.rpartition(os.sep)[2] == path.rpartition(os.sep)[2]
