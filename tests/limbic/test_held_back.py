"""Learning says what it holds back, and can be told to stop."""

import pytest

from pulse_actors import InputError, SignalEvent
from pulse_actors.learning.learner import model_after_labels
from pulse_actors.limbic.held_back import wake_again
from pulse_actors.messages import file_event
from tests.support import access_of, module

OPS = '[clusters.ops]\nexplore = 0\n[[modules]]\nmodule_id = "ops"\nsources = ["errors"]\n'


def wakes_for(bench, line):
    """Report a line of a log. The agent finds nothing to do about it."""
    bench.registry.emit(SignalEvent("errors", "app.log", "created", 1.0, bench.clock.now(), title=line))
    for wake in (wakes := bench.after("5m")):
        bench.registry.record_outcome(wake.id, acted=False)
    bench.after("20m")
    return bool(wakes)


def test_a_quietened_kind_of_line_is_logged_once_listed_and_can_be_woken_for_again(home, bench, caplog):
    home.configure(OPS)
    started = bench()
    woke = [wakes_for(started, f"ERROR cache miss for key {number}") for number in range(5)]
    assert woke == [True, True, False, False, False]
    assert wakes_for(started, "ERROR disk full")
    kind = "messages like 'error cache miss for key #'"
    assert (
        sum(f"ops: labels now hold back changes that its config calls relevant ({kind})" in m for m in caplog.messages)
        == 1
    )

    started.restart()
    (held,) = started.registry.status()["held_back"]
    assert (held["cluster"], held["kind"], held["changes"]) == ("ops", kind, 3)
    assert held["title"] == "ERROR cache miss for key 4"
    assert f"{kind}  3 since" in home.run("status").stdout

    started.registry.wake_again("ops", kind)
    started.settle()
    assert started.registry.status()["held_back"] == []
    assert wakes_for(started, "ERROR cache miss for key 5")
    with pytest.raises(InputError, match="holds back no"):
        started.registry.wake_again("ops", kind)


@pytest.mark.parametrize("undo", ["wake_again", "reset"])
def test_a_silenced_name_comes_back_however_many_complaints_there_were(home, bench, undo):
    home.configure("[clusters.m]\nexplore = 0\n" + module("m", top='always = "*_old.pdf"'))
    started = bench()
    for number in range(12):
        started.emit(f"invoice_{number}_old.pdf" if number else "invoice.pdf")
        for wake in started.after("20m"):
            started.registry.record_feedback(wake.id, False)
    started.emit("invoice_77.pdf")
    assert started.woken() == []
    assert [held["kind"] for held in started.registry.status()["held_back"]] == ["'invoice' in the name"]
    if undo == "reset":
        started.registry.reset_model("m")
    else:
        started.registry.wake_again("m", "'invoice' in the name")
    started.settle()
    started.emit("invoice_78.pdf")
    assert started.woken() == ["invoice_78.pdf"]
    assert started.registry.status()["held_back"] == []


def test_missed_can_teach_one_cluster_of_several(home, bench):
    home.configure("".join(module(name, files='relevant_extensions = [".pdf"]') for name in ("bills", "school")))
    started = bench()
    assert "Noted: school will learn" in home.run("missed", "inbox/a.odt", "--cluster", "school").stdout
    started.settle()
    scores = {each["cluster"]: each["score"] for each in started.registry.why(home.inbox / "a.odt")["forecast"]}
    assert scores["bills"] == 0.35 < scores["school"]
    assert "did you mean 'school'?" in home.run("missed", "inbox/a.odt", "--cluster", "schol", status=2).stderr


def test_waking_a_kind_again_can_be_undone_with_its_labels_whole(home, bench):
    home.configure(module("m"))
    started = bench()
    started.emit("invoice_1.pdf")
    started.registry.record_feedback(started.settle()[0].id, False)
    started.settle()
    access, scores = access_of(started.registry), []
    for undo in (False, True):
        wake_again(access.store, "m", "'invoice' in the name", started.clock.now(), undo=undo)
        foreseen = model_after_labels(access.whole_plan().clusters[0], access.store, access.training)
        event = file_event(str(home.inbox / "invoice_2.pdf"), "created", 1, started.clock.now())
        scores.append(foreseen.score([(event,)])[0].score)
    assert scores[1] < 0.65 < scores[0] == 0.8
