"""When a topology was running on a machine that was awake."""

from pulse_actors.store.marks import Marks

NOTE_PERIOD = 300.0
"""How often a running topology extends its stretch, and so the most that a kill leaves uncounted."""

_KIND = "uptime"


class Uptime:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks

    def note(self, start: float, end: float) -> None:
        self._marks.put(_KIND, repr(start), end)

    def seconds(self, since: float, now: float, *, running: bool) -> float:
        """Stretches that overlap, after the clock was set back, count once."""
        stretches = sorted([float(start), end] for start, end in self._marks.all(_KIND).items())
        if running and stretches:
            stretches[-1][1] += NOTE_PERIOD
        total = 0.0
        for start, end in stretches:
            total += max(min(end, now) - max(start, since), 0)
            since = max(since, end)
        return total

    def prune(self, before: float) -> None:
        for start, end in self._marks.all(_KIND).items():
            if end < before:
                self._marks.drop(_KIND, start)
