"""Finds the files of a log, the rotated ones too, and opens them."""

import bz2
import contextlib
import fnmatch
import glob
import gzip
import io
import lzma
import os
import re
import stat
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, Any, NamedTuple

from pulse_actors.errors import SourceError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_FILES = 5_000
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


def _first_in_zip(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    try:
        return archive.open(archive.namelist()[0])
    except (IndexError, RuntimeError) as error:  # It is empty, encrypted, or packed by an unknown method.
        raise zipfile.BadZipFile(error) from None


_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _first_in_zip,
}
_UNSUPPORTED = (".lz4", ".Z")
_SUFFIX = re.compile(rf"(?:[._-](?:\d[\d._T-]*|old))?(?:{'|'.join(map(re.escape, _UNPACKERS))})?$")
_INFIX = re.compile(r"(?:\.\d+|\.old|[._-](?=(?:[._-]?\d){6})[\d._T-]+)(?=\.[A-Za-z]+$)")
"""A date or a number before the extension. `web-1.log` is more likely a log of its own, unless it is compressed."""
_INFIX_OF_ARCHIVE = re.compile(r"[._-](?:\d[\d._T-]*|old)(?=\.[A-Za-z]+$)")


class File(NamedTuple):
    path: str
    log: str
    """The path of the log that it belongs to: `app.log` for `app.log.1`."""
    inode: tuple[int, int]
    """The device and the inode."""
    size: int
    modified: float

    @classmethod
    def at(cls, path: str, log: str) -> "File | None":
        """None unless there is a regular file."""
        try:
            found = os.stat(path)
        except OSError:
            return None
        inode = found.st_dev, found.st_ino
        return cls(path, log, inode, found.st_size, found.st_mtime) if stat.S_ISREG(found.st_mode) else None

    @property
    def signature(self) -> tuple[object, ...]:
        """It stays the same for as long as the file is not written to."""
        return self.inode, self.size, self.modified

    @property
    def is_rotated(self) -> bool:
        return self.path != self.log

    @property
    def is_compressed(self) -> bool:
        return self.path.endswith(tuple(_UNPACKERS))

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        unpack = _UNPACKERS.get(os.path.splitext(self.path)[1], contextlib.nullcontext)
        with open(self.path, "rb") as file:
            if (found := os.fstat(file.fileno())).st_ino != self.inode[1] or found.st_dev != self.inode[0]:
                raise FileNotFoundError(self.path)  # It was rotated a moment ago, and the next look will find it.
            with unpack(file) as stream:
                yield stream

    def read(self, start: int, size: int) -> bytes:
        with self.open() as stream:
            stream.seek(start)
            return stream.read(size)


def find(patterns: Iterable[str], known_logs: Collection[str] = ()) -> list[File]:
    """The files that the patterns name and their rotated forms, each once."""
    named: set[str] = set()
    beside: dict[str, str] = {}
    for pattern in patterns:
        named.update(matching(pattern))
        beside.update(_rotated_beside(pattern))
    if len(paths := named | beside.keys()) > MAX_FILES:
        raise SourceError(f"the paths match more than {MAX_FILES:,} files")
    logs = defaultdict(set)
    for log in (*named, *known_logs):
        logs[os.path.basename(log)].add(log)
    files: dict[tuple[int, int], File] = {}
    for path in sorted(paths, key=lambda path: (os.path.islink(path), path)):
        log = _rotated_from(path, logs) or (path if path in named else beside[path])
        file = None if path.endswith(_UNSUPPORTED) else File.at(path, log)
        if file and (file.size or not file.is_compressed):  # An empty archive is about to be written.
            files.setdefault(file.inode, file)
    return list(files.values())


def _former_names(path: str) -> list[str]:
    """What the file was called before its rotation, if its name looks rotated. The shorter name comes first."""
    name = os.path.basename(path)
    without_suffix = _SUFFIX.sub("", name, count=1)
    without_infix = (_INFIX_OF_ARCHIVE if name.endswith(tuple(_UNPACKERS)) else _INFIX).sub("", without_suffix, count=1)
    return [each for each in dict.fromkeys((without_infix, without_suffix)) if each != name]


def _rotated_from(path: str, logs: Mapping[str, set[str]]) -> str | None:
    """The log of that name in the same folder, or else the nearest, since archives may have their own folder."""
    folder, names = os.path.dirname(path), _former_names(path)
    candidates = [log for name in names for log in sorted(logs.get(name, ()))]
    in_the_folder = (log for log in candidates if os.path.dirname(log) == folder)
    if log := next(in_the_folder, None):
        return log
    return max(candidates, key=lambda log: (len(os.path.commonpath([log, path])), -log.count(os.sep)), default=None)


def _rotated_beside(pattern: str) -> Iterator[tuple[str, str]]:
    """Each file that is a rotated form of a name that the pattern matches, with that name."""
    if pattern.endswith("*"):
        return
    stem, _ = os.path.splitext(pattern)
    for path in glob.iglob(stem.removesuffix("*") + "*", recursive=True):
        for name in _former_names(path):
            if fnmatch.fnmatchcase(name, os.path.basename(pattern)):
                yield path, os.path.join(os.path.dirname(path), name)


def with_inode_of(old: File) -> File | None:
    """The file with that inode, under whatever name it now has in its folder or in one just below."""
    if (file := File.at(old.path, old.log)) and file.inode == old.inode:
        return file
    here = _listing(os.path.dirname(old.path))
    below = (each for folder in here if folder.is_dir(follow_symlinks=False) for each in _listing(folder.path))
    return next((File.at(each.path, old.log) for each in chain(here, below) if each.inode() == old.inode[1]), None)


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def matching(pattern: str) -> list[str]:
    """A name with a bracket in it may be meant as it stands."""
    return [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)
