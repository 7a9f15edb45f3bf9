"""Where pulses meet the caps, the config's secrets and the reports."""

import base64
from datetime import datetime

from pulse_actors.secrets import Secrets
from tests.support import HOMEWORK, module, until


def test_a_removed_pulse_takes_its_held_runs_with_it(home, bench):
    home.configure("prefrontal.max_wakes_per_hour = 1\n" + HOMEWORK)
    started = bench()
    started.registry.set_pulse(id="nag", type="alert", instruction="Well?", interval=60)
    assert len(started.after("10m")) == 1
    started.registry.remove_pulse("nag")
    assert started.after("2h") == []


def test_every_run_made_while_stopped_is_in_the_next_wake(home, bench):
    home.run("pulses", "set", "p", "--type", "cron", "--instruction", "Well?", "--cron-expression", "@yearly")
    for _ in range(2):
        home.run("pulses", "run", "p")
    assert [wake.change_count for wake in bench().settle()] == [2]


def test_a_scripts_output_keeps_no_secret_of_the_config(home, bench, monkeypatch):
    monkeypatch.setenv("OUT", "wakes-hunter2.jsonl")
    home.configure(HOMEWORK + '[sinks.s]\ntype = "jsonl"\npath = "${OUT}"')
    started = bench()
    started.registry.set_pulse(id="p", type="script", instruction="echo $OUT", interval=60, alert_monitor=True)
    (wake,) = started.after("1m")
    assert wake.question.endswith("> ***")
    assert b"hunter2" not in home.stored()


def test_a_secret_is_hidden_in_its_encoded_forms():
    secrets = Secrets()
    secrets.add("open sesame")
    header = base64.b64encode(b"user:open sesame").decode()
    assert secrets.hide(f"Basic {header}, ?k=open%20sesame, Basic data") == "Basic ***, ?k=***, Basic data"


def test_what_a_script_leaves_in_the_background_can_go_on_printing(home, bench):
    started = bench()
    script = "(until [ -e go ]; do sleep 0.05; done; echo more; touch finished) &"
    started.registry.set_pulse(id="p", type="script", instruction=script, interval=60)
    started.after("1m")
    (home.path / "go").touch()
    until((home.path / "finished").exists)


def test_a_range_of_days_may_end_on_sunday(home):
    home.run("pulses", "set", "p", "--type", "cron", "--instruction", "Rest.", "--cron-expression", "0 9 * * SAT-SUN")
    times = home.run("pulses", "next", "p", "--after", "2030-01-07T00:00", "--count", "3").stdout.split()
    assert [f"{datetime.fromisoformat(time):%a}" for time in times] == ["Sat", "Sun", "Sat"]


def test_faults_are_reported_while_the_daemon_is_down(home):
    (home.path / ".pulse").mkdir()
    (home.path / ".pulse/pulse.json").write_text("{broken")
    assert "pulse.json" in home.run("doctor", status=1).stdout
    (home.path / ".pulse/pulse.json").write_text('{"instructions": [{"id": "odd", "type": "dance"}]}')
    assert "odd: is not valid" in home.run("status").stdout
    home.configure('[[pulses]]\nid = "p"\ntype = "webhook"\ninstruction = "${NOPE}"\ninterval = 60')
    assert "NOPE is not set" in home.run("check", status=2).stderr


def test_a_secret_is_hidden_where_the_output_is_cut_and_when_only_a_command_names_it(home, bench, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2" * 20)
    home.configure(HOMEWORK + '[sinks.s]\ntype = "command"\ncommand = ["true", "${TOKEN}"]')
    started = bench()
    started.registry.set_pulse(id="p", type="script", instruction="yes $TOKEN | head -n 200", interval=60)
    started.after("1m")
    assert set(started.registry.list_pulses()[0]["last_result"]["output"].split()) == {"***"}


def test_a_fast_pulse_leaves_changes_and_other_pulses_a_quarter_of_the_daily_cap(home, bench):
    home.configure("prefrontal.max_wakes_per_day = 8\n" + HOMEWORK)
    started = bench()
    started.registry.set_pulse(id="nag", type="alert", instruction="Well?", interval=600)
    assert len(started.after("3h")) == 6
    started.emit("a.pdf")
    assert started.woken() == ["a.pdf"]
    started.registry.set_pulse(id="other", type="alert", instruction="And?", interval=600)
    assert [wake.pulse_id for wake in started.after("1h")] == ["other"]


def test_a_log_pulse_in_a_watched_folder_wakes_nobody(home, bench):
    home.configure(module("everything"))
    started = bench()
    started.registry.set_pulse(id="p", type="log", instruction="./inbox/metrics.log", interval=60)
    for _ in range(2):
        assert started.after("1m") == []
        started.restart()
    assert started.registry.why(home.inbox / "metrics.log")["note"].endswith("the pulse p writes to it")
    assert len((home.inbox / "metrics.log").read_text().splitlines()) == 2
