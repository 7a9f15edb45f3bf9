"""The source that gives a reminder before each occurrence in a calendar."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator
from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable

from pulse_actors.errors import SourceError
from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import MAX_TITLE
from pulse_actors.options import Duration, FilePath, Many, Period
from pulse_actors.sources import download
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.calendar.components import Calendar, calendars_in
from pulse_actors.sources.calendar.occurrences import Occurrence, between
from pulse_actors.sources.lines import digest, shortened

AHEAD = 4 * DAY
"""Reminders are worked out this far ahead, so they go on for two days at least while the calendar can't be read."""
LATEST = DAY
"""An occurrence that started while Pulse was down is still reported for this long, or for as long as it lasts.

This long after its end, it has gone.
"""
LONGEST_WAIT = 60.0
"""Timers stand still while the machine sleeps, so the wall clock is consulted this often."""
MOST_REMINDED = 10_000

_REMARKS = {"started": " (it has started)", "over": " (it has started, and is over)"}
_BROWSERS_ONLY = (
    "Microsoft 365 can answer so to all but browsers, "
    """so try headers = { User-Agent = "…" } with the User-Agent of your browser"""
)


class CalendarSource(SourceActor):
    """A poll reads the calendar. Reminders come from a timer, so they are on time whatever the interval."""

    class Options(SourceActor.Options):
        url: download.Url | None = Field(default=None, repr=False)
        path: FilePath | None = None
        headers: dict[str, str] = Field(default_factory=dict, repr=False)
        timeout: Period = 30
        before: Annotated[Duration, Field(le=366 * DAY)] = 900
        interval: Period = 300
        me: Many[str] = ()
        """The owner's addresses, by which a declined invitation is known."""

        @model_validator(mode="after")
        def _has_one_place(self) -> Self:
            if (self.url is None) == (self.path is None):
                raise ValueError("give either url or path")
            return self

    traits = Traits(
        noun="calendar reminder",
        question=(
            "The calendar has an event at {features.start} ({features.stage}). "
            "Is there anything to prepare, or anyone to tell?"
        ),
        stateful=True,
        alarm=True,
        read_only=True,
        learn_features=("organizer", "place"),
        scope=("url", "path"),
    )

    options: Options

    def open(self) -> None:
        self._calendars: list[Calendar] = []
        self._conditions: dict[str, str] = {}
        self._planned_for, self._planned_at = object(), 0.0
        self._plan: dict[str, Occurrence] = {}
        self._problems: list[str] = []
        self._reminded = {event.location: event for event in self.standing(MOST_REMINDED)}
        self._timer: DisposableBase = Disposable()

    def close(self) -> None:
        self._timer.dispose()

    def poll(self) -> None:
        now = self.clock.now()
        self._read()
        basis = self._calendars, self.zone, datetime.fromtimestamp(now, self.zone).utcoffset()
        if basis != self._planned_for or not 0 <= now - self._planned_at < AHEAD / 2:
            self._make_plan(now)
            self._planned_for, self._planned_at = basis, now
        self._remind()
        self.emit(checkpoint={"read_at": now})
        if self._problems:
            more = f"; and {len(self._problems) - 3:,} more" if len(self._problems) > 3 else ""
            self.warn("; ".join(self._problems[:3]) + more)

    def _read(self) -> None:
        options = self.options
        if options.path:
            self._calendars = calendars_in(_contents(str(options.path)))
            return
        try:
            answer = download.get(str(options.url), options.headers, self._conditions, options.timeout, self.stopping)
        except download.FetchError as error:
            if error.status == 500 and not error.after and "user-agent" not in map(str.lower, options.headers):
                raise SourceError(f"{error}; {_BROWSERS_ONLY}") from None
            raise
        if not answer.is_unchanged:
            self._calendars = calendars_in(answer.body, answer.charset)
            self._conditions = download.conditions_from(answer)

    def _make_plan(self, now: float) -> None:
        """An occurrence that had started by the last read is in the plan only if its reminder has been given."""
        options = self.options
        read_at = min((self.checkpoint or {}).get("read_at", now), now)
        until = now + options.before + options.interval + AHEAD
        found, self._problems = between(self._calendars, options.me, now - LATEST, until, self.zone, self.stopping)
        located = self._located(found)
        self._plan = {at: each for at, each in located if each.start >= read_at or at in self._reminded}

    def _located(self, occurrences: list[Occurrence]) -> Iterator[tuple[str, Occurrence]]:
        """An occurrence is known by its title and start, since some servers make up new UIDs for every download."""
        twins = Counter[str]()
        for each in occurrences:
            location = (
                f"{self.first_name}/{datetime.fromtimestamp(each.start, self.zone):%Y-%m-%dT%H:%M}/{digest(each.title)}"
            )
            twins[location] += 1
            yield location if twins[location] == 1 else f"{location}-{twins[location]}", each

    def _remind(self) -> None:
        """Give the reminders that are due, keep the given ones true, and set the timer for the next."""
        now = self.clock.now()
        before = math.inf if self.source_spec.sample else self.options.before  # A preview shows those to come, too.
        self._plan = {at: each for at, each in self._plan.items() if now < each.end + LATEST}
        due = {at: each for at, each in self._plan.items() if each.start - before <= now or at in self._reminded}
        events = [self.gone(location) for location in self._reminded.keys() - due.keys()]
        events += filter(None, (self._update(location, each, now) for location, each in due.items()))
        if events:
            self.emit(*events)
        latest = self._reminded | {event.location: event for event in events}
        self._reminded = {location: event for location, event in latest.items() if location in due}
        self._timer.dispose()
        if self._plan:
            waits = [each.start - before - now for location, each in self._plan.items() if location not in due]
            self._timer = self.call_later(min([*waits, LONGEST_WAIT]), self._remind)

    def _update(self, location: str, occurrence: Occurrence, now: float) -> SignalEvent | None:
        """The reminder if it is still to be given, or else a quiet correction if it needs one."""
        event, given = self._reminder(location, occurrence, now), self._reminded.get(location)
        if not given:
            return event if now < max(occurrence.start + LATEST, occurrence.end) else None
        if (event.text, event.features) == (given.text, given.features):
            return None
        return replace(event, delta_type="modified", timestamp=given.timestamp, quiet=True)

    def _reminder(self, location: str, occurrence: Occurrence, now: float) -> SignalEvent:
        """Its text has no labels, weekdays or months, since the model would learn from those words."""
        start, end = (datetime.fromtimestamp(at, self.zone) for at in (occurrence.start, occurrence.end))
        stage = _stage(occurrence, now)
        when = _when(start, end, all_day=occurrence.all_day) + _REMARKS.get(stage, "")
        details = filter(None, (when, occurrence.links, occurrence.place, occurrence.organizer))
        features = {"start": start.isoformat(), "end": end.isoformat(), "all_day": occurrence.all_day, "stage": stage}
        features |= {name: value for name in ("place", "organizer") if (value := getattr(occurrence, name))}
        return self.event(
            location,
            title=shortened(occurrence.title or "An event with no title", MAX_TITLE),
            text="\n".join([*details, "", occurrence.description]).strip(),
            features=features,
            version=f"{occurrence.start:.0f}.1",  # Stored versions have this form.
        )


def _stage(occurrence: Occurrence, now: float) -> str:
    if now - occurrence.start <= LONGEST_WAIT:
        return "upcoming"
    return "started" if now < occurrence.end else "over"


def _when(start: datetime, end: datetime, *, all_day: bool) -> str:
    if all_day:
        first, last = start.date(), max(end - timedelta(days=1), start).date()
        return str(first) if first == last else f"{first} - {last}"
    until = "" if end == start else f" - {end:%H:%M}" if end.date() == start.date() else f" - {end:%Y-%m-%d %H:%M}"
    return f"{start:%Y-%m-%d %H:%M}{until} {start:%z}"


def _contents(path: str) -> bytes:
    if not os.path.isfile(path):
        raise SourceError(f"{path} is not a file" if os.path.exists(path) else f"there is no file {path}")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > download.MAX_BYTES:
                raise SourceError(f"{path} is larger than {download.MAX_BYTES // 1_000_000} MB")
            return file.read()
    except OSError as error:
        raise SourceError(f"can't read {path}: {error.strerror}") from None
