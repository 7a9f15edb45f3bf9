"""One watched folder: whether it is there, and how it differs from the index."""

import errno
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from pulse_actors.paths import is_under
from pulse_actors.sources.files import disk
from pulse_actors.sources.files.baseline import Baseline, IsOld
from pulse_actors.sources.files.ignore import Ignore, icloud_stub
from pulse_actors.sources.files.watchers import Watcher
from pulse_actors.store.files import FileIndex, Stat, Version

Difference = tuple[str, Stat | None]

_MISSING = "it does not exist; it will be watched once it does"
_EXHAUSTED = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}


@dataclass(frozen=True)
class RootContext:
    """What all roots share."""

    index: FileIndex
    baseline: Baseline
    watcher: Watcher
    roots: Collection[str]
    stopping: Callable[[], bool]


class Root:
    """A root nested in this one is left to its own scan."""

    def __init__(self, path: str, ignore: Ignore, around: RootContext, *, always_poll: bool) -> None:
        self.path = path
        self.ignore = ignore
        self.polled = always_poll
        self.poll_period = 2.0
        self._around = around
        self._always_poll = always_poll
        self._nested = [root for root in around.roots if root != path and is_under(root, path)]
        self._identity: tuple[int, int] | str = ""
        self._unwatched = ""
        self._unreadable: set[str] = set()
        self._mounts = around.baseline.mounts(path)
        """The folders below it where another file system has been seen."""
        self._unmounted: set[str] = set()

    @property
    def trouble(self) -> str:
        if isinstance(self._identity, str):
            return self._identity
        if self._unreadable:
            return f"can't read {min(self._unreadable)}" + (" and others" if len(self._unreadable) > 1 else "")
        if self._unmounted:
            return f"{min(self._unmounted)} looks unmounted; if it has gone for good, list it under [retina] ignore"
        return self._unwatched

    @property
    def outage(self) -> str | None:
        """Why no change in the folder, or in a disk below it, can be seen now."""
        if isinstance(self._identity, str):
            return self._identity
        return self.trouble if self._unmounted or self.path in self._unreadable else None

    def is_available(self) -> bool:
        """Whether the folder that was scanned is still there. If not, a missing file is no deletion."""
        return not isinstance(self._identity, str) and self._identify() == self._identity

    def is_unmounted(self, path: str) -> bool:
        """Whether the path is on a mount below this folder that is not there now."""
        return any(is_under(path, mount) and not disk.is_mount(mount) for mount in self._mounts)

    def needs_scan(self) -> bool:
        """Whether it or a mount below it has appeared, gone or been replaced, none of which sends an event."""
        identity = self._identify()
        blind = not (isinstance(identity, str) or self.polled or self._around.watcher.sees(self.path))
        if blind or identity != self._identity:
            return True
        return not isinstance(identity, str) and self._unmounted != self._mounts - self._mounted()

    def scan(self, *, rewatch: bool = True) -> Iterator[Difference]:
        """Every path that differs from the index. With `rewatch`, a root that fell back to polling tries again."""
        began = time.thread_time()
        is_old = self._around.baseline.begin(self.path)
        before, self._identity = self._identity, self._identify()
        if isinstance(self._identity, str):
            self._around.watcher.keep(self.path, ())
            if is_old and self._identity == _MISSING:  # so whatever it has when it appears is news
                self._around.baseline.finish(self.path, None)
            return
        if rewatch or before != self._identity:
            self.polled, self._unwatched = self._always_poll or disk.is_remote(self.path), ""
        visited: set[str] = set()
        yield from self.scan_below(self.path, is_old, visited)
        self._around.watcher.keep(self.path, () if self.polled else visited)
        if not self._around.stopping():
            self._around.baseline.finish(self.path, self._identity[0])
        self.poll_period = max(2.0, 50 * (time.thread_time() - began))

    def scan_below(
        self, top: str, is_old: IsOld | None = None, visited: set[str] | None = None
    ) -> Iterator[Difference]:
        if isinstance(self._identity, str):
            return
        index = self._around.index
        indexed = index.folders_under(top)
        self._unreadable = {folder for folder in self._unreadable if not is_under(folder, top)}
        visited = set() if visited is None else visited
        self._check_mounts()
        is_there = top == self.path or not (disk.is_link(top) or disk.as_on_disk(top, self.path) != top)
        stack = [top] if is_there else []
        while stack and not self._around.stopping():
            folder = stack.pop()
            if not self.ignore.folder(folder) and (found := self._list(folder, stack)) is not None:
                visited.add(folder)
                known = index.stats_in(folder) if folder in indexed else {}
                if any(is_under(folder, mount) for mount in self._unmounted):
                    known = {name: known[name] for name in known.keys() & found.keys()}
                yield from self._compare(folder, found, known, is_old)
        for folder in sorted(indexed - visited) if not stack else ():
            if not any(is_under(folder, skipped) for skipped in (*self._nested, *self._unreadable, *self._unmounted)):
                yield from self._compare(folder, {}, index.stats_in(folder), None)

    def _check_mounts(self) -> None:
        """Find the mounts that are away. One is forgotten if it is ignored, or if no files are missing for it."""
        index, baseline, mounted = self._around.index, self._around.baseline, self._mounted()
        self._unmounted = {
            mount
            for mount in self._mounts - mounted
            if not self.ignore.folder(mount) and index.folders_under(mount) and not baseline.finds_files(mount, mount)
        }
        self._remember_mounts(mounted | self._unmounted)

    def _mounted(self) -> set[str]:
        return set(filter(disk.is_mount, self._mounts))

    def _remember_mounts(self, mounts: set[str]) -> None:
        if mounts != self._mounts:
            self._mounts = mounts
            self._around.baseline.put_mounts(self.path, mounts)

    def _compare(
        self, folder: str, found: dict[str, Stat], known: dict[str, Stat], is_old: IsOld | None
    ) -> Iterator[Difference]:
        if found == known:
            return
        prefix = folder.rstrip(os.sep) + os.sep
        old, ignored = [], []
        for name in [*found, *(known.keys() - found.keys())]:
            if (stat := found.get(name)) == known.get(name) or (not stat and icloud_stub(name) in found):
                continue
            if self.ignore.file(path := prefix + name):
                ignored += [path] if name in known else []
            elif stat and is_old and name not in known and is_old(path, stat):
                old.append((path, Version(stat)))
            else:
                yield path, stat
        if old:
            self._around.index.put(old)
        if ignored:
            self._around.index.remove(ignored)

    def _list(self, folder: str, subfolders: list[str]) -> dict[str, Stat] | None:
        try:
            files, below = disk.list_folder(folder, self._watch)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self._unreadable.add(folder)
            return None
        if folder != self.path and disk.is_mount(folder):
            self._remember_mounts(self._mounts | {folder})
        subfolders += sorted((path for path in below if path not in self._nested), reverse=True)
        return files

    def _watch(self, folder: str) -> None:
        try:
            if not self.polled:
                self._around.watcher.watch(self.path, folder)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG):
                fix = f"raise {_EXHAUSTED[error.errno]}" if error.errno in _EXHAUSTED else error.strerror
                self.polled, self._unwatched = True, f"it can't be watched, so it is polled ({fix})"

    def _identify(self) -> tuple[int, int] | str:
        """Its device and inode, or why it is unavailable."""
        try:
            identity = disk.identify(self.path)
            if identity == self._identity or disk.names_in(self.path):
                return identity
        except FileNotFoundError:
            return _MISSING
        except OSError as error:
            return f"it can't be read: {error.strerror}"
        moved = self._around.baseline.device(self.path) not in (None, identity[0])
        if moved and self._around.index.folders_under(self.path):
            return "it is empty and on another device than before, so it looks unmounted"
        return identity
