"""Paths that the retina doesn't look at."""

import fnmatch
import os
import re
from collections.abc import Callable, Collection
from functools import lru_cache

from pulse_actors.paths import Gitignore

PARTIAL_SUFFIXES = (".part", ".partial", ".crdownload", ".download", ".opdownload")

_FILES = (
    *(f"*{suffix}" for suffix in PARTIAL_SUFFIXES),
    *("*.tmp", "*.temp", "*.aria2", ".com.google.chrome.*", ".org.chromium.*", ".goutputstream-*", ".nfs0*"),
    *("*.swp", "*.swo", "*.swx", "*~", "4913", ".#*", "#*#", "~$*", ".~lock.*"),  # editors and office suites
    *("thumbs.db", "desktop.ini", ".directory", ".fuse_hidden*", ".smbdelete*"),
    *(".ds_store", "._*", "icon\r", ".localized", ".apdisk", ".volumeicon.icns", ".com.apple.timemachine.*"),  # macOS
    *(".metadata_never_index", "*.sb-????????-??????", ".dat.nosync*", ".*.icloud"),
    *(".stfolder", ".stignore", ".dropbox", ".dropbox.attr", "*.!sync", "*.rsls", "*.rslsi"),  # sync tools
    *(".sync_*.db*", ".nextcloudsync.log", ".owncloudsync.log", ".*.~" + "[0-9a-f]*"),
    ".849c9593-d756-4e56-8d6e-42412f2a707b",  # OneDrive
    *("*@synoeastream", "*@synoresource"),
    ".*.*." + "[a-z0-9]" * 6,  # rsync
)
_FOLDERS = (
    *(".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", ".tox", ".*_cache"),
    *(".trash", ".trash-*", "*.download", ".pulse", "lost+found", "$recycle.bin", "system volume information"),
    *(".trashes", ".spotlight-v100", ".fseventsd", ".temporaryitems", ".documentrevisions-v100", "__macosx"),  # macOS
    *(".appledouble", ".appledb", ".appledesktop", "network trash folder", "*.sb-????????-??????"),
    *(".stfolder", ".stfolder.removed-*", ".stversions", ".dropbox.cache", ".sync", ".unison.*"),  # sync tools
    *(".tmp.drivedownload", ".tmp.driveupload", ".synologyworkingdirectory", ".debris"),
    *("@eadir", "#recycle", "#snapshot", "@tmp", "@recycle", "@recently-snapshot", ".@__*", ".@upload_cache"),  # NASes
    *(".recycle", ".snapshot", ".snapshots", ".zfs"),
)


def _any_of(globs: Collection[str]) -> Callable[[str], bool]:
    """A test of a name in any letter case. Most globs need no regular expression, which is slow to compile and run."""
    names = {glob for glob in globs if not _WILDCARD.search(glob)}
    endings = tuple(glob[1:] for glob in globs if glob[0] == "*" and not _WILDCARD.search(glob[1:]))
    others = sorted(set(globs) - names - {f"*{ending}" for ending in endings})
    match = re.compile("|".join(map(fnmatch.translate, others))).match

    def test(name: str) -> bool:
        name = name.lower()
        return name in names or name.endswith(endings) or bool(match(name))

    return test


_WILDCARD = re.compile(r"[*?[]")
_IS_IGNORED_FILE, _IS_IGNORED_FOLDER = _any_of(_FILES), _any_of(_FOLDERS)


def icloud_stub(name: str) -> str:
    """Up to macOS 13, iCloud Drive leaves a file of this name in the place of one that it evicts."""
    return f".{name}.icloud"


class Ignore:
    """The built-in names, the user's patterns (where `!` takes a built-in one back), and Pulse's own files."""

    def __init__(self, root: str, patterns: Collection[str], own: Collection[str] = ()) -> None:
        self._root = root
        self._start = len(root.rstrip(os.sep)) + 1
        self._patterns = Gitignore(patterns) if patterns else None
        self._own = own
        self.folder = lru_cache(maxsize=1024)(self._folder)

    def file(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        return self.folder(folder) or self._matches(path, name, is_folder=False)

    def _folder(self, path: str) -> bool:
        while len(path) >= self._start and path != self._root:
            parent, _, name = path.rpartition(os.sep)
            if self._matches(path, name, is_folder=True):
                return True
            path = parent
        return False

    def _matches(self, path: str, name: str, *, is_folder: bool) -> bool:
        if path in self._own:
            return True
        if self._patterns and (ignored := self._patterns.check(path[self._start :], is_folder=is_folder)) is not None:
            return ignored
        return _IS_IGNORED_FOLDER(name) if is_folder else _IS_IGNORED_FILE(name)
