"""The names, shapes and usage that the Pulse specification shows."""

import math
import queue
import zlib

import numpy as np
import pytest

import pulse_actors
from pulse_actors.messages import file_event
from pulse_actors.prefrontal import EscalationDecision
from pulse_actors.registry import PulseRegistry
from pulse_actors.retina import Retina, SignalEvent


def test_a_files_feature_vector():
    event = file_event("/home/user/Downloads/hw3.pdf", "created", 204800, 1709856234.5)
    assert (event.features["directory_depth"], event.features["filename_tokens"]) == (3, ["hw3"])
    vector = event.to_feature_vector()
    assert (vector.shape, vector.dtype) == ((16,), np.float32)
    size, extension = math.log1p(204800) / math.log(2**30), zlib.crc32(b".pdf") % 1000 / 1000
    assert vector.tolist() == pytest.approx([1, 1, 1, 0, 0, 0, 0, 0, size, 0.3, extension, 0, 0, 0, 0, 0])


def test_a_ticks_feature_vector():
    features = {"hour_sin": 0.8, "hour_cos": 0.5, "dow_sin": 0.7, "dow_cos": 0.6, "minutes_since_last_activation": 847}
    tick = SignalEvent(
        source="time", location="tick", delta_type="tick", magnitude=1.0, timestamp=1.0, features=features
    )
    assert tick.to_feature_vector().tolist() == pytest.approx([1, 0.75, 0.5, 0.8, 0.5, 0.7, 0.6, 847] + [0] * 8)


@pytest.mark.parametrize(("escalate", "question"), [(True, None), (True, ""), (True, " "), (False, "Well?")])
def test_a_decision_cannot_break_its_invariant(escalate, question):
    with pytest.raises(ValueError, match="question"):
        EscalationDecision(module_id="m", should_escalate=escalate, question=question, confidence=0.5, window=[])


def test_the_retina_stands_alone(tmp_path):
    signals = queue.Queue()
    retina = Retina(watch_dirs=[str(tmp_path), str(tmp_path / "missing")], signal_queue=signals)
    retina.start()
    try:
        (tmp_path / "any.thing").write_text("x")
        event = signals.get(timeout=60)
    finally:
        retina.stop()
    assert (event.delta_type, event.location) == ("created", str(tmp_path / "any.thing"))


def test_a_handler_gets_the_decision(tmp_path, caplog):
    decisions = queue.Queue()
    registry = PulseRegistry(watch_dirs=[str(tmp_path)])
    registry.register_module("watcher", {"question_template": "See {location}?", "signal_priors": {"filesystem": {}}})
    registry.on_escalation(decisions.put)
    with registry:
        (tmp_path / "math.pdf").write_text("x")
        decision = decisions.get(timeout=60)
    assert (decision.module_id, decision.should_escalate, decision.confidence) == ("watcher", True, 0.8)
    assert decision.question == f"See {decision.window[-1].location}?" == f"See {tmp_path / 'math.pdf'}?"
    assert caplog.text.count("temporary folder") == 1


def test_every_public_name_resolves():
    assert [getattr(pulse_actors, name).__name__ for name in pulse_actors.__all__] == pulse_actors.__all__
