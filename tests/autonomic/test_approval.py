"""What approving, rejecting and changing a pulse do to its runs."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pulse_actors import InputError, PulseError
from tests.autonomic.books import SETTINGS, lines, listed, pulse, table, trouble
from tests.support import until

LONG = "ln -s $$ pid; sleep 100; touch finished"


def started(home):
    """The shell of a script that begins as LONG does."""
    until((home.path / "pid").is_symlink)
    return psutil.Process(int(os.readlink(home.path / "pid")))


def test_a_script_for_one_time_runs_once_however_late_it_is_approved(running, home):
    bench = running()
    bench.registry.call_tool("set_pulse", pulse("script", "echo >> runs", interval=None, at="12:05"))
    bench.after("1h")
    assert lines(home.path / "runs") == 0
    assert bench.registry.approve_pulse("p")["state"] == "active"
    bench.settle()
    assert (lines(home.path / "runs"), listed(bench)["state"]) == (1, "done")
    bench.registry.reject_pulse("p")
    bench.registry.approve_pulse("p")
    bench.after("1h")
    assert lines(home.path / "runs") == 1


@pytest.mark.parametrize("is_served", [True, False])
def test_rejecting_a_script_ends_its_run_and_wakes_nobody(running, home, is_served):
    bench = running(start=is_served)
    bench.registry.call_tool("set_pulse", pulse("script", LONG, alert_monitor=True))
    bench.registry.approve_pulse("p")
    with ThreadPoolExecutor(1) as pool:
        by_hand = pool.submit(bench.registry.run_pulse, "p")
        shell = started(home)
        bench.registry.reject_pulse("p")
        with pytest.raises(PulseError, match="was rejected"):
            by_hand.result(30)
    until(lambda: not shell.is_running(), 30)
    if not is_served:
        bench.registry.start()
    assert (bench.after("10m"), trouble(bench)) == ([], {})
    assert (listed(bench)["state"], listed(bench)["next_run"]) == ("rejected", None)
    assert not (home.path / "finished").exists()
    with pytest.raises(InputError, match="was rejected"):
        bench.registry.run_pulse("p")


def test_a_result_lasts_until_the_pulse_does_something_else(running):
    bench = running(pulse("script", "echo old; false"))
    bench.after(60)
    assert bench.registry.set_pulse(**pulse("script", "echo old; false", interval=90))["last_result"]["output"] == "old"
    assert bench.registry.set_pulse(**pulse("script", "echo new", interval=90))["last_result"] is None
    bench.settle()
    assert trouble(bench) == {}


def test_a_run_that_ends_after_a_change_leaves_no_result(running, home):
    bench = running(pulse("script", "ln -s $$ pid; until test -e go; do sleep 0.02; done; echo old"))
    with ThreadPoolExecutor(1) as pool:
        by_hand = pool.submit(bench.registry.run_pulse, "p")
        started(home)
        bench.registry.set_pulse(**pulse("script", "echo new"))
        (home.path / "go").touch()
        by_hand.result(30)
    assert listed(bench)["last_result"] is None


def test_only_the_users_own_scripts_get_the_configs_secrets(running, home, server, monkeypatch):
    monkeypatch.setenv("PING_KEY", "hunter2")
    monkeypatch.setenv("OTHER", "kept")
    ping = table(pulse("webhook", server.url("/${PING_KEY}"), id="ping", interval=86_400))
    bench = running(pulse("script", 'echo "$PING_KEY,$OTHER" > users', id="own"), config=SETTINGS + ping)
    bench.registry.call_tool("set_pulse", pulse("script", 'echo "$PING_KEY,$OTHER" > agents'))
    bench.registry.approve_pulse("p")
    bench.after(60)
    assert [(home.path / name).read_text() for name in ("users", "agents")] == ["hunter2,kept\n", ",kept\n"]
