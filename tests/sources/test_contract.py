"""What the framework does for every source."""

import asyncio
import json
import os
import threading

import pytest

from pulse_actors import PulseClient, RetryLater, SignalEvent, SourceActor, Traits
from pulse_actors.sources.files import source as files
from pulse_actors.testing import SourceTester
from tests.support import JSONL, QUICK, module, until

DESK = '[[modules]]\nmodule_id = "m"\nsources = "desk"\n'


def listing(items, **traits):
    """A source that reports each of `items`, a dict of location to the other arguments of `event`, at every poll."""

    class Listing(SourceActor):
        class Options(SourceActor.Options):
            project: str = "one"

        def poll(self):
            return [self.event(location, **fields) for location, fields in items.items()]

    Listing.traits = Traits(**traits)
    return Listing


def locations(events):
    return [event.location for event in events]


def test_the_checkpoint_is_saved_with_the_events_and_survives_a_restart():
    class Counter(SourceActor):
        def poll(self):
            number = (self.checkpoint or {"next": 0})["next"]
            self.emit(self.event(str(number)), checkpoint={"next": number + 1 if number != 2 else {1}})

    with SourceTester(Counter) as source:
        assert locations(source.poll()) == ["0"]
        source.stop()
        assert locations(source.poll()) == ["1"]
        assert (source.poll(), source.checkpoint) == ([], {"next": 2})
        assert "checkpoint should be plain JSON" in source.problem


def test_a_version_is_reported_once_even_after_an_absence():
    items = {"a": {"version": 1}}
    with SourceTester(listing(items)) as source:
        assert [event.version for event in source.poll()] == ["1"]
        items.clear()
        source.poll()
        items["a"] = {"version": 1, "title": "retitled"}
        assert source.poll() == []
        items["a"] = {"version": 2}
        assert locations(source.poll()) == ["a"]


def test_an_event_with_no_version_is_news_again_only_after_a_poll_without_it():
    items = {"disk": {"title": "full"}}
    with SourceTester(listing(items)) as source:
        counts = []
        for present in (True, True, True, False, True):
            items.update(disk={"title": "full"}) if present else items.clear()
            counts.append(len(source.poll()))
            source.stop()
            source.clock.advance("1h")
        assert counts == [1, 0, 0, 0, 1]


@pytest.mark.slow
def test_an_identical_event_at_every_poll_wakes_once(home, bench):
    class Stuck(SourceActor):
        def poll(self):
            yield SignalEvent("desk", "ticket/1", "created", 1.0, 1e9)

    home.configure('retention = "1d"\nretina.tick = "1d"\n' + DESK)
    started = bench()
    started.registry.add_source("desk", Stuck, interval="6h")
    assert [wake.question for wake in started.after("12d")] == [
        "There is a new desk item ticket/1. Does m need to act on it?"
    ]


def test_without_backfill_the_first_look_is_silent_and_so_is_the_first_at_a_new_scope(home, bench):
    items = {"old": {"version": 1}, "plain": {}}
    home.configure(DESK)
    started, source = bench(), listing(items, scope=("project",))
    started.registry.add_source("desk", source, backfill=False)
    assert started.settle() == []
    started.registry.stop()
    items["new"] = {"version": 1}
    started.registry.start()
    assert [locations(wake.changes) for wake in started.settle()] == [["new"]]
    items["another project's"] = {"version": 1}
    started.registry.add_source("desk", source, backfill=False, project="two")
    assert started.settle() == []


def test_a_bad_event_is_reported_as_far_as_it_can_be_read_and_stays_in_status():
    huge = {"title": "Huge", "features": {"odd": float("nan"), "body": "x" * 70_000, "from": "ann"}}
    items = {"a": {}, "huge": huge, "b": {"title": "t" * 300, "text": "x" * 70_000}}
    with SourceTester(listing(items)) as source:
        _, bad, last = source.poll()
        assert (bad.title, bad.features) == ("Huge", {"body": "x" * 4000, "from": "ann"})
        assert (len(last.title), len(last.text)) == (200, 4000)
        source.clock.advance("5m")
        assert source.poll() == []
        del items["huge"]
        source.poll()
        assert source.problem.startswith("set aside part of huge: an event's features should be plain JSON")


@pytest.mark.parametrize("is_async", [False, True])
def test_a_generator_goes_on_after_a_bad_event(is_async):
    events = [SignalEvent("test", 7, "made", 9, -1, title="Seven"), None, SignalEvent("test", "b", "created", 1, 1e9)]

    class Yielding(SourceActor):
        def poll(self):
            yield from events

    class Async(SourceActor):
        async def poll(self):
            for event in events:
                yield event

    with SourceTester(Async if is_async else Yielding) as source:
        assert [(event.location, event.title) for event in source.poll()] == [("7", "Seven"), ("b", None)]
        assert source.problem == "set aside a NoneType: it is not a SignalEvent"


def test_a_source_is_told_once_of_a_bad_event_whose_input_it_may_delete():
    spool = {"huge": "x" * 70_000, "small": "x"}

    class Emitting(SourceActor):
        def poll(self):
            for name in list(spool):
                self.emit(self.event(name, features={"text": spool[name]}))
                del spool[name]

    with SourceTester(Emitting) as source:
        assert (locations(source.poll()), list(spool)) == (["huge"], ["huge", "small"])
        assert source.problem.startswith("InputError: can't emit huge: an event should be under 65,536 bytes")
        assert (locations(source.poll()), spool) == (["small"], {})


def test_a_bad_event_does_not_hold_up_its_checkpoint():
    class Paged(SourceActor):
        def poll(self):
            self.emit(self.event("huge", features={"body": "x" * 70_000}), checkpoint=2)

    with SourceTester(Paged) as source:
        assert (locations(source.poll()), source.checkpoint) == (["huge"], 2)
        assert source.problem.startswith("set aside part of huge")


def test_async_hooks_share_one_loop_and_a_stop_cancels_them():
    loops, waiting = [], threading.Event()

    class Async(SourceActor):
        async def open(self):
            loops.append(asyncio.get_running_loop())

        async def poll(self):
            loops.append(asyncio.get_running_loop())
            yield self.event(str(len(loops)))
            if len(loops) == 3:
                waiting.set()
                await asyncio.Event().wait()

        async def close(self):
            loops.append(asyncio.get_running_loop())

    with SourceTester(Async) as source:
        assert locations(source.poll()) == ["2"]
        with pytest.raises(TimeoutError):
            source.poll(timeout=0)
        assert waiting.wait(60)
    assert until(lambda: len(loops) == 4)
    assert len(set(loops)) == 1


def test_a_failing_source_backs_off_and_may_name_its_wait():
    times = []

    class Down(SourceActor):
        def poll(self):
            times.append(self.clock.monotonic())
            if len(times) <= 4:
                raise RetryLater(100) if len(times) == 4 else ConnectionError("no route")

    with SourceTester(Down, interval=10) as source:
        source.poll()
        assert source.problem == "ConnectionError: no route"
        source.clock.advance(180)
        assert (times, source.problem) == ([0, 10, 30, 70, 170, 180], None)


def test_traits_give_the_words_and_let_a_deletion_cancel_what_waits(home, bench):
    items = {}
    home.configure(DESK + '[sinks.q]\ntype = "queue"')
    started = bench()
    source = listing(items, noun="ticket", stateful=True, question="Can {module} answer the {change}?")
    started.registry.add_source("desk", source)
    for location, delta_type in (("1", "created"), ("2", "created"), ("2", "deleted"), ("1", "modified")):
        items[location] = {"delta_type": delta_type}
        started.settle()
    started.registry.stop()
    with PulseClient.from_toml(home.config) as client:  # It doesn't have the source's class.
        wake = client.claim()
    assert (wake.question, wake.change_count) == ("Can m answer the new ticket 1?", 1)


def test_the_first_event_is_scored_once(home, bench):
    home.configure(DESK)
    started, scores = bench(start=False), []
    started.registry.scores.subscribe(scores.append)
    started.registry.add_source("desk", listing({"a": {}}))
    started.registry.emit({"source": "desk", "location": "before the start"})
    started.registry.start()
    started.registry.add_source("other", listing({}))
    started.settle()
    assert sorted(score.event.location for score in scores) == ["a", "before the start"]


def test_a_dry_run_leaves_a_sources_input_alone(home, daemon):
    (home.path / "spool.py").write_text(
        "import pathlib\nfrom pulse_actors import SourceActor, Traits\n"
        "class Spool(SourceActor):\n"
        "    def poll(self):\n"
        "        pathlib.Path('input').unlink()\n"
        "class Peek(SourceActor):\n"
        "    traits = Traits(read_only=True)\n"
        "    def poll(self):\n"
        "        yield self.event('peeked')\n"
    )
    (home.path / "input").touch()
    home.configure(f'sources.spool.type = "spool:Spool"\nsources.desk.type = "spool:Peek"\n{QUICK}{DESK}')
    running = daemon("run", "--dry-run")
    until(lambda: "peeked" in running.output)
    running.stop()
    assert (home.path / "input").exists()
    assert "source spool is left out of the dry run" in running.log


def test_a_folder_that_hangs_stalls_no_other(home, bench, monkeypatch):
    home.configure(module("local") + module("remote", "mount"))
    (mount := home.path / "mount").mkdir()
    answers, scandir = threading.Event(), os.scandir

    def hanging(path):
        if str(path).startswith(str(mount)):
            answers.wait()
        return scandir(path)

    def root():
        return next(part for part in started.registry.status()["health"] if part["name"] == str(mount))

    started = bench()
    monkeypatch.setattr(files, "STALLED", 0.5)
    monkeypatch.setattr(os, "scandir", hanging)
    try:
        until(lambda: root()["detail"] == "its file system does not answer")
        home.drop("a")
        (mount / "b").write_text("written meanwhile")
        until(lambda: started.clock.advance(1) or started.wakes)
    finally:
        answers.set()
    assert started.woken() == ["../mount/b", "a"]
    until(lambda: root()["state"] == "ok")


def test_emit_works_while_the_daemon_is_down_and_drops_repeats(home, daemon):
    home.configure(QUICK + DESK + JSONL)
    details = "--title", "Printer", "--text", "It is jammed.", "--version", "1"
    for _ in range(2):
        home.run("emit", "desk", "t/1", *details, *(f"--feature={pair}" for pair in ("n=3", "zip=007", "to=a=b")))
    daemon()
    (change,) = until(home.wakes)[0]["changes"]
    assert change.pop("timestamp")
    assert change == {
        "source": "desk",
        "location": "t/1",
        "delta_type": "created",
        "magnitude": 1.0,
        "features": {"n": 3, "zip": "007", "to": "a=b"},
        "title": "Printer",
        "text": "It is jammed.",
        "version": "1",
    }
    assert [json.loads(line)["text"] for line in home.run("export").stdout.splitlines()] == ["It is jammed."]


def test_emit_reads_lines_as_people_save_them_and_names_the_bad_ones(home, bench):
    home.configure(DESK)
    lines = [
        '\ufeff{"location": "a"}',
        "",
        "not JSON",
        '{"title": "no location"}',
        "x" * 3_000_000,
        '{"location": "b"}',
    ]
    errors = home.run("emit", "desk", "-", input="\r\n".join(lines), status=2).stderr.splitlines()
    assert [error.split(": ")[1] for error in errors] == ["line 3", "line 4", "line 5"]
    assert [locations(wake.changes) for wake in bench().settle()] == [["a", "b"]]
    assert "did you mean 'desk'" in home.run("emit", "dsk", "c").stderr


def test_emit_refuses_what_the_daemon_could_not_record_or_read(home, bench):
    home.configure(DESK)
    assert "valid UTF-8" in home.run("emit", os.fsdecode(b"caf\xe9"), "a", status=2).stderr
    deep = '{"location": "b", "features": {"a": ' + "[" * 900 + "]" * 900 + "}}"
    assert "nested at most" in home.run("emit", "desk", "-", input=deep, status=2).stderr
    home.run("emit", "desk", "c")
    assert [locations(wake.changes) for wake in bench().settle()] == [["c"]]


def test_a_poll_that_runs_on_may_say_the_same_thing_again():
    class Door(SourceActor):
        def poll(self):
            for _ in range(3):
                yield self.event("door")
                source.clock.suspend(20)

    with SourceTester(Door) as source:
        assert (len(source.poll()), len(source.poll())) == (3, 0)


def test_work_that_an_async_poll_hands_to_a_thread_is_part_of_the_poll():
    class Threaded(SourceActor):
        async def poll(self):
            await asyncio.to_thread(lambda: self.emit(self.event("old")))

    with SourceTester(Threaded, backfill=False) as source:
        source.poll()
        source.clock.advance("5m")
        assert (source.poll(), source.problem) == ([], None)
