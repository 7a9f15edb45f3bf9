"""Which module is asked, and in what words."""

import pytest

from pulse_actors.fingerprints import Cluster, Fingerprint
from pulse_actors.messages import RelevanceScore, file_event
from pulse_actors.prefrontal import PrefrontalLayer
from tests.support import QUESTION, module

ACADEMIC = 'cluster = "academic"\n'


@pytest.mark.parametrize(
    ("score", "template", "reason"),
    [
        (0.64, "See {location}", "watched folder"),
        (0.65, "", "missing or empty"),
        (0.65, None, "missing or empty"),
        (0.65, "{location:.0}", "gave an empty question"),
        (0.65, "{nope}", "KeyError"),
    ],
)
def test_the_four_reasons_not_to_escalate(score, template, reason):
    priors = {"filesystem": {"watch_directories": "/in"}}
    sound = Fingerprint(module_id="m", question_template="See {location}", signal_priors=priors)
    event = file_event("/in/a", "created", 1, 0)

    def decide(fingerprint, score):
        cluster = Cluster(name="m", modules=(fingerprint,))
        return PrefrontalLayer([cluster]).evaluate(RelevanceScore("m", score, (event,), cluster.matcher().best(event)))

    assert decide(sound, 0.65).question == "See /in/a"
    decision = decide(sound.model_copy(update={"question_template": template}), score)
    assert (decision.should_escalate, decision.question, decision.confidence) == (False, None, score)
    assert reason in decision.reason


@pytest.mark.slow
def test_relevant_files_wake_at_any_hour_of_the_week(home, bench):
    home.config.write_text(home.config.read_text() + '[retina]\ntick = "1d"')
    started = bench()
    for number in range(7 * 24 // 5):
        started.emit(f"{number}.odt")
        location = started.emit(f"{number}.pdf")
        assert [wake.question for wake in started.after("5h")] == [QUESTION.format(location=location)]
    assert {wake.confidence for wake in started.wakes} == {0.8, 0.78}


def test_the_highest_prior_wins_then_the_deepest_folder(home, bench):
    home.configure(
        module("papers", top=ACADEMIC, files='relevant_extensions = ["PDF", "*.tar.gz"]')
        + module(
            "notes", "inbox/notes", ACADEMIC, 'relevant_extensions = [".md", ".pdf"]\nirrelevant_extensions = ".gz"'
        )
    )
    started = bench()
    for name in ("notes/a.pdf", "notes/b.tar.gz", "c.gz", "c.md"):
        started.emit(name)
    assert [wake.question for wake in started.settle()] == [
        f"notes: {home.inbox}/notes/a.pdf",
        f"papers: {home.inbox}/notes/b.tar.gz",
    ]


def test_modules_that_tie_share_the_broader_question(home, bench):
    home.configure(module("homework-agent", top=ACADEMIC) + module("notes-agent", top=ACADEMIC))
    started = bench()
    location = started.emit("hw3.pdf")
    (wake,) = started.settle()
    assert wake.question == (
        f"Something changed in the academic cluster. Specifically: new file {location}. "
        "Which of the following is relevant: homework-agent, notes-agent?\n"
        f"For homework-agent: homework-agent: {location}\nFor notes-agent: notes-agent: {location}"
    )
    assert (wake.module_id, wake.candidates) == ("homework-agent", ("homework-agent", "notes-agent"))


def test_a_clusters_threshold_overrides_and_always_ignores_it(home, bench):
    home.configure("[clusters.m]\nthreshold = 0.9\n" + module("m", top='always = ["**/exam*", "**/inbox"]'))
    started = bench()
    started.emit("a.pdf")
    started.emit("deep/exam1.pdf")
    started.emit("exam2.pdf", "deleted")
    assert started.woken() == ["deep/exam1.pdf"]


def test_changes_close_together_share_one_question(bench):
    started = bench()
    locations = [started.emit(f"{number:03}.pdf") for number in range(150)]
    (wake,) = started.settle()
    assert (wake.change_count, len(wake.changes)) == (150, 100)
    assert [change.location for change in started.registry.changes(wake.id)] == locations
    assert wake.question.splitlines() == [
        QUESTION.format(location=locations[-1]),
        "",
        "That is one of 150 changes, and the same question goes for each:",
        *(f"- new file {location}" for location in locations[:20]),
        "- and 130 more",
    ]


def test_a_batch_that_never_goes_quiet_ends_after_ten_seconds(bench):
    started = bench()
    for number in range(30):
        started.emit(f"{number}.pdf")
        started.clock.advance(0.4)
    assert [wake.change_count for wake in started.settle()] in ([25, 5], [26, 4])


def test_a_very_long_location_is_cut(bench):
    started = bench()
    started.emit("x" * 5000 + ".pdf")
    (wake,) = started.settle()
    assert len(wake.question) < 1200
    assert "xx.pdf. Is this file" in wake.question
