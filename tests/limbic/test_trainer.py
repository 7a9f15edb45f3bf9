"""The weights follow from the stored labels, whatever happens to the trainer."""

import importlib
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load

from pulse_actors.learning import examples, linear, trainer
from pulse_actors.learning import stepper as learner
from pulse_actors.learning.due import LSTM_BATCH, is_lstm_due
from pulse_actors.learning.examples import LENIENCE, ExampleTable, Row
from pulse_actors.learning.stepper import Learner
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic import weights as layout
from pulse_actors.limbic.cues import Facts
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.reading import Reading
from pulse_actors.limbic.sequence import encode_window
from pulse_actors.limbic.trend import Surprise, Trend
from pulse_actors.limbic.weights import GATE, GATE_SCALE, LSTM_ENCODING, encoding_of
from pulse_actors.messages import file_event
from pulse_actors.store import training
from pulse_actors.store.training import Example
from tests.limbic.pupil import FILES, THRESHOLD, cluster, module


def weights_of(pupil):
    pupil.trainer.catch_up()
    return load(pupil.training.weights("main", encoding_of(pupil.cluster)))


def assert_same_weights(first, second):
    ours, theirs = weights_of(first), weights_of(second)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-3, err_msg=name)


def complain(pupil, times=6):
    return [pupil.say(f"invoice_{number}.pdf", False) for number in range(times)]


def teach_order(pupil, count, seed=1):
    """A PDF is useful if a .docx was seen more lately than a .csv. Yields each PDF's window and label."""
    chance = random.Random(seed)
    for _ in range(count):
        before = chance.sample(["a.docx", "a.csv", *["a.png"] * 5], 7)
        for name in before:
            pupil.see(name)
        useful = before.index("a.docx") > before.index("a.csv")
        pupil.say("a.pdf", useful)
        yield pupil.window, useful


def networks():
    """The module that needs torch. A test that asks for it is skipped where torch has no wheel."""
    pytest.importorskip("torch")
    return importlib.import_module("pulse_actors.learning.network")


def train_lstm(pupil):
    pupil.trainer.catch_up()
    networks().NetworkTrainer(pupil.cluster, pupil.training).train(pupil.trainer.weights())


def test_the_lstm_learns_an_order_of_events_and_numpy_agrees_with_torch(pupil):
    torch = pytest.importorskip("torch")
    for number, _ in enumerate(teach_order(pupil, 450), 1):
        pupil.trainer.catch_up()
        assert is_lstm_due(pupil.cluster, pupil.training) == (number % LSTM_BATCH == 0)
        if number % LSTM_BATCH == 0:
            train_lstm(pupil)
    weights, scorer = weights_of(pupil), pupil.model()
    windows, labels = zip(*teach_order(pupil, 150, seed=2), strict=True)
    scores = [score.score for score in scorer.score(windows)]
    assert np.mean((np.array(scores) >= THRESHOLD) == labels) > 0.9
    assert weights["linear"][GATE] > 0.5

    events = [*windows[1], *windows[2], *windows[3]]
    sliding = [tuple(events[:end][-8:]) for end in range(1, len(events))]
    windows = [*windows, windows[0][-3:], *sliding[:12], sliding[11], *sliding[12:16], windows[0][-1:], *sliding[16:]]
    network, matcher = networks().Network(), pupil.cluster.matcher()
    stored = load(pupil.training.network("main", LSTM_ENCODING).weights)
    network.load_state_dict({name: torch.tensor(array) for name, array in stored.items()})
    facts = [[Facts.of(event, matcher, pupil.cluster.zone) for event in window] for window in windows]
    example = Example("w", "e", (), True, "explicit", 1, 0)
    rows = ExampleTable.of([Row.of(example, window, Reading(window[-1].matches)) for window in facts])
    trend = Trend([Surprise(*row) for row in weights["surprises"].tolist()])
    padded = np.stack([encode_window(window, 8) for window in facts])
    rows.context[:, :-1] = [trend.values(window[-1]) for window in facts]
    rows.context[:, -1] = GATE_SCALE * network(torch.tensor(padded)).detach().numpy()
    offset = LENIENCE + float(weights["caution"][0])
    expected = linear.sigmoid(rows.prior + offset + linear.Inputs.of(rows).times(weights["linear"]))
    np.testing.assert_allclose([score.score for score in scorer.score(windows)], expected, atol=1e-5)
    np.testing.assert_allclose([scorer.score([window])[0].score for window in windows], expected, atol=1e-5)


def test_the_lstm_has_the_size_that_the_spec_names():
    assert 50_000 <= sum(parameter.numel() for parameter in networks().Network().parameters()) <= 200_000


def test_a_new_process_for_each_label_learns_the_same_and_the_store_levels_off(pupils, monkeypatch):
    for where in (training, examples, learner):
        monkeypatch.setattr(where, "MAX_EXAMPLES", 12)
    at_once, one_by_one = pupils(), pupils()
    list(teach_order(at_once, 30))
    for _ in teach_order(one_by_one, 30):
        assert Trainer(one_by_one.cluster, one_by_one.training).catch_up() == 1
    assert at_once.trainer.catch_up() == 30
    assert_same_weights(at_once, one_by_one)
    assert len(at_once.examples()) == len(one_by_one.examples()) == 12


def test_a_death_before_the_save_neither_loses_nor_repeats_a_label(pupils, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    calm, killed = pupils(), pupils()
    for pupil in (calm, killed):
        complain(pupil)
        pupil.trainer.catch_up()
        pupil.say("hw1.pdf", True)
    with monkeypatch.context() as patch:
        patch.setattr(killed.training, "save", die)
        with pytest.raises(KeyboardInterrupt):
            killed.trainer.catch_up()
    assert killed.is_behind()
    assert [killed.trainer.catch_up(), killed.trainer.catch_up()] == [1, 0]
    assert_same_weights(calm, killed)


@pytest.mark.parametrize("fault", ["weight", "magnitude"])
def test_a_step_that_is_not_finite_is_discarded(pupil, fault):
    complain(pupil, 3)
    train_lstm(pupil)
    before = weights_of(pupil)
    event = file_event("/in/odd.pdf", "created", 1, pupil.now)
    window = (replace(event, magnitude=math.nan) if fault == "magnitude" else event,)
    pupil.training.add("main", [Example("w", "e", window, True, "explicit", math.inf if fault == "weight" else 1, 0)])
    after = weights_of(pupil)
    np.testing.assert_array_equal(before["linear"], after["linear"])
    assert not pupil.is_behind()

    pupil.trainer = Trainer(pupil.cluster, pupil.training)
    for number in range(5):
        pupil.miss(f"essay{number}.odt")
    assert pupil.score("essay.odt") >= THRESHOLD
    as_given = "rated_values", "weight"
    assert all(np.isfinite(array).all() for name, array in weights_of(pupil).items() if name not in as_given)
    train_lstm(pupil)
    assert pupil.score("essay.odt") >= THRESHOLD


def test_an_override_leaves_no_trace_of_the_label_that_was_learned(pupil):
    wakes = [pupil.say(f"invoice_{number}.pdf", True, explicit=False) for number in range(6)]
    assert pupil.score("invoice_8.pdf") > 0.8
    for verdict in wakes:
        verdict(False)
    assert pupil.score("invoice_9.pdf") < 0.5
    assert pupil.model().score([pupil.window])[0].labels == pupil.training.label_count("main") == 6


def test_an_override_among_many_examples_comes_close_to_relearning_them_all(pupils, monkeypatch):
    scores = []
    for relearned in (1_000, 10):
        monkeypatch.setattr(trainer, "RELEARNED", relearned)
        pupil = pupils()
        complain(pupil, 20)
        wakes = [pupil.say(f"hw{number}.pdf", False, explicit=False) for number in range(4)]
        assert pupil.score("hw.pdf") < THRESHOLD
        for verdict in wakes:
            verdict(True)
        assert pupil.trainer.catch_up() == (24 if relearned > 24 else 4)
        scores.append([pupil.score("hw.pdf"), pupil.score("invoice.pdf")])
    assert scores[1] == pytest.approx(scores[0], abs=0.05)


@pytest.mark.parametrize("change", ["override", "reset"])
def test_a_change_while_the_trainer_runs_wins(pupil, monkeypatch, change):
    wakes, learn = complain(pupil), Learner.learn

    def interrupted(self, label):
        monkeypatch.setattr(Learner, "learn", learn)
        for verdict in wakes:
            verdict(True) if change == "override" else pupil.training.reset("main")
        learn(self, label)

    monkeypatch.setattr(Learner, "learn", interrupted)
    assert pupil.trainer.catch_up() == (6 if change == "override" else 0)
    assert not pupil.is_behind()
    score = pupil.trainer.model().score([pupil.see("invoice_9.pdf")])[0].score
    assert score > 0.8 if change == "override" else score == 0.8


def test_a_reset_goes_back_to_the_fingerprint_and_learning_starts_again(pupil):
    complain(pupil)
    pupil.trainer.catch_up()
    pupil.training.reset("main")
    assert pupil.trainer.model().score([pupil.see("invoice_9.pdf")])[0].score == 0.8
    pupil.say("hw.pdf", True)
    assert pupil.score("invoice_9.pdf") > THRESHOLD


@pytest.mark.parametrize(
    "edited",
    [
        cluster(module(filesystem=FILES | {"relevant_extensions": [".pdf", ".odt"], "watch_directories": ["/"]})),
        cluster(module(), module("notes", memory={"watch_namespaces": ["/mem/"]})),
        cluster(window=3),
        cluster(window=20),
    ],
    ids=["fingerprint", "module", "shorter", "longer"],
)
def test_learning_survives_an_edit(pupil, edited):
    complain(pupil)
    pupil.trainer.catch_up()
    pupil.cluster, pupil.trainer = edited, Trainer(edited, pupil.training)
    for _ in range(5):
        assert pupil.score("invoice_9.pdf") < THRESHOLD <= pupil.score("essay.pdf")
        pupil.say("hw.pdf", True)


@pytest.mark.parametrize("learn", [True, False])
def test_weights_of_another_encoding_are_never_used_and_are_learned_again(pupil, monkeypatch, learn):
    complain(pupil)
    pupil.trainer.catch_up()
    pupil.say("hw.pdf", True)
    monkeypatch.setattr(layout, "LINEAR_SIZE", "next")
    pupil.cluster = cluster(learn=learn)
    pupil.trainer = Trainer(pupil.cluster, pupil.training)
    assert ClusterModel.load(pupil.cluster, pupil.training).score([pupil.see("invoice_9.pdf")])[0].score == 0.8
    assert pupil.trainer.catch_up() == 6 + learn
    assert not pupil.is_behind()
    assert pupil.score("invoice_9.pdf") < THRESHOLD


def test_an_override_keeps_the_lstm_and_a_reset_wins_over_its_training(pupil):
    wakes = complain(pupil)
    train_lstm(pupil)
    network = pupil.training.network("main", LSTM_ENCODING)
    wakes[0](True)
    pupil.trainer.catch_up()
    assert pupil.training.network("main", LSTM_ENCODING) == network
    weights = pupil.trainer.weights()
    pupil.training.reset("main")
    networks().NetworkTrainer(pupil.cluster, pupil.training).train(weights)
    assert pupil.training.network("main", LSTM_ENCODING) is None


def test_a_cluster_that_does_not_learn_keeps_its_labels_for_later(pupils):
    pupil = pupils(cluster(learn=False))
    complain(pupil)
    assert pupil.score("invoice_9.pdf") == 0.8
    assert Trainer(cluster(), pupil.training).catch_up() == 6


def test_training_leaves_the_hosts_torch_alone(pupil):
    torch = pytest.importorskip("torch")
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    complain(pupil)
    train_lstm(pupil)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
