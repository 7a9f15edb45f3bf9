import bz2
import contextlib
import gzip
import io
import lzma
import os
import random
import shutil
import subprocess
import tempfile
import threading
import time
import zipfile
from pathlib import Path

import pytest

from pulse_actors.content.kinds import kind_of
from pulse_actors.errors import ConfigError
from pulse_actors.sources.log import files, reading
from pulse_actors.sources.log.files import zstd
from pulse_actors.sources.log.source import LogSource
from pulse_actors.testing import SourceTester
from tests.support import JSONL, QUICK, until

LOGROTATE = shutil.which("logrotate", path=f"{os.environ['PATH']}:/usr/sbin")
TRACE = """ERROR request failed
Traceback (most recent call last):
  File "app.py", line 3, in handle
    charge(order)
ValueError: no such card
"""


def append(path, text, age=5):
    """Write as if it had been `age` seconds ago, so that no test waits for the file to settle."""
    with open(path, "ab") as file:
        file.write(text.encode() if isinstance(text, str) else text)
    then = time.time() - age
    os.utime(path, (then, then))


def titles(tester):
    return sorted(event.title for event in tester.poll())


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    append(tmp_path / "logs/app.log", "ERROR from before\n")
    return tmp_path / "logs/app.log"


@pytest.fixture
def follow(log):
    """Call it to start a source on a pattern beside `log`, and take its first look."""
    with contextlib.ExitStack() as stack:

        def start(pattern="app.log", **options):
            tester = stack.enter_context(SourceTester("log", paths=[str(log.parent / pattern)], **options))
            assert tester.poll() == []
            return tester

        yield start


@pytest.fixture
def rotate(log, tmp_path):
    if not LOGROTATE:
        pytest.skip("needs logrotate")

    def run(directives):
        config = tmp_path / "rotate.conf"
        config.write_text(f"{log} {{\nrotate 3\n" + "\n".join(directives.split()).replace("=", " ") + "\n}\n")
        config.chmod(0o644)
        log.parent.chmod(0o755)
        subprocess.run([LOGROTATE, "--force", "--state", tmp_path / "rotate.state", config], check=True)

    return run


def test_only_new_lines_that_match_are_events(log, follow):
    tester = follow(match="ERROR")
    append(log, "INFO all well\n2026-01-05 ERROR disk full\n")
    (event,) = tester.poll()
    assert event.title == event.text == "2026-01-05 ERROR disk full"
    assert event.location.startswith(f"{log}#")
    assert event.features == {"log": str(log), "count": 1, "level": "error"}
    assert (tester.poll(), tester.problem) == ([], None)


def test_a_line_that_takes_too_long_to_test_is_reported(log, follow):
    tester = follow(match="^(a|aa)+$|ERROR")
    append(log, f"{'a' * 100}!\nINFO all well\nERROR disk full\n")
    assert [event.title for event in tester.poll()] == ["a" * 100 + "!", "ERROR disk full"]


def test_the_same_line_again_is_news_at_the_same_location(log, follow):
    tester, seen = follow(), []
    for _ in range(3):
        append(log, "backup done\n")
        seen += tester.poll()
    assert len(seen) == 3
    assert len({event.location for event in seen}) == 1


def test_backfill_reports_what_is_there(log):
    with SourceTester("log", paths=str(log), backfill=True) as tester:
        assert titles(tester) == ["ERROR from before"]


@pytest.mark.parametrize("name", ["app.log.1", "app-retired.txt"])
@pytest.mark.parametrize("pattern", ["app.log", "*.log", "app.log*"])
def test_a_renamed_log_is_read_to_its_end(log, follow, pattern, name):
    tester = follow(pattern)
    old = log.rename(log.with_name(name))
    append(old, "alpha\n")
    append(log, "beta\n")
    events = tester.poll()
    assert sorted(event.title for event in events) == ["alpha", "beta"]
    assert {event.features["log"] for event in events} == {str(log)}
    append(old, "gamma\n")
    assert titles(tester) == ["gamma"]


MODES = ["create", "copytruncate", "create compress", "copytruncate compress", "create compress delaycompress"]


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("mode", [*MODES, "nocreate", "create dateext"])
def test_a_rotation_while_stopped_loses_and_repeats_nothing(log, follow, rotate, mode, pattern):
    tester = follow(pattern)
    append(log, "alpha\n")
    assert titles(tester) == ["alpha"]
    tester.stop()
    append(log, "beta\n")
    rotate(mode)
    append(log, "gamma\n")
    assert titles(tester) == ["beta", "gamma"]
    assert (titles(tester), tester.problem) == ([], None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mode", MODES)
def test_any_order_of_writes_rotations_and_restarts_gives_each_line_once(log, follow, rotate, mode, seed):
    dice = random.Random(seed)
    tester, written, seen, unseen_rotations = follow(dice.choice(["app.log", "app.log*"])), [], [], 0
    for step in dice.choices(["write", "rotate", "poll", "stop"], [4, 3, 3, 1], k=60):
        if step == "write":
            written.append(f"job {len(written)} failed")
            append(log, written[-1] + "\n")
        elif step == "rotate" and unseen_rotations < 3:
            rotate(mode)
            unseen_rotations += 1
        elif step == "stop":
            tester.stop()
        else:
            seen += tester.poll()
            unseen_rotations = 0
    seen += tester.poll()
    assert sorted(line for event in seen for line in event.text.split("\n")) == sorted(written)


@pytest.mark.parametrize("mode", ["create", "copytruncate", "create compress", "copytruncate compress"])
@pytest.mark.parametrize(
    ("naming", "pattern"), [("extension=.log", "*.log"), ("extension=.log", "app.log"), ("olddir=old", "**/*.log*")]
)
def test_other_names_and_folders_for_archives_lose_and_repeat_nothing(log, follow, rotate, mode, naming, pattern):
    log.with_name("old").mkdir()
    tester = follow(pattern)
    for _ in range(2):
        append(log, "alpha\n")
        rotate(f"{mode} {naming}")
        append(log, f"beta {tester.clock.now()}\n")
        events = tester.poll()
        assert sorted((event.title[:4], event.features["count"]) for event in events) == [("alph", 1), ("beta", 1)]
        assert {event.features["log"] for event in events} == {str(log)}
        tester.clock.advance(1)


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("app.log", data)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("extension", "pack"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zst", zstd.compress), ("zip", zipped)],
)
def test_unread_lines_are_found_in_each_kind_of_archive_once_it_is_whole(log, follow, extension, pack):
    tester = follow("app.log")
    packed = pack(log.read_bytes() + b"alpha\n")
    log.unlink()
    append(f"{log}.1.{extension}", packed[:12])
    assert titles(tester) == []
    append(f"{log}.1.{extension}", packed[12:])
    append(log, "beta\n")
    assert titles(tester) == ["alpha", "beta"]


@pytest.mark.parametrize("pattern", ["app.log", "*.log", "*"])
@pytest.mark.parametrize("name", ["app-2026-01-05-1.log.gz", "app.2026-01-05.0.log.gz", "app-1.log.gz"])
def test_an_archive_as_log4j_names_it_is_read_from_where_the_log_was_left(log, follow, pattern, name):
    append(log.with_name("app-2026-01-04-1.log.gz"), gzip.compress(b"long ago\n"))
    tester = follow(pattern)
    append(log.with_name(name), gzip.compress(log.read_bytes() + b"alpha\n"))
    log.unlink()
    append(log, "beta\n")
    assert titles(tester) == ["alpha", "beta"]


def test_a_log_that_is_moved_to_an_unlisted_folder_below_is_read_to_its_end(log, follow, rotate):
    log.with_name("old").mkdir()
    tester = follow()
    append(log, "alpha\n")
    rotate("create olddir=old")
    assert titles(tester) == ["alpha"]


def test_numbered_logs_are_logs_of_their_own(log, follow):
    tester = follow("*.log")
    append(log.with_name("app-1.log"), "alpha\n")
    assert [event.features["log"] for event in tester.poll()] == [str(log.with_name("app-1.log"))]


def test_archives_that_an_older_release_did_not_know_are_no_news(log):
    class AsReleased(LogSource):
        def emit(self, *events, checkpoint):
            super().emit(*events, checkpoint={key: checkpoint[key] for key in ("paths", "cursors")})

    with SourceTester(AsReleased, paths=str(log)) as tester:
        tester.poll()
        append(log.with_name("app-2026-01-04.log.gz"), gzip.compress(b"long ago\n"), age=1000)
        append(log.with_name("app-2026-01-05.log.gz"), gzip.compress(log.read_bytes() + b"alpha\n"), age=3)
        log.unlink()
        assert titles(tester) == ["alpha"]


def test_a_look_in_the_middle_of_a_rotation_repeats_nothing(log, follow):
    tester = follow("app.log*")
    append(log, "alpha\n")
    copy = shutil.copy2(log, f"{log}.1")
    assert titles(tester) == ["alpha"]
    log.write_text("")
    assert titles(tester) == []
    packed = gzip.compress(b"ERROR from before\nalpha\n")
    for part in (b"", packed[:15], packed[15:]):
        append(f"{copy}.gz", part)
        assert (titles(tester), tester.problem) == ([], None)
    os.remove(copy)
    assert titles(tester) == []


def test_a_truncation_just_after_the_files_were_listed_repeats_nothing(log, follow, monkeypatch):
    def find_and_truncate(*arguments):
        found = find(*arguments)
        log.write_text("")
        return found

    tester, find = follow(), files.find
    shutil.copy2(log, f"{log}.1")
    monkeypatch.setattr(files, "find", find_and_truncate)
    assert titles(tester) == titles(tester) == []


def test_an_archive_that_is_written_just_after_the_files_were_listed_repeats_nothing(log, follow, monkeypatch):
    def find_and_compress(*arguments):
        found = find(*arguments)
        log.with_name("app.log.1.gz").write_bytes(gzip.compress(old.read_bytes()))
        return found

    tester, find, old = follow(), files.find, log.rename(f"{log}.1")
    log.with_name("app.log.1.gz").touch()
    monkeypatch.setattr(files, "find", find_and_compress)
    assert titles(tester) == []


def test_a_copy_that_is_given_the_inode_of_an_old_archive_repeats_nothing(log, follow):
    append(f"{log}.2", "long ago\n")
    tester = follow()
    shutil.copy2(log, log.with_name("app.log.2").rename(f"{log}.1"))
    assert titles(tester) == []


def test_old_archives_are_not_news_even_when_touched(log, follow):
    append(f"{log}.2.gz", gzip.compress(b"ERROR long ago\n" * 500))
    tester = follow()
    append(f"{log}.2.gz", b"", age=100)
    assert titles(tester) == []


def test_a_truncated_log_that_has_outgrown_its_old_size_is_read_from_its_start(log, follow):
    tester = follow()
    log.write_text("")
    append(log, "the first of the new lines\nthe second one\n")
    assert titles(tester) == ["the first of the new lines", "the second one"]


def test_the_hole_that_a_writer_leaves_after_a_truncation_is_not_text(log, follow):
    with log.open("r+b", buffering=0) as writer:
        writer.write(b"INFO filler\n" * 60_000)
        tester = follow()
        os.truncate(log, 0)
        writer.write(b"alpha\n")
    append(log, "")
    assert [event.text for event in tester.poll()] == ["alpha"]


def test_two_logs_with_the_same_first_line_are_two_logs(log, follow):
    tester = follow("*.log")
    for name in ("one", "two"):
        append(log.with_name(f"{name}.log"), "started\n")
    assert titles(tester) == ["started", "started"]
    append(log.with_name("two.log"), "stopped\n")
    assert [event.features["log"] for event in tester.poll()] == [str(log.with_name("two.log"))]


def test_a_new_file_with_an_old_inode_is_read_from_its_start(log, follow):
    tester = follow("*.log")
    new = log.rename(log.with_name("other.log"))
    new.write_text("")
    append(new, "a beginning that is longer than the old file\n")
    assert titles(tester) == ["a beginning that is longer than the old file"]


def test_a_log_that_is_replaced_by_a_longer_copy_or_comes_back_is_not_read_again(log, follow, tmp_path):
    tester = follow()
    append(tmp_path / "copy", log.read_text() + "alpha\n")
    (tmp_path / "copy").replace(log)
    assert titles(tester) == ["alpha"]
    away = log.parent.rename(tmp_path / "unmounted")
    assert titles(tester) == titles(tester) == []
    away.rename(log.parent)
    append(log, "beta\n")
    assert titles(tester) == ["beta"]


def test_a_line_that_is_written_in_two_parts_is_one_event(log, follow):
    tester = follow(match="ERROR")
    append(log, "ERR", age=3600)
    assert titles(tester) == []
    append(log, "OR disk")
    assert titles(tester) == []
    append(log, " full\n")
    assert titles(tester) == ["ERROR disk full"]


def test_a_last_line_that_never_gets_its_line_break_is_reported_in_the_end(log, follow):
    tester = follow(match="ERROR")
    append(log, "ERROR out of memory", age=61)
    assert titles(tester) == ["ERROR out of memory"]
    append(log, "\n")
    assert titles(tester) == []


def test_a_stack_trace_that_is_still_being_written_stays_with_its_line(log, follow, monkeypatch):
    tester = follow(match="ERROR|Traceback")
    head, _, trace = TRACE.partition("\n")
    append(log, head + "\n", age=0)
    monkeypatch.setattr(reading, "SETTLE", 30)
    assert titles(tester) == []
    append(log, trace, age=31)
    assert [event.text for event in tester.poll()] == [TRACE.strip()]


def test_a_fresh_line_is_reported_by_the_poll_that_finds_it(log, follow):
    tester = follow()
    append(log, "alpha\n", age=0)
    assert titles(tester) == ["alpha"]


def test_a_thousand_lines_of_one_kind_are_one_event_and_the_odd_one_is_another(log, follow):
    tester = follow()
    lines = [f"12:{n // 60:02}:{n % 60:02} ERROR order {n} of user-{n * 7919:x} timed out" for n in range(1000)]
    append(log, "\n".join([*lines[:500], "12:08:20 ERROR the database is gone", *lines[500:], ""]))
    many, odd = tester.poll()
    assert (many.features["count"], many.title) == (1000, lines[0])
    assert many.text.startswith(f"{lines[0]}\n{lines[1]}\n")
    assert many.text.endswith(f"more times, and last:]\n{lines[-1]}")
    assert (odd.features["count"], odd.title) == (1, "12:08:20 ERROR the database is gone")


def test_stack_traces_stay_whole_across_the_blocks_of_a_large_log(log, follow):
    tester = follow(match="ERROR")
    append(log, (TRACE + "INFO fine\n") * 10_000)
    assert [event.features["count"] for event in tester.poll()] == [10_000]


def test_more_kinds_than_are_held_at_once_all_arrive(log, follow):
    tester = follow()
    words = [f"{n:04}".translate(str.maketrans("0123456789", "ghijklmnop")) + " x" * 100 for n in range(3000)]
    append(log, "\n".join(words) + "\n")
    assert [event.text for event in tester.poll()] == words


def test_a_huge_line_is_one_shortened_event(log, follow):
    tester = follow()
    append(log, "ERROR " + "x" * 1_000_000 + "\nok\n")
    huge, after = tester.poll()
    assert (huge.text[:8], len(huge.text), after.text) == ("ERROR xx", 4000, "ok")


@pytest.mark.parametrize(
    "saved",
    [
        TRACE.replace("\n", "\r\n"),
        TRACE.replace("\n", "\r"),
        "\ufeff" + TRACE,
        "\n" + TRACE.replace("\n", "\n \n"),
        TRACE.replace("ERROR", "\x1b[1;31mERROR\x1b[0m"),
    ],
    ids=["CRLF", "CR", "BOM", "empty lines", "colours"],
)
def test_a_log_reads_the_same_however_it_was_saved(log, follow, saved):
    tester = follow("*.log", match="^ERROR request failed$")
    append(log.with_name("new.log"), saved)
    assert [event.text for event in tester.poll()] == [TRACE.strip()]


def test_a_log_in_utf_16_is_refused_and_the_others_are_read(log, follow):
    tester = follow("*.log")
    append(log.with_name("windows.log"), TRACE.encode("utf-16"))
    append(log, b"caf\xe9\n")
    assert titles(tester) == ["caf\ufffd"]
    assert "windows.log: it is in UTF-16" in tester.problem


def test_a_log_that_appears_later_is_news(log, follow):
    tester = follow("late.log")
    assert tester.problem == f"no file matches {log.parent}/late.log"
    append(log.with_name("late.log"), "alpha\n")
    assert (titles(tester), tester.problem) == (["alpha"], None)


@pytest.mark.parametrize(
    ("pattern", "cause"), [("nowhere/*.log", "nowhere does not exist"), ("", "is a folder"), ("ap.log", "no file")]
)
def test_a_wrong_path_is_named(follow, pattern, cause):
    assert cause in follow(pattern).problem


@pytest.mark.parametrize("locked", ["logs", "logs/app.log"])
def test_a_log_that_may_not_be_read_is_named_and_its_past_is_no_news_once_it_may(locked):
    with tempfile.TemporaryDirectory() as folder, SourceTester("log", paths=f"{folder}/logs/*.log") as tester:
        log = Path(folder, "logs/app.log")
        log.parent.mkdir()
        append(log, "from before\n")
        Path(folder).chmod(0o755)
        Path(folder, locked).chmod(0)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Root may read anything.
        try:
            tester.poll()
        finally:
            os.seteuid(user)
        assert tester.problem.endswith(f"{folder}/{locked}: Permission denied")
        Path(folder, locked).chmod(0o755)
        assert (titles(tester), tester.problem) == ([], None)
        append(log, "alpha\n")
        assert titles(tester) == ["alpha"]


def test_a_pipe_among_the_logs_is_passed_over(log, follow):
    os.mkfifo(log.with_name("pipe.log"))
    assert follow("*.log").problem is None


def test_a_bad_pattern_is_refused():
    with pytest.raises(ConfigError, match=r"match: '\(' is not a regular expression"):
        SourceTester("log", paths="app.log", match="(")


def config(*paths):
    return f"""
[sources.errors]
type = "log"
paths = {list(paths)}
match = "ERROR"
interval = "5s"

[[modules]]
module_id = "ops"
sources = ["errors"]
"""


def test_a_log_that_stays_missing_wakes_the_agent_once(home, bench):
    home.configure(config("nowhere/app.log"))
    (wake,) = bench().after("3h")
    assert "nowhere does not exist" in wake.question


def test_doctor_names_each_wrong_path_and_program_and_runs_nothing(home, log):
    tables = {
        "good": 'type = "log"\npaths = ["logs/*.log"]',
        "typo": 'type = "log"\npaths = ["logs/ap.log"]',
        "check": 'type = "command"\ncommand = ["touch", "ran"]',
        "absent": 'type = "command"\ncommand = ["./check.sh"]',
        "diary": 'type = "calendar"\npath = "diary.ics"',
    }
    home.configure("".join(f"[sources.{name}]\n{table}\n" for name, table in tables.items()))
    said = home.run("doctor", status=1).stdout
    for finding in ("follows 1 file", "no file matches", "/touch", "there is no program", "there is no file"):
        assert finding in said
    assert not (home.path / "ran").exists()


def test_adding_a_path_neither_floods_nor_loses_the_place_in_the_others(home, bench, log):
    home.configure(config("logs/app.log"))
    first = bench()
    first.settle()
    first.registry.close()
    append(log, "ERROR alpha\n")
    append(log.with_name("other.log"), "ERROR old news\n")
    home.configure(config("logs/app.log", "logs/other.log"))
    second = bench()
    second.settle()
    assert [event.title for event in second.events] == ["ERROR alpha"]


@pytest.mark.parametrize(
    ("template", "ending"),
    [("", "looking into? (It happened 30 times.)"), ('question_template = "Bad?"', "(It happened 30 times.)")],
)
def test_a_kind_that_was_just_reported_waits_and_its_count_is_kept(home, bench, log, template, ending):
    home.configure(config("logs/app.log") + template)
    running = bench()
    running.settle()
    append(log, "ERROR order 0 failed\n")
    assert len(running.after("6s")) == 1
    for order in range(1, 4):
        append(log, f"ERROR order {order} failed\n" * 10)
        assert running.after("10s") == []
    append(log, "ERROR the database is gone\n")
    assert len(running.after("6s")) == 1
    (wake,) = running.after("5m")
    (change,) = wake.changes
    assert (change.features["count"], change.title) == (30, "ERROR order 3 failed")
    assert "ERROR order 1 failed" in change.text
    assert wake.question.endswith(ending)


def test_every_line_arrives_once_although_the_daemon_is_killed(home, daemon, log):
    home.configure(config("logs/app.log").replace('"5s"', '"300ms"') + QUICK + 'cooldown = "0s"\n' + JSONL)

    def counted():
        wakes = {wake["id"]: wake for wake in home.wakes()}.values()
        return sum(change["features"]["count"] for wake in wakes for change in wake["changes"])

    running, written, done = daemon(), [], threading.Event()
    until(lambda: "errors" in str(home.json("status")["health"]))

    def write():
        while not done.wait(0.01):
            with log.open("a") as file:
                file.write(f"ERROR order {len(written)} failed\n")
            written.append(1)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        until(counted)
        running.kill()
        log.rename(f"{log}.1")
    finally:
        done.set()
        writer.join()
    append(log, "ERROR order 0 failed\n")
    running = daemon()
    until(lambda: counted() > len(written))
    running.stop()
    assert counted() == len(written) + 1


def test_a_full_disk_is_neither_merged_with_a_filling_one_nor_held_by_its_cooldown(home, bench, log):
    home.configure(config("logs/app.log"))
    running, titles_woken = bench(), []
    running.settle()
    for percent in (81, 82, 100):
        append(log, f"ERROR disk /var is {percent}% full\n")
        titles_woken += [change.title for wake in running.after("10s") for change in wake.changes]
    assert titles_woken == ["ERROR disk /var is 81% full", "ERROR disk /var is 100% full"]


def test_the_events_of_one_location_are_one_kind_and_those_of_two_are_not(log, follow):
    tester, events = follow(), []
    for number in (7, 123456):
        long_lines = [f"job {number} {'of many words ' * 20}{end}\n" for end in ("failed", "passed")]
        append(log, "".join([*long_lines, TRACE, TRACE.replace("ValueError", "OSError"), f"key {number} missed\n"]))
        events += tester.poll()
    pairs = {(event.location, kind_of(event, LogSource.traits)) for event in events}
    assert (len(events), len(pairs), len({kind for _, kind in pairs})) == (10, 5, 5)
