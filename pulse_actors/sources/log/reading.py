"""Reads the new entries of one file, and moves its cursor past them."""

import codecs
import sys
from collections.abc import Iterator

from pulse_actors.errors import SourceError
from pulse_actors.sources.log.cursors import CONTEXT, Cursor
from pulse_actors.sources.log.entries import LogEntry, cut_before, entries
from pulse_actors.sources.log.repeats import Matches

BLOCK = 262_144
"""Bytes that are read at a time. A longer entry is cut in two."""
SETTLE = 1.0
"""The last entry may still get a stack trace until the file has been quiet for this many seconds."""
ABANDONED = 60.0
"""After this many quiet seconds, a last line that matches is reported even though it has no line break."""


def read(cursor: Cursor, matches: Matches, quiet: float) -> Iterator[bool]:
    """Add the new entries to `matches`, given that the file has not changed for `quiet` seconds.

    After each block, the cursor and the matches agree, and it yields whether a matching entry is waiting to settle.
    """
    file = cursor.file
    with file.open() as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise SourceError("it is in UTF-16, and logs are read as UTF-8")
        stream.seek(max(cursor.offset - CONTEXT, 0))
        before, data = stream.read(min(cursor.offset, CONTEXT)), b""
        if not cursor.is_after(before):
            return  # It was truncated a moment ago.
        at_end, end = False, sys.maxsize if file.is_compressed else file.size  # What is written now can wait.
        while not at_end:
            data += stream.read(max(min(BLOCK, end - cursor.offset) - len(data), 0))
            at_end, found, waiting = len(data) < BLOCK, list[LogEntry](), False
            if used := _not_text(cursor, data):
                at_end = False
            elif at_end:
                used, found, waiting = _last_block(data, matches, ABANDONED if file.is_compressed else quiet)
            else:
                used, found = _full_block(cursor, data)
            for entry in found:
                matches.add(file.log, entry)
            before, data = (before + data[:used])[-CONTEXT:], data[used:]
            cursor.move(cursor.offset + used, before)
            cursor.finished = at_end and not data
            yield waiting


def _not_text(cursor: Cursor, data: bytes) -> int:
    """How many bytes to skip: the rest of an overlong line, or the hole that a writer leaves in a truncated file."""
    if cursor.in_long_line and data:
        line = data.splitlines(keepends=True)[0]
        cursor.in_long_line = not line.endswith((b"\n", b"\r"))
        return len(line)
    return len(data) - len(data.lstrip(b"\0"))


def _full_block(cursor: Cursor, data: bytes) -> tuple[int, list[LogEntry]]:
    """The bytes to take and the entries in them. The last two entries are left, since more may join them into one."""
    whole = _whole_lines(data)
    found = entries(data[:whole])
    if len(found) > 2 and (cut := cut_before(found, len(found) - 2)):
        return found[cut].start, found[:cut]
    if whole:
        return whole, found
    cursor.in_long_line = True
    return len(data), entries(data)


def _last_block(data: bytes, matches: Matches, quiet: float) -> tuple[int, list[LogEntry], bool]:
    if quiet >= ABANDONED and (found := entries(data)) and matches.wants(found[-1]):
        return len(data), found, False
    whole = _whole_lines(data)
    found = entries(data[:whole])
    in_mid_trace = data[whole:].startswith((b"  ", b"\t")) and quiet < ABANDONED
    if found and (quiet < SETTLE or in_mid_trace):
        cut = cut_before(found, len(found) - 1)
        return found[cut].start, found[:cut], any(map(matches.wants, found[cut:]))
    return whole, found, False


def _whole_lines(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
