"""Input that is past a limit, on a machine with little memory, and machines that lack something."""

import json
import resource
import sqlite3
import subprocess
import sys

import pytest

from pulse_actors import StoreError
from pulse_actors.cli import diagnosis
from pulse_actors.plan import load
from pulse_actors.store import Store

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
EVENT = {"source": "filesystem", "location": "/a.pdf", "delta_type": "created", "magnitude": 1, "timestamp": 1e9}


def within(megabytes):
    """Options for a process with that much memory. It is also ended after 8 s of CPU time."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (8, 8))

    return {"preexec_fn": limit}


def write_pulses(home, text):
    (home.path / ".pulse").mkdir()
    (home.path / ".pulse/pulse.json").write_text(text)
    return home.path / ".pulse/pulse.json"


def pulse(number):
    return {"id": f"p{number}", "type": "alert", "instruction": "Look", "interval": 60}


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("make", "size", "limit"),
    [
        (lambda: "{", 3 * 2**30, "64 MB"),
        (lambda: json.dumps({"instructions": list(map(pulse, range(100_000)))}), None, "20,000 pulses"),
        (lambda: '{"other": [' + "{}," * 10_000_000 + "{}]}", None, "2,000,000 values"),
    ],
)
def test_a_pulse_file_that_is_too_large_is_refused(home, make, size, limit):
    with write_pulses(home, make()).open("r+") as file:
        file.truncate(size or file.seek(0, 2))
    assert f"can't hold more than {limit}" in home.run("pulses", "list", status=1, **within(500)).stderr


def lines(template, count):
    return lambda: "".join(template.replace("N", str(number)) + "\n" for number in range(count))


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lines("kN" + ".a" * 900 + " = 1", 2000), "nested deeper than the limit"),
        (lines("[kN" + ' . "a"' * 900 + "]", 600), "nested deeper than the limit"),
        (lines("kN = {" + "a." * 900 + "a = 1}", 2000), "nested deeper than the limit"),
        (lambda: "state_dir = " + "[" * 100_000, "nested deeper than the limit"),
        (lines("kN" + ".a" * 30 + " = 1", 50_000), "limit of 200,000 keys"),
        (lines("kN = 1", 300_000), "limit of 200,000 keys"),
        (lines("kN = 1", 20_000), "and 19,900 more problems"),
        (lines("[[pulses]]\n" + "".join(f"k{n} = 1\n" for n in range(4)), 10_000), "too many problems"),
    ],
)
def test_a_config_that_is_too_large_is_refused(home, make, complaint):
    home.config.write_text(make())
    assert complaint in home.run("check", status=2, **within(500)).stderr


@linux_only
def test_a_trace_is_read_a_line_at_a_time(home):
    trace = home.path / "trace.jsonl"
    trace.write_text(json.dumps(EVENT | {"useful": True}) + "\n")
    home.run("replay", trace, **within(500))
    with trace.open("a") as file:
        file.truncate(100 * 2**20)
    assert "line 2: is longer than the limit" in home.run("replay", trace, status=2, **within(500)).stderr


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_list_of_pulses_is_strict_json(home, number):
    write_pulses(home, json.dumps({"instructions": [pulse(1)]}).replace("60", number))
    (listed,) = json.loads(home.run("pulses", "list", "--json").stdout, parse_constant=pytest.fail)
    assert (listed["state"], listed["interval"]) == ("invalid", number)


def test_an_old_sqlite_is_named(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"Pulse needs 3\.35 or later"):
        Store(home.path / ".pulse")
    (finding,) = (each for each in diagnosis.examine(load(home.config)) if each.subject == "store")
    assert (finding.state, "SQLite" in finding.detail) == ("problem", True)


def test_numbered_placeholders_mean_what_they_do_to_sqlite():
    db = Store(None).db
    assert db.row("SELECT ?2, '?1', ?1, ?, ?2 -- it's ?9\n, ?", "a", "b", "c", "d") == ("b", "?1", "a", "c", "b", "d")


@pytest.mark.parametrize("use", ["from pulse_actors.cli import main; main()", "from pulse_actors import PulseRegistry"])
def test_windows_is_pointed_to_wsl(use):
    script = f"import sys, pulse_actors; sys.platform = 'win32'; sys.modules['fcntl'] = None; {use}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "install it in WSL" in done.stderr, "fcntl" in done.stderr) == (1, True, False)
    assert "main" not in use or done.stderr.count("\n") == 1
