import json
import subprocess

import pytest

from tests.hosts.kit import table, use_sink
from tests.support import HOMEWORK, PROGRAM, QUICK

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def test_a_wake_is_printed_once_and_the_next_waits_for_its_outcome(home, daemon):
    use_sink(home, type="queue")
    nothing = home.run("next", status=3)
    assert nothing.stdout == ""
    assert "The daemon is not running" in nothing.stderr
    daemon()
    first = home.drop("1.pdf")
    wake = home.json("next", "--wait", "1m")
    assert [change["location"] for change in wake["changes"]] == [str(first)]
    second = home.drop("2.pdf")
    assert "has no outcome yet" in home.run("next", "--wait", "0.5s", status=3).stderr
    home.run("outcome", wake["id"], "idle")
    text = home.run("next", "--wait", "60").stdout
    assert str(second) in text
    assert text.endswith(f"(Pulse wake {home.json('wakes')[0]['id']})\n")


@pytest.mark.slow
def test_following_prints_a_line_for_each_wake_and_ends_with_its_reader(home, daemon, spawn):
    use_sink(home, type="queue")
    daemon()
    follower = spawn([*PROGRAM, "next", "--follow"], cwd=home.path, **PIPES)
    for name in ("two\nlines\x1b[2J.pdf", "plain.pdf"):
        home.drop(name)
        line = follower.stdout.readline()
        wake = home.json("wakes")[0]
        assert line == f"Pulse wake {wake['id']}: {wake['question']}\n"
        home.run("outcome", wake["id"])
    follower.stdout.close()
    assert follower.wait(30) == 0
    assert follower.stderr.read() == ""
    home.drop("later.pdf")
    assert "later.pdf" in json.loads(home.run("next", "--json", "--wait", "1m").stdout)["question"]


def test_bad_usage_is_not_taken_for_an_empty_queue(home):
    assert "there is no queue" in home.run("next", status=2).stderr
    home.configure(QUICK + HOMEWORK + table("one", type="queue") + table("other", type="queue"))
    assert "the choices are one, other" in home.run("next", status=2).stderr
    assert "is not a duration" in home.run("next", "--sink", "one", "--wait", "soon", status=2).stderr
    home.run("next", "--sink", "one", "--follow", "--wait", "0.1", status=3)
