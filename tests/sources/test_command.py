import contextlib
import json
import sys

import pytest

from pulse_actors.errors import ConfigError
from pulse_actors.testing import SourceTester
from tests.support import JSONL, QUICK, until
from tests.transport.test_process import ends, is_alive


@pytest.fixture
def source(tmp_path):
    """Call it for a source that runs a program in `tmp_path`. By default that is the script that `run` writes."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(
            SourceTester("command", "check", command=list(command or ["sh", "script"]), cwd=str(tmp_path), **options)
        )


@pytest.fixture
def run(tmp_path):
    def once(tester, script):
        (tmp_path / "script").write_text(script)
        tester.clock.suspend("1s")
        return tester.poll()

    return once


def titles(events):
    return [event.title for event in events]


def pid_in(path):
    return int(until(lambda: path.exists() and path.read_text().strip()))


def test_a_line_is_new_unless_the_run_before_had_it(source, run):
    tester = source()
    assert titles(run(tester, "echo A; echo A")) == ["A"]
    assert titles(run(tester, "echo A; echo B")) == ["B"]
    tester.stop()
    assert titles(run(tester, "echo C; echo B")) == ["C"]
    assert titles(run(tester, "echo A; echo B")) == ["A"]


def test_grep_that_finds_nothing_is_no_finding_and_no_failure(source, tmp_path):
    tester = source("grep", "ERROR", "app.log")
    for content, expected in [("fine", []), ("ERROR x", ["ERROR x"]), ("fine", []), ("ERROR x", ["ERROR x"])]:
        (tmp_path / "app.log").write_text(content)
        tester.clock.suspend("1s")
        assert (titles(tester.poll()), tester.problem) == (expected, None)


def test_a_failure_shows_its_message_and_makes_nothing_new_again(source, run):
    tester = source()
    run(tester, "echo A")
    assert run(tester, "echo 'no route to host' >&2; exit 1") == []
    assert tester.problem == "sh exited with status 1: no route to host"
    assert (titles(run(tester, "echo A; echo B")), tester.problem) == (["B"], None)


@pytest.mark.parametrize(
    ("script", "found", "problem"),
    [
        ("echo CRITICAL; exit 2", ["CRITICAL"], None),
        ("echo A; echo 'a warning' >&2", ["A"], None),
        ("echo A; echo 'b.log is missing' >&2; exit 2", ["A"], "sh exited with status 2: b.log is missing"),
        ("exit 7", [], "sh exited with status 7"),
        ("echo half; kill -9 $$", [], "sh was ended by signal 9"),
        ("seq 10001", [], "it printed more than 10,000 lines or 8 MB"),
        ("exec yes", [], "it printed more than 10,000 lines or 8 MB"),
        ("head -c 9000000 /dev/zero", [], "it printed more than 10,000 lines or 8 MB"),
    ],
)
def test_what_counts_as_a_failure(source, run, script, found, problem):
    tester = source()
    assert titles(run(tester, script)) == found
    assert tester.problem == problem


@pytest.mark.parametrize("follow", [False, True])
def test_a_huge_line_is_shortened_and_a_flood_on_stderr_blocks_nothing(source, follow):
    script = "import sys; print('x' * 2**20); print('e' * 2**20, file=sys.stderr); print('ok')"
    tester = source(sys.executable, "-c", script, follow=follow)
    events = tester.poll()
    while len(events) < 2:
        events.append(tester.wait())
    assert [event.text for event in events[:2]] == ["x" * 3999 + "…", "ok"]


def test_a_time_out_ends_the_script_and_its_child_and_the_next_run_starts(source, run, tmp_path):
    tester = source(timeout="1s")
    assert run(tester, "echo $$ > parent; sleep 60 & echo $! > child; wait") == []
    assert tester.problem == "sh timed out after 1 s"
    assert ends(pid_in(tmp_path / "parent"))
    assert ends(pid_in(tmp_path / "child"))
    assert titles(run(tester, "echo ok")) == ["ok"]


def test_a_stop_leaves_no_process(home, daemon):
    table = """
[sources.{0}]
type = "command"
command = ["sh", "-c", "trap '' TERM; sleep 600 & echo $! > {0}.pid; wait"]
follow = {0}
"""
    home.configure(table.format("false") + table.format("true"))
    running = daemon()
    children = [pid_in(home.path / f"{name}.pid") for name in ("false", "true")]
    running.stop()
    assert all(map(ends, children))


def test_the_whole_output_is_an_event_when_it_changes(source, run):
    tester = source(output="whole")
    assert run(tester, "true") == []
    (first,) = run(tester, "echo 'Price:'; echo '$1,299.50'")
    assert (first.location, first.text, first.features) == ("check", "Price:\n$1,299.50", {"value": 1299.5})
    tester.stop()
    assert run(tester, "echo 'Price:'; echo '$1,299.50'") == run(tester, "echo broken >&2; exit 1") == []
    (second,) = run(tester, "echo 'Price:'; echo '$280'")
    assert (second.title, second.delta_type, second.features) == ("$280", "modified", {"value": 280})
    assert titles(run(tester, "echo 'Price:'; echo '$1,299.50'")) == ["$1,299.50"]
    assert titles(run(tester, "true")) == ["The output is now empty"]


def test_of_a_long_output_the_text_is_what_changed(source, run):
    tester = source(output="whole")
    run(tester, "seq 5000")
    assert [event.text for event in run(tester, "seq 5002")] == ["5001\n5002"]


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r"), ("\n", "\n \n")])
def test_lines_of_json_are_events_however_they_were_saved(source, tmp_path, start, ending):
    given = [
        {"location": "ticket/1", "title": "A\u2028B", "version": 3, "features": {"priority": "high"}},
        {"location": "ticket/2", "source": "filesystem", "delta_type": "deleted", "text": None},
    ]
    (tmp_path / "out").write_text(start + ending.join(json.dumps(each, ensure_ascii=False) for each in given))
    tester = source("cat", "out", output="json")
    one, two = tester.poll()
    assert (one.location, one.title, one.version, one.features) == ("ticket/1", "A\u2028B", "3", {"priority": "high"})
    assert (two.source, two.delta_type) == ("check", "deleted")
    tester.clock.suspend("1s")
    assert (tester.poll(), tester.problem) == ([], None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("oops", "it is not a JSON object"),
        ('{"title": "x"}', "location should be text"),
        ('{"location": "x", "features": {"n": NaN}}', "features should be plain JSON"),
    ],
)
def test_a_bad_line_of_json_is_named_and_the_others_arrive(source, line, cause):
    tester = source("printf", "%s\\n", line, '{"location": "good"}', output="json")
    assert [event.location for event in tester.poll()] == ["good"]
    assert repr(line) in tester.problem
    assert cause in tester.problem


def test_a_followed_program_that_buffers_reports_at_once_and_every_line_is_new(source, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    script = "import time; print('job 1 failed'); print('job 1 failed'); print('job 2 failed'); time.sleep(600)"
    tester = source(sys.executable, "-c", script, follow=True)
    events = tester.poll()
    events += [tester.wait(30) for _ in range(3 - len(events))]
    assert titles(events) == ["job 1 failed", "job 1 failed", "job 2 failed"]
    assert len({event.location for event in events}) == 1


def test_a_followed_program_that_exits_is_started_again_after_longer_and_longer(source, tmp_path):
    script = "sleep 60 & echo $! > child; date +%s >> starts; printf up; echo 'lost it' >&2; exit 3"
    tester = source("sh", "-c", script, follow=True)
    events = tester.poll() or [tester.wait()]
    child = pid_in(tmp_path / "child")
    events += [tester.wait(), tester.wait()]
    assert titles(events) == ["up"] * 3
    first, second, third = map(int, (tmp_path / "starts").read_text().split()[:3])
    assert (second - first >= 1, third - second >= 2) == (True, True)
    assert not is_alive(child)
    tester.poll()
    assert "sh exited with status 3: lost it" in tester.problem


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("no-such-check", "no-such-check is not on the PATH"),
        ("{}/absent.sh", "there is no program /"),
        ("{}/plain.sh", "plain.sh is not executable"),
        ("df -h /", "there is no shell"),
    ],
)
def test_a_wrong_program_is_named(source, tmp_path, program, cause, follow):
    (tmp_path / "plain.sh").touch()
    tester = source(program.format(tmp_path), follow=follow)
    tester.poll()
    assert cause in tester.problem


def test_following_the_whole_output_is_refused(source):
    with pytest.raises(ConfigError, match="has no whole output"):
        source(follow=True, output="whole")


def test_no_program_outlives_a_daemon_that_is_killed(home, daemon):
    table = """
[sources.{0}]
type = "command"
command = ["sh", "-c", "trap '' HUP TERM; sleep 600 & echo $! > {0}.pid; echo up; wait"]
follow = {0}
"""
    module = '[[modules]]\nmodule_id = "ops"\nsources = ["true"]\n'
    home.configure(table.format("false") + table.format("true") + module + QUICK + JSONL)
    running = daemon()
    assert until(home.wakes)[0]["changes"][0]["title"] == "up"
    children = [pid_in(home.path / f"{name}.pid") for name in ("false", "true")]
    running.kill()
    assert all(map(ends, children))


@pytest.mark.parametrize("output", ["lines", "whole"])
def test_a_check_that_always_fails_still_reports_its_findings(source, tmp_path, output):
    tester = source("grep", "-h", "ERROR", "app.log", "missing", output=output, backfill=False)
    for content, expected in [("ERROR a", []), ("ERROR b", ["ERROR b"]), ("ERROR a", ["ERROR a"])]:
        (tmp_path / "app.log").write_text(content)
        tester.clock.suspend("1s")
        assert titles(tester.poll()) == expected
        assert "missing: No such file" in tester.problem


def test_what_a_failed_run_left_out_is_no_news_when_it_is_back(source, run):
    tester = source()
    run(tester, "echo A; echo B")
    assert titles(run(tester, "echo A; echo C; echo broken >&2; exit 2")) == ["C"]
    assert run(tester, "echo A; echo B; echo C") == []
