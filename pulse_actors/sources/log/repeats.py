"""Collects the entries of a log that match, and groups those of one kind."""

import re
from dataclasses import dataclass, field

from pulse_actors import regexes
from pulse_actors.content.kinds import abridged, pattern_of
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.sources.lines import MAX_LINE, shortened
from pulse_actors.sources.log.entries import TRACEBACK, LogEntry
from pulse_actors.text import count

_LEVEL = re.compile(
    r"\b(?:FATAL|CRITICAL|ERROR|WARN(?:ING)?|NOTICE|INFO|DEBUG)\b"
    r"|(?:(?<=\[)|(?<=level=)|(?<=level\":\")|(?<=level\": \"))"
    r"(?:fatal|critical|error|warn(?:ing)?|notice|info|debug)\b"
)


@dataclass
class Repeats:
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


class Matches:
    """The entries that match a regular expression, by their log and their pattern."""

    def __init__(self, regex: str) -> None:
        self._regex = regex
        self._kinds: dict[tuple[str, str], Repeats] = {}

    def __len__(self) -> int:
        return len(self._kinds)

    def wants(self, entry: LogEntry) -> bool:
        return any(map(self._search, entry.lines))

    def add(self, log: str, entry: LogEntry) -> None:
        if not self.wants(entry):
            return
        shown = [_readable(entry.lines[0], entry.messages[0]), *entry.messages[1:]]
        # A crash can follow any line, so the lines before the first that matches say nothing about the kind.
        first = next((number for number, line in enumerate(entry.lines) if self._search(line)), 0)
        messages = entry.messages[first:]
        headline = messages[-1] if messages[0] == TRACEBACK else shown[first]
        trace = "\n".join([*messages, entry.writer or ""])[-MAX_LINE:] if len(shown) > 1 else ""
        pattern = abridged(pattern_of(headline), trace and pattern_of(trace))
        self._kinds.setdefault((log, pattern), Repeats(headline.strip())).add(shown)

    def take(self) -> dict[tuple[str, str], Repeats]:
        taken, self._kinds = self._kinds, {}
        return taken

    def _search(self, line: str) -> bool:
        """A line that takes too long to test is reported, so that none is lost."""
        try:
            return regexes.search(self._regex, line)
        except TimeoutError:
            return True


def _readable(line: str, message: str) -> str:
    """A prefix says when and where, but a record in JSON only obscures its message."""
    return message if message and line.startswith("{") else line


def _without_middle(text: str, limit: int) -> str:
    """A long stack trace says most at its two ends."""
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"
