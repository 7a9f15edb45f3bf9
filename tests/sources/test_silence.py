import textwrap
import threading

import pytest

from pulse_actors import SignalEvent, SourceActor
from pulse_actors.testing import drain
from tests.support import module, until
from tests.transport.server import serving

HOUR = 3600

SOURCE = """
    from pulse_actors import SourceActor
    from pulse_actors.options import FilePath

    class Door(SourceActor):
        class Options(SourceActor.Options):
            path: FilePath

        def poll(self):
            return [self.event(name, version=1) for name in self.options.path.read_text().split()]
"""


def door(name="door"):
    return f'[sources.{name}]\ntype = "door_source:Door"\npath = "{name}.txt"\ninterval = "5m"\n'


def watcher(*sources, keys="", name="m"):
    """A module whose threshold lets no change through."""
    return (
        f'[[modules]]\nmodule_id = "{name}"\nsources = {list(sources)}\ndefault_threshold = 1\nwithin = false\n{keys}\n'
    )


@pytest.fixture(autouse=True)
def _door(home):
    (home.path / "door_source.py").write_text(textwrap.dedent(SOURCE))
    (home.path / "door.txt").write_text("")


def state(running, name="door"):
    drain(running.registry)
    return next(each for each in running.registry.status()["sources"] if each["name"] == name)


def test_a_long_outage_wakes_once_also_across_restarts_and_the_next_one_wakes_again(home, bench):
    home.configure(door() + watcher("door"))
    running = bench()
    assert running.settle() == []
    for _ in range(2):
        (home.path / "door.txt").unlink()
        assert running.after(40 * 60) == []
        running.restart()
        (wake,) = running.after(40 * 60)
        assert "Pulse can't see door" in wake.question
        assert "No such file" in wake.question
        running.restart()
        assert running.after(3 * HOUR) == []
        (home.path / "door.txt").write_text("")
        assert running.after(600) == []


def test_short_failures_and_time_in_which_nothing_looked_wake_nobody(home, bench):
    home.configure(door() + watcher("door"))
    running = bench()
    for _ in range(2):
        (home.path / "door.txt").unlink()
        assert running.after(45 * 60) == []
        (home.path / "door.txt").write_text("")
        assert running.after(600) == []
    (home.path / "door.txt").unlink()
    running.after(600)
    running.registry.stop()
    running.clock.advance(10 * HOUR)
    running.registry.start()
    assert running.after(120) == []  # The network takes a moment to come back.
    (home.path / "door.txt").write_text("")
    assert running.after(2 * HOUR) == []


def test_sources_and_pages_that_fail_together_share_a_wake(home, bench):
    with serving() as server:
        page = f'signal_priors.network.endpoints = [{{ url = "{server.page("/p", status=503)}" }}]'
        home.configure('retina.max_outage = "20m"\n' + door("a") + door("b") + watcher("a", "b", keys=page))
        (wake,) = bench().after(2 * HOUR)
    assert "can't see 3 sources" in wake.question
    assert f"the page {server.url('/p')} has been failing" in wake.question


def test_a_page_that_does_not_exist_yet_is_no_outage(home, bench):
    with serving() as server:
        page = f'signal_priors.network.endpoints = [{{ url = "{server.url("/absent")}" }}]'
        home.configure('retina.max_outage = "20m"\n' + watcher(keys=page))
        assert bench().after(HOUR) == []
        assert len(server.seen) > 3


def test_a_poll_that_hangs_is_an_outage(home, bench):
    released = threading.Event()

    class Stuck(SourceActor):
        def poll(self):
            released.wait(120)

    home.configure('retina.max_outage = "10m"\n' + watcher("stuck"))
    running = bench(start=False)
    running.registry.add_source("stuck", Stuck)
    running.registry.start()
    try:
        until(lambda: running.clock.advance(120) or running.wakes)
    finally:
        released.set()
    assert "a poll has not returned" in running.wakes[0].question


def test_the_wake_goes_to_the_sinks_of_the_modules_that_watch_the_source(home, bench):
    sinks = '[sinks.file]\ntype = "jsonl"\npath = "wakes.jsonl"\n[clusters.m]\nsinks = ["file"]\n'
    home.configure(door("a") + watcher("a") + sinks)
    assert bench().after(2 * HOUR) == []
    assert len(home.wakes()) == 1


def test_a_module_is_woken_once_when_what_it_expects_has_not_come(home, bench):
    home.configure(watcher("backup", keys='expect_every = "2h"') + watcher("backup", name="other"))
    running = bench()

    def back_up():
        running.registry.emit(SignalEvent("backup", "done", "created", 1.0, running.clock.now()))

    for _ in range(2):
        assert running.after(1.5 * HOUR) == []
        back_up()
    assert running.after(1.5 * HOUR) == []
    running.restart()
    (wake,) = running.after(HOUR)
    assert wake.question.startswith("Nothing has come from backup for 2 h, and m expects something every 2 h.")
    running.restart()
    assert running.after(5 * HOUR) == []
    back_up()
    assert len(running.after(2.5 * HOUR)) == 1


def test_a_rule_that_ignores_everything_hides_neither_a_missing_log_line_nor_an_outage(home, bench):
    log = '[sources.backup]\ntype = "log"\npaths = ["backup.log"]\nmatch = "finished"\ninterval = "5m"\n'
    ignoring = 'rules = [{ then = "ignore" }]\n'
    modules = watcher("backup", keys=f'{ignoring}expect_every = "2h"') + watcher("door", keys=ignoring, name="n")
    home.configure(log + door() + modules)
    (home.path / "backup.log").write_text("")
    running = bench()
    for number in range(2):
        assert running.after(1.5 * HOUR) == []
        with (home.path / "backup.log").open("a") as file:
            file.write(f"Backup {number} finished\n")
    assert running.after(1.5 * HOUR) == []
    assert [wake.pulse_id for wake in running.after(HOUR)] == ["silence of backup for m"]
    (home.path / "door.txt").unlink()
    assert [wake.pulse_id for wake in running.after(1.5 * HOUR)] == ["outage of door"]


def test_what_came_while_pulse_was_stopped_is_found_before_it_is_missed(home, bench):
    home.configure(door() + watcher("door", keys='expect_every = "2h"'))
    running = bench()
    running.settle()
    running.registry.stop()
    (home.path / "door.txt").write_text("came")
    running.clock.advance(5 * HOUR)
    running.registry.start()
    assert running.after(HOUR) == []


def test_in_a_folder_only_the_files_that_the_module_asks_for_count(home, bench):
    top = 'expect_every = "2h"\ndefault_threshold = 1\nwithin = false'
    home.configure(module("backups", top=top, files='relevant_extensions = [".tar"]'))
    running = bench()
    for name, wakes in (("a.tar", 0), ("b.tar", 0), ("notes.txt", 1)):
        running.emit(name)
        assert len(running.after(1.5 * HOUR)) == wakes


def test_status_has_each_sources_times_also_while_the_daemon_is_down(home, bench):
    home.configure(door() + watcher("door"))
    running = bench()
    start = running.clock.now()
    unseen = {"name": "door", "kind": "source", "last_item": None, "failing_since": None, "problem": None}
    assert state(running) == unseen | {"last_look": pytest.approx(start, abs=1)}
    running.after(1000)
    (home.path / "door.txt").write_text("item")
    running.after(1000)
    (home.path / "door.txt").unlink()
    running.after(1000)
    running.registry.stop()
    (found,) = home.json("status")["sources"]
    times = [found[key] - start for key in ("last_item", "failing_since", "last_look")]
    assert times == pytest.approx([1000, 2000, 2000 + 60 + 120 + 240 + 300], abs=5)  # Tries back off.
    assert "FileNotFoundError" in found["problem"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("period", "active", "hours"),
    [(26, 'active_days = ["mon", "tue", "wed", "thu", "fri"]', 26 + 48), (8, "active_hours = [9, 17]", 8 + 16)],
)
def test_the_modules_time_off_does_not_count_as_silence(home, bench, period, active, hours):
    keys = f'expect_every = "{period}h"\nsignal_priors.time = {{ {active}, wake_when_overdue = false }}'
    home.configure('timezone = "UTC"\nretina.tick = "1h"\n' + watcher("jobs", keys=keys))
    running = bench()
    running.clock.suspend(4 * 24 * HOUR)  # It is now noon on a Friday.
    running.registry.emit(SignalEvent("jobs", "job", "created", 1.0, running.clock.now()))
    assert [wake for wake in running.after((hours - 1) * HOUR) if wake.pulse_id] == []
    assert [wake.pulse_id for wake in running.after(2 * HOUR) if wake.pulse_id] == ["silence of jobs for m"]
