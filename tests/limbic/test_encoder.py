"""The encoder, with the real model. The first test that needs it downloads it from the hub."""

import logging
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from pulse_actors import ConfigError, plan
from pulse_actors.content import encoder
from pulse_actors.content.encoder import Encoder, encoder_for
from pulse_actors.extras import install_command
from tests.limbic.pupil import THRESHOLD, item, reader
from tests.limbic.test_about import agents, file, winners
from tests.limbic.texts import ABOUT, DOCUMENTS, JUNK, PROMOTIONS
from tests.support import JSONL, QUICK, until

pytest.importorskip("onnxruntime", reason="the encoder extra has no wheel for this machine")

MODEL = "Xenova/all-MiniLM-L6-v2"
BILLS = f'[[modules]]\nmodule_id = "bills"\nsources = ["items"]\nabout = "{ABOUT["bills"]}"\n'


@pytest.fixture(autouse=True)
def _own_hub_cache_and_encoders(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.getbasetemp() / "hub"))
    yield
    encoder_for(MODEL).abort()
    encoder_for.cache_clear()


def children(pid=None):
    return [child for child in psutil.Process(pid).children() if "pulse_actors.content.worker" in child.cmdline()]


def test_it_is_downloaded_once_with_progress_and_then_needs_no_network(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    caplog.set_level(logging.INFO)
    assert Encoder(MODEL).check() is None
    assert caplog.messages[-1] == f"downloading the encoder {MODEL}: 24 of 24 MB"
    caplog.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert (Encoder(MODEL).check(), caplog.messages) == (None, [])
    assert "it can't be downloaded" in Encoder("Xenova/not-in-the-cache").check()


@pytest.mark.parametrize("about", ["invoices", ABOUT["bills"]])
def test_meaning_finds_what_words_cannot(pupils, about):
    by_words, by_meaning = pupils(reader(about)), pupils(reader(about, encoder=MODEL))
    bill = item("Your bill is ready")
    assert by_words.score(bill) < THRESHOLD <= by_meaning.score(bill)
    assert by_meaning.judge(bill).matches[0].reason == "it fits `about`: it is close in meaning"
    for other in ("Lunch on Friday?", "Your package has shipped", "Your password was changed"):
        assert by_meaning.score(item(other)) < THRESHOLD


def test_three_agents_on_one_folder_each_get_their_own_and_no_junk(pupils):
    pupil = pupils(agents(MODEL))
    assert [winners(pupil, file("scan_0042.pdf", text)) for _, text in DOCUMENTS] == [[name] for name, _ in DOCUMENTS]
    assert [winners(pupil, file("scan_0043.pdf", text)) for text in JUNK] == [[]] * len(JUNK)


def test_labels_transfer_by_meaning_and_are_relearned_from_stored_vectors(pupils):
    pupil = pupils(reader(encoder=MODEL))
    verdicts = [pupil.say(item(*mail), False) for mail in PROMOTIONS]
    reworded = pupil.judge(item("Clearance event", "Coats and boots are half price in our online store until Sunday."))
    assert reworded.score < THRESHOLD
    assert "its meaning, beside that of rated texts: down" in map(str, reworded.factors)

    encoder_for(MODEL).abort()
    encoder_for.cache_clear()
    verdicts[0](True)
    pupil.cluster = reader(encoder=MODEL, window=3)
    assert pupil.learn().memory.changes.vectors.any(axis=1).tolist() == [True] * 5
    assert len(encoder_for(MODEL)._recent) == 1  # Only the new label's text went to the child.


def test_the_child_ends_when_idle_and_a_killed_one_is_replaced(monkeypatch):
    monkeypatch.setattr(encoder, "backoff", lambda *_: 0)
    running = encoder_for(MODEL)
    (vector,) = running.encode(["one \udcff"])
    assert sum(value * value for value in vector) == pytest.approx(1, abs=1e-4)
    children()[0].kill()
    assert running.encode(["two"]) is None
    assert "crashed" in running.problem
    monkeypatch.setattr(encoder, "IDLE", 0.05)
    assert running.encode(["two"])
    until(lambda: not psutil.Process().children())


@pytest.mark.slow
def test_the_daemon_uses_a_model_in_a_folder_and_never_loads_it_itself(home, daemon):
    assert encoder_for(MODEL).check() is None
    (home.path / "model").mkdir()
    for path in encoder_for(MODEL)._files:
        shutil.copy(path, home.path / "model")
    home.configure(QUICK + '[content]\nencoder = "model"\n' + BILLS + JSONL)
    running = daemon()
    for title in ("Lunch on Friday?", "Your bill is ready"):
        home.run("emit", "items", title, "--title", title)
    assert [change["location"] for wake in until(home.wakes) for change in wake["changes"]] == ["Your bill is ready"]
    loaded = [Path(region.path).name for region in psutil.Process(running.process.pid).memory_maps()]
    assert not [name for name in loaded if "onnx" in name or "tokenizers" in name]
    assert "close in meaning" in home.run("why", "Your bill is ready").stdout
    left = children(running.process.pid)
    running.stop()
    assert not any(child.is_running() for child in left)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (MODEL, f"the encoder extra: {install_command('encoder')}"),
        ("./absent", "there is no such folder"),
        ("./inbox", "the folder should hold tokenizer.json"),
        ("./damaged", "it can't be loaded"),
    ],
    ids=["no extra", "no folder", "no model", "damaged"],
)
def test_without_it_pulse_says_why_and_goes_on_with_words(home, bench, monkeypatch, caplog, model, cause):
    if model == MODEL:
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    (home.path / "damaged").mkdir()
    for name in ("model.onnx", "tokenizer.json"):
        (home.path / "damaged" / name).write_text("{}")
    home.configure(f'[content]\nencoder = "{model}"\n{BILLS}')
    started = bench()
    assert cause in started.health("encoder")["detail"]
    for title in ("Your bill is ready", "Invoice 7"):
        started.registry.emit(item(title, location=title))
    assert [change.location for wake in started.settle() for change in wake.changes] == ["Invoice 7"]
    assert cause in started.registry.why("Invoice 7")["verdicts"][0]["reason"]
    assert sum(cause in message for message in caplog.messages) == 1


def test_a_name_that_is_neither_a_folder_nor_on_the_hub_is_refused(home):
    home.configure(f'[content]\nencoder = "MiniLM"\n{BILLS}')
    with pytest.raises(ConfigError, match=r"content\.encoder: 'MiniLM' is neither a folder nor a model on the hub"):
        plan.load(home.config)
