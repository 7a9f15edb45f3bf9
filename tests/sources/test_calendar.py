"""The virtual clock starts at noon UTC on Monday 5 January 2026."""

import contextlib
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.words import words
from pulse_actors.errors import ConfigError
from pulse_actors.sources.calendar import occurrences
from pulse_actors.sources.calendar.components import calendars_in
from pulse_actors.sources.calendar.parsing import unroll
from pulse_actors.testing import SourceTester
from tests.transport.server import serving


def event(title, start, *lines, uid=None):
    start = f"DTSTART{start}" if start.startswith(";") else f"DTSTART:{start}"
    return "\n".join(["BEGIN:VEVENT", f"UID:{uid or title}", f"SUMMARY:{title}", start, *lines, "END:VEVENT"])


def calendar(*events):
    return "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *events, "END:VCALENDAR", ""])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "diary.ics"


@pytest.fixture
def source(file):
    with contextlib.ExitStack() as stack:

        def start(*events, **options):
            file.write_text(calendar(*events))
            place = {} if "url" in options else {"path": str(file)}
            return stack.enter_context(SourceTester("calendar", "diary", **{"interval": "6h"} | place | options))

        yield start


def when(reminder):
    return f"{datetime.fromtimestamp(reminder.timestamp, UTC):%a %d %H:%M} {reminder.title}"


def reminders(tester, duration=0):
    """The day, time and title of each reminder that comes from now until the clock has moved on."""
    found = tester.poll()
    tester.clock.advance(duration)
    return [when(reminder) for reminder in found + tester.poll()]


MEETING = event(
    "Budget\\, café",
    "20260105T121000Z",
    "DURATION:PT45M",
    "LOCATION:Room 4",
    "ORGANIZER;CN=Ada:mailto:ada@example.org",
    "DESCRIPTION:<p>Bring the <b>fig\n ures</b></p>",
)


@pytest.mark.parametrize(("start", "ending"), [("", "\r\n"), ("\ufeff", "\n"), ("", "\r"), ("\n", "\n\n")])
def test_a_reminder_says_when_and_where_however_the_file_was_saved(source, file, start, ending):
    tester = source()
    file.write_text(start + calendar(MEETING).replace("\n", ending))
    (reminder,) = tester.poll()
    assert reminder.title == "Budget, café"
    assert reminder.text == "2026-01-05 12:10 - 12:55 +0000\nRoom 4\nada@example.org\n\nBring the figures"
    assert reminder.features == {
        "start": "2026-01-05T12:10:00+00:00",
        "end": "2026-01-05T12:55:00+00:00",
        "all_day": False,
        "stage": "upcoming",
        "place": "Room 4",
        "organizer": "ada@example.org",
    }


def test_spaces_at_the_ends_of_lines_are_ignored_unless_the_line_goes_on(source):
    padded = event("Long\n call", "20260105T121000Z").replace("\n", " \n")
    assert reminders(source(padded)) == ["Mon 05 12:00 Long call"]


@pytest.mark.slow
def test_moved_and_cancelled_occurrences(source):
    tester = source(
        event("Review", "20251204T100000Z", "RRULE:FREQ=WEEKLY"),
        event("Stand-up", "20251230T100000Z", "RRULE:FREQ=WEEKLY", "EXDATE:20260106T100000Z"),
        event("Review", "20260109T140000Z", "RECURRENCE-ID:20260108T100000Z"),
        event("Review", "20260115T100000Z", "RECURRENCE-ID:20260115T100000Z", "STATUS:CANCELLED"),
        event("Called off", "20260106T100000Z", "STATUS:CANCELLED"),
        interval="1d",
    )
    assert reminders(tester, "11d") == ["Fri 09 13:45 Review", "Tue 13 09:45 Stand-up"]


def test_an_event_that_is_moved_or_removed_later_is_not_reminded_of_at_its_old_time(source, file):
    tester = source(event("Call", "20260105T140000Z"), event("Lunch", "20260105T130000Z"))
    assert reminders(tester, "10m") == []
    file.write_text(calendar(event("Call", "20260105T150000Z")))
    assert reminders(tester, "4h") == ["Mon 05 14:45 Call"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (event("Bad", "next Tuesday"), "its DTSTART is not valid"),
        (event("Bad", "20260105T130000Z", "RRULE:FREQ=SOMETIMES"), "its RRULE is not valid"),
        (event("Bad", "20260105T130000Z", "RRULE:FREQ=DAILY;INTERVAL=0"), "its RRULE takes too long to work out"),
        ("BEGIN:VEVENT\nSUMMARY:Bad\nEND:VEVENT", "it has no DTSTART"),
    ],
    ids=range(4),
)
def test_a_windows_zone_works_beside_an_unreadable_event_which_is_named(source, bad, cause, monkeypatch):
    monkeypatch.setattr(occurrences, "SERIES_LIMIT", 1)
    tester = source(bad, event("Call", ";TZID=W. Europe Standard Time:20260105T150000"))
    assert reminders(tester, "3h") == ["Mon 05 13:45 Call"]
    assert tester.problem == f"can't read the event 'Bad': {cause}"


@pytest.mark.parametrize(
    "flawed",
    [
        event("Call", "20260105T121000Z", "BEGIN:VALARM", "TRIGGER:soon", "END:VALARM"),
        event("Call", "20260105T121000Z").replace("END:VEVENT", ""),
        "BEGIN:VTODO\nDUE:never\nEND:VTODO\n" + event("Call", "20260105T121000Z"),
        "BEGIN:VTIMEZONE\n" + event("Call", "20260105T121000Z"),
        "BEGIN:VTIMEZONE\nTZID:UTC+0\nEND:VTIMEZONE\n" + event("Call", "20260105T121000Z") + "\na stray line",
        event("Call", "20260105T121000Z", "DESCRIPTION:Agenda", "Begin: 10am", "Status: cancelled", "End: noon"),
        event("Call", "20251229T121000Z", "RRULE:FREQ=WEEKLY;BYDAY=MO, TU;"),
        event("Call", "2026-01-05T12:10:00Z", "DTSTART:20260105T121000Z", "RRULE:", "EXDATE:never", "DTEND:soon"),
        event("Call", "20260105T121000Z", "DTEND:20260105T010000Z", "SEQUENCE:first", 'ATTENDEE;CN="a:mailto:a'),
        "X-WR-TIMEZONE:Atlantis\n" + event("Call", "20260105T121000Z"),
        event("Call", "20260105T121000Z", "RRULE:FREQ=WEEKLY") + "\n" + event("Call", "x", "RECURRENCE-ID:y"),
    ],
    ids=range(11),
)
def test_a_flaw_that_does_not_bear_on_a_reminder_stops_none(source, flawed):
    assert reminders(source(flawed, event("Talk", "20260105T121100Z"))) == ["Mon 05 12:00 Call", "Mon 05 12:00 Talk"]


def test_an_unknown_zone_is_named_and_the_reminder_still_comes(source):
    tester = source(event("Call", ";TZID=Atlantis:20260105T150000"))
    assert reminders(tester, "3h") == ["Mon 05 14:45 Call"]
    assert "unknown time zone 'Atlantis'" in tester.problem


def test_a_series_keeps_its_local_time_when_the_clocks_change(source):
    tester = source(event("Call", ";TZID=America/New_York:20250707T090000", "RRULE:FREQ=WEEKLY"))
    assert reminders(tester, "3h") == ["Mon 05 13:45 Call"]


def test_new_stamps_and_uids_in_every_download_give_no_second_reminder(source):
    def answer(handler):
        serial = len(server.seen)
        stamp = f"DTSTAMP:20260105T1200{serial:02}Z"
        rooms = (event("Talk", "20260105T121000Z", stamp, f"LOCATION:{n}", uid=f"{serial}-{n}") for n in "AB")
        handler.answer(calendar(*rooms))

    with serving() as server:
        server.routes["/"] = answer
        tester = source(url=server.url(), interval="1m")
        assert reminders(tester, "1m") == ["Mon 05 12:00 Talk"] * 2
        tester.stop()
        assert reminders(tester) == []


def test_reminders_go_on_while_the_server_is_down(source):
    with serving() as server:
        tester = source(url=server.page("/", calendar(event("Call", "20260105T130100Z"))), interval="5m")
        tester.poll()
        server.page("/", status=503)
        assert reminders(tester, "1h") == ["Mon 05 12:46 Call"]
        assert "HTTP 503" in tester.problem


def test_an_event_that_is_added_at_short_notice_is_reminded_of_at_once(source, file):
    tester = source(event("Over", "20260105T110000Z"))
    assert reminders(tester) == []
    file.write_text(calendar(event("Over", "20260105T110000Z"), event("Soon", "20260105T120500Z")))
    assert reminders(tester, "1h") == ["Mon 05 12:00 Soon"]


@pytest.mark.parametrize("stopped", [True, False], ids=["stopped", "asleep"])
def test_what_fell_due_during_downtime_arrives_once_unless_it_is_long_past(source, stopped):
    tester = source(event("Daily", "20260101T130000Z", "RRULE:FREQ=DAILY"))
    tester.poll()
    if stopped:
        tester.stop()
    tester.clock.suspend("50h")
    (reminder,) = tester.poll()
    assert reminder.text == "2026-01-07 13:00 +0000 (it has started, and is over)"
    tester.stop()
    assert reminders(tester, "1h") == []


def test_all_day_events_and_times_without_a_zone_are_local(home, bench, file):
    file.write_text(calendar(event("Holiday", ";VALUE=DATE:20260106"), event("Breakfast", "20260106T080000")))
    table = '[sources.diary]\ntype = "calendar"\npath = "diary.ics"\ninterval = "1d"\n'
    home.configure(f'timezone = "Asia/Tokyo"\n{table}[[modules]]\nmodule_id = "aide"\nsources = ["diary"]\n')
    running = bench()
    assert len(running.after("12h")) == 2
    assert list(map(when, running.events)) == ["Mon 05 14:45 Holiday", "Mon 05 22:45 Breakfast"]
    assert running.events[0].text == "2026-01-06"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "there is no file "),
        (b"<html>Log in</html>", "it is not iCalendar"),
        (calendar(MEETING).encode()[:-30], "it breaks off"),
        (calendar(MEETING.replace("BEGIN", " BEGIN")).encode(), "not on a line of its own"),
    ],
)
def test_a_calendar_that_cannot_be_read_says_why(source, file, content, cause):
    tester = source()
    file.write_bytes(content) if content else file.unlink()
    assert tester.poll() == []
    assert cause in tester.problem


def test_exactly_one_of_url_and_path_is_needed():
    with pytest.raises(ConfigError, match="give either url or path"):
        SourceTester("calendar")


def test_a_fold_inside_a_character_and_utf_16_read_the_same():
    text = calendar(MEETING)
    for saved in (text.encode().replace(b"\xc3", b"\xc3\r\n "), text.encode("utf-16")):
        assert calendars_in(saved) == calendars_in(text.encode())


def test_dates_under_one_uid_are_each_reminded_of_but_an_edit_replaces_its_original(source):
    dates = [event("Bins", f"2026010{day}T130000Z", uid="bins") for day in (5, 6, 7)]
    edited = event("Call", "20260105T150000Z", "SEQUENCE:1"), event("Call", "20260105T140000Z")
    expected = ["Mon 05 12:45 Bins", "Mon 05 14:45 Call", "Tue 06 12:45 Bins", "Wed 07 12:45 Bins"]
    assert reminders(source(*dates, *edited, interval="1d"), "50h") == expected


@pytest.mark.parametrize(("header", "me"), [("X-WR-CALNAME:ann@example.org", []), ("", ["*@example.org"])])
def test_what_is_called_off_or_declined_gives_no_reminder(source, header, me):
    soon = "20260105T121000Z"
    tester = source(
        header,
        event("Canceled: Review", soon, "STATUS:CONFIRMED"),
        event("Abgesagt: Review", soon),
        event("Canceled orders", soon),
        event("Mine", soon, "ATTENDEE;PARTSTAT=DECLINED:mailto:Ann@example.org"),
        event("Theirs", soon, "ATTENDEE;PARTSTAT=DECLINED:mailto:bob@example.com", "ATTENDEE:mailto:ann@example.org"),
        me=me,
    )
    assert reminders(tester) == ["Mon 05 12:00 Canceled orders", "Mon 05 12:00 Theirs"]


def test_the_link_to_join_is_near_the_start_of_the_text(source):
    link = "https://zoom.us/j/1?a=b&c=d"
    ways = [
        f"X-GOOGLE-CONFERENCE:{link}",
        f'DESCRIPTION:<a href="{link.replace("&", "&amp;")}">Join</a>',
        f"DESCRIPTION:{'Agenda. ' * 100}Join<{link}>",
        f'DESCRIPTION:Join\nX-ALT-DESC;FMTTYPE=text/html:<a href="{link.replace("zoom.us", "x.example")}">Join</a>',
    ]
    found = source(*(event(str(number), "20260105T121000Z", way) for number, way in enumerate(ways))).poll()
    assert ["/j/1?a=b&c=d" in reminder.text[:100] for reminder in found] == [True] * 4


def test_a_reminder_has_no_words_but_the_calendars_own(source):
    (reminder,) = source(event("Standup", "20260105T121000Z", "DURATION:PT1H", "LOCATION:Attic")).poll()
    assert words(reminder.text) == ["attic"]


def test_a_given_reminder_is_kept_true_quietly_also_after_a_restart(source, file):
    def changes(duration):
        tester.clock.advance(duration)
        found = tester.poll(quiet=True)
        return [(each.features.get("stage", "gone"), each.features.get("place"), each.quiet) for each in found]

    call = event("Call", "20260105T121000Z", "DURATION:PT1H")
    tester = source(call, event("Lunch", "20260105T121000Z"))
    assert changes(0) == [("upcoming", None, False)] * 2
    tester.stop()
    file.write_text(calendar(call.replace("DURATION", "LOCATION:Attic\nDURATION")))
    assert changes(0) == [("gone", None, True), ("upcoming", "Attic", True)]
    assert changes("2h") == [("started", "Attic", True), ("over", "Attic", True)]
    assert changes("1d") == [("gone", None, True)]
    tester.stop()
    assert changes(0) == []


def test_a_server_that_wants_a_browser_is_explained(source):
    with serving() as server:
        tester = source(url=server.page("/", status=500))
        tester.poll()
        assert "User-Agent" in tester.problem


NAMES = "DTSTART DTEND DURATION RRULE RDATE EXDATE RECURRENCE-ID SEQUENCE ATTENDEE URL DESCRIPTION BEGIN END TZID"
PARAMETERS = ["", ";VALUE=DATE", ";VALUE=PERIOD", ";TZID=/", ";TZID=Asia", ';X="', ";", ";VALUE=BINARY;ENCODING=BASE64"]
VALUES = "20260105T130000Z 20260105 00010101 99991231T235959 -P9999999D FREQ=DAILY;COUNT=-1 VEVENT VTIMEZONE VALARM"
LINE = st.builds(
    "{}{}:{}".format,
    st.sampled_from(NAMES.split()),
    st.sampled_from(PARAMETERS),
    st.sampled_from(VALUES.split()) | st.text(max_size=8),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(LINE, max_size=5))
def test_no_event_stops_its_neighbours(lines):
    odd = "\n".join(["BEGIN:VEVENT", "UID:odd", *lines, "DTSTART:20260105T130000Z", "END:VEVENT"])
    body = calendar(event("Before", "20260105T130000Z"), odd, event("After", "20260105T130000Z")).encode()
    rows, _ = unroll(calendars_in(body), [], 1767571200, 1767657600, 1)
    assert {"Before", "After"} <= {row["title"] for row in rows}


def test_a_reminder_that_waits_in_a_pause_follows_its_meeting(home, bench, file):
    kept = event("Talk", "20260105T123000Z", "DURATION:PT30M")
    file.write_text(calendar(kept, event("Call", "20260105T123000Z"), event("Lunch", "20260105T123000Z")))
    table = 'sources.diary = { type = "calendar", path = "diary.ics" }'
    home.configure(f'{table}\n[[modules]]\nmodule_id = "aide"\nsources = ["diary"]')
    running = bench()
    running.registry.pause()
    assert running.after("20m") == []
    file.write_text(calendar(kept, event("Canceled: Call", "20260105T123000Z"), event("Lunch", "20260109T123000Z")))
    assert running.after("1h") == []
    running.registry.resume()
    (wake,) = running.after("1m")
    assert [(change.title, change.features["stage"]) for change in wake.changes] == [("Talk", "over")]
    assert "(over)" in wake.question
