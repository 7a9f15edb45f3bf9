import json
import shutil
import socket
import subprocess
import sys

import pytest

from pulse_actors.errors import StoreError
from pulse_actors.extras import install_command
from pulse_actors.store.journal import Journal
from pulse_actors.testing import SourceTester
from tests.hosts.kit import NO_TRAINER, without
from tests.support import QUICK, REPOSITORY, until

STREAM = "pulse:events"


@pytest.fixture
def source(broker):
    with SourceTester("redis", "fleet", url=broker.url) as tester:
        yield tester


def add(broker, location, **fields):
    return broker.client.xadd(STREAM, {"event": json.dumps({"location": location, **fields})})


def pending(broker):
    return broker.client.xpending(STREAM, "pulse")["pending"]


def locations(events):
    return [event.location for event in events]


def test_each_entry_is_one_event_also_from_before_the_first_start(broker, source):
    add(broker, "web1/disk", title="Disk full", text="97% of /", features={"value": 97}, source="filesystem")
    (event,) = source.poll()
    assert (event.source, event.title, event.text, event.features) == ("fleet", "Disk full", "97% of /", {"value": 97})
    source.stop()
    for _ in range(450):
        add(broker, "web1/disk")
    assert len(source.poll()) == 450
    assert (source.poll(), pending(broker), source.problem) == ([], 0, None)


def test_an_entry_comes_without_a_poll_and_a_repeated_version_is_dropped(broker, source):
    source.poll()
    for location in ("a", "a", "b"):
        add(broker, location, version=1)
    assert locations([source.wait(), source.wait()]) == ["a", "b"]


def test_what_was_read_but_not_acknowledged_is_recorded_once(broker, source):
    add(broker, "recorded")
    source.poll()
    source.stop()
    add(broker, "not recorded")
    deleted = add(broker, "deleted")
    broker.client.xgroup_setid(STREAM, "pulse", "0")
    broker.client.xreadgroup("pulse", socket.gethostname(), {STREAM: ">"})
    broker.client.xdel(STREAM, deleted)
    abandoned = add(broker, "abandoned")
    broker.client.xreadgroup("pulse", "a machine that is gone", {STREAM: ">"})
    broker.client.xclaim(STREAM, "pulse", "a machine that is gone", 0, [abandoned], idle=3_600_000)
    assert locations(source.poll()) == ["not recorded", "abandoned"]
    assert pending(broker) == 0


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"event": "{"}, "is not JSON"),
        ({"event": b"\xff"}, "is not JSON"),
        ({"event": "[1]"}, "should be a JSON object"),
        ({"payload": "{}"}, "no field named event"),
    ],
)
def test_a_bad_entry_is_named_and_holds_up_nothing(broker, source, fields, named):
    entry = broker.client.xadd(STREAM, fields)
    add(broker, "good")
    assert locations(source.poll()) == ["good"]
    assert f"set aside entry {entry}" in source.problem
    assert named in source.problem


@pytest.mark.parametrize(
    "flaw", [{"location": ""}, {"magnitude": 7}, {"timestamp": "noon"}, {"features": [1]}, {"text": {"a": "\ud800"}}]
)
def test_an_event_with_a_flaw_is_reported_as_far_as_it_can_be_read(broker, source, flaw):
    add(broker, **{"location": "web1", "title": "Disk full"} | flaw)
    assert [event.title for event in source.poll()] == ["Disk full"]
    assert (pending(broker), "set aside" in source.problem) == (0, True)


def test_a_server_that_is_out_of_memory_is_still_read(broker, source):
    source.poll()
    source.stop()
    add(broker, "waiting")
    broker.client.config_set("maxmemory", 1)
    assert (locations(source.poll()), source.problem) == (["waiting"], None)


def test_a_server_that_comes_back_empty_is_read_again(broker, source):
    source.poll()
    broker.kill()
    source.poll()
    assert "can't be reached" in source.problem
    broker.start()
    add(broker, "after")
    assert (locations(source.poll()), source.problem) == (["after"], None)


def test_nothing_is_acknowledged_until_it_is_on_disk(broker, source, monkeypatch):
    def fail(*_):
        raise StoreError("the disk is full")

    add(broker, "kept")
    with monkeypatch.context() as full_disk:
        full_disk.setattr(Journal, "append", fail)
        assert (source.poll(), pending(broker)) == ([], 1)
    assert (locations(source.poll()), pending(broker)) == (["kept"], 0)


@pytest.mark.slow
def test_the_example_with_two_producers_and_two_workers_through_a_kill(home, broker, daemon, spawn):
    shutil.copytree(REPOSITORY / "examples/fleet", home.path, dirs_exist_ok=True)
    home.config.write_text(home.config.read_text() + QUICK + NO_TRAINER.format("operations"))
    worker = [sys.executable, REPOSITORY / "examples/hosts/redis/worker.py"]
    for _ in range(2):
        spawn(worker, stdout=subprocess.DEVNULL)
    sent = []

    def produce(batch):
        titles = [[f"{batch} {producer} {number}" for number in range(5)] for producer in "AB"]
        producers = [spawn([sys.executable, "producer.py", *each], cwd=home.path) for each in titles]
        assert [producer.wait() for producer in producers] == [0, 0]
        sent.extend(titles[0] + titles[1])

    def handled():
        wakes = [wake for wake in home.json("wakes") if wake["acted"]]
        return sorted(change["title"] for wake in wakes for change in wake["changes"])

    running = daemon()
    produce("running")
    running.kill()
    produce("down")
    daemon()
    until(lambda: len(handled()) >= len(sent))
    assert handled() == sorted(sent)


def test_without_the_extra(home):
    home.configure(f'sources.fleet = {{ type = "redis", url = "unix://{home.path}/socket" }}')
    done = subprocess.run([*without("redis"), "run"], cwd=home.path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.endswith(f"the redis extra: {install_command('redis')}\n")


def test_the_doctor_takes_no_entry_and_names_what_is_wrong(home, broker):
    add(broker, "waiting")
    broker.client.set("text", "no stream")
    tables = {
        "good": f'url = "{broker.url}"',
        "password": f'url = "{broker.url.replace("sesame", "wrong")}"',
        "host": f'url = "unix://{home.path}/absent"',
        "stream": f'url = "{broker.url}", stream = "text"',
    }
    home.configure("".join(f'sources.{name} = {{ type = "redis", {keys} }}\n' for name, keys in tables.items()))
    said = home.run("doctor", status=1).stdout
    assert "source good: Redis answers, and pulse:events holds 1 event" in said
    assert "source password: Redis refused the user or the password" in said
    assert "source host: the host in the url can't be reached" in said
    assert "source stream: Redis won't let the stream text be read" in said
    assert broker.client.xinfo_groups(STREAM) == []
