"""Splits a log into entries. An entry is a line with its stack trace, if any."""

import re
from dataclasses import dataclass
from itertools import accumulate, compress

from pulse_actors.sources.lines import decoded
from pulse_actors.sources.log import prefixes

TRACEBACK = "Traceback (most recent call last):"

_INTERLEAVED = 20
"""How many entries of other writers may stand between two lines of a trace."""
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_ALWAYS_CONTINUES = ("Caused by:", "Stack trace:", "stack backtrace:", *_CHAINED)
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception|Throwable)\b")
_PYTHON_EXCEPTION = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_GO_FRAME = re.compile(r"goroutine \d+ \[|created by |[\w./*()-]+\(.*\)$")


@dataclass(slots=True)
class LogEntry:
    start: int
    """The offset of its first line."""
    last_start: int
    """The offset of its last line. Other writers' lines may lie between the two."""
    writer: str | None
    lines: list[str]
    messages: list[str]
    """The lines without a collector's prefix."""


def entries(data: bytes) -> list[LogEntry]:
    """The entries in these lines, which may end in any of the three ways. Empty lines are left out."""
    raw = data.splitlines(keepends=True)
    lines = list(map(decoded, raw))
    starts, lines = compress(accumulate(map(len, raw), initial=0), lines), list(filter(None, lines))
    writers, messages = prefixes.split_all(lines)
    found: list[LogEntry] = []
    rows = zip(starts, lines, writers, messages, [*messages[1:], ""], strict=False)
    for start, line, writer, message, following in rows:
        # Most lines start with a time, and a busy log can't afford a closer look at those.
        if (not message or message[0] not in "0123456789[{") and (entry := _latest_of(writer, found)):
            if not message and len(entry.lines) > 1:  # An empty line in a trace.
                entry.last_start = start
                continue
            if message and _continues(entry.messages, message, following):
                entry.last_start = start
                entry.lines.append(line)
                entry.messages.append(message)
                continue
        found.append(LogEntry(start, start, writer, [line], [message]))
    return found


def cut_before(found: list[LogEntry], index: int) -> int:
    """The last index, up to this one, at which the entries can be cut without cutting through one of them."""
    for earlier in reversed(range(index)):
        if found[earlier].last_start > found[index].start:
            index = earlier
    return index


def _latest_of(writer: str | None, found: list[LogEntry]) -> LogEntry | None:
    for entry in reversed(found[-_INTERLEAVED:]):
        if writer in (None, entry.writer):
            return entry
    return None


def _continues(entry: list[str], line: str, following: str) -> bool:
    if _is_indented(line):
        return _indent(line) > _indent(entry[0])
    if line.startswith(_ALWAYS_CONTINUES):
        return True
    if line == TRACEBACK:
        return len(entry) == 1 or entry[-1].startswith(_CHAINED)
    if _is_indented(entry[-1]) and TRACEBACK in entry and _PYTHON_EXCEPTION.match(line):
        return True
    if following.lstrip().startswith("at "):  # Java and JavaScript name the exception first.
        return len(entry) == 1 and bool(_EXCEPTION.match(line))
    return entry[0].startswith(("panic:", "fatal error:")) and bool(_GO_FRAME.match(line))


def _is_indented(line: str) -> bool:
    """One space is not enough, because some logs align ` INFO` with `ERROR`."""
    return line.startswith(("\t", "  ", " at "))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
