"""The real program, on real files."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.support import HOMEWORK, JSONL, QUESTION, QUICK, REPOSITORY, module, until


def fence(home, name="fence.pdf"):
    """Drop a file and wait for its wake, by which time every earlier change has been judged. Returns the others."""
    home.drop(name)
    until(lambda: name in home.woken())
    return sorted(woken for woken in home.woken() if not woken.startswith("fence"))


def test_day_one_is_the_fingerprint_on_every_start(home, daemon):
    home.configure(QUICK + HOMEWORK + module("other", "elsewhere", files='relevant_extensions = [".md"]') + JSONL)
    (home.path / "elsewhere").mkdir()
    old = [home.drop(f"old{start}.pdf") for start in range(2)]
    expected = []
    for start in range(2):
        running = daemon()
        for extension in ("exe", "zip", "mp3", "odt"):
            home.drop(f"no{start}.{extension}")
        (home.path / "elsewhere" / f"no{start}.pdf").write_text("in another module's folder")
        old[start].unlink()
        for name in (f"a{start}.pdf", f"b{start}.docx", f"c{start}.PPTX"):
            home.drop(name)
            until(lambda name=name: name in home.woken())
            expected.append(QUESTION.format(location=home.inbox / name))
        running.stop()
    assert [wake["question"] for wake in home.wakes()] == expected
    assert home.json("status")["funnel"] | {"waiting": 0} == {
        "seen": 18,
        "stopped_at_retina": 0,
        "stopped_at_limbic": 12,
        "stopped_at_prefrontal": 0,
        "waiting": 0,
        "due": 0,
        "counted": 0,
        "at_once": 6,
        "in_roundups": 0,
        "woke": 6,
        "wakes": 6,
    }


def test_a_wake_has_the_documented_shape(home, daemon):
    daemon()
    home.drop("hw3.pdf", "hello")
    (wake,) = until(home.wakes)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", wake.pop("created_at"))
    assert wake.pop("confidence") in (0.8, 0.78)
    assert abs(wake["changes"][0].pop("timestamp") - time.time()) < 600
    location = str(home.inbox / "hw3.pdf")
    features = {"path": location, "extension": ".pdf", "size_bytes": 5, "filename_tokens": ["hw3"]}
    change = {"source": "filesystem", "location": location, "delta_type": "created", "magnitude": 1.0}
    change |= {"title": None, "text": None, "version": None}
    assert wake == {
        "id": home.json("wakes")[0]["id"],
        "kind": "change",
        "question": QUESTION.format(location=location),
        "cluster": "academic",
        "module_id": "homework-agent",
        "candidates": ["homework-agent"],
        "pulse_id": None,
        "urgent": False,
        "change_count": 1,
        "changes": [change | {"features": features | {"directory_depth": location.count("/") - 1}}],
    }


def test_slow_copies_and_downloads_wake_once_under_their_final_names(home, daemon):
    home.configure(QUICK + "cooldown = 0\n" + HOMEWORK + JSONL)
    daemon()
    placeholder = home.drop("firefox.pdf", "")
    firefox = home.drop("firefox.Xa3kQ9.pdf.part")
    chrome = home.drop(".com.google.Chrome.Ab12Cd").rename(home.inbox / "Unconfirmed 7.crdownload")
    with (home.inbox / "copy.pdf").open("wb", buffering=0) as copy:
        for number, text in enumerate(["a", "", "b"]):  # the empty one waits as long as a placeholder would
            copy.write(b"a part of it")
            home.drop(f"fence{number}.pdf", text)
            until(lambda number=number: f"fence{number}.pdf" in home.woken())
        assert fence(home, "fence-open.pdf") == []
    firefox.rename(placeholder)
    chrome.rename(home.inbox / "chrome.pdf").chmod(0o600)
    assert fence(home) == ["chrome.pdf", "copy.pdf", "firefox.pdf"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_even_with_a_hung_sink(home, daemon, number):
    (home.path / "hung.py").write_text(
        "import pathlib, threading, pulse_actors\n"
        "class Hung(pulse_actors.SinkActor):\n"
        "    def deliver(self, question):\n"
        "        pathlib.Path('hanging').touch()\n"
        "        threading.Event().wait()\n"
    )
    home.configure(QUICK + HOMEWORK + JSONL + '[sinks.hung]\ntype = "hung:Hung"')
    running = daemon("run")
    assert fence(home, "fence1.pdf") == fence(home, "fence2.pdf") == []
    until((home.path / "hanging").exists)
    running.stop(number)
    assert "sink/hung is still busy" in running.log
    assert [(sink["name"], sink["waiting"]) for sink in home.json("status")["sinks"]] == [("file", 0), ("hung", 2)]


def test_running_and_scoring_do_not_import_torch(home, daemon):
    running = daemon(command=[sys.executable, "-X", "importtime", "-m", "pulse_actors"])
    fence(home)
    imported = {line.rpartition("|")[2].strip() for line in running.log.splitlines()}
    assert "pykka" in imported
    assert not imported & {"torch", "numpy", "httpx", "rich", "psutil"}
    home.run("missed", "inbox/a.odt")
    names = (f"fence{number}.pdf" for number in itertools.count())
    until(lambda: fence(home, next(names)) or "numpy" in running.log, timeout=120)  # it scores with trained weights
    assert "torch" not in running.log


def test_the_checkouts_own_config_works_untouched(home, daemon):
    shutil.copy(REPOSITORY / "pulse.toml", home.config)
    shutil.copytree(REPOSITORY / "config", home.path / "config")
    running = daemon()
    assert "Downloads: it does not exist" in running.log
    command = until(lambda: re.search(r"echo hello .*", running.log))[0]
    subprocess.run(command, shell=True, check=True)
    until(lambda: QUESTION.format(location=home.inbox / "example.pdf") in running.output)


def test_init_writes_a_config_that_runs_and_never_overwrites(home, daemon):
    before = home.config.read_text()
    assert "was left as it is" in home.run("init", status=2).stderr
    assert home.config.read_text() == before
    home.config.unlink()
    assert "pulse-actors init" in home.run(status=2).stderr
    home.run("init")
    assert home.json("check")["warnings"] == []
    running = daemon()
    home.drop("a.pdf")
    until(lambda: "a.pdf. Does it need my attention?" in running.output)


def test_a_dry_run_prints_and_leaves_the_change_for_the_daemon(home, daemon):
    pulse = '[[pulses]]\nid = "p"\ntype = "script"\ninstruction = "touch ran"\ninterval = 1\n'
    daemon().stop()
    home.configure(HOMEWORK + JSONL + pulse)
    dry = daemon("--dry-run")
    home.drop("a.pdf")
    until(lambda: "a.pdf. Is this file" in dry.output)
    dry.stop()
    assert not home.wakes()
    assert not (home.path / "ran").exists()
    daemon()
    assert until(home.woken) == ["a.pdf"]


def test_the_reports_show_odd_names_as_text(home, daemon):
    running = daemon()
    name = os.fsdecode(b"a\x1b[2J\n{0}\xff\xe2\x80\xae\xf0\x9f\x98\x80.pdf")
    home.drop(name)
    (wake,) = until(home.wakes)
    shown = r"a\x1b[2J\n{0}\udcff\u202e😀.pdf"
    assert wake["question"] == QUESTION.format(location=f'"{home.inbox / shown}"')
    assert home.woken() == [name]
    running.stop()
    for command in (["wakes"], ["wakes", wake["id"]], ["why", f"inbox/{name}"]):
        output = home.run(*command).stdout
        assert shown in output
        assert "\x1b" not in output
    assert json.loads(home.run("export").stdout)["location"] == str(home.inbox / name)
