"""Reads a date as APIs write it."""

import re
from datetime import MAXYEAR, MINYEAR, UTC, datetime, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

_EPOCH = re.compile(r"\d{9,19}(\.\d+)?")
_NAMED_UTC = re.compile(r" ?(?:\+0000 )?(?:UTC|GMT)$")
_YEAR_5000 = 10**11
"""In seconds since 1970. A larger number counts thousandths of a second, or still smaller parts."""


def read_date(value: object, zone: tzinfo) -> float | None:
    """Seconds since 1970, or None for the ways to say that there is no date. Raises ValueError.

    It reads ISO 8601, the dates of mail and HTTP, Unix times, and the objects of Microsoft Graph, Google and Todoist.
    A date that names no time zone is in `zone`, and a day begins at midnight.
    """
    if isinstance(value, dict):
        written = value.get("dateTime") or value.get("datetime") or value.get("date")
        if written:
            return read_date(written, _zone_named(value.get("timeZone") or value.get("timezone"), zone))
    if not value:
        return None
    text = str(value).strip()
    if _EPOCH.fullmatch(text):
        seconds = float(text)
        while seconds >= _YEAR_5000:
            seconds /= 1000
        return seconds
    moment = _parsed(text)
    if moment.year in (MINYEAR, MAXYEAR):  # This is how many programs write a date that isn't set.
        return None
    try:
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except OverflowError as error:
        raise ValueError(str(error)) from None


def _parsed(text: str) -> datetime:
    try:
        return datetime.fromisoformat(_NAMED_UTC.sub("Z", text))
    except ValueError:
        pass
    try:
        moment = parsedate_to_datetime(text)
    except (OverflowError, IndexError) as error:
        raise ValueError(str(error)) from None
    return moment.replace(tzinfo=UTC) if text.endswith("-0000") else moment


def _zone_named(name: object, default: tzinfo) -> tzinfo:
    if not name:
        return default
    from tzlocal.windows_tz import win_tz

    try:
        return ZoneInfo(win_tz.get(str(name), str(name)))
    except (LookupError, OSError):
        raise ValueError(f"the time zone {name!r} is unknown") from None
