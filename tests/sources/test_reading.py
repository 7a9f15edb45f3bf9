"""Files and memory values get their text, and only when a module asks for that."""

import contextlib
import os
import signal
import sys
import threading

import psutil
import pytest

from pulse_actors import PulseClient, plan
from pulse_actors.content import files
from pulse_actors.extras import install_command
from pulse_actors.sources.files.reading import FileReader
from tests.content import samples
from tests.support import JSONL, QUICK, module, until

SETTINGS = '[retina]\ntick = "1d"\n[prefrontal]\ncooldown = 0\n'
MEMORY = '[modules.signal_priors.memory]\nwatch_namespaces = ["/mem/"]\n'
READER = module("notes", top="read = true") + MEMORY
SENTENCE = "The zeppelin leaves on Friday"


@pytest.fixture
def reading(home, bench):
    home.configure(SETTINGS + READER)
    return bench


def said(bench):
    """By name, the text of each event since the last call."""
    bench.settle()
    events = [event for event in bench.events if event.delta_type != "deleted"]
    bench.events.clear()
    return {os.path.basename(event.location): event.text for event in events}


def put(home, name, data):
    (path := home.inbox / name).write_bytes(data)
    return path


def readers_of(process):
    found = []
    for child in psutil.Process(process.pid).children():
        with contextlib.suppress(psutil.Error):
            found += [child] if "pulse_actors.content.worker" in child.cmdline() else []
    return found


def test_a_new_file_gives_its_name_and_its_beginning(home, reading):
    bench = reading()
    home.drop("long.md", "# Plan\n" + "word " * 100_000)
    ((change,),) = [wake.changes for wake in bench.settle()]
    beginning = ("# Plan\n" + "word " * 1000)[:4000]
    assert (change.title, change.text) == ("long.md", beginning[:500])
    assert said(bench) == {"long.md": beginning}


def test_html_gives_its_title_and_its_words_in_the_charset_that_it_declares(home, reading):
    bench = reading()
    put(home, "a.html", "<meta charset=latin1><title>März</title><script>x</script><p>5 €<p>für".encode("cp1252"))
    bench.settle()
    assert [(event.title, event.text) for event in bench.events] == [("März", "5 €\nfür")]


def test_every_kind_of_document_is_read_and_never_by_the_daemon_itself(home, reading):
    bench, kinds = reading(), ["pdf", "docx", "pptx", "xlsx", "odt", "rtf", "epub", "eml"]
    for kind in kinds:
        put(home, f"a.{kind.upper()}", getattr(samples, kind)(SENTENCE))
    bench.settle()
    events = {event.features["extension"][1:]: event for event in bench.events}
    assert {kind for kind, event in events.items() if SENTENCE in (event.text or "")} == set(kinds)
    assert events["eml"].title == "Für März"
    assert not [mark for mark in ("<", "*", "color") if mark in events["eml"].text]
    assert "kreuzberg" not in sys.modules
    assert readers_of(psutil.Process()) == []


@pytest.mark.slow
@pytest.mark.parametrize("filler", ["", "<p>filler</p>\n" * 20_000], ids=["small", "large"])
@pytest.mark.parametrize("name", ["tasks.md", "tasks.html"])
def test_an_edit_gives_its_new_lines_also_in_the_baseline_and_after_a_restart(home, reading, name, filler):
    def save(*lines):
        home.drop(name, filler + "".join(f"<p>{line}</p>" if "html" in name else f"{line}\n" for line in lines))

    save("tea", "milk")
    bench = reading()
    assert said(bench) == {}
    save("tea", "bread", "oat milk")
    assert said(bench) == {name: "bread\noat milk"}
    bench.registry.stop()
    save("jam", "tea", "bread", "oat milk")
    bench.registry.start()
    assert said(bench) == {name: "jam"}
    save("tea")
    assert said(bench) == {name: None}


def test_a_text_file_reads_the_same_however_it_is_saved(home, reading):
    bench, text = reading(), "Grüße\n  zwei ✓\n"
    ways = [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]
    ways += [text.replace("\n", ending).encode() for ending in ("\r\n", "\r", "\n\n \n")]
    for number, data in enumerate(ways):
        put(home, f"{number}.txt", data)
    assert list(said(bench).values()) == ["Grüße\n  zwei ✓"] * len(ways)
    for number in range(len(ways)):
        put(home, f"{number}.txt", f"{text}drei".encode())
    assert list(said(bench).values()) == ["drei"] * len(ways)


def test_a_renamed_file_keeps_its_text_and_its_lines(home, reading):
    home.drop("a.md", "one\n")
    bench = reading()
    (home.inbox / "a.md").rename(home.inbox / "b.md")
    assert said(bench) == {"b.md": "one"}
    home.drop("b.md", "one\ntwo\n")
    assert said(bench) == {"b.md": "two"}
    (home.inbox / "b.md").rename(home.inbox / "c.md")
    assert said(bench) == {"c.md": "two"}
    bench.restart()
    home.drop("c.md", "one\ntwo\nthree\n")
    home.drop("a.md", "one\n")
    assert said(bench) == {"c.md": "three", "a.md": "one"}


def test_a_document_that_is_read_after_a_rename_is_still_a_move(home, reading):
    path = put(home, "scan.pdf", samples.pdf(SENTENCE))
    bench = reading()
    path.rename(home.inbox / "trip.pdf")
    bench.settle()
    arrival, departure = bench.events
    assert (arrival.text, arrival.features["moved_from"]) == (SENTENCE, str(path))
    assert departure.features["moved_to"] == arrival.location


def test_a_file_that_cannot_be_read_is_judged_by_its_name_and_why_says_so(home, reading):
    bench, good = reading(), samples.pdf(SENTENCE)
    unreadable = {
        "locked.pdf": (samples.pdf(SENTENCE, locked=True), "locked with a password"),
        "half.pdf": (good[: len(good) // 2], "damaged"),
        "scan.pdf": (samples.pdf(""), "no text"),
        "not.docx": (b"plain words", "damaged"),
        "photo.jpg": (b"\xff\xd8\xff\xe0\x00\x10JFIF", "neither text nor"),
        "huge.txt": (b"x" * (files.MAX_TEXT_FILE + 1), "larger than 10 MB"),
    }
    for name, (data, _) in unreadable.items():
        put(home, name, data)
    put(home, "good.pdf", good)
    assert bench.woken() == sorted([*unreadable, "good.pdf"])
    assert said(bench) == dict.fromkeys(unreadable) | {"good.pdf": SENTENCE}
    for name, (_, reason) in unreadable.items():
        note = bench.registry.why(home.inbox / name)["note"]
        assert note.startswith("it was judged by its name")
        assert reason in note


def test_reading_ends_at_its_limit_on_time(home, reading, monkeypatch):
    monkeypatch.setattr(files, "TIMEOUT", 0.3)
    bench = reading()
    path = put(home, "drawing.pdf", samples.pdf("Plan", drawing=100))
    assert bench.woken() == ["drawing.pdf"]
    assert bench.registry.why(path)["note"] == "it was judged by its name: reading it timed out after 0.3 s"


def test_a_missing_extra_is_named_with_its_command(home, reading, monkeypatch):
    monkeypatch.setitem(sys.modules, "kreuzberg", None)
    bench = reading()
    path = put(home, "a.pdf", samples.pdf(SENTENCE))
    assert bench.woken() == ["a.pdf"]
    assert install_command("documents") in bench.registry.why(path)["note"]
    assert install_command("documents") in bench.health("reading")["detail"]


def test_a_missing_extra_is_named_at_the_start_if_documents_are_what_a_module_wants(home, monkeypatch):
    home.configure(module("bills", top="read = true", files='relevant_extensions = [".pdf"]'))
    assert list(plan.verify(home.config).warnings()) == []
    monkeypatch.setitem(sys.modules, "kreuzberg", None)
    (warning,) = plan.verify(home.config).warnings()
    assert install_command("documents") in warning


@pytest.mark.slow
def test_a_stuck_read_holds_up_nothing_and_its_file_outlives_a_kill(home, daemon, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home.path))  # The kill leaves the child's scratch folder behind.
    home.configure(QUICK + READER + JSONL)
    first = daemon()
    put(home, "drawing.pdf", samples.pdf("Plan", drawing=2))
    (stuck,) = until(lambda: readers_of(first.process))
    stuck.send_signal(signal.SIGSTOP)
    try:
        home.drop("note.txt", "a note")
        put(home, "letter.docx", samples.docx(SENTENCE))
        until(lambda: len(home.woken()) == 2)
        first.kill()
    finally:
        stuck.kill()
    assert sorted(home.woken()) == ["letter.docx", "note.txt"]
    daemon()
    until(lambda: "drawing.pdf" in home.woken())
    assert home.wakes()[-1]["changes"][0]["text"] == "Plan"


def test_a_file_that_changes_during_every_read_is_still_reported(home, reading, monkeypatch):
    bench, read_in, versions = reading(), FileReader._read_in, iter(range(1, 10_000))
    done = threading.Event()
    bench.registry.events.subscribe(lambda event: done.set())

    def read_and_change(reader, child, job):
        result = read_in(reader, child, job)
        if not done.is_set():
            home.drop("a.html", f"<p>version {next(versions)}")
        return result

    monkeypatch.setattr(FileReader, "_read_in", read_and_change)
    home.drop("a.html", "<p>version 0")
    assert said(bench) == {"a.html": "version 2"}


def test_a_file_that_keeps_growing_gives_its_new_lines_while_it_does(home, bench):
    home.configure('[retina]\nstill_changing = "5s"\n' + READER)
    path = home.drop("app.log", "old\n")
    bench = bench()
    with path.open("a", buffering=1) as log:
        log.write("first\n")
        assert said(bench) == {"app.log": "first"}
        log.write("second\n")
    assert said(bench) == {"app.log": "second"}


def test_reading_can_be_switched_on_while_it_runs(home, bench):
    home.configure(SETTINGS + module("notes"))
    home.drop("a.md", "one\n")
    bench = bench()
    home.configure(SETTINGS + READER)
    until(lambda: bench.registry._access.plan.read_namespaces)
    until(lambda: bench.registry._access.store.snapshots.subjects("filesystem"))
    home.drop("a.md", "one\ntwo\n")
    assert said(bench) == {"a.md": "two"}


@pytest.mark.parametrize(
    ("value", "text"), [("one\r\n\r\ntwo", "one\ntwo"), ({"für": 1}, '{"für": 1}'), (b"abc", "abc"), (b"\0\1", None)]
)
def test_a_memory_value_gives_its_key_and_its_text_also_while_the_daemon_is_down(home, reading, value, text):
    with PulseClient.from_toml(home.config) as client:
        client.memory_written("/mem", "due", value)
    ((change,),) = [wake.changes for wake in reading().settle()]
    assert (change.title, change.text) == ("due", text)


@pytest.mark.parametrize("top", ["", "read = false"])
def test_nothing_is_stored_of_what_no_module_reads(home, bench, top):
    others = module("other", "elsewhere", "read = true") + MEMORY.replace("/mem/", "/other/")
    others += module("picky", top="read = true", files='include = ["*.csv"]')
    home.configure(SETTINGS + module("notes", top=top) + MEMORY + others)
    with PulseClient.from_toml(home.config) as client:
        client.memory_written("/mem/", "early", SENTENCE)
        assert b"zeppelin" not in home.stored()
    home.drop("old.md", SENTENCE)
    bench = bench()
    home.drop("new.md", SENTENCE)
    put(home, "new.rtf", samples.rtf(SENTENCE))
    bench.registry.memory_written("/mem/", "late", SENTENCE)
    changes = [change for wake in bench.settle() for change in wake.changes]
    assert [(change.title, change.text) for change in changes] == [(None, None)] * 4
    assert b"zeppelin" not in home.stored()


def test_text_can_be_removed_as_the_guarantees_say(home, reading):
    bench = reading()
    home.drop("a.md", SENTENCE)
    bench.registry.memory_written("/mem/", "due", SENTENCE)
    for wake in bench.settle():
        bench.registry.record_feedback(wake.id, True)
    bench.settle()
    bench.registry.stop()
    assert b"zeppelin" in home.stored()
    home.configure('retention = "1d"\n' + SETTINGS + module("notes") + MEMORY)
    home.run("model", "reset", "notes")
    later = reading(clock=bench.clock)
    later.after("26h")
    later.registry.close()
    bench.registry.close()
    assert b"zeppelin" not in home.stored().lower()
