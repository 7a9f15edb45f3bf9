"""The file index: the last version seen of every watched file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pulse_actors.store.database import Database, pack, unpack


class Stat(NamedTuple):
    """The cheap test of whether a file may have changed."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int

    @property
    def stamp(self) -> tuple[int, int]:
        """The part that a rename leaves as it is, and a write does not."""
        return self.size, self.mtime_ns


class Version(NamedTuple):
    stat: Stat
    digest: bytes | None = None
    unfinished: float | None = None
    subject: bytes | None = None
    """The identity that the file keeps through renames. For a file of the baseline it is None, which means its path."""


class FileIndex:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, path: str) -> Version | None:
        row = self._db.row(f"SELECT {_VERSION} FROM files WHERE folder = ? AND name = ?", *_key(path))
        return _version(path, row) if row else None

    def get_many(self, paths: Iterable[str]) -> dict[str, Version]:
        """Those of the files that it has, with far fewer queries than `get` would take."""
        names = defaultdict(list)
        for folder, name in map(_key, paths):
            names[folder].append(name)
        found = {}
        for folder, all_names in names.items():
            for start in range(0, len(all_names), _AT_ONCE):
                asked = all_names[start : start + _AT_ONCE]
                sql = f"SELECT name, {_VERSION} FROM files WHERE folder = ? AND name IN ({', '.join('?' * len(asked))})"
                for name, *row in self._db.rows(sql, folder, *asked):
                    path = unpack(folder) + os.sep + unpack(name)
                    found[path] = _version(path, row)
        return found

    def stats_in(self, folder: str) -> dict[str, Stat]:
        """By name. A file that is still changing gets a stat that matches nothing."""
        rows = self._db.rows(
            "SELECT name, iif(unfinished IS NULL, size, -1), mtime_ns, ctime_ns, inode FROM files WHERE folder = ?",
            pack(folder.rstrip(os.sep)),
        )
        return {row[0].decode("utf-8", "surrogatepass"): row[1:] for row in rows}

    def folders_under(self, top: str) -> set[str]:
        """The folders at or below `top` that hold indexed files."""
        rows = self._db.rows(f"SELECT DISTINCT folder FROM files WHERE {_UNDER}", *_bounds(top))
        return {unpack(folder) or os.sep for (folder,) in rows}

    def paths_under(self, top: str) -> list[str]:
        return _paths(self._db.rows(f"SELECT folder, name FROM files WHERE {_UNDER}", *_bounds(top)))

    def without_events(self, top: str) -> list[str]:
        """The files at or below `top` of which the journal has nothing."""
        sql = f"""SELECT folder, name FROM files WHERE {_UNDER}
                  AND NOT EXISTS (SELECT 1 FROM events WHERE location = CAST(folder || '/' || name AS BLOB))"""
        return _paths(self._db.rows(sql, *_bounds(top)))

    def twins(self, version: Version) -> dict[str, Version]:
        """A few of the files with its size, mtime and content."""
        rows = self._db.rows(
            "SELECT folder, name FROM files WHERE size = ? AND mtime_ns = ? AND digest = ? LIMIT 10",
            *(*version.stat.stamp, version.digest),
        )
        return {path: twin for path in _paths(rows) if (twin := self.get(path))}

    def rename(self, old: str, new: str) -> None:
        """The folder `old` goes by the name `new` from now on."""
        for folder in self.folders_under(old):
            renamed = new + folder[len(old) :]
            self._db.run(
                """UPDATE OR REPLACE files SET subject = coalesce(subject, CAST(folder || '/' || name AS BLOB)),
                   folder = ? WHERE folder = ?""",
                *(pack(renamed), pack(folder)),
            )

    def sample(self, top: str, count: int) -> dict[str, Version]:
        """Some of the files at or below `top`, the longest unchanged first."""
        sql = f"SELECT folder, name FROM files WHERE {_UNDER} ORDER BY mtime_ns LIMIT ?"
        return {path: known for path in _paths(self._db.rows(sql, *_bounds(top), count)) if (known := self.get(path))}

    def unread(self, top: str, limit: int) -> list[str]:
        """Files at or below `top` that have no digest yet."""
        rows = self._db.rows(
            f"SELECT folder, name FROM files INDEXED BY files_unread WHERE digest IS NULL AND {_UNDER} LIMIT ?",
            *_bounds(top),
            limit,
        )
        return _paths(rows)

    def put(self, versions: Iterable[tuple[str, Version]]) -> None:
        rows = ((*_key(path), *version.stat, *version[1:]) for path, version in versions)
        self._db.run_many(
            """REPLACE INTO files (folder, name, size, mtime_ns, ctime_ns, inode, digest, unfinished, subject)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            rows,
        )

    def remove(self, paths: Iterable[str]) -> None:
        self._db.run_many("DELETE FROM files WHERE folder = ? AND name = ?", map(_key, paths))

    def mark_unsettled(self, paths: Iterable[str], now: float) -> None:
        """Something is happening to these files, so a wake that would name them should wait for the news."""
        self._db.run_many("INSERT OR IGNORE INTO unsettled VALUES (?, ?)", ((pack(path), now) for path in paths))

    def forget_unsettled(self) -> None:
        self._db.run("DELETE FROM unsettled")

    def mark_settled(self, paths: Iterable[str]) -> None:
        self._db.run_many("DELETE FROM unsettled WHERE location = ?", ((pack(path),) for path in paths))

    def remove_folder(self, folder: str) -> None:
        self._db.run("DELETE FROM files WHERE folder = ?", pack(folder.rstrip(os.sep)))


_AT_ONCE = 50
_VERSION = "size, mtime_ns, ctime_ns, inode, digest, unfinished, subject"
_UNDER = "folder >= ?1 AND folder < ?3 AND (folder = ?1 OR folder >= ?2)"


def _version(path: str, row: Sequence[Any]) -> Version:
    digest, unfinished, subject = row[4:]
    return Version(Stat(*row[:4]), digest, unfinished, subject or pack(path))


def _bounds(top: str) -> tuple[bytes, bytes, bytes]:
    top = top.rstrip(os.sep)
    return pack(top), pack(top + os.sep), pack(top + chr(ord(os.sep) + 1))


def _paths(rows: Iterable[tuple[bytes, bytes]]) -> list[str]:
    return [unpack(folder) + os.sep + unpack(name) for folder, name in rows]


def _key(path: str) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(os.sep)
    return pack(folder), pack(name)
