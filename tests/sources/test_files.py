"""Files as they really arrive."""

import os
import shutil
import subprocess
import zipfile

import pytest

from tests.support import HOMEWORK, module, until

EVERYTHING = "[prefrontal]\ncooldown = 0\n" + module("all", files='delta_types = ["created", "modified", "deleted"]')


def seen(bench):
    """The events since the last call."""
    bench.settle()
    events, bench.events[:] = list(bench.events), []
    return sorted((event.delta_type, os.path.relpath(event.location, bench.home.inbox)) for event in events)


def tool(*command, cwd):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, cwd=cwd, check=True, capture_output=True, stdin=subprocess.DEVNULL)


@pytest.fixture
def watching(home, bench):
    home.configure(EVERYTHING)
    home.drop("a.txt", "one\n")
    return bench()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            ["vim", "-u", "NONE", "-N", "-es", "+set backupcopy=no", "+s/one/two/", "+wq", "a.txt"],
            [("modified", "a.txt")],
        ),
        (["vim", "-u", "NONE", "-N", "-es", "+set backupcopy=no", "+w", "+q", "a.txt"], []),
        (["sed", "-i", "s/one/two/", "a.txt"], [("modified", "a.txt")]),
        (["sed", "-i", "s/absent/two/", "a.txt"], []),
        (["cat", "a.txt"], []),
        (["chmod", "600", "a.txt"], []),
        (["touch", "a.txt"], []),
        (["mkfifo", "pipe.txt"], []),
        (["ln", "-s", ".", "loop"], []),
        (["ln", "a.txt", "b.txt"], [("created", "b.txt")]),
        (["rm", "a.txt"], [("deleted", "a.txt")]),
    ],
)
def test_one_real_change_is_one_event(watching, command, expected):
    tool(*command, cwd=watching.home.inbox)
    assert seen(watching) == expected


def test_an_edit_that_keeps_size_and_mtime_is_found(watching):
    path, before = watching.home.inbox / "a.txt", (watching.home.inbox / "a.txt").stat()
    watching.registry.stop()
    path.write_text("two\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    watching.registry.start()
    assert seen(watching) == [("modified", "a.txt")]


def test_rsync_and_unzip(watching, home):
    (home.path / "from/deep").mkdir(parents=True)
    (home.path / "from/deep/old.txt").write_text("from long ago")
    os.utime(home.path / "from/deep/old.txt", (1, 1))
    with zipfile.ZipFile(home.path / "z.zip", "w") as archive:
        archive.writestr("z/y/x.txt", "zipped")
    tool("rsync", "-a", "from/", "inbox/", cwd=home.path)
    tool("unzip", "../z.zip", cwd=home.inbox)
    assert seen(watching) == [("created", "deep/old.txt"), ("created", "z/y/x.txt")]


def test_git_checkout(watching, home):
    def git(*arguments):
        tool("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments, cwd=home.inbox)

    git("init", "-b", "first")
    git("add", ".")
    git("commit", "-m", "first")
    git("checkout", "-b", "second")
    home.drop("a.txt")
    home.drop("d/n.txt")
    git("add", ".")
    git("commit", "-m", "second")
    assert seen(watching) == [("created", "d/n.txt"), ("modified", "a.txt")]
    git("checkout", "first")
    assert seen(watching) == [("deleted", "d/n.txt"), ("modified", "a.txt")]


def test_folders_moved_in_within_and_out(watching, home):
    (home.path / "box/inner").mkdir(parents=True)
    (home.path / "box/inner/b.txt").write_text("b")
    (home.path / "box").rename(home.inbox / "box")
    assert seen(watching) == [("created", "box/inner/b.txt")]
    (home.inbox / "box").rename(home.inbox / "crate")
    watching.settle()
    assert watching.events[0].features["moved_from"] == str(home.inbox / "box/inner/b.txt")
    assert seen(watching) == [("created", "crate/inner/b.txt")]
    (home.inbox / "crate").rename(home.path / "crate")
    assert seen(watching) == [("deleted", "crate/inner/b.txt")]


def test_a_writer_that_was_paused_before_the_start_is_waited_for(home, bench):
    started = bench()
    started.registry.stop()
    with (home.inbox / "a.pdf").open("wb", buffering=0) as writer:
        writer.write(b"half")
        started.registry.start()
        started.clock.advance("4m")
        assert not started.events
        writer.write(b" and the rest")
    (wake,) = started.settle()
    assert wake.changes[0].features["size_bytes"] == 17


def test_a_file_that_keeps_growing_is_never_reported_as_done(home, bench):
    home.configure('[retina]\nstill_changing = "10s"\n[prefrontal]\ncooldown = 0\n' + HOMEWORK)
    started = bench()
    with (home.inbox / "log.pdf").open("wb", buffering=0) as writer:
        for _ in range(16):
            writer.write(b"more")
            started.after("10s")
        assert [event.features.get("still_changing") for event in started.events] == [True, True]
        assert [wake.question.endswith("(The file is still changing.)") for wake in started.wakes] == [True, True]
    (done,) = started.settle()
    assert (done.changes[0].delta_type, "still_changing" in done.changes[0].features) == ("created", False)


def test_include_and_exclude_are_relative_to_the_watched_folder(home, bench):
    home.configure(module("m", files='include = ["*.pdf", "notes/"]\nexclude = ["filed/", "/top.pdf", "inbox/"]'))
    started = bench()
    for name in ("a.pdf", "a.txt", "notes/a.txt", "filed/a.pdf", "x/filed/a.pdf", "top.pdf", "x/top.pdf"):
        home.drop(name)
    assert started.woken() == ["a.pdf", "notes/a.txt", "x/top.pdf"]
    assert "include or exclude" in started.registry.why(home.inbox / "filed/a.pdf")["note"]
    assert started.registry.status()["funnel"]["stopped_at_retina"] == 4


def test_ignore_adds_to_the_built_in_names_and_can_take_one_back(home, bench):
    home.configure('[retina]\nignore = ["build/", "!*.tmp"]\n' + EVERYTHING)
    started = bench()
    for name in ("build/a", "node_modules/a", ".git/a", "a.part", "~$a.docx", "a.tmp", "sedan.pdf"):
        home.drop(name)
    assert started.woken() == ["a.tmp", "sedan.pdf"]
    assert "it is ignored" in started.registry.why(home.inbox / "build/a")["note"]


def test_the_housekeeping_of_sync_tools_nases_and_macos_is_ignored(watching, home):
    for name in (
        *(".stfolder/syncthing-folder-1a2b3c.txt", "old/.stfolder", ".stignore", ".syncthing.a.pdf.tmp"),
        *(".dropbox", ".dropbox.cache/a", ".sync/ID", ".sync_0123456789ab.db-wal", ".a.pdf.~5f3a9c1"),
        *("@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", "#recycle/a.pdf", ".@__thumb/a.jpg", "@Recycle/a.pdf"),
        *(".fseventsd/0000", ".Spotlight-V100/a", ".Trashes/501/a.pdf", "Icon\r", "a.txt.sb-1a2b3c4d-Ab3dEf/a.txt"),
        *("recycle/a.pdf", "sync/a.pdf", "Icon", ".env"),
    ):
        home.drop(name)
    assert [name for _, name in seen(watching)] == [".env", "Icon", "recycle/a.pdf", "sync/a.pdf"]


def test_an_excluded_file_is_not_read_at_any_depth(home, bench):
    home.configure(module("m", top="read = true", files='exclude = ["private/*"]'))
    home.drop("private/deep/old.txt", "an old secret")
    started = bench()
    home.drop("private/deep/new.txt", "a new secret")
    home.drop("public.txt", "common knowledge")
    assert started.woken() == ["public.txt"]
    assert b"common knowledge" in home.stored()
    assert b"secret" not in home.stored()


def test_pulses_own_files_are_no_changes(home, bench):
    sink = '[sinks.file]\ntype = "jsonl"\npath = "inbox/wakes.jsonl"'
    home.config.write_text(f'state_dir = "inbox/state"\n{EVERYTHING}{sink}')
    started = bench()
    home.drop("a.txt")
    assert seen(started) == [("created", "a.txt")]
    until((home.inbox / "wakes.jsonl").exists)
    assert seen(started) == []


def test_content_that_has_had_its_wake_can_be_filed_in_silence(home, bench):
    started = bench()
    path = home.drop("a.pdf")
    assert started.woken() == ["a.pdf"]
    for folder in ("sorted", "archive"):
        (home.inbox / folder).mkdir()
        path = path.rename(home.inbox / folder / "a.pdf")
        assert started.woken() == []
    assert "only moved" in started.registry.why(path)["verdicts"][0]["reason"]
    shutil.copy2(path, home.inbox / "copy.pdf")
    assert started.woken() == ["copy.pdf"]


def test_a_rename_to_a_relevant_name_wakes(home, bench):
    started = bench()
    path = home.drop("download.bin")
    assert started.woken() == []
    path.rename(home.inbox / "hw.pdf")
    assert started.woken() == ["hw.pdf"]


def test_the_same_content_under_a_new_name_is_new_unless_it_moved(home, bench):
    started = bench()
    os.utime(home.drop("a.pdf", "same"), (1, 1))
    assert started.woken() == ["a.pdf"]
    (home.inbox / "a.pdf").unlink()
    home.drop("b.pdf", "same")
    assert started.woken() == ["b.pdf"]


def test_a_waiting_return_to_an_older_version_survives_a_rename(home, bench):
    started = bench()
    for content, wait in (("one", "10m"), ("two", 0), ("one", 0)):
        path = home.drop("a.pdf", content)
        started.after(wait)
    path.rename(home.inbox / "b.pdf")
    assert started.woken("10m") == ["b.pdf"]


def test_a_move_is_no_deletion_until_it_leaves_the_watched_folders(watching, home):
    path = home.drop("b.txt")
    assert watching.woken() == ["b.txt"]
    path = path.rename(home.inbox / "c.txt")
    assert watching.woken() == []
    path.rename(home.path / "c.txt")
    assert watching.woken() == ["c.txt"]


def test_only_a_downloads_own_placeholder_is_held(home, bench):
    started = bench()
    for name in ("a.zip.part", "b.x7Yk.pdf.part"):
        home.drop(name)
    for name in ("a.pdf", "b.pdf"):
        home.drop(name, "")
    assert started.woken() == ["a.pdf"]


def test_a_rename_to_a_name_that_does_not_matter_is_a_deletion(home, bench):
    home.configure(module("m", files='relevant_extensions = ".pdf"\ndelta_types = "deleted"'))
    path = home.drop("a.pdf")
    started = bench()
    path.rename(home.inbox / "a.bak")
    assert started.woken() == ["a.pdf"]


@pytest.mark.parametrize("while_stopped", [False, True])
def test_a_name_that_is_used_again_wakes_for_the_new_file_alone(home, bench, while_stopped):
    home.configure("prefrontal.cooldown = 0\n" + module("m", files='delta_types = "created"'))
    started, path = bench(), home.drop("scan.pdf")
    assert started.woken() == ["scan.pdf"]
    if while_stopped:
        started.registry.stop()
    path.rename(home.inbox / "tax.pdf")
    home.drop("scan.pdf", "the next scan")
    started.registry.start()
    assert started.woken() == ["scan.pdf"]


@pytest.mark.parametrize(("keep", "backup"), [(os.rename, "notes.txt.bak"), (shutil.copy2, "old.txt")])
def test_a_save_that_keeps_a_backup_is_an_edit(home, bench, keep, backup):
    home.configure(module("m", files='delta_types = "modified"'))
    path = home.drop("notes.txt")
    started = bench()
    keep(path, home.inbox / backup)
    home.drop("notes.tmp", "edited").replace(path)
    assert started.woken() == ["notes.txt"]


def test_renumbering_files_wakes_nobody(home, bench):
    started = bench()
    for number in (1, 2, 3):
        home.drop(f"{number}.pdf", "x" * number)
    assert len(started.woken()) == 3
    for number in (3, 2, 1):
        (home.inbox / f"{number}.pdf").rename(home.inbox / f"{number + 1}.pdf")
    assert started.woken("10m") == []


@pytest.mark.parametrize("leaves_view", [False, True])
def test_the_files_of_a_renamed_folder_are_recorded_once_unless_their_leaving_is_news(home, bench, leaves_view):
    asks = 'delta_types = ["created", "deleted"]\n' + ('exclude = "new/"' if leaves_view else "")
    home.configure(module("m", files=asks))
    home.drop("old/deep/a.pdf")
    started = bench()
    (home.inbox / "old").rename(home.inbox / "new")
    started.settle()
    assert [event.delta_type for event in started.events] == ["created", "deleted"][: 1 + leaves_view]
    assert started.events[0].features["moved_from"] == str(home.inbox / "old/deep/a.pdf")


def test_a_file_that_was_there_from_the_start_is_followed_up(home, bench):
    home.configure('retina.tick = "1d"\n' + module("m", top='rules = [{ then = "wake", after = "3d" }]'))
    stale, filed = home.drop("stale.pdf"), home.drop("filed.pdf")
    started = bench()
    assert started.woken("2d") == []
    started.restart()
    filed.unlink()
    assert started.woken("25h") == [stale.name]
