"""Digests of files' content, and stand-ins for them where the content can't or mustn't be read."""

import contextlib
import hashlib
from collections import OrderedDict
from typing import NamedTuple

from pulse_actors.sources.files import disk
from pulse_actors.store.files import Stat, Version

MAX_HASHED = 64 * 2**20
STAND_IN = b"~"
"""Starts the digest of a file that is too large, unreadable or only in the cloud. Its size and mtime follow."""

_SMALL = 2**15
_LARGE = 4 * 2**20
_REMEMBERED = 256


def stand_in(stat: Stat) -> bytes:
    return STAND_IN + b"%d %d" % stat.stamp


def is_hashed(version: Version) -> bool:
    return bool(version.digest and not version.digest.startswith(STAND_IN))


def same_content(old: Version, new: Version) -> bool:
    """Size and mtime decide unless both have been hashed."""
    return old.digest == new.digest if is_hashed(old) and is_hashed(new) else old.stat.stamp == new.stat.stamp


def digest_of(path: str, stat: Stat) -> bytes | None:
    """The digest of the version that `stat` describes, or None if the file has changed since."""
    return Hasher().digest_of(path, stat)


class _PartHashed(NamedTuple):
    stat: Stat
    ends: bytes
    """A hash of the first and the last bytes that were read."""
    content: "hashlib._Hash"


class Hasher:
    """Of a large file that has grown and still has its old ends, as a log does, it reads only what is new."""

    def __init__(self) -> None:
        self._large: OrderedDict[str, _PartHashed] = OrderedDict()
        self._last: dict[tuple[str, Stat], bytes] = {}
        """The digest of the small file whose ends were last asked for."""

    def ends_of(self, path: str, stat: Stat) -> tuple[bytes, bytes]:
        """As `disk.ends_of`. A small file is hashed on the way, since opening it again would cost more."""
        chunks: list[bytes] = []
        with contextlib.suppress(OSError):
            if stat.size <= _SMALL and disk.read_into(path, stat, 0, chunks.append):
                content = b"".join(chunks)
                self._last = {(path, stat): _digest(hashlib.sha256(content))}
                return content[: disk.END], content[-disk.END :]
        return disk.ends_of(path, stat)

    def digest_of(self, path: str, stat: Stat) -> bytes | None:
        """The digest of the version that `stat` describes, or None if the file has changed since."""
        if digest := self._last.pop((path, stat), None):
            return digest
        if stat.size > MAX_HASHED:
            return stand_in(stat)
        start, content = self._resume(path, stat)
        try:
            is_same = disk.read_into(path, stat, start, content.update)
        except FileNotFoundError:
            return None
        except OSError:
            return stand_in(stat)
        if stat.size > _LARGE:  # also if it has grown meanwhile, which the next look goes on from
            self._large[path] = _PartHashed(stat, _hashed_ends(path, stat), content)
            if len(self._large) > _REMEMBERED:
                self._large.popitem(last=False)
        return _digest(content) if is_same else None

    def _resume(self, path: str, stat: Stat) -> "tuple[int, hashlib._Hash]":
        last = self._large.pop(path, None)
        has_grown = last and last.stat.inode == stat.inode and last.stat.size < stat.size
        if last and has_grown and last.ends == _hashed_ends(path, last.stat):
            return last.stat.size, last.content
        return 0, hashlib.sha256()


def _digest(content: "hashlib._Hash") -> bytes:
    return b"#" + content.digest()[:16]


def _hashed_ends(path: str, stat: Stat) -> bytes:
    return hashlib.sha256(b"".join(disk.ends_of(path, stat))).digest()
