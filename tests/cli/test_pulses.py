import shlex
import signal
import sys

import psutil
import pytest
from click.testing import CliRunner

from pulse_actors import PulseClient
from pulse_actors.cli.commands import program
from tests.support import HOMEWORK, PROGRAM, until


def pulses(home, line, status=0):
    """The output of a `pulses` command, run in this process."""
    result = CliRunner().invoke(program, ["pulses", *shlex.split(line), "-c", str(home.config)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_pulse_is_set_run_listed_and_removed_without_a_daemon(home):
    assert "only while the daemon does" in pulses(
        home, "set build --type script --instruction 'echo made' --interval 5m"
    )
    assert pulses(home, "run build") == "made\nok: exited with status 0\n"
    assert pulses(home, "list").splitlines()[1].startswith("build  script  every 5m  ")
    assert "last output:\n  | made\n" in pulses(home, "list build")
    assert [each["last_result"]["output"] for each in home.json("pulses", "list")] == ["made"]
    assert "did you mean 'build'" in pulses(home, "remove biuld", status=2)
    pulses(home, "remove build")
    assert pulses(home, "list") == "No pulses yet.\n"


def test_the_exit_status_tells_a_failed_run_from_bad_input(home):
    pulses(home, "set a --type script --instruction 'exit 3' --interval 60")
    assert pulses(home, "run a", status=1) == "failed: exited with status 3\n"
    assert "unknown figure" in pulses(
        home, "set a --type alert --instruction x --interval 1 --condition 'x>1'", status=2
    )
    assert "unknown sink" in pulses(home, "set a --type alert --instruction x --interval 1 --sink nowhere", status=2)
    assert "is not a time" in pulses(home, "next a --after tomorrow", status=2)
    assert "between the years" in pulses(home, "next a --after 0001-01-01", status=2)
    (home.path / ".pulse/pulse.json").write_text("{")
    assert "is damaged" in pulses(home, "list", status=1)


def test_next_prints_times_in_the_configured_zone(home):
    home.configure('timezone = "Europe/Berlin"\n' + HOMEWORK)
    pulses(home, "set night --type cron --instruction x --cron-expression '30 2 * * *'")
    printed = pulses(home, "next night --after 2026-03-28T12:00:00Z --count 2")
    assert printed == "2026-03-29T03:00:00+02:00\n2026-03-30T02:30:00+02:00\n"


def test_an_agents_script_is_shown_whole_and_approved_as_shown(home):
    script = {"id": "it's", "type": "script", "instruction": "echo a\r\x1b[2K" + " " * 3000 + "\necho b", "interval": 9}
    with PulseClient.from_toml(home.config) as client:
        client.call_tool("set_pulse", script)
        assert "awaits approval" in pulses(home, "list")
        shown = pulses(home, 'list "it\'s"')
        assert "  | echo a\\r\\x1b[2K" + " " * 3000 + "\n  | echo b\n" in shown
        approval = shown.rpartition("pulse-actors pulses ")[2]
        client.call_tool("set_pulse", script | {"instruction": "echo c"})
        assert "has changed" in pulses(home, approval, status=2)
        client.call_tool("set_pulse", script)
        pulses(home, approval)
        assert client.list_pulses()[0]["state"] == "active"


def test_a_running_daemon_takes_up_a_new_pulse_and_does_the_runs(home, daemon):
    running = daemon()
    pulses(home, "set who --type script --instruction 'echo $PPID' --interval 1h --alert-monitor")
    assert pulses(home, "run who") == f"{running.process.pid}\nok: exited with status 0\n"
    pulses(home, "set up --type alert --instruction 'It is up' --condition 'uptime > 0' --interval 0.1")
    until(lambda: len(home.wakes()) == 2)
    assert [(wake["kind"], wake["pulse_id"]) for wake in home.wakes()] == [("pulse", "who"), ("pulse", "up")]
    running.stop()


def test_a_stop_ends_a_script_and_a_kill_does_not_let_it_overlap(home, daemon):
    def started():
        return [int(pid) for pid in pids.read_text().split()]

    (pids := home.path / "pids").touch()
    pulses(home, "set slow --type script --instruction 'echo $$ >> pids; exec sleep 60' --interval 0.1")
    first = daemon()
    until(started)
    first.stop()
    assert not psutil.pid_exists(started()[0])
    second = daemon()
    until(lambda: len(started()) == 2)
    second.kill()
    try:
        assert "still going" in pulses(home, "run slow")
    finally:
        psutil.Process(started()[1]).send_signal(signal.SIGKILL)


def test_a_daemon_without_pulses_or_endpoints_loads_none_of_their_packages(home, daemon):
    running = daemon(command=[sys.executable, "-X", "importtime", *PROGRAM[1:]])
    running.stop()
    loaded = {line.rpartition("|")[2].strip() for line in running.log.splitlines()}
    assert "pulse_actors.autonomic.actor" in loaded
    assert not loaded & {"httpx", "psutil", "cronsim", "selectolax"}


@pytest.mark.slow
def test_a_reminder_runs_once_even_if_the_daemon_was_down_at_the_time(home, bench):
    home.configure('timezone = "Europe/Berlin"\nretina.tick = "1d"\n' + HOMEWORK)
    started = bench()
    reminder = {"type": "alert", "instruction": "Call the bank."}
    assert started.registry.call_tool("set_pulse", reminder | {"id": "a", "at": "15:00"})["next_run"].endswith(
        "14:00:00Z"
    )
    started.registry.set_pulse(id="b", at="9:00", **reminder)
    assert (started.after("119m"), [wake.pulse_id for wake in started.after("2m")]) == ([], ["a"])
    started.registry.stop()
    started.clock.advance("2d")
    started.registry.start()
    assert [wake.pulse_id for wake in started.after("1d")] == ["b"]
    assert [pulse["state"] for pulse in started.registry.list_pulses()] == ["done", "done"]
    assert (started.after("7d"), started.registry.list_pulses()) == ([], [])


def test_a_time_that_cannot_be_used_is_named(home):
    line = "set a --type alert --instruction x --at "
    assert "has passed" in pulses(home, line + "2020-01-01T10:00", status=2)
    for time in ("three", "25:00", "2999-01-01"):
        assert "is not a time" in pulses(home, line + time, status=2)
    assert "runs once" in pulses(home, line + "15:00 --interval 5", status=2)
    assert "Next run: 2999-01-01 15:00:00" in pulses(home, line + "'2999-01-01 15:00'")


def test_a_rejected_pulse_does_not_run_until_it_is_approved(home, bench):
    started = bench()
    script = {"id": "s", "type": "script", "instruction": "touch ran", "interval": 60}
    started.registry.call_tool("set_pulse", script)
    started.registry.approve_pulse("s")
    assert "Rejected s" in pulses(home, "reject s")
    again = started.registry.call_tool("set_pulse", script)
    assert (again["state"], again["awaiting_approval"]) == ("rejected", False)
    started.after("5m")
    assert not (home.path / "ran").exists()
    started.registry.approve_pulse("s")
    started.after("2m")
    assert (home.path / "ran").exists()
