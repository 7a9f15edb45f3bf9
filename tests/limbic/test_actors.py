"""The two actors under a real supervisor, and the real training process."""

import contextlib
import queue
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import UTC

import psutil
import pytest

from pulse_actors.actors import ChildSpec, Supervisor
from pulse_actors.learning import lstm_actor
from pulse_actors.learning.due import LSTM_BATCH
from pulse_actors.learning.lstm_actor import LstmActor, LstmSpec
from pulse_actors.limbic.actor import ClusterActor, ClusterSpec, Learned
from pulse_actors.limbic.encoding import LSTM_ENCODING
from pulse_actors.messages import Change, tick_event
from pulse_actors.store import Store
from tests.limbic.pupil import FILES, MONDAY, THRESHOLD, cluster, module
from tests.support import REPOSITORY, access_of, until


@pytest.fixture
def supervisor(pupils):
    supervisor = Supervisor()
    yield supervisor
    supervisor.stop()


def start(supervisor, actor, spec):
    emitted = queue.SimpleQueue()
    supervisor.apply({"it": ChildSpec(actor, spec)}, lambda slot: slot.out.subscribe(emitted.put))
    return emitted


def workers():
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):  # one that has just ended
            found += [child] if "pulse_actors.content.worker" in child.cmdline() else []
    return found


def test_the_cluster_actor_keeps_a_window_without_ticks_and_reloads(supervisor, pupils, monkeypatch):
    pupil = pupils(cluster(module(filesystem=FILES, time={}), window=3))
    old, first, second = (pupil.see(f"invoice_{number}.pdf")[-1] for number in range(3))
    tick = tick_event(MONDAY, UTC, 0)
    store, caught_up = Store(None), threading.Event()
    monkeypatch.setattr(store.journal, "recent", lambda *_: [old])
    caught_up.set()
    emitted = start(supervisor, ClusterActor, ClusterSpec(pupil.cluster, store, pupil.training, caught_up))
    supervisor.post("it", [Change(1, first, ("main",)), Change(None, tick, ("main",)), Change(2, second, ("main",))])
    scores = [(score.event_id, score.window, score.score) for score in emitted.get(timeout=30)]
    assert scores == [(1, (old, first), 0.8), (None, (tick,), 0.02), (2, (old, first, second), 0.8)]

    for number in range(5):
        pupil.say(f"invoice_{number}.pdf", False)
    pupil.learn()
    supervisor.post("it", Learned("main"))
    supervisor.post("it", [Change(3, old, ("main",))])
    (score,) = emitted.get(timeout=30)
    assert (score.window, score.labels) == ((first, second, old), 5)
    assert str(score.factors[0]) == "'invoice' in the name: down"

    quiet = replace(first, quiet=True)
    supervisor.post("it", [Change(4, quiet, ("main",)), *(Change(n, second, ("main",)) for n in range(5, 105))])
    scores = emitted.get(timeout=30)
    assert [score.window for score in scores[:2]] == [(quiet,), (second, old, second)]
    assert {str(score.factors[0]) for score in scores} == {"'invoice' in the name: down"}


def start_lstm_actor(supervisor, pupil, path, labels):
    pupil.say_all([(f"invoice_{number}.pdf", False) for number in range(labels)], "rating")
    pupil.learn()
    return start(supervisor, LstmActor, LstmSpec((pupil.cluster,), pupil.training, path))


@pytest.mark.slow
def test_the_child_trains_the_lstm_is_replaced_when_killed_and_then_ends(supervisor, pupils, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('the working folder is on the path')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lstm_actor, "FIRST_BACKOFF", 0.5)
    pupil = pupils(path=tmp_path / "training_data.db")
    emitted = start_lstm_actor(supervisor, pupil, tmp_path / "training_data.db", LSTM_BATCH)
    until(workers)[0].kill()

    def trouble():
        return [detail for kind, _, state, detail in supervisor.runtime.health.snapshot() if state != "ok"]

    assert "the process for training the LSTM crashed" in until(trouble)[0]
    assert emitted.get(timeout=90) == Learned("main")
    assert pupil.training.network("main", LSTM_ENCODING).through == LSTM_BATCH
    assert pupil.score("invoice_99.pdf") < THRESHOLD
    assert not workers()
    assert not trouble()


def test_the_child_starts_only_for_a_batch_of_labels_and_ends_with_the_actor(supervisor, pupils, tmp_path):
    pupil = pupils(path=tmp_path / "training_data.db")
    emitted = start_lstm_actor(supervisor, pupil, tmp_path / "training_data.db", LSTM_BATCH - 1)
    assert supervisor.runtime.activity.wait_idle(30)
    assert emitted.empty()
    pupil.say("hw.pdf", True)
    pupil.learn()
    supervisor.post("it", None)
    (worker,) = until(workers)
    supervisor.stop(30)
    until(lambda: not worker.is_running())


def test_without_torch_everything_but_the_lstm_works_and_status_says_so(home, bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    started = bench()
    for number in range(LSTM_BATCH):
        started.registry.report_missed(home.inbox / f"essay{number}.odt")
    started.settle()
    started.emit("essay.odt")
    assert started.woken() == ["essay.odt"]
    part = started.health("trainer")
    assert (part["state"], "pip install torch" in part["detail"]) == ("ok", True)
    assert access_of(started.registry).training.network("academic", LSTM_ENCODING) is None


def test_learning_and_scoring_do_not_import_torch():
    script = """
import sys
import threading
from pulse_actors.topology import replay, topology
from pulse_actors.store import Store
from tests.limbic.pupil import Pupil
pupil = Pupil()
pupil.say("hw.pdf", True)
assert pupil.score("hw.pdf") > 0.8 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY, timeout=60, check=True)
