"""Pulses in a whole topology, in virtual time."""

import json
import os
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from pulse_actors import PulseClient, PulseRegistry
from pulse_actors.autonomic.file import PulseFile
from pulse_actors.client import access
from pulse_actors.errors import StoreError
from pulse_actors.testing import VirtualClock
from tests.autonomic.books import SETTINGS, YEARLY, lines, listed, pulse, table, trouble
from tests.support import JSONL, REPOSITORY, until


def test_a_silent_pulse_runs_on_its_interval_and_wakes_nobody(running, home):
    bench = running(pulse("script", "echo run | tee -a runs"))
    assert bench.after(59) == []
    assert lines(home.path / "runs") == 0
    assert bench.after(125) == []
    assert lines(home.path / "runs") == 3
    assert (listed(bench)["last_executed"], listed(bench)["last_result"]["output"]) == ("2026-01-05T12:03:00Z", "run")


def test_an_alerting_pulse_wakes_only_its_sinks(running, home):
    bench = running(pulse("script", "echo 7 new", alert_monitor=True, sinks="agent"), config=SETTINGS + YEARLY + JSONL)
    (wake,) = bench.after(60)
    assert (wake.kind, wake.pulse_id, wake.cluster, wake.module_id) == ("pulse", "p", None, None)
    assert wake.question.endswith("\n> 7 new")
    assert wake.changes[0].features["output"] == "7 new"
    assert home.wakes() == []


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2026-03-28", ["03-28T02:30+01:00", "03-29T03:00+02:00", "03-30T02:30+02:00"]),
        ("2026-10-24", ["10-24T02:30+02:00", "10-25T02:30+02:00", "10-26T02:30+01:00"]),
    ],
)
def test_a_cron_pulse_runs_once_a_day_across_a_change_of_the_clocks(running, start, expected):
    zone = ZoneInfo("Europe/Berlin")
    config = 'timezone = "Europe/Berlin"\n' + SETTINGS + table(pulse("cron", "Tidy up", cron_expression="30 2 * * *"))
    wakes = running(config=config, clock=VirtualClock(datetime.fromisoformat(start).replace(tzinfo=zone))).after("3d")
    assert [wake.created_at.astimezone(zone).isoformat(timespec="minutes")[5:] for wake in wakes] == expected
    assert {wake.question for wake in wakes} == {"Tidy up"}


@pytest.mark.parametrize("schedule", [{"cron_expression": "@hourly"}, {"interval": "1h"}])
@pytest.mark.parametrize("absence", ["sleep", "downtime"])
def test_after_an_absence_a_pulse_runs_once_and_says_what_it_missed(running, schedule, absence):
    bench = running(pulse("alert", "Look around", **schedule))
    bench.settle()
    if absence == "downtime":
        bench.registry.stop()
    bench.clock.suspend("5h20m")
    bench.registry.start()
    (wake,) = bench.settle()
    assert wake.question == "Look around\n\nThis run is 20 min late. It missed 4 earlier runs."
    assert listed(bench)["next_run"] == f"2026-01-05T18:{'20' if 'interval' in schedule else '00'}:00Z"
    assert [wake.question for wake in bench.after("1h")] == ["Look around"]


@pytest.mark.parametrize(("sleep", "status", "missed"), [("25h59m", "ok", 1), ("26h1m", "skipped", 2)])
def test_a_run_later_than_its_catch_up_is_skipped_on_record(running, sleep, status, missed):
    bench = running(pulse("cron", cron_expression="0 13 * * *", catch_up="1h"))
    bench.clock.suspend(sleep)
    assert len(bench.settle()) == (status == "ok")
    assert listed(bench)["last_result"].items() >= {"status": status, "missed": missed}.items()
    assert listed(bench)["next_run"] == "2026-01-07T13:00:00Z"


def test_setting_the_clock_back_neither_stalls_an_interval_nor_repeats_a_cron_time(running):
    class Settable(VirtualClock):
        error = 0

        def now(self):
            return super().now() + self.error

    bench = running(
        pulse("alert", interval="40m"), pulse("cron", id="c", cron_expression="10 12 * * *"), clock=Settable()
    )
    assert [wake.pulse_id for wake in bench.after("30m")] == ["c"]
    bench.clock.error = -3600
    assert bench.after("9m") == []
    assert [wake.pulse_id for wake in bench.after("1m")] == ["p"]
    assert [wake.pulse_id for wake in bench.after("2h")] == ["p"] * 3


def test_an_alert_fires_when_its_condition_becomes_true_and_rearms_when_it_clears(running, home):
    def arrive():
        os.utime(home.drop("statement.pdf"), (0, bench.clock.now()))

    bench = running(pulse("alert", "No statement came", interval="1d", condition='age("inbox/stat*.pdf") > 60h'))
    arrive()
    assert bench.after("2d") == []
    (wake,) = bench.after("1d")
    assert 'age("inbox/stat*.pdf") is 3 days' in wake.question
    bench.restart()
    assert bench.after("2d") == []
    arrive()
    assert len(bench.after("4d")) == 1


def test_quiet_hours_hold_a_wake_but_not_a_run(running, home):
    config = SETTINGS + 'quiet_hours = ["11:00", "15:00"]\n' + YEARLY
    bench = running(pulse("script", "echo >> runs", interval="1h", alert_monitor=True), config=config)
    assert bench.after("2h30m") == []
    assert lines(home.path / "runs") == 2
    assert {wake.pulse_id for wake in bench.after("40m")} == {"p"}


def test_a_pulse_runs_up_to_its_expiry_and_is_then_removed(running, home):
    bench = running(pulse("alert", expires_in=120))
    assert len(bench.after("1h")) == 2
    assert list(PulseFile(home.path / ".pulse").read()) == ["yearly"]


def test_a_pulse_that_expired_during_sleep_does_not_run(running):
    bench = running(pulse("alert", expires_in=120))
    bench.clock.suspend("1h")
    assert bench.settle() == []


def test_a_declared_pulse_stays_expired_and_goes_with_its_table(running, home):
    bench = running(config=SETTINGS + table(pulse("alert", expires_in=90)))
    assert len(bench.after("1h")) == 1
    bench.restart()
    assert (bench.after("1h"), listed(bench)["state"]) == ([], "expired")
    home.configure(SETTINGS + YEARLY)
    until(lambda: list(PulseFile(home.path / ".pulse").read()) == ["yearly"])


def test_an_agents_script_runs_only_while_it_is_approved(running, home):
    bench = running()
    bench.registry.call_tool("set_pulse", pulse("script", "echo >> runs"))
    bench.after("10m")
    assert "awaits" in trouble(bench)["p"]
    bench.registry.approve_pulse("p")
    bench.after(59)
    assert (lines(home.path / "runs"), trouble(bench)) == (0, {})
    bench.after(1)
    assert lines(home.path / "runs") == 1
    bench.registry.call_tool("set_pulse", pulse("script", "echo other >> runs"))
    bench.after("10m")
    assert lines(home.path / "runs") == 1


def test_a_failing_pulse_shows_in_the_health_until_it_works(running, home):
    bench = running(pulse("script", "test -e ready"))
    bench.after(60)
    assert trouble(bench) == {"p": "its last run failed: exited with status 1"}
    (home.path / "ready").touch()
    bench.after(60)
    assert trouble(bench) == {}


def test_a_run_by_hand_leaves_the_schedule_alone(running):
    bench = running(pulse("alert", condition="uptime > 0"))
    assert len(bench.after(90)) == 1
    assert bench.registry.run_pulse("p")["last_executed"] == "2026-01-05T12:01:30Z"
    assert (len(bench.settle()), listed(bench)["next_run"]) == (1, "2026-01-05T12:02:00Z")


def test_the_wake_of_a_run_made_while_stopped_comes_once_at_the_next_start(running, home):
    bench = running(pulse("script", "echo run | tee -a runs", alert_monitor=True), start=False)
    bench.registry.run_pulse("p")
    bench.registry.start()
    assert len(bench.settle()) == 1
    bench.restart()
    assert (bench.settle(), lines(home.path / "runs")) == ([], 1)


def test_a_run_that_was_recorded_but_not_marked_done_wakes_once(running, home):
    bench, path = running(pulse("alert")), home.path / ".pulse/pulse.json"
    before = path.read_bytes()
    assert len(bench.after(60)) == 1
    bench.registry.stop()
    path.write_bytes(before)
    bench.registry.start()
    assert (bench.settle(), len(bench.after(60))) == ([], 1)


def test_a_run_is_not_marked_done_until_its_alert_is_recorded(running, home, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    bench = running(pulse("script", "echo >> runs", alert_monitor=True))
    with monkeypatch.context() as patch:
        patch.setattr(access, "record_alert", full)
        assert bench.after(60) == []
        assert (listed(bench)["last_executed"], list(trouble(bench).values())) == (None, ["the disk is full"])
    bench.registry.set_pulse(**pulse(id="other"))
    assert (len(bench.settle()), lines(home.path / "runs"), trouble(bench)) == (1, 1, {})


def test_with_a_damaged_file_the_known_pulses_go_on_and_are_saved_once_it_is_mended(running, home):
    bench, path = running(pulse("alert")), home.path / ".pulse/pulse.json"
    bench.settle()
    sound = path.read_text()
    path.write_text(sound[:40])
    assert len(bench.after(120)) == 2
    assert "is damaged" in trouble(bench)["pulse.json"]
    assert path.read_text() == sound[:40]
    path.write_text(sound)
    assert (bench.settle(), trouble(bench)) == ([], {})
    assert listed(bench)["last_executed"] == "2026-01-05T12:02:00Z"


def test_declared_pulses_run_even_if_the_file_is_damaged_at_the_start(running, home):
    (home.path / ".pulse").mkdir()
    (home.path / ".pulse/pulse.json").write_text("{")
    bench = running(config=SETTINGS + table(pulse("alert")))
    assert len(bench.after(120)) == 2
    bench.registry.stop()
    assert (home.path / ".pulse/pulse.json").read_text() == "{"


def test_a_foreign_file_runs_and_keeps_its_keys_and_its_invalid_pulses(running, home):
    odd = {"id": "odd", "type": "alert", "instruction": "x", "interval": 1, "condition": "mood > 1", "createdAt": "?"}
    theirs = pulse("alert", lastExecuted="2026-01-05T11:59:30.000Z", lastResult="fine", note="mine")
    (home.path / ".pulse").mkdir()
    (path := home.path / ".pulse/pulse.json").write_text(
        json.dumps({"status": "ACTIVE", "instructions": [odd, theirs]})
    )
    bench = running()
    assert [wake.pulse_id for wake in bench.after(30)] == ["p"]
    assert "unknown figure 'mood'" in trouble(bench)["odd"]
    saved = json.loads(path.read_text())
    assert (saved["status"], saved["instructions"][0], saved["instructions"][1]["note"]) == ("ACTIVE", odd, "mine")


def test_a_thousand_pulses_share_their_saves_and_leave_the_file_alone_between_runs(running, home, monkeypatch):
    (home.path / ".pulse").mkdir()
    many = [pulse("alert", id=str(number), interval=3600 + number / 100, alertMonitor=False) for number in range(1000)]
    (home.path / ".pulse/pulse.json").write_text(json.dumps({"instructions": many}))
    bench, loads, load = running(), [], PulseFile._load
    bench.settle()
    monkeypatch.setattr(PulseFile, "_load", lambda file: loads.append(1) or load(file))
    bench.after("59m")
    assert len(loads) == 0
    bench.after("2m")
    assert 0 < len(loads) <= 10
    assert sum(bool(each["last_executed"]) for each in bench.registry.list_pulses()) == 1000


def test_a_slow_script_overlaps_nothing_delays_nobody_and_outlives_a_reload(home):
    slow = pulse("script", "echo >> starts; until test -e go; do sleep 0.02; done", id="slow", interval=0.05)
    home.configure(table(slow))
    with PulseRegistry.from_toml(home.config), PulseClient.from_toml(home.config) as other:
        until(lambda: lines(home.path / "starts"))
        other.set_pulse(**pulse("script", "echo >> quick", interval=0.05))
        home.configure(table(slow) + table(pulse("script", "echo >> added", id="added", interval=0.05)))
        until(lambda: lines(home.path / "quick") >= 3 and lines(home.path / "added") >= 3)
        assert lines(home.path / "starts") == 1
        (home.path / "go").touch()
        until(lambda: lines(home.path / "starts") > 1)


def test_the_documented_dead_mans_switch_is_called_only_while_pulse_runs(running, server, monkeypatch):
    section = (REPOSITORY / "docs/pulses.md").read_text().partition("## A dead man's switch")[2]
    monkeypatch.setenv("PING_URL", server.page("/ping/1234", "OK"))
    bench = running(config=SETTINGS + re.search(r"(?s)```toml\n(.*?)```", section)[1])
    wakes = [wake for _ in range(3) for wake in bench.after("5m")]
    assert ([seen.path for seen in server.seen], wakes) == (["/ping/1234"] * 3, [])
    bench.registry.stop()
    bench.clock.advance("1h")
    assert len(server.seen) == 3
    bench.registry.start()
    bench.settle()
    assert len(server.seen) == 4
