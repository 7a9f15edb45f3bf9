"""The running schedule: which pulses are due, and what has yet to be saved. It has no clock and does no I/O."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping

from pulse_actors.autonomic.entry import PulseEntry, Update
from pulse_actors.autonomic.file import Record
from pulse_actors.autonomic.runner import PUNCTUAL
from pulse_actors.autonomic.schedule import Every, iso
from pulse_actors.errors import ConfigError
from pulse_actors.messages import PulseAlert

LONGEST_STEP_BACK = 3 * 3600
"""After the clock is set back by less, a cron pulse doesn't repeat the times that it has served."""


class Agenda:
    """`troubled(id, detail)` hears how each new or changed pulse is doing, with None for a pulse that is fine."""

    def __init__(self, troubled: Callable[[str, str | None], None]) -> None:
        self.records: dict[str, Record] = {}
        self.alerts: list[PulseAlert] = []
        """To be recorded before anything is saved."""
        self._troubled = troubled
        self._read: Callable[[Record], PulseEntry] | None = None
        self._entries: dict[str, PulseEntry] = {}
        self._busy: set[str] = set()
        self._times: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []
        self._updates: dict[str, Update] = {}
        self._expired: set[str] = set()

    @property
    def unsaved(self) -> bool:
        return bool(self._updates or self._expired)

    def merged_into(self, records: Mapping[str, Record]) -> dict[str, Record]:
        """`records` with what is unsaved."""
        merged = dict(records)
        for id_, update in self._updates.items():
            if id_ in merged:
                merged[id_] = update.applied_to(merged[id_])
        for id_ in self._expired:
            if id_ in merged and merged[id_].get("expiresAt") == self.records[id_].get("expiresAt"):
                del merged[id_]
        return merged

    def saved(self) -> None:
        self._updates.clear()
        self._expired.clear()

    def load(self, records: Mapping[str, Record], read: Callable[[Record], PulseEntry], now: float) -> None:
        """Only records that differ are read again, unless `read` itself is another."""
        same_rules, self._read = read == self._read, read
        for id_ in self.records.keys() - records.keys():
            del self.records[id_]
            for table in (self._entries, self._times, self._updates):
                table.pop(id_, None)
            self._expired.discard(id_)
            self._troubled(id_, None)
        for id_, record in records.items():
            if not (same_rules and self.records.get(id_) == record):
                self._put(id_, record, now)

    def logs(self) -> set[str]:
        """The instructions of the log pulses that may write anywhere."""
        entries = self._entries.values()
        return {e.pulse.instruction for e in entries if e.pulse.type == "log" and e.history.origin != "agent"}

    def next_time(self) -> float:
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def take_due(self, now: float) -> Iterator[PulseEntry]:
        """Each is left alone until `release` is called for it, so that it never overlaps itself."""
        while self.next_time() <= now + 0.001:
            id_ = heapq.heappop(self._heap)[1]
            del self._times[id_]
            if self.runnable(id_, now):
                self._busy.add(id_)
                yield self._entries[id_]
            elif self._entries[id_].history.origin != "config":  # a declared one stays, or it would start again
                self._expired.add(id_)

    def runnable(self, id_: str, now: float) -> PulseEntry | None:
        """The pulse as it now stands, if it should run."""
        entry = self._entries.get(id_)
        wanted = entry and (entry.requested or entry.due <= now + 0.001) and now <= entry.end + PUNCTUAL
        return entry if wanted else None

    def is_rejected(self, id_: str) -> bool:
        entry = self._entries.get(id_)
        return bool(entry and entry.is_rejected)

    def release(self, id_: str, now: float, update: Update | None = None, alert: PulseAlert | None = None) -> None:
        self._busy.discard(id_)
        if id_ not in self.records:
            return
        if alert and not self.is_rejected(id_):
            self.alerts.append(alert)
        if update:
            self._apply(id_, update, now)
        else:
            self._put(id_, self.records[id_], now)

    def set_back(self, seconds: float, now: float) -> None:
        """The wall clock lost `seconds`. Intervals are elapsed time, so they move with it."""
        for id_, entry in list(self._entries.items()):
            if isinstance(entry.schedule, Every):
                self._apply(id_, entry.update(last_due=iso(max(entry.anchor - seconds, 0))), now)
            else:
                self._put(id_, entry.record, now)

    def _apply(self, id_: str, update: Update, now: float) -> None:
        record = update.applied_to(self.records[id_])
        if record is not self.records[id_]:
            self._updates[id_] = update.after(self._updates.get(id_))
        self._put(id_, record, now)

    def _put(self, id_: str, record: Record, now: float) -> None:
        assert self._read
        self.records[id_] = record
        self._expired.discard(id_)
        try:
            entry = self._entries[id_] = self._read(record)
        except ConfigError as error:
            self._entries.pop(id_, None)
            self._times.pop(id_, None)
            self._troubled(id_, f"is not valid, and doesn't run: {'; '.join(error.problems)}")
            return
        if entry.anchor > now + (PUNCTUAL if isinstance(entry.schedule, Every) else LONGEST_STEP_BACK):
            self._apply(id_, entry.update(last_due=iso(now)), now)
        else:
            self._troubled(id_, _trouble(entry))
            self._schedule(id_, entry)

    def _schedule(self, id_: str, entry: PulseEntry) -> None:
        time = 0.0 if entry.requested else min(entry.due, entry.end)
        if id_ in self._busy or time == math.inf:
            self._times.pop(id_, None)
        elif self._times.get(id_) != time:
            self._times[id_] = time
            heapq.heappush(self._heap, (time, id_))


def _trouble(entry: PulseEntry) -> str | None:
    if entry.awaits_approval:
        return "was set by an agent, and awaits `pulse-actors pulses approve`"
    if not entry.is_rejected and (result := entry.history.last_result) and result.status == "failed":
        return f"its last run failed: {result.summary}"
    return None
