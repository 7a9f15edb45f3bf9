import json
import time
from datetime import date, timedelta

import pytest
from starlette.testclient import TestClient

from pulse_actors import PulseClient
from pulse_actors.limits import DAY, HOUR
from pulse_actors.store.history import Ratings
from pulse_actors.testing import VirtualClock
from pulse_actors.web import charts
from pulse_actors.web.app import Dashboard
from tests.support import HOMEWORK, module
from tests.web.dashboard import PAGES, Reader


@pytest.fixture
def web(home):
    """The pages alone, in this process."""
    reader = Reader()
    with PulseClient.from_toml(home.config) as client, TestClient(Dashboard(client).app) as reader.http:
        yield reader


@pytest.fixture
def past(home, bench):
    """Call it to start a topology whose clock is so many seconds behind the dashboard's."""

    def start(ago, top=""):
        limits = "[prefrontal]\nmax_wakes_per_hour = 1000\n[clusters.notes]\nlearn = false\n"
        home.configure(top + limits + module("notes", files='relevant_extensions = [".pdf"]\nexclude = ["*.log"]'))
        return bench(clock=VirtualClock(time.time() - ago))

    return start


def test_every_page_works_on_an_empty_store_and_says_that_the_daemon_is_down(web):
    for path in (*PAGES, "/search", "/why?location=inbox/a.pdf"):
        assert "The daemon isn't running" in web.text(path), path
    assert web.text("/", "#saved .figure") == "0"
    assert "inbox stopped" in web.text("/topology", "#watched")
    assert web.metrics()["pulse_running"] == 0


def test_the_fates_and_turns_saved_cover_only_the_period_and_the_time_watched(past, web):
    run = past(3 * DAY)
    run.emit("old.pdf")
    run.after("2h")
    run.clock.suspend(2 * DAY + 10 * HOUR)
    run.settle()
    for name in ("a.pdf", "a.pdf", "b.pdf", "c.txt", "d.txt", "e.txt", "f.log"):
        run.emit(name)
    (wake,) = run.after("3h10m")
    run.registry.record_outcome(wake.id, acted=True)
    run.registry.stop()

    assert web.text("/", "#fates") == "3 at once 3 left out"
    assert web.text("/", "#figures .figure") == "5 1 100% 3 h"
    assert web.text("/?period=week", "#fates") == "4 at once 3 left out"
    assert web.text("/?period=week", "#figures .figure") == "8 2 100% 5 h"

    run.registry.record_feedback(wake.id, useful=False)
    assert web.text("/", "#useful .figure") == "0%"
    assert (
        web.html("/learning").css_first(".plot").attributes["aria-label"].endswith("2 in all, 0 useful and 1 useless")
    )


def test_turns_saved_leave_out_the_time_whose_wakes_may_have_been_pruned(past, web):
    run = past(5 * HOUR, 'retention = "130m"\n')
    run.after("5h")

    assert web.text("/", "#saved .figure") == "4"


def test_wakes_are_paged_and_may_outnumber_the_heartbeat(past, web):
    run = past(HOUR)
    for number in range(32):
        run.emit(f"n{number}.pdf")
        run.settle()

    latest = web.html("/wakes")
    older = web.html(latest.css_first(".pager a").attributes["href"])
    shown = [item.id for page in (latest, older) for item in page.css("article")]
    assert shown == [f"wake-{wake.id}" for wake in reversed(run.wakes)]
    assert "scored 0.80, needs 0.65" in web.text("/wakes", ".reasons")
    assert web.text("/", "#saved dd") == "0 A 30-minute heartbeat would have taken 0 while Pulse ran"


def test_every_kind_of_wake_is_shown_and_can_be_looked_up(home, bench, web):
    clock = module("clock", "other", "signal_priors.time = { typical_interval_hours = 1, wake_when_overdue = true }")
    home.configure("[prefrontal]\nmax_wakes_per_hour = 1\n" + HOMEWORK + clock)
    run = bench()
    run.emit("a.pdf")
    run.settle()
    run.emit("b.pdf")
    run.registry.memory_written("/mem/homework/", "due_date", "Friday")
    run.registry.set_pulse("nudge", "alert", "Stretch.", interval="150m")
    run.after("4h")

    assert {wake.kind for wake in run.wakes} == {"change", "digest", "pulse"}
    for wake in run.wakes:
        lead = web.text("/wakes", f"#wake-{wake.id} .question")
        assert lead.rstrip(".") in wake.question
        assert not lead.endswith(":")
    for location in ("tick", "nudge", "/mem/homework/due_date"):
        address = web.html(f"/search?q={location}").css_first("a.place").attributes["href"]
        assert "Last change" in web.text(address)


def test_search_shows_a_deleted_file_as_it_was_and_has_no_wildcards(past, web):
    run = past(HOUR)
    run.emit("kept.txt")
    run.emit("gone.txt")
    run.after(60)
    run.emit("gone.txt", "deleted")
    run.emit("kept.txt", "modified")
    run.settle()

    assert web.text("/search?q=GONE", ".tag") == "since deleted"
    for wildcard in ("%25", "k_pt", "!"):
        assert "Nothing on record" in web.text(f"/search?q={wildcard}")


def test_counters_survive_pruning(past, web):
    run = past(5 * DAY, 'retention = "1d"\n')
    run.emit("a.pdf")
    run.emit("b.txt")
    run.settle()
    before = web.metrics()
    run.clock.suspend("3d")
    run.after("2m")
    after = web.metrics()

    counters = {name: value for name, value in before.items() if "_total" in name}
    assert counters == {"pulse_changes_total": 2, "pulse_wakes_total": 1}
    assert counters.items() <= after.items()
    assert (before["pulse_retained_changes woke"], after["pulse_retained_changes woke"]) == (1, 0)
    assert (before["pulse_retained_wakes none"], after["pulse_retained_wakes none"]) == (1, 0)
    assert after["pulse_running"] == 1


def test_the_topology_shows_every_part_and_its_trouble(home, bench, web):
    home.configure(module("notes") + module("scans", "absent"))
    run = bench()
    trouble = run.health("root", "absent")["detail"]

    shown = web.text("/topology", ".part")
    parts = {part["name"] for part in run.registry.status()["health"]} - {"retina", "prefrontal", "filesystem"}
    assert all(name in shown for name in (*parts, "noticing changes", "deciding on wakes", "files ok"))
    assert web.text("/topology", "#sinks .part") == "agent ok"
    assert trouble in web.text("/topology", ".part.degraded")
    assert web.text("/wakes", "header .health") == "1 problem"
    assert "isn't running" not in web.text("/")
    assert web.metrics()["pulse_parts degraded"] == 1


def test_pulses_show_their_result_as_text_even_if_edited_by_hand(home, web):
    with PulseClient.from_toml(home.config) as client:
        client.set_pulse("report", "script", "echo '<b>bold</b>'; exit 3", interval="90m")
    home.run("pulses", "run", "report", status=1)
    file = home.path / ".pulse" / "pulse.json"
    document = json.loads(file.read_text())
    odd = {"id": "odd", "type": "alert", "instruction": "Look.", "interval": "2h", "lastResult": {"at": 1e99}}
    document["instructions"] += [odd, {"id": "bad\udc80", "type": ["<i>"], "interval": {}}]
    file.write_text(json.dumps(document))

    assert web.text("/pulses", "details pre") == "<b>bold</b>"
    text = web.text("/pulses")
    assert all(words in text for words in ("every 90 min", "failed", "every 2 h", "bad\\udc80 ['<i>'] invalid"))


def test_damaged_files_are_named_and_their_mending_is_noticed(home, dashboard):
    state = home.path / ".pulse"
    state.mkdir()
    for name in ("state.db", "training_data.db", "pulse.json"):
        (state / name).write_text("rubbish " * 1000)
    web = dashboard()

    for path in (*PAGES, "/metrics"):
        assert "state.db is damaged" in web.text(path, status=503)
    (state / "state.db").unlink()
    assert "training_data.db is damaged" in web.text("/learning", status=503)
    assert "pulse.json is damaged" in web.text("/pulses")
    assert "No wakes yet" in web.text("/")
    assert web.metrics()["pulse_wakes_total"] == 0


def test_the_share_is_smoothed_over_a_week_and_breaks_where_nothing_was_rated():
    ratings = [Ratings()] * 20
    ratings[3], ratings[7], ratings[18] = Ratings(1, 1, 0), Ratings(9, 0, 3), Ratings(2, 2, 0)
    trend = charts.trend({date(2026, 1, 1) + timedelta(n): each for n, each in enumerate(ratings)})

    assert [bar.share for bar in trend.bars] == [1, 0.25, 0.25, 0.25, 0, 0, 0, 0, None, None, None, None, 1, 1]
    assert (len(trend.lines), trend.top) == (2, 10)
