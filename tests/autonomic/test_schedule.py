from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from pulse_actors.autonomic.schedule import MOST_COUNTED, Cron, epoch, iso
from tests.autonomic.books import START, make_book, pulse

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 17 * * fri", "2026-01-05T00:00", ["01-09T17:00+01:00", "01-16T17:00+01:00"]),
        ("@DAILY", "2026-01-05T00:00", ["01-06T00:00+01:00", "01-07T00:00+01:00"]),
        ("@weekly", "2026-01-05T00:00", ["01-11T00:00+01:00"]),
        ("0 9 L JAN-FEB *", "2026-01-05T00:00", ["01-31T09:00+01:00", "02-28T09:00+01:00"]),
        ("0 0 13 * 5", "2026-01-05T00:00", ["01-09T00:00+01:00", "01-13T00:00+01:00"]),
        ("30 2 * * *", "2026-03-28T12:00", ["03-29T03:00+02:00", "03-30T02:30+02:00"]),
        ("30 2 * * *", "2026-10-24T12:00", ["10-25T02:30+02:00", "10-26T02:30+01:00"]),
        ("30 2 * * *", "2026-10-25T02:10+01:00", ["10-26T02:30+01:00"]),
        ("30 * * * *", "2026-10-25T02:00+02:00", ["10-25T02:30+02:00", "10-25T02:30+01:00", "10-25T03:30+01:00"]),
    ],
)
def test_cron_times(tmp_path, expression, after, expected):
    book = make_book(tmp_path, pulse("cron", cron_expression=expression), zone=BERLIN)
    times = book.next_runs("p", datetime.fromisoformat(after), len(expected))
    assert [time.isoformat(timespec="minutes") for time in times] == [f"2026-{time}" for time in expected]


def test_an_interval_is_elapsed_time_across_a_change_of_the_clocks(tmp_path):
    book = make_book(tmp_path, pulse(interval="1d"), zone=BERLIN)
    times = book.next_runs("p", datetime(2026, 3, 28, tzinfo=BERLIN), 2)
    assert [time.isoformat() for time in times] == ["2026-03-28T13:00:00+01:00", "2026-03-29T14:00:00+02:00"]


def test_the_times_end_when_the_pulse_expires(tmp_path):
    book = make_book(tmp_path, pulse(expires_in=120))
    assert [time.timestamp() - START for time in book.next_runs("p", None, 5)] == [60, 120]


def test_a_long_absence_is_counted_up_to_a_limit_and_still_finds_the_last_time():
    cron, year = Cron("* * * * *", UTC), 365 * 86400
    assert cron.passed(START, START + 86400 + 59) == (1440, START + 86400)
    assert cron.passed(START, START + year + 59) == (MOST_COUNTED, START + year)


@pytest.mark.parametrize("text", ["2026-04-08T06:00:00Z", "2026-04-08T06:00:00.001Z", "2026-04-08T06:00:59.999Z"])
def test_a_time_survives_being_stored(text):
    assert iso(epoch(text)) == text
