"""Questions to the file system that can't block on a FIFO, follow a link or download a file from the cloud."""

import contextlib
import errno
import functools
import os
import re
import stat as modes
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from pulse_actors import spelling
from pulse_actors.content.files import is_placeholder
from pulse_actors.paths import is_under
from pulse_actors.store.files import Stat

HAS_PLACEHOLDERS = hasattr(os.stat_result, "st_flags")

END = 4096
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_REMOTE = re.compile(
    r"nfs\d?|cifs|smb\w*|9p|afs|ceph|drvfs|virtiofs|vboxsf|fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs)"
)
_INT63 = 2**63 - 1

P = ParamSpec("P")
R = TypeVar("R")

calls: dict[int | None, tuple[str, float]] = {}
"""By thread id, the path that the thread is waiting on and since when. This is how a hung mount is noticed."""


def may_hang(function: Callable[Concatenate[str, P], R]) -> Callable[Concatenate[str, P], R]:
    """Enter each call in `calls`, under its first argument."""

    @functools.wraps(function)
    def entered(path: str, /, *args: P.args, **kwargs: P.kwargs) -> R:
        outer = calls.get(thread := threading.get_ident())
        calls[thread] = path, time.monotonic()
        try:
            return function(path, *args, **kwargs)
        finally:
            if outer:
                _note_progress(outer[0])
            else:
                del calls[thread]

    return entered


def _note_progress(path: str) -> None:
    calls[threading.get_ident()] = path, time.monotonic()


def brief(found: os.stat_result) -> Stat:
    return Stat(found.st_size, found.st_mtime_ns & _INT63, found.st_ctime_ns & _INT63, found.st_ino & _INT63)


@may_hang
def stat_of(path: str) -> Stat | None:
    """None where there is no regular file. Raises OSError where that can't be told."""
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return brief(found) if modes.S_ISREG(found.st_mode) else None


@may_hang
def read_into(path: str, stat: Stat, start: int, take: Callable[[bytes], object]) -> bool:
    """Pass on the bytes from `start` to the size in `stat`. False if the file has changed since. Raises OSError."""
    descriptor = _open(path)
    try:
        while start < stat.size and (chunk := os.pread(descriptor, min(stat.size - start, 2**18), start)):
            take(chunk)
            start += len(chunk)
            _note_progress(path)
        return brief(os.fstat(descriptor)) == stat
    finally:
        os.close(descriptor)


@may_hang
def ends_of(path: str, stat: Stat) -> tuple[bytes, bytes]:
    """The first and the last few thousand bytes, up to the size in `stat`. They are empty if it can't be read."""
    length = min(stat.size, END)
    try:
        descriptor = _open(path)
        try:
            head = os.pread(descriptor, length, 0)
            return head, head if length == stat.size else os.pread(descriptor, length, stat.size - length)
        finally:
            os.close(descriptor)
    except OSError:
        return b"", b""


def _open(path: str) -> int:
    if HAS_PLACEHOLDERS and is_placeholder(os.lstat(path)):
        raise OSError(errno.ENODATA, "it is only in the cloud", path)
    return os.open(path, _READ)


@may_hang
def list_folder(folder: str, watch: Callable[[str], None]) -> tuple[dict[str, Stat], list[str]]:
    """The folder's regular files by name, and the paths of its subfolders. `watch` comes first, to miss no change."""
    watch(folder)
    files, subfolders = {}, []
    with os.scandir(folder) as entries:
        for number, entry in enumerate(entries):
            if number % 64 == 63:
                _note_progress(folder)
            try:
                if entry.is_file(follow_symlinks=False):
                    files[entry.name] = brief(entry.stat(follow_symlinks=False))
                elif entry.is_dir(follow_symlinks=False):
                    subfolders.append(entry.path)
            except FileNotFoundError:
                continue
    return files, subfolders


@may_hang
def identify(folder: str) -> tuple[int, int]:
    """The folder's device and inode. Raises OSError if it can't be listed."""
    found = os.stat(folder)
    os.scandir(folder).close()
    return found.st_dev, found.st_ino


@may_hang
def is_mount(folder: str) -> bool:
    """Whether it is on another device than the folder above it. os.path.ismount takes several times as long."""
    try:
        return os.lstat(folder).st_dev != os.stat(os.path.dirname(folder)).st_dev
    except OSError:
        return False


as_on_disk = may_hang(spelling.as_on_disk)
real_path = may_hang(spelling.real_path)
is_link = may_hang(os.path.islink)
exists = may_hang(os.path.lexists)


class OpenFiles:
    """The files that processes have open for writing, as far as /proc shows them. It is read once, when needed."""

    def __init__(self) -> None:
        self._links: dict[str, list[str]] | None = None

    def being_written(self, path: str, stat: Stat) -> bool:
        if self._links is None:
            self._links = _descriptors_by_name()
        for link in self._links.get(path.rpartition(os.sep)[2], ()):
            with contextlib.suppress(OSError):
                if os.lstat(link).st_mode & modes.S_IWUSR and brief(os.stat(link)).inode == stat.inode:
                    return True
        return False


def _descriptors_by_name() -> dict[str, list[str]]:
    links = defaultdict(list)
    for process in filter(str.isdigit, names_in("/proc")):
        for descriptor in names_in(f"/proc/{process}/fd"):
            link = f"/proc/{process}/fd/{descriptor}"
            try:
                links[os.readlink(link).rpartition("/")[2]].append(link)
            except OSError:
                continue
    return links


@may_hang
def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


@may_hang
def is_remote(folder: str) -> bool:
    """Whether it is on a network mount, where the kernel isn't told of other machines' writes."""
    try:
        with open("/proc/self/mounts", errors="surrogateescape") as table:
            mounts = {point.replace("\\040", " "): kind for _, point, kind, *_ in map(str.split, table)}
    except (OSError, ValueError):
        return False
    real = os.path.realpath(folder)
    mount = max((point for point in mounts if is_under(real, point)), key=len, default="")
    return bool(_REMOTE.fullmatch(mounts.get(mount, "")))
