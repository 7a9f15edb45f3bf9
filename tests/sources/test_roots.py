"""Watched folders that come, go and can't be watched. The real program is used where only its own timers will do."""

import os
import shutil
import subprocess
import sys

import pytest

from pulse_actors import PulseClient, PulseRegistry
from pulse_actors.sources.files import folders, watchers
from tests.support import HOMEWORK, JSONL, PROGRAM, QUICK, Bench, Home, module, until

DELETIONS = 'delta_types = ["created", "modified", "deleted"]'
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def root_health(home):
    with PulseClient.from_toml(home.config) as client:
        return next(f"{p['state']}: {p['detail']}" for p in client.status()["health"] if p["kind"] == "root")


def in_namespace(script):
    """A command that runs the program as root of new user and mount namespaces, after `script`."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "sh", "-c", script], check=False).returncode:
        pytest.skip("needs user namespaces")
    return ["unshare", "-Urm", "sh", "-c", f'{script} && exec "$@"', "sh", *PROGRAM]


def test_a_root_that_is_missing_deleted_and_renamed(home, daemon):
    home.configure(QUICK + "cooldown = 0\n" + module("m", files=DELETIONS) + JSONL)
    home.inbox.rmdir()
    daemon()
    assert root_health(home).startswith("degraded: it does not exist")
    (home.path / "new").mkdir()
    (home.path / "new/a").write_text("a")
    (home.path / "new").rename(home.inbox)
    until(lambda: home.woken() == ["a"])

    home.inbox.rename(home.path / "away")
    until(lambda: root_health(home).startswith("degraded"))
    (home.path / "away/b").write_text("b")
    (home.path / "away").rename(home.inbox)
    until(lambda: home.woken() == ["a", "b"])

    shutil.rmtree(home.inbox)
    until(lambda: root_health(home).startswith("degraded"))
    assert home.woken() == ["a", "b"]
    home.drop("a", "a")
    until(lambda: home.woken() == ["a", "b", "b"])
    home.drop("c")
    until(lambda: home.woken() == ["a", "b", "b", "c"])


def test_a_folder_moved_out_and_straight_back_is_still_watched(home, daemon):
    home.configure(QUICK + HOMEWORK + JSONL)
    (home.inbox / "one/deep").mkdir(parents=True)
    daemon()
    (home.inbox / "one").rename(home.path / "out").rename(home.inbox / "two")
    for name in ("two/deep/a.pdf", "two/deep/b.pdf"):
        home.drop(name)
        until(lambda name=name: name in home.woken())
    assert len(home.woken()) == 2


def test_symlinked_and_nested_roots_give_one_event_under_one_name(home, bench):
    (home.inbox / "sub").mkdir()
    (home.path / "alias").symlink_to("inbox")
    home.configure(module("outer", "alias") + module("inner", "inbox/sub/") + module("twin", "inbox"))
    started = bench()
    home.drop("sub/a")
    assert sorted(wake.module_id for wake in started.settle()) == ["inner", "outer", "twin"]
    assert [event.location for event in started.events] == [str(home.path / "alias/sub/a")]
    assert len(started.registry.why(home.inbox / "sub/a")["verdicts"]) == 3


def test_only_what_the_config_newly_covers_is_passed_over(home, bench):
    home.configure('[retina]\nignore = ["*.log"]\n' + module("m", "inbox/sub"))
    home.drop("sub/there-from-the-start")
    bench().registry.stop()
    for name in ("sub/while-stopped", "sub/was-ignored.log", "was-outside"):
        home.drop(name)
    home.configure(module("m"))
    started = bench()
    assert started.woken() == ["sub/while-stopped"]
    assert "was there before" in started.registry.why(home.inbox / "was-outside")["note"]


def test_newly_ignored_files_are_not_deletions(home, bench):
    home.configure(module("m", files=DELETIONS))
    home.drop("a.log")
    home.drop("build/a")
    bench().registry.stop()
    home.configure('[retina]\nignore = ["*.log", "build/"]\n' + module("m", files=DELETIONS))
    assert bench().woken() == []


def test_poll_needs_no_events(home, daemon):
    home.configure(QUICK.replace("[retina]", '[retina]\npoll = "inbox"') + HOMEWORK + JSONL)
    daemon()
    assert root_health(home) == "ok: polled"
    home.drop("deep/a.pdf")
    assert until(home.woken) == ["deep/a.pdf"]


@linux_only
def test_polling_takes_over_when_watches_run_out(home, daemon):
    home.configure(QUICK + HOMEWORK + JSONL)
    daemon(command=in_namespace("echo 5 > /proc/sys/user/max_inotify_watches"))
    assert root_health(home) == "ok: "
    for number in range(10):
        (home.inbox / str(number)).mkdir()
    until(lambda: "max_user_watches" in root_health(home))
    names = [home.drop(f"{number}/a.pdf") for number in range(10)]
    until(lambda: len(home.woken()) == len(names))


@pytest.mark.slow
@linux_only
def test_an_empty_mount_point_is_not_everything_deleted(home, daemon):
    home.configure(QUICK + module("m", files=DELETIONS) + JSONL)
    covered = in_namespace(f"mount -t tmpfs none {home.inbox}")
    home.drop("a")
    daemon().stop()
    running = daemon(command=covered)
    assert "looks unmounted" in root_health(home)
    running.stop()
    daemon()
    home.drop("b")
    assert until(home.woken) == ["b"]


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize("locked", ["", "sub"])
def test_an_unreadable_folder_is_degraded_until_it_can_be_read(home, daemon, locked):
    home.configure(QUICK + module("m", files=DELETIONS) + JSONL)
    home.drop("sub/a")
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    daemon(command=[*powerless, *PROGRAM])
    (home.inbox / locked).chmod(0)
    until(lambda: "degraded" in root_health(home))
    (home.inbox / locked).chmod(0o700)
    until(lambda: root_health(home) == "ok: ")
    home.drop("sub/b")
    assert until(home.woken) == ["sub/b"]


def test_the_portable_watcher_sends_hints_too(home, monkeypatch):
    monkeypatch.setattr(folders, "system_watcher", watchers.ObserverWatcher)
    home.configure(QUICK + HOMEWORK + JSONL)
    with PulseRegistry.from_toml(home.config):
        home.drop("deep/a.pdf")
        assert until(home.woken) == ["deep/a.pdf"]


def test_a_move_out_of_a_polled_folder_is_recognised(home, daemon):
    polled = QUICK.replace("[retina]", '[retina]\npoll = "inbox/share"')
    home.configure(polled + module("m", 'inbox/share", "inbox/local') + JSONL)
    for folder in ("share", "local"):
        (home.inbox / folder).mkdir()
    daemon()
    path = home.drop("share/a")
    until(home.woken)
    path.rename(home.inbox / "local/a")
    assert (
        until(lambda: [v for v in home.json("why", "inbox/local/a")["verdicts"] if v["score"]])[0]["state"] == "moved"
    )


def test_a_root_that_gets_another_name_keeps_its_index(home, bench):
    home.configure(module("m"))
    home.drop("old")
    bench().registry.stop()
    home.drop("while-stopped")
    (home.path / "alias").symlink_to("inbox")
    home.configure(module("m", "alias"))
    assert bench().woken() == ["../alias/while-stopped"]


def copy_and_delete(source, target):
    """As a move to another disk does, which gives every file a new inode."""
    shutil.copytree(source, target)
    shutil.rmtree(source)


@pytest.mark.parametrize("move", [os.rename, copy_and_delete])
@pytest.mark.parametrize("old_files", [0, 3])
def test_nothing_is_lost_when_everything_moves_together(tmp_path_factory, move, old_files):
    home, new = Home(tmp_path_factory.mktemp("old")), tmp_path_factory.mktemp("new") / "pulse"
    home.configure(module("m", files=DELETIONS))
    for number in range(old_files):
        home.drop(f"deep/{number}")
    Bench(home).registry.close()
    home.drop("while-stopped")
    move(home.path, new)
    home.config, home.inbox = new / "pulse.toml", new / "inbox"
    started = Bench(home)
    with started.registry:
        assert started.woken() == ["while-stopped"]


def test_a_renamed_folder_keeps_its_index_and_its_waiting_changes(home, bench):
    home.configure(module("m", top="read = true", files=DELETIONS))
    for name in ("old", "notes.txt"):
        home.drop(name, "first\n")
    started = bench()
    for _ in range(2):  # The second change waits for the cooldown.
        home.drop("waits\udce9")
        started.settle()
    started.registry.stop()
    home.drop("notes.txt", "first\nsecond\n")
    home.inbox = home.inbox.rename(home.path / "renamed")
    home.configure(module("m", "renamed", top="read = true", files=DELETIONS))
    started = bench(clock=started.clock)
    assert [change.text for wake in started.settle() for change in wake.changes] == ["second"]
    assert started.woken("10m") == ["waits\udce9"]


def test_another_folder_in_the_place_of_a_deleted_one_is_passed_over(home, bench):
    home.configure(module("m", files=DELETIONS))
    home.drop("a")
    bench().registry.stop()
    shutil.rmtree(home.inbox)
    home.drop("../other/b")
    home.configure(module("m", "other", files=DELETIONS))
    assert bench().woken() == []


@pytest.mark.slow
@linux_only
def test_a_mount_below_a_folder_comes_and_goes_without_a_change(home, daemon):
    home.configure(QUICK + module("m", files=DELETIONS) + JSONL)
    nas, disk = home.inbox / "nas", home.path / "disk"
    nas.mkdir()
    disk.mkdir()
    fill = f"mount -t tmpfs none {disk} && mkdir {disk}/deep && echo a > {disk}/a && echo b > {disk}/deep/b"
    running = daemon(command=in_namespace(f"{fill} && mount --bind {disk} {nas}"))

    def beside_it(script):
        enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(running.process.pid)]
        subprocess.run([*enter, "sh", "-c", script], check=True)

    beside_it(f"umount {nas}")
    until(lambda: "nas looks unmounted" in root_health(home))
    beside_it(f"echo c > {disk}/deep/c && mount --bind {disk} {nas}")
    assert until(home.woken) == ["nas/deep/c"]
    until(lambda: root_health(home) == "ok: ")
    beside_it(f"rm {nas}/a")
    until(lambda: home.woken() == ["nas/deep/c", "nas/a"])

    running.stop()
    daemon()
    assert "nas looks unmounted" in root_health(home)
    home.drop("nas/stray")
    until(lambda: len(home.woken()) > 2)
    home.drop("last")
    until(lambda: "last" in home.woken())
    assert home.woken()[2:] == ["nas/stray", "last"]


def test_the_daemons_own_log_is_no_change(home, daemon):
    home.configure(QUICK.replace("[retina]", "[retina]\nstill_changing = 0.01") + module("m"))
    log = home.inbox / "pulse.log"
    daemon(command=["sh", "-c", f'exec "$@" > {log}', "sh", *PROGRAM])
    for name in ("first", "second"):
        home.drop(name)
        until(lambda name=name: name in log.read_text())
    assert home.json("why", log)["change"] is None
