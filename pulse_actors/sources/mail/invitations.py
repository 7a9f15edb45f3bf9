"""What the calendar part of a mail says."""

import contextlib
import re

_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z?))?")
_LABELS = {"SUMMARY": "", "DTSTART": "Starts: ", "DTEND": "Ends: ", "LOCATION": "Place: ", "DESCRIPTION": ""}


def invitation_lines(calendar: str) -> list[str]:
    """The first event's title, time, place and description. Only lines are parsed, so a flaw spoils no other line."""
    from icalendar.parser import Contentlines

    found: dict[str, str] = {}
    components: list[str] = []
    for line in filter(None, Contentlines.from_ical(calendar)):  # type: ignore[no-untyped-call]
        with contextlib.suppress(ValueError, IndexError):
            name, parameters, value = line.parts()
            name = name.upper()
            if name == "BEGIN":
                components.append(value.upper())
            elif name == "END":
                components.pop()
            elif components[-1] in ("VEVENT", "VTODO") or name == "METHOD":
                is_time = name in ("DTSTART", "DTEND")
                found.setdefault(name, _time(value, parameters.get("TZID", "")) if is_time else value)
    lines = [label + found[name] for name, label in _LABELS.items() if found.get(name)]
    is_cancelled = found.get("METHOD") == "CANCEL" or found.get("STATUS") == "CANCELLED"
    return "\n".join(["Cancelled", *lines] if is_cancelled else lines).splitlines()


def _time(value: str, zone: str) -> str:
    if not (written := _TIME.fullmatch(value)):
        return value
    year, month, day, hour, minute, utc = written.groups()
    date = f"{year}-{month}-{day}"
    return f"{date} {hour}:{minute} {'UTC' if utc else zone}".strip() if hour else date
