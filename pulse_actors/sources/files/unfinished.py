"""Files that scanners and browsers make in stages, and the signs that a stage is still to come."""

import contextlib
import os
import re
import time
from collections.abc import Callable

from pulse_actors.sources.files import disk
from pulse_actors.sources.files.ignore import PARTIAL_SUFFIXES
from pulse_actors.store.files import Stat

EMPTY_WAIT = 2.0
"""An empty file is often filled a moment later, so it must stay empty this long."""
DOCUMENT_WAIT = 15.0
"""How long a document that is empty or lacks its end must stay so before it is reported as it is."""

_ZIPS = (".zip", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".pages", ".numbers")
_NEVER_EMPTY = (
    *(".pdf", ".doc", ".xls", ".ppt", ".rtf", ".eml", *_ZIPS, ".gz", ".7z", ".rar", ".dmg"),
    *(".jpg", ".jpeg", ".png", ".gif", ".tif", ".tiff", ".heic", ".webp", ".mp3", ".m4a", ".wav", ".mp4", ".mov"),
)
_FORMATS = (  # the extensions, how such a file begins, and what a whole one has near its end
    ((".pdf",), re.compile(rb"%PDF-.*?\d+ \d+ obj", re.DOTALL), b"%%EOF"),
    (_ZIPS, re.compile(rb"PK\x03\x04"), b"PK\x05\x06"),
    ((".png",), re.compile(rb"\x89PNG\r\n\x1a\n....IHDR", re.DOTALL), b"IEND"),
    ((".jpg", ".jpeg"), re.compile(rb"\xff\xd8\xff"), b"\xff\xd9"),
)


def least_quiet(path: str, stat: Stat, ends_of: Callable[[str, Stat], tuple[bytes, bytes]]) -> float:
    """For how many seconds the file must stay as it is, going by what it holds."""
    name = path.lower()
    if stat.size == 0:
        return DOCUMENT_WAIT if name.endswith(_NEVER_EMPTY) else EMPTY_WAIT
    for extensions, beginning, end in _FORMATS:
        if name.endswith(extensions):
            head, tail = ends_of(path, stat)
            return DOCUMENT_WAIT if beginning.match(head) and end not in tail else 0
    return 0


class Downloads:
    """The downloads that have been under way in the last day. Each folder is listed once, when it is asked about."""

    def __init__(self) -> None:
        self._by_folder: dict[str, set[tuple[str, str]]] = {}

    def will_replace(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        if folder not in self._by_folder:
            self._by_folder[folder] = _partial_files(folder)
        return _stem_and_extension(name) in self._by_folder[folder]


def _stem_and_extension(name: str) -> tuple[str, str]:
    """What a download's partial file shares with its final name. Firefox puts a random word between the two."""
    return name.partition(".")[0], name.rpartition(".")[2]


def _partial_files(folder: str) -> set[tuple[str, str]]:
    found = set()
    for name in disk.names_in(folder or os.sep):
        if name.endswith(PARTIAL_SUFFIXES):
            with contextlib.suppress(OSError):
                if (stat := disk.stat_of(folder + os.sep + name)) and stat.mtime_ns / 1e9 > time.time() - 86400:
                    found.add(_stem_and_extension(name.rpartition(".")[0]))
    return found
