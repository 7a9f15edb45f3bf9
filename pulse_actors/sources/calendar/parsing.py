"""Unrolls the events of a calendar. It runs in a child process, because strangers can send invitations."""

import contextlib
import fnmatch
import html
import re
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from pulse_actors.content.html import html_to_text, with_valid_references
from pulse_actors.messages.events import MAX_TEXT
from pulse_actors.sources.calendar.components import LINKS, Calendar

_ESSENTIAL = ("DTSTART", "RRULE", "RECURRENCE-ID")
_CALLED_OFF = re.compile(
    r"\[cancell?ed]|(?:cancell?ed(?: event)?|declined|abgesagt|abgelehnt|annulée?|refusée?|cancelad[oa]|annullat[oa]"
    r"|geannuleerd|inställt|avlyst|annulleret|peruutettu|anulowano|отменено|已取消|キャンセル済み|취소됨)\s?[:\uff1a]",
    re.IGNORECASE,
)
"""Outlook leaves such a meeting confirmed, and writes this before its title, in the language of the mailbox."""
_IS_HTML = re.compile(r"</\w+>|<br\s*/?>")
_HREF = re.compile(r"""href\s?=\s?["']?(https?://[^\s"'<>]+)""", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s\"'<>]+")
_FOR_JOINING = re.compile(r"//meet\.|zoom\.us/[jwm]|meetup-join|/meet/|webex\.com/\S*j\.php")
_MOST_LINKS = 5
_LEAST_LIMIT = 0.2


def unroll(
    calendars: list[Calendar], me: Sequence[str], since: float, until: float, limit: float
) -> tuple[list[dict[str, str]], list[str]]:
    """The occurrences that touch that span, and what is wrong with each event that can't be read in full.

    One series may take `limit` seconds of CPU time. A time that has no zone is taken as UTC for the span.
    """
    found: list[dict[str, str]] = []
    problems: list[str] = []
    span = datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC)
    for calendar in calendars:
        settings = calendar["settings"]
        if settings.get("METHOD", "").upper() == "CANCEL":
            continue
        if calendar["misplaced"]:
            problems.append("a BEGIN:VEVENT is not on a line of its own; an indented line continues the one above")
        owner = [*me, settings.get("X-WR-CALNAME", "")]  # Google names a person's calendar by their address.
        for lines in calendar["zones"]:
            with contextlib.suppress(Exception), _limited(limit):  # The events that need the zone will say so.
                _parsed("VTIMEZONE", lines)  # The library remembers it.
        for series in _series(list(_events(calendar, limit, problems))):
            try:
                with _limited(limit):
                    found += [_fields(event) for event in _occurrences(settings, series, *span) if _is_on(event, owner)]
            except Exception as error:  # The libraries raise many kinds, and one event must not stop the others.
                problems.append(f"can't read the event {_name(series[0])}: {str(error)[:150]}")
                if isinstance(error, TimeoutError):  # Many such events must not use up the whole calendar's time.
                    limit = max(limit / 2, _LEAST_LIMIT)
    return found, problems


@contextlib.contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """A rule such as every 30 February is searched until the year 9999, and one with INTERVAL=0 for ever."""

    def give_up(*_: object) -> None:
        raise TimeoutError("its RRULE takes too long to work out")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _parsed(name: str, lines: list[str]) -> Any:
    import icalendar

    return icalendar.Component.from_ical("\r\n".join([f"BEGIN:{name}", *lines, f"END:{name}"]).encode())


def _events(calendar: Calendar, limit: float, problems: list[str]) -> Iterator[Any]:
    """Those that say when they are. What is wrong with any is added to `problems`."""
    for lines in calendar["events"]:
        try:
            with _limited(limit):
                event = _parsed("VEVENT", lines)
                flaws = list(_mend(event))
        except Exception as error:
            title = next((line.partition(":")[2] for line in lines if line.startswith("SUMMARY")), "with no title")
            problems.append(f"can't read the event {title[:80]!r}: {str(error)[:150]}")
        else:
            problems += [f"the event {_name(event)} has {flaw}" for flaw in flaws]
            yield event


def _mend(event: Any) -> Iterator[str]:
    """Drop what is broken and can be done without, and say what that was. Raises ValueError if it can't be."""
    for name in dict.fromkeys(name for name, _ in event.errors if name):
        if name in _ESSENTIAL:
            raise ValueError(f"its {name} is not valid")
        event.pop(name, None)
        yield f"an invalid {name}, which is left out"
    if "DTSTART" not in event:
        if "RECURRENCE-ID" not in event:
            raise ValueError("it has no DTSTART")
        event["DTSTART"] = event["RECURRENCE-ID"]  # A cancellation need not repeat the time.
    start = event["DTSTART"]
    if isinstance(start.dt, datetime) and not start.dt.tzinfo and "TZID" in start.params:
        yield f"the unknown time zone {str(start.params['TZID'])[:80]!r}, so local time is used"
    with contextlib.suppress(KeyError, TypeError):
        if event["DTEND"].dt < start.dt:  # The library would swap them.
            del event["DTEND"]


def _series(events: list[Any]) -> Iterator[list[Any]]:
    """Each event, followed by those that move or cancel one of its occurrences.

    Of those that share a UID, the ones with the highest SEQUENCE stand. Some programs give one UID to many dates.
    """
    by_uid = defaultdict(list)
    for event in events:
        by_uid[_text(event, "UID") or id(event)].append(event)
    for group in by_uid.values():
        exceptions = [event for event in group if "RECURRENCE-ID" in event]
        editions = [event for event in group if "RECURRENCE-ID" not in event]
        newest = max((event.get("SEQUENCE", 0) for event in editions), default=0)
        yield from ([event, *exceptions] for event in editions if event.get("SEQUENCE", 0) == newest)
        if not editions:
            yield exceptions


def _occurrences(settings: dict[str, str], series: list[Any], since: datetime, until: datetime) -> list[Any]:
    import icalendar
    import recurring_ical_events

    alone = icalendar.Calendar()
    if icalendar.timezone.tzp.timezone(zone := settings.get("X-WR-TIMEZONE", "")):
        alone["X-WR-TIMEZONE"] = zone
    if settings.get("CALSCALE", "GREGORIAN").upper() not in ("GREGORIAN", ""):
        raise ValueError("its calendar is not Gregorian")
    for event in series:
        alone.add_component(event)
    return list(recurring_ical_events.of(alone).between(since, until))


def _is_on(event: Any, owner: Sequence[str]) -> bool:
    """Whether it takes place, and the owner has not declined."""
    if _text(event, "STATUS").upper() in ("CANCELLED", "CANCELED") or _CALLED_OFF.match(_text(event, "SUMMARY")):
        return False
    declined = (each for each in _all(event, "ATTENDEE") if str(each.params.get("PARTSTAT")).upper() == "DECLINED")
    return not any(fnmatch.fnmatchcase(_address(each).lower(), mine.lower()) for each in declined for mine in owner)


def _fields(event: Any) -> dict[str, str]:
    written = _text(event, "DESCRIPTION") or _text(event, "X-ALT-DESC")
    description = html_to_text(written) if _IS_HTML.search(written) else written
    targets = _HREF.findall(f"{written} {_text(event, 'X-ALT-DESC')}")
    hidden = [html.unescape(with_valid_references(target)) for target in targets]
    for_joining = [link for link in (*hidden, *_URL.findall(description)) if _FOR_JOINING.search(link)]
    # A wake shows only the beginning of a text, so the link to join comes before the description.
    links = list(dict.fromkeys(filter(None, [*for_joining[:1], *(_text(event, name) for name in LINKS)])))
    others = [link for link in dict.fromkeys(hidden) if link not in links and link not in description]
    return {
        "start": event["DTSTART"].dt.isoformat(),
        "end": event["DTEND"].dt.isoformat(),
        "title": " ".join(_text(event, "SUMMARY").split())[:500],
        "place": " ".join(_text(event, "LOCATION").split())[:500],
        "description": "\n".join([description, *others[:_MOST_LINKS]])[:MAX_TEXT],
        "organizer": _address(_text(event, "ORGANIZER"))[:200],
        "links": "\n".join(link[:1000] for link in links),
    }


def _name(event: Any) -> str:
    return repr(_text(event, "SUMMARY")[:80] or _text(event, "UID")[:80])


def _address(person: object) -> str:
    return re.sub(r"(?i)^mailto:", "", str(person).strip()).strip()


def _all(event: Any, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def _text(event: Any, name: str) -> str:
    return str(event.get(name, "")).strip()
