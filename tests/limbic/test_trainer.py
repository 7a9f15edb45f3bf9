"""From labels to weights: undo, memory, edits, upgrades and the LSTM."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load

from pulse_actors import plan
from pulse_actors.learning import due, trainer
from pulse_actors.learning.due import LSTM_BATCH, is_behind, is_lstm_due
from pulse_actors.learning.labels import Syllabus
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic import model, settings
from pulse_actors.limbic.encoding import LSTM_ENCODING
from pulse_actors.limbic.lstm import WindowEncoder
from pulse_actors.limbic.model import ClusterModel, load_lstm
from pulse_actors.store.training import TrainingStore
from tests.limbic.pupil import FILES, THRESHOLD, cluster, item, module, reader
from tests.limbic.texts import LETTERS, PROMOTIONS


def complain(pupil, times=6):
    return [pupil.say(f"invoice_{number}.pdf", False) for number in range(times)]


def test_undo_leaves_no_trace_and_the_order_of_fits_makes_no_difference(pupils):
    pupil = pupils(reader())
    for promotion in PROMOTIONS:
        pupil.say(item(*promotion), False)
    windows = [pupil.see(item(*each)) for each in (*LETTERS, *PROMOTIONS)]
    before = [score.score for score in pupil.model().score(windows)]
    for letter in LETTERS:
        relabel = pupil.say(item(*letter), False)
        assert [score.score for score in pupil.model().score(windows)] != before
        relabel(None)
    assert [score.score for score in pupil.model().score(windows)] == pytest.approx(before, abs=1e-6)
    assert "clause" not in pupil.learn().memory.vocabulary.spellings.values()


def test_a_later_label_replaces_the_one_that_was_learned(pupil):
    relabels = [pupil.say(f"invoice_{number}.pdf", True, "outcome") for number in range(6)]
    assert pupil.score("invoice_8.pdf") > 0.8
    for relabel in relabels:
        relabel(False, "rating")
    judged = pupil.judge("invoice_9.pdf")
    assert (judged.score < 0.5, judged.labels) == (True, 6)
    for relabel in relabels:
        relabel(None)
    assert pupil.score("invoice_9.pdf") == 0.8


def test_useless_lines_push_out_neither_useful_examples_nor_ratings(pupil, monkeypatch):
    monkeypatch.setattr(settings, "MEMORY", 20)
    pupil.say("essay.odt", True, "line")
    pupil.say("essay2.odt", True, "line")
    pupil.say("invoice.pdf", False)
    for _ in range(5):
        pupil.say_all([(f"photo{number}.pdf", False) for number in range(30)], "line")
        pupil.learn()
    assert pupil.training.label_count("main") == 20
    assert (pupil.wakes("essay3.odt"), pupil.wakes("invoice2.pdf")) == (True, False)


def test_a_fit_that_is_stopped_loses_no_label(pupil):
    complain(pupil)
    assert not Trainer(pupil.cluster, pupil.training).learn(Syllabus("main", pupil.training), should_stop=lambda: True)
    assert not pupil.wakes("invoice_9.pdf")
    assert not is_behind(pupil.cluster, pupil.training)


def test_a_reset_goes_back_to_the_fingerprint_and_learning_starts_again(pupil):
    complain(pupil)
    pupil.learn()
    pupil.training.reset("main")
    assert pupil.score("invoice_9.pdf") == 0.8
    pupil.say("hw.pdf", True)
    assert pupil.wakes("invoice_9.pdf")


@pytest.mark.parametrize(
    "edited",
    [
        cluster(module(filesystem=FILES | {"relevant_extensions": [".pdf", ".odt"], "watch_directories": ["/"]})),
        cluster(module(), module("notes", memory={"watch_namespaces": ["/mem/"]})),
        cluster(window=3),
        cluster(window=20, language="french"),
    ],
    ids=["fingerprint", "module", "shorter", "longer"],
)
def test_learning_survives_an_edit(pupil, edited):
    complain(pupil)
    pupil.learn()
    pupil.cluster = edited
    for _ in range(3):
        assert pupil.score("invoice_9.pdf") < THRESHOLD <= pupil.score("essay.pdf")
        pupil.say("hw.pdf", True)


@pytest.mark.parametrize("learn", [True, False])
def test_weights_of_another_encoding_are_never_used_and_are_learned_again(pupil, monkeypatch, learn):
    complain(pupil)
    pupil.learn()
    pupil.say("hw.pdf", True)
    for where in (due, trainer, model):
        monkeypatch.setattr(where, "encoding_of", lambda _: "next")
    pupil.cluster = cluster(learn=learn)
    assert ClusterModel.load(pupil.cluster, pupil.training).score([pupil.see("invoice_9.pdf")])[0].score == 0.8
    judged = pupil.judge("invoice_9.pdf")
    assert (judged.score < THRESHOLD, judged.labels) == (True, 6 + learn)
    assert not is_behind(pupil.cluster, pupil.training)


def test_a_cluster_that_does_not_learn_keeps_its_labels_for_later(pupils):
    pupil = pupils(cluster(learn=False))
    complain(pupil)
    assert pupil.score("invoice_9.pdf") == 0.8
    pupil.cluster = cluster()
    assert not pupil.wakes("invoice_9.pdf")


@pytest.mark.parametrize(
    "release", sorted((Path(__file__).parents[1] / "store/released").iterdir()), ids=lambda p: p.name
)
def test_the_examples_of_each_release_are_all_relearned_and_can_be_taken_back(release, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "state/training_data.db")) as old:
        counts = dict(old.execute("SELECT cluster, count(*) FROM examples GROUP BY cluster"))
    clusters = {each.name: each for each in plan.load(tmp_path / "pulse.toml").clusters}
    assert counts
    with closing(TrainingStore(tmp_path / "state/training_data.db", owner=True)) as training:
        for name, count in counts.items():
            syllabus, teacher = Syllabus(name, training), Trainer(clusters[name], training)
            if release.name in ("1.0", "1.1"):  # They had another model.
                assert is_behind(clusters[name], training)
            teacher.learn(syllabus)
            assert len(teacher.weights.memory.labels) == count
            for number, window, _ in list(training.windows(syllabus.labels)):
                if labelled := syllabus.labels.get(number):
                    syllabus.teach(labelled.event_id or 10**6, window, None)
            assert not syllabus.labels


def orders(pupil, count, seed):
    """A PDF is useful if a .docx was seen more lately than a .csv. Yields whether the PDF that comes next is."""
    chance = random.Random(seed)
    for _ in range(count):
        before = chance.sample(["a.docx", "a.csv", *["a.png"] * 5], 7)
        for name in before:
            pupil.see(name)
        yield before.index("a.docx") > before.index("a.csv")


@pytest.mark.slow
def test_the_lstm_learns_an_order_of_events_and_numpy_agrees_with_torch(pupil):
    torch = pytest.importorskip("torch")
    from pulse_actors.learning.lstm_training import Network, train_lstm

    state, threads = torch.get_rng_state(), torch.get_num_threads()
    for seed in range(5):
        pupil.say_all((("a.pdf", useful) for useful in orders(pupil, LSTM_BATCH, seed)), "outcome")
        weights = pupil.learn()
        assert is_lstm_due(pupil.cluster, pupil.training)
        train_lstm(pupil.cluster, pupil.training, weights)
        assert not is_lstm_due(pupil.cluster, pupil.training)
    assert (torch.equal(state, torch.get_rng_state()), torch.get_num_threads()) == (True, threads)

    windows, useful = zip(*((pupil.see("a.pdf"), useful) for useful in orders(pupil, 150, seed=9)), strict=True)
    scores = np.array([score.score for score in pupil.model().score(windows)])
    assert np.mean((scores >= THRESHOLD) == useful) > 0.9

    network, windows = Network(), [*windows, windows[0][-3:]]
    stored = load(pupil.training.network("main", LSTM_ENCODING).weights)
    network.load_state_dict({name: torch.tensor(array) for name, array in stored.items()})
    expected = network(torch.tensor(np.stack([WindowEncoder(pupil.cluster).encode(window) for window in windows])))
    outputs = load_lstm(pupil.cluster, pupil.training).outputs(windows, [()] * len(windows))
    np.testing.assert_allclose(outputs, expected.detach().numpy(), atol=1e-4)
    assert 50_000 <= sum(parameter.numel() for parameter in network.parameters()) <= 200_000

    pupil.training.reset("main")
    train_lstm(pupil.cluster, pupil.training, weights)
    assert pupil.training.network("main", LSTM_ENCODING) is None
