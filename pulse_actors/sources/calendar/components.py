"""Cuts an iCalendar file into its events and time zones, so that a fault in one of them can't spoil the others."""

import re
from collections.abc import Iterator
from typing import TypedDict

import webencodings

from pulse_actors.errors import SourceError

LINKS = ("X-GOOGLE-CONFERENCE", "CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL", "URL")

_TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
_WORDS = ("UID", "SUMMARY", "LOCATION", "DESCRIPTION", "X-ALT-DESC", "STATUS", "ORGANIZER", "ATTENDEE", *LINKS)
_NEEDED = {*_TIMES, *_WORDS, "DURATION", "RRULE", "SEQUENCE"}
_REPEATABLE = ("EXDATE", "RDATE", "RRULE", "ATTENDEE")
_SETTINGS = ("X-WR-TIMEZONE", "X-WR-CALNAME", "CALSCALE", "METHOD")

_LINE_BREAKS = re.compile(r"[\r\n\ufeff]+")
_FOLD = re.compile(r"\n[ \t]")
_FOLD_IN_A_CHARACTER = re.compile(rb"[\r\n]{1,3}+[ \t](?=[\x80-\xbf])")
_BOUNDARY = re.compile(r"(BEGIN|END) ?: ?(VCALENDAR|VEVENT|VTIMEZONE|VALARM|VTODO|VJOURNAL|VLOCATION|VFREEBUSY)")
_PROPERTY = re.compile(r'([A-Za-z0-9-]+)((?:;(?:"[^"]*+"|[^:"])*+)?):(.*)', re.DOTALL)
_NOT_PROSE = re.compile(r"[A-Z][A-Z0-9-]*[;:]|[A-Za-z-]+[;:][^\s/]")


class Calendar(TypedDict):
    """Only what bears on reminders, so the stamps that are new in each download don't make it differ."""

    settings: dict[str, str]
    zones: list[list[str]]
    """The lines of each time zone."""
    events: list[list[str]]
    """The lines of each event."""
    misplaced: int
    """How many events begin in the middle of a line, as they do if they are indented."""


def calendars_in(body: bytes, charset: str | None = None) -> list[Calendar]:
    """A file may hold several. Raises SourceError if it holds none, or is cut off."""
    found: list[Calendar] = []
    lines: list[str] = []
    is_whole, in_alarm = True, False
    for line in _unfolded(body, charset):
        boundary = _BOUNDARY.fullmatch(line.strip().upper())
        if not boundary:
            if found:
                found[-1]["misplaced"] += line.count("BEGIN:VEVENT")
            if found and (setting := _PROPERTY.match(line)) and setting[1].upper() in _SETTINGS:
                found[-1]["settings"][setting[1].upper()] = setting[3].strip()
            elif not in_alarm:
                lines.append(line)
            continue
        begins, name = boundary[1] == "BEGIN", boundary[2]
        in_alarm = begins and name in ("VALARM", "VLOCATION")
        if name in ("VALARM", "VLOCATION"):
            continue
        lines = []  # Any other boundary ends an event, whether or not it has an END of its own.
        is_whole = boundary.groups() == ("END", "VCALENDAR")
        if begins and name == "VCALENDAR":
            found.append(Calendar(settings={}, zones=[], events=[], misplaced=0))
        elif begins and found and name in ("VEVENT", "VTIMEZONE"):
            found[-1]["events" if name == "VEVENT" else "zones"].append(lines)
    if not found:
        raise SourceError("it is not iCalendar, which starts with BEGIN:VCALENDAR; check the url or path")
    if not is_whole:
        raise SourceError("it breaks off before END:VCALENDAR")
    for calendar in found:
        calendar["events"] = [list(_needed(event)) for event in calendar["events"]]
    return found


def _unfolded(body: bytes, charset: str | None) -> list[str]:
    joined = _FOLD_IN_A_CHARACTER.sub(b"", body)
    text, _ = webencodings.decode(joined, webencodings.lookup(charset or "") or webencodings.UTF8)
    lines = _FOLD.sub("", _LINE_BREAKS.sub("\n", text.strip())).split("\n")
    return [line.rstrip() for line in lines]


def _needed(lines: list[str]) -> Iterator[str]:
    """The properties of an event that bear on its reminder, as the standard spells them."""
    given: set[str] = set()
    for line in _with_description_joined(lines):
        if not (found := _PROPERTY.match(line)):
            continue
        name, parameters, value = found[1].upper(), found[2], _mended(found[1].upper(), found[3])
        if name in _NEEDED and value and (name in _REPEATABLE or name not in given):
            given.add(name)
            yield f"{name}{parameters.rstrip(';')}:{value}"


def _with_description_joined(lines: list[str]) -> Iterator[str]:
    """Some programs write the line breaks of a description as they are."""
    properties: list[list[str]] = []
    for line in lines:
        if properties and properties[-1][0][:11].upper() == "DESCRIPTION" and not _NOT_PROSE.match(line):
            properties[-1].append(line)
        else:
            properties.append([line])
    return map("\\n".join, properties)


def _mended(name: str, value: str) -> str:
    if name in _WORDS:
        return value
    value = "".join(value.split()).upper()
    if name == "RRULE":
        return ";".join(part.strip(",") for part in value.split(";") if not part.endswith("=") and part)
    if name in _TIMES:
        return re.sub(r"(\d{4})-(\d\d)-(\d\d)|(T\d\d):(\d\d):(\d\d)", r"\1\2\3\4\5\6", value).strip(",")
    return value
