"""`after` and `before` make an item due at a time, unless it has changed or gone by then."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors import ConfigError, PulseClient
from pulse_actors.fingerprints.dates import read_date
from tests.delivery.kit import CALM, fates, few_timers, reader, send, titles  # noqa: F401

STALE = 'rules = [{ then = "wake", after = "3d" }]'
DUE = 'rules = [{ then = "wake", before = { due = "1d" } }, { then = "ignore" }]'


@pytest.fixture
def following(home, bench):
    def start(rules, top=""):
        home.configure(CALM + top + reader("mail", rules, about=None))
        return bench()

    return start


def test_an_item_that_stays_as_it_is_wakes_once_when_it_is_due(home, following):
    started = following(STALE)
    location = send(started, "Fix the build")
    assert started.after("2d") == []
    due = pytest.approx(started.clock.now() + 86400, abs=5)
    assert started.registry.why(location)["follow_ups"][0]["due"] == due
    assert started.registry.status()["follow_ups"]["next"][0]["due"] == due
    assert fates(started) == {"Fix the build": "due"}
    assert "2026-01-08 12:00:00  mail  Fix the build" in home.run("status").stdout
    assert "its follow-up is due at 2026-01-08 12:00:00" in home.run("why", location).stdout
    (wake,) = started.after("1d1m")
    assert wake.question.startswith('A follow-up on the mail item "Fix the build": no change for 3 days.')
    assert started.after("7d") == []


def test_a_change_moves_the_time_and_the_end_cancels_it(following):
    started = following(STALE)
    send(started, "edited")
    send(started, "closed")
    started.after("2d")
    send(started, "edited", "A new comment.", delta_type="modified")
    send(started, "closed", delta_type="deleted", quiet=True)
    assert started.after("2d") == []
    assert titles(started.after("2d")) == [["edited"]]


def test_a_service_that_is_back_in_time_or_during_a_pause_wakes_nobody(following):
    started = following('rules = [{ then = "urgent", after = "10m", features = { up = false } }, { then = "ignore" }]')
    for minutes_down in (5, 15):
        started.registry.pause("20m")
        send(started, "api", up=False)
        started.after(60 * minutes_down)
        send(started, "api", up=True)
        assert started.after("1h") == []
    send(started, "api", up=False)
    assert [wake.urgent for wake in started.after("11m")] == [True]


def test_a_date_in_the_item_is_followed_and_fires_once(following):
    started = following(DUE)
    send(started, "Taxes", due="2026-01-08T12:00:00Z")
    send(started, "Someday")
    started.after("1d")
    send(started, "Taxes", due="20260109T120000Z")
    assert started.after("1d23h") == []
    assert titles(started.after("2h")) == [["Taxes"]]
    send(started, "Taxes", "Now with a note.", due="2026-01-09T12:00:00Z")
    assert started.after("3d") == []
    assert started.registry.list_changes("30d", fate="due") == []


def test_more_follow_ups_than_fit_in_a_wake_come_in_the_next(following):
    started = following(STALE)
    for number in range(120):
        send(started, f"Task {number}", quiet=True)
    assert [len(wake.changes) for wake in started.after("3d1m")] == [100, 20]


def test_items_that_were_there_already_are_covered_and_share_a_wake(following):
    started = following('rules = [{ then = "wake", after = { updated_at = "3d" } }]')
    for title, updated in (("older", "2025-11-01"), ("old", "2025-12-01"), ("fresh", "2026-01-05")):
        send(started, title, quiet=True, updated_at=updated)
    assert titles(started.settle()) == [["older", "old"]]
    assert titles(started.after("3d")) == [["fresh"]]


def test_a_follow_up_survives_retention_a_restart_and_sleep(following):
    started = following(STALE, top='retention = "1d"\n')
    send(started, "Fix the build")
    started.after("2d")
    started.restart()
    started.settle()
    started.clock.suspend("2d")
    assert titles(started.settle()) == [["Fix the build"]]


def test_an_edited_rule_applies_to_the_items_that_are_known(home, following):
    started = following('rules = [{ then = "ignore" }]')
    send(started, "Fix the build")
    started.after("1d")
    for rules, expected in ((STALE, []), (STALE.replace("3d", "2d"), [["Fix the build"]])):
        started.registry.close()
        started = following(rules)
        started.clock.suspend("1d")
        assert titles(started.after("25h")) == expected


def test_an_edited_rule_does_not_follow_up_again_on_an_item_that_is_as_it_was(following):
    started = following(STALE)
    send(started, "Fix the build")
    assert len(started.after("4d")) == 1
    started.registry.close()
    assert following(STALE.replace("3d", "2d")).after("4d") == []


@pytest.mark.parametrize(
    "edited",
    [reader("news"), reader("mail"), reader("mail", STALE).replace('["mail"]', '["news"]')],
    ids=["module", "rule", "source"],
)
def test_follow_ups_end_with_their_module_rule_or_source(home, bench, following, edited):
    started = following(STALE)
    send(started, "Fix the build")
    started.settle()
    started.registry.close()
    home.configure(CALM + edited)
    started = bench()
    assert started.after("4d") == []
    (change,) = started.registry.list_changes("30d")
    assert (change["fate"], change["reason"]) == ("left_out", "no rule gives it a date any more")


def test_a_module_that_follows_up_takes_nothing_from_another_in_its_cluster(home, bench):
    reminder = f'[[modules]]\nmodule_id = "unanswered"\ncluster = "c"\nsources = ["mail"]\n{STALE}'
    home.configure(CALM + reader("mail", 'cluster = "c"', about=None) + reminder)
    started = bench()
    send(started, "Lunch")
    assert [wake.candidates for wake in started.after("4d")] == [("mail",), ("unanswered",)]


def test_a_date_that_cannot_be_read_is_named_and_its_change_is_not_lost(following):
    started = following(DUE)
    send(started, "Taxes", due="03/04/2026")
    assert "its due, 03/04/2026, can't be read as a date" in started.health("follow-up")["detail"]
    assert [wake.kind for wake in started.after("4h")] == ["roundup"]
    send(started, "Taxes", due="2026-04-03")
    started.settle()
    assert not [part for part in started.registry.status()["health"] if part["kind"] == "follow-up"]


def test_a_waiting_wake_follows_what_is_quietly_said_of_its_item(following):
    started = following("")
    started.registry.pause("1h")
    send(started, "build", status="queued")
    send(started, "answered")
    started.settle()
    send(started, "build", quiet=True, status="failed")
    send(started, "answered", delta_type="deleted", quiet=True)
    (wake,) = started.after("2h")
    assert [(change.title, change.features) for change in wake.changes] == [("build", {"status": "failed"})]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('then = "wake", before = "1d"', "should name one feature that holds a date"),
        ('then = "wake", after = { a = "1d", b = "1d" }', "should name one feature"),
        ('then = "wake", after = "soon"', "after: 'soon' is not a duration"),
        ('then = "wake", after = "1d", before = { due = "1d" }', "not both"),
        ('then = "ignore", after = "1d"', "make no sense"),
    ],
)
def test_a_faulty_dated_rule_is_named(home, rule, message):
    home.configure(reader("mail", f"rules = [{{ {rule} }}]"))
    with pytest.raises(ConfigError, match=message):
        PulseClient.from_toml(home.config)


BERLIN = ZoneInfo("Europe/Berlin")
MOMENT = datetime(2026, 1, 4, 23, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "written",
    [
        *("2026-01-04T23:00:00Z", "2026-01-05T00:00:00.000+0100", "20260104T230000Z", "2026-01-05", "2026-01-05 00:00"),
        *("2026-01-04 23:00:00 UTC", "2026-01-04 23:00:00 +0000 UTC", "2026-01-04T23:00:00.000000000Z"),
        *("Sun, 04 Jan 2026 23:00:00 GMT", "Sun, 04 Jan 2026 23:00:00 -0000", "5 Jan 2026 00:00 +0100"),
        *(int(MOMENT), int(MOMENT) * 1000, f"{MOMENT:.6f}", int(MOMENT) * 10**9),
        {"dateTime": "2026-01-04T15:00:00.0000000", "timeZone": "Pacific Standard Time"},
        {"date": "2026-01-05", "timezone": None},
    ],
)
def test_dates_are_read_as_apis_write_them(written):
    assert read_date(written, BERLIN) == MOMENT


@pytest.mark.parametrize("written", [None, "", 0, "0001-01-01T00:00:00Z"])
def test_the_ways_to_say_that_there_is_no_date(written):
    assert read_date(written, BERLIN) is None


pieces = st.lists(st.sampled_from([*"0123456789-:TZ+., ", "2026", "Jan", "Sun", "GMT", "9" * 30]), max_size=20).map(
    "".join
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(pieces | st.floats() | st.integers() | st.fixed_dictionaries({"date": pieces, "timeZone": st.text()}))
def test_anything_is_a_date_that_can_be_shown_or_is_refused(written):
    try:
        date = read_date(written, BERLIN)
    except ValueError:
        return
    assert date is None or datetime.fromtimestamp(date, BERLIN).year > 1
