"""Splits a log into entries, and groups the entries of one kind. An entry is a line with its stack trace, if any."""

import re
from dataclasses import dataclass, field
from itertools import accumulate, compress

from pulse_actors import regexes
from pulse_actors.content.kinds import abridged, pattern_of
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.sources.lines import MAX_LINE, decoded, shortened
from pulse_actors.text import count

_TRACEBACK = "Traceback (most recent call last):"
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_ALWAYS_CONTINUES = ("Caused by:", "Stack trace:", "stack backtrace:", *_CHAINED)
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception|Throwable)\b")
_PYTHON_EXCEPTION = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_GO_FRAME = re.compile(r"goroutine \d+ \[|created by |[\w./*()-]+\(.*\)$")
_LEVEL = re.compile(
    r"\b(?:FATAL|CRITICAL|ERROR|WARN(?:ING)?|NOTICE|INFO|DEBUG)\b"
    r"|(?:(?<=\[)|(?<=level=)|(?<=level\":\")|(?<=level\": \"))"
    r"(?:fatal|critical|error|warn(?:ing)?|notice|info|debug)\b"
)


@dataclass(slots=True)
class Entry:
    start: int
    """The offset of its first byte."""
    lines: list[str]


def entries(data: bytes) -> list[Entry]:
    """The entries in these lines, which may end in any of the three ways. Empty lines are left out."""
    raw = data.splitlines(keepends=True)
    lines = list(map(decoded, raw))
    starts, lines = compress(accumulate(map(len, raw), initial=0), lines), list(filter(None, lines))
    found: list[Entry] = []
    for start, line, following in zip(starts, lines, [*lines[1:], ""], strict=False):
        # Most lines start with a time, and a busy log can't afford a closer look at those.
        if found and line[0] not in "0123456789[{" and _continues(found[-1].lines, line, following):
            found[-1].lines.append(line)
        else:
            found.append(Entry(start, [line]))
    return found


def _continues(entry: list[str], line: str, following: str) -> bool:
    if _is_indented(line):
        return _indent(line) > _indent(entry[0])
    if line.startswith(_ALWAYS_CONTINUES):
        return True
    if line == _TRACEBACK:
        return len(entry) == 1 or entry[-1].startswith(_CHAINED)
    if _is_indented(entry[-1]) and _TRACEBACK in entry and _PYTHON_EXCEPTION.match(line):
        return True
    if following.lstrip().startswith("at "):  # Java and JavaScript name the exception first.
        return len(entry) == 1 and bool(_EXCEPTION.match(line))
    return entry[0].startswith(("panic:", "fatal error:")) and bool(_GO_FRAME.match(line))


def _is_indented(line: str) -> bool:
    """One space is not enough, because some logs align ` INFO` with `ERROR`."""
    return line.startswith(("\t", "  ", " at "))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@dataclass
class Group:
    """The entries of one kind that one look at a log has found."""

    headline: str
    count: int = 0
    _first: list[str] = field(default_factory=list)
    _room: int = MAX_TEXT * 2 // 3
    _last: str = ""

    def add(self, lines: list[str]) -> None:
        self.count += 1
        self._last = "\n".join(lines)
        self._room -= len(self._last) + 1
        if self._room >= 0 or not self._first:
            self._first.append(self._last)

    @property
    def title(self) -> str:
        return shortened(self.headline, MAX_TITLE)

    @property
    def text(self) -> str:
        """As many entries as fit, and the last one."""
        first, more = "\n".join(self._first), self.count - len(self._first)
        if not more:
            return _without_middle(first, MAX_TEXT)
        first = f"{_without_middle(first, MAX_TEXT * 2 // 3)}\n[{count(more, 'more time')}, and last:]\n"
        return first + _without_middle(self._last, MAX_TEXT - len(first))

    @property
    def level(self) -> str | None:
        found = _LEVEL.search(self._first[0][:MAX_TITLE])
        return {"warn": "warning"}.get(found[0].lower(), found[0].lower()) if found else None


class Groups:
    """Collects the entries that match, by their log and their kind."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._groups: dict[tuple[str, str], Group] = {}

    def __len__(self) -> int:
        return len(self._groups)

    def _search(self, line: str) -> bool:
        """A line that takes too long to test is reported, so that none is lost."""
        try:
            return regexes.search(self._pattern, line)
        except TimeoutError:
            return True

    def matches(self, entry: Entry) -> bool:
        return any(map(self._search, entry.lines))

    def add(self, log: str, entry: Entry) -> None:
        if not self.matches(entry):
            return
        # A crash can follow any line, so the lines before the first that matches say nothing about the kind.
        lines = entry.lines[next(number for number, line in enumerate(entry.lines) if self._search(line)) :]
        headline = lines[-1] if lines[0] == _TRACEBACK else lines[0]
        trace = pattern_of("\n".join(lines)[-MAX_LINE:]) if len(lines) > 1 else ""
        pattern = abridged(pattern_of(headline), trace)
        self._groups.setdefault((log, pattern), Group(headline.strip())).add(entry.lines)

    def take(self) -> dict[tuple[str, str], Group]:
        taken, self._groups = self._groups, {}
        return taken


def _without_middle(text: str, limit: int) -> str:
    """A long stack trace says most at its two ends."""
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"
