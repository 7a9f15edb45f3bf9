"""Reads the occurrences in a span of time out of an iCalendar file."""

import threading
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from pulse_actors.content.child import Child, Unreadable
from pulse_actors.errors import SourceError
from pulse_actors.limits import DAY
from pulse_actors.sources.calendar.components import Calendar
from pulse_actors.sources.calendar.parsing import unroll

SERIES_LIMIT = 5.0
"""The seconds of CPU time that one recurring event may take."""
CALENDAR_LIMIT = 100.0
_FAR_AWAY = 2.0**37
"""A time in the year 9999 can't be shown in every time zone."""


class Occurrence(NamedTuple):
    start: float
    title: str
    place: str
    description: str
    end: float
    all_day: bool
    organizer: str
    links: str


def between(
    calendars: list[Calendar], me: Sequence[str], since: float, until: float, zone: tzinfo, abort: threading.Event
) -> tuple[list[Occurrence], list[str]]:
    """The occurrences that touch that span, in order, and what is wrong with each event that can't be read in full."""
    span = since - DAY, until + DAY  # The child doesn't know the local zone.
    try:
        with Child(abort) as child:
            rows, problems = child.call(unroll, calendars, me, *span, SERIES_LIMIT, timeout=CALENDAR_LIMIT)
    except Unreadable as error:
        raise SourceError(str(error)) from None
    found = set()
    for row in rows:
        start, end = row.pop("start"), row.pop("end")
        found.add(Occurrence(start=_moment(start, zone), end=_moment(end, zone), all_day="T" not in start, **row))
    return sorted(each for each in found if since <= each.end and each.start <= until), problems


def _moment(written: str, zone: tzinfo) -> float:
    """A date starts at local midnight, and a time without a zone is local."""
    when = datetime.fromisoformat(written)
    return min(max(when.replace(tzinfo=when.tzinfo or zone).timestamp(), 0), _FAR_AWAY)
