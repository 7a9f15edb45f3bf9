"""A short run of the chaos benchmark, and proof that its audit can fail."""

import json

import pytest

from benchmarks.chaos import runs
from benchmarks.chaos.audit import NOTICE, audit, faults, totals
from benchmarks.chaos.events import Events
from benchmarks.chaos.files import Files
from benchmarks.chaos.killer import AIMS
from benchmarks.chaos.logs import Log
from benchmarks.chaos.witness import SINKS, record_of
from pulse_actors import PulseClient

CLUSTERS = {"files": "first", "lines": "lines", "emitted": "emitted"}


@pytest.mark.slow
def test_kills_under_load_lose_and_double_nothing(tmp_path):
    with runs.every_source(tmp_path) as traffic:
        findings = runs.kills(tmp_path, traffic, count=len(AIMS), seed=7)
    assert faults(findings) == []
    assert all(totals(findings)[source.name, sink]["wakes"] for source in traffic for sink in SINKS)


@pytest.mark.slow
def test_an_overflow_of_the_kernels_queue_loses_nothing(tmp_path):
    assert faults(runs.overflow(tmp_path, 8000)) == []  # three events a file, against a queue of 16,384


class CleanRun:
    """A real run with no kill, in which each cluster sent two wakes of one item."""

    def __init__(self, folder):
        self.folder, self.files = folder, Files(folder)
        self.traffic = [self.files, Log(folder, "lines", lines_per_kind=25), Events(folder)]
        for source in self.traffic:
            source.per_second = 1e-6  # Only the item that ends a run arrives.
        for seed in (1, 2):
            assert faults(runs.kills(folder, self.traffic, count=0, seed=seed)) == []
            self.files.undisturbed.clear()  # The next run then neither moves nor deletes this one's file.
        self.lines = record_of(folder, "fast").read_text().strip().splitlines()
        with PulseClient.from_toml(folder / "pulse.toml") as client:
            self.clusters = {wake["id"]: wake["cluster"] for wake in client.wakes(100)}


class Record:
    """What the fast sink wrote down in that run, for a test to spoil. A start is [word, wake id, try, changes]."""

    def __init__(self, run):
        self._run, self.steps = run, list(map(json.loads, run.lines))

    def of(self, source):
        """The start and the end of its first wake, and those of its second."""
        return [step for step in self.steps if self._run.clusters[step[1]] == CLUSTERS[source]]

    def findings(self):
        record_of(self._run.folder, "fast").write_text("\n".join(map(json.dumps, self.steps)))
        return audit(self._run.folder, self._run.traffic)

    def faults(self):
        return [(fault.source, fault.sink, fault.what, fault.number) for fault in faults(self.findings())]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        return CleanRun(tmp_path_factory.mktemp("run"))


@pytest.fixture
def record(run):
    return Record(run)


@pytest.mark.slow
@pytest.mark.parametrize("source", CLUSTERS)
def test_the_audit_finds_an_item_that_its_wake_did_not_carry(record, source):
    record.of(source)[0][3].clear()
    assert record.faults() == [(source, "fast", "lost", 1)]


@pytest.mark.parametrize("source", CLUSTERS)
def test_the_audit_finds_a_wake_that_was_cut_short_and_never_tried_again(record, source):
    record.steps.remove(record.of(source)[1])
    assert record.faults() == [(source, "fast", "lost", 1)]


@pytest.mark.parametrize("source", CLUSTERS)
@pytest.mark.parametrize("was_finished", [True, False])
def test_the_audit_finds_an_item_that_came_again_in_another_wake(record, source, was_finished):
    first, end, second, _ = record.of(source)
    second[3] += first[3]
    if not was_finished:
        record.steps.remove(end)
    assert record.faults() == [(source, "fast", "doubled", 1)]


def test_the_audit_finds_a_file_that_no_module_wants(record):
    record.of("files")[0][3].append(["files/0/0.mp3", None, 1, []])
    assert record.faults() == [("files", "fast", "unwanted", 1)]


def test_the_audit_finds_a_file_that_was_named_after_it_had_gone(run, record, monkeypatch):
    _, _, (at, _, _), ((location, *_),) = record.of("files")[0]
    monkeypatch.setitem(run.files.left_at, location, at - 2 * NOTICE)
    assert ("files", "fast", "gone", 1) in record.faults()


@pytest.mark.parametrize(
    ("is_after_kill", "is_same_body", "what"),
    [(True, True, "repeats"), (True, False, "irregular"), (False, True, "irregular")],
)
def test_the_audit_allows_a_repeat_only_after_a_kill_and_with_the_same_body(record, is_after_kill, is_same_body, what):
    word, wake_id, (at, process, body), changes = record.of("emitted")[0]
    record.steps.append(
        [word, wake_id, [at + 1, 0 if is_after_kill else process, body if is_same_body else ""], changes]
    )
    assert totals(record.findings())["emitted", "fast"] == {"items": 2, "wakes": 2, what: 1}
