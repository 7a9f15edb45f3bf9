"""What a file says: its title, its beginning, and the lines that an earlier version lacked."""

import codecs
import os
import stat
from typing import NotRequired, TypedDict

import webencodings

from pulse_actors.content.child import Unreadable
from pulse_actors.content.documents import MEDIA_TYPES, read_document
from pulse_actors.content.lines import beginning, hashes_of, lines_of, new_lines
from pulse_actors.messages.events import MAX_TITLE

TIMEOUT = 10.0
MAX_TEXT_FILE = 10_000_000
MAX_DOCUMENT = 100_000_000
_SMALL = 200_000
_HEAD = 4 * 4096
_SF_DATALESS = 0x40000000
_HTML = (".html", ".htm", ".xhtml")


class Reading(TypedDict):
    title: NotRequired[str | None]
    """The one that the file gives itself, if any."""
    beginning: NotRequired[str | None]
    added: NotRequired[str | None]
    """The lines that are new since the version whose hashes were given."""
    hashes: NotRequired[str]
    """Those of its lines, in hexadecimal. Documents have none."""
    problem: NotRequired[str]
    """Why it was not read."""


def is_placeholder(found: os.stat_result) -> bool:
    """Whether the file's content is only in the cloud, so that macOS would download it for whoever reads it."""
    return bool(getattr(found, "st_flags", 0) & _SF_DATALESS)


def is_document(path: str) -> bool:
    return _extension(path) in MEDIA_TYPES


def needs_child(path: str, size: int) -> bool:
    """Whether reading it takes a parser or much memory, and so must not be done in the daemon."""
    return is_document(path) or _extension(path) in _HTML or size > _SMALL


def check_readable(path: str) -> None:
    """Raises Unreadable if a quick look shows that the file is not worth a child's time."""
    _load(path, _HEAD)


def read_file(path: str, before: bytes | None = None) -> Reading:
    """`before` has the hashes of an earlier version's lines. Raises Unreadable."""
    data, extension = _load(path, MAX_DOCUMENT), _extension(path)
    if extension in MEDIA_TYPES:
        title, text = read_document(data, MEDIA_TYPES[extension])
    elif extension in _HTML:
        from pulse_actors.content import pages  # Only the child reads HTML, and the daemon starts sooner without it.

        title, text = pages.read_html(pages.decode(data, "text/html", None))
    else:
        title, text = None, webencodings.decode(data, "utf-8")[0]
    lines = lines_of(text)
    reading = Reading(title=beginning([" ".join((title or "").split())], MAX_TITLE), beginning=beginning(lines))
    if extension not in MEDIA_TYPES:
        reading["hashes"] = hashes_of(lines).hex()
        if before is not None:
            reading["added"] = beginning(new_lines(lines, before))
    return reading


def _load(path: str, most: int) -> bytes:
    """It follows no link, and can't block on a FIFO that has taken the file's place."""
    limit = MAX_DOCUMENT if is_document(path) else MAX_TEXT_FILE
    try:
        if is_placeholder(os.lstat(path)):
            raise Unreadable("it is only in the cloud, and Pulse doesn't download it")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode):
                raise Unreadable("it is not a regular file")
            head = file.read(_HEAD)
            if b"\0" in head and not (is_document(path) or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))):
                raise Unreadable("it is neither text nor a kind of document that Pulse reads")
            if found.st_size > limit:
                raise Unreadable(f"it is larger than {limit // 1_000_000} MB")
            return head + file.read(max(min(most, found.st_size) - len(head), 0))
    except OSError as error:
        raise Unreadable(f"it can't be opened: {error.strerror}") from None


def _extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()
