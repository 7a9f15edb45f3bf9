"""What outcomes, ratings and misses say of each change, and taking them back."""

import os

import pytest

from pulse_actors import InputError
from tests.support import QUICK, access_of, module

PDF = 'relevant_extensions = [".pdf"]'


@pytest.fixture
def run(home, bench):
    home.configure(QUICK + module("notes", files=PDF))
    return bench()


def batch(run, size):
    for number in range(1, size + 1):
        run.emit(f"{number}.pdf")
    (wake,) = run.settle()
    return wake


def labels(run, cluster="notes"):
    """The basis and the verdict of each standing label, by the name of its file."""
    rows = access_of(run.registry).store.db.rows(
        "SELECT location, basis, l.useful FROM standing_labels l JOIN events ON id = event WHERE cluster = ?", cluster
    )
    return {os.path.basename(place.decode()): (basis, bool(useful)) for place, basis, useful in rows}


def useful(run):
    return sorted(name for name, (_, is_useful) in labels(run).items() if is_useful)


def score(run, name):
    run.after(2)
    return run.registry.why(run.home.inbox / name)["forecast"][0]["score"]


def test_mattered_names_changes_by_number_or_location_and_the_rest_were_useless(home, run):
    wake = batch(run, 4)
    home.run("outcome", wake.id, "--mattered", "2", "--mattered", "inbox/4.pdf", "--sink", "agent")
    assert labels(run) == {f"{n}.pdf": ("line", n in (2, 4)) for n in range(1, 5)}


def test_an_empty_list_says_that_none_mattered_of_those_that_were_shown(run):
    wake = batch(run, 130)
    run.registry.record_outcome(wake.id, acted=True, mattered=[])
    assert labels(run) == {os.path.basename(change.location): ("line", False) for change in wake.changes}
    assert len(wake.changes) < 130


@pytest.mark.parametrize("stranger", [0, -1, 4, "9", "", "\0", "elsewhere.pdf"])
def test_a_bad_entry_is_named_and_loses_nothing_and_blames_no_other_change(run, stranger):
    wake = batch(run, 3)
    with pytest.raises(InputError, match=r"not in wake .*the rest of the outcome is recorded"):
        run.registry.record_outcome(wake.id, True, reply="Filed.", cost_usd=0.5, mattered=[stranger, 1])
    assert labels(run) == {"1.pdf": ("line", True)}
    assert run.registry.wake(wake.id)["reply"] == "Filed."
    assert run.registry.status()["spending"]["today_usd"] == 0.5


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([{"acted": True}, {"mattered": [2]}], [2]),
        ([{"acted": False}, {"mattered": [2]}], [2]),
        ([{"mattered": [1]}, {"mattered": [2]}], [1, 2]),
        ([{"acted": True}, {"acted": False}], [1, 2, 3]),
        ([{"acted": True}, {"mattered": []}], [1, 2, 3]),
    ],
)
def test_several_outcomes_of_one_wake_agree_in_any_order(run, outcomes, expected, step):
    wake = batch(run, 3)
    for outcome in outcomes[::step]:
        run.registry.record_outcome(wake.id, **outcome)
    assert useful(run) == [f"{number}.pdf" for number in expected]


def test_an_outcome_for_a_sink_that_never_had_the_wake_is_refused(run):
    with pytest.raises(InputError, match=r"no sink 'agnet'.*agent"):
        run.registry.record_outcome(batch(run, 1).id, True, sink="agnet")


def test_rating_one_file_leaves_what_the_outcome_said_of_the_others(run):
    wake = batch(run, 3)
    run.registry.record_outcome(wake.id, acted=True)
    run.registry.record_feedback(wake.id, False, [3])
    assert labels(run) == {"1.pdf": ("outcome", True), "2.pdf": ("outcome", True), "3.pdf": ("rating", False)}


def test_each_undo_restores_the_labels_and_the_score_from_before_that_rating(run):
    wake = batch(run, 12)
    run.registry.record_outcome(wake.id, acted=False)
    history = []
    for verdict, names in ((True, [2]), (False, [2, 3]), (True, []), (False, [5])):
        history.append((labels(run), pytest.approx(score(run, "2.pdf"), abs=0.005)))
        run.registry.record_feedback(wake.id, verdict, names)
        run.registry.record_feedback(wake.id, verdict, names)
    while history:
        run.registry.undo_feedback(wake.id)
        assert (labels(run), score(run, "2.pdf")) == history.pop()
    with pytest.raises(InputError, match="no rating to undo"):
        run.registry.undo_feedback(wake.id)


def test_a_rating_stays_in_the_cluster_of_its_wake(home, bench):
    home.configure(QUICK + module("notes", files=PDF) + module("taxes", files=PDF))
    run = bench()
    run.emit("a.pdf")
    wakes = {wake.cluster: wake.id for wake in run.settle()}
    run.registry.record_feedback(wakes["notes"], False)
    run.registry.clear_feedback(wakes["taxes"])
    assert (labels(run), labels(run, "taxes")) == ({"a.pdf": ("rating", False)}, {})
    assert [run.registry.wake(wakes[name])["useful"] for name in ("notes", "taxes")] == [False, None]


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_miss_can_be_undone_after_the_file_has_changed_again(home, run, is_seen):
    if is_seen:
        run.emit("essay.odt")
    before = score(run, "other.odt")
    assert "would now score" in home.run("missed", "inbox/essay.odt").stdout
    run.emit("essay.odt", "modified")
    assert score(run, "other.odt") > before
    home.run("missed", "--undo", "inbox/essay.odt")
    assert (labels(run), score(run, "other.odt")) == ({}, before)


def test_a_rating_returns_the_score_that_a_like_change_then_gets(run):
    wake = batch(run, 1)
    effect = run.registry.record_feedback(wake.id, False)["notes"]
    assert effect.score < wake.confidence
    assert effect.score == pytest.approx(score(run, "1.pdf"), abs=0.01)


def test_a_rating_says_when_a_rule_decides(home, bench):
    home.configure(QUICK + module("notes", files=PDF) + '[[modules.rules]]\nthen = "wake"\nlocation = "*.pdf"\n')
    assert "a rule decides" in home.run("feedback", batch(bench(), 1).id, "useless").stdout


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ({}, {}),
        ({"acted": True}, {}),
        ({"acted": False}, {1: False, 2: False}),
        ({"acted": True, "mattered": ["2"]}, {1: False, 2: True}),
    ],
)
def test_a_roundup_teaches_each_cluster_by_mattered_or_idle_only(home, bench, outcome, expected):
    later = '[[modules.rules]]\nthen = "later"\nlocation = "*.pdf"\n'
    home.configure(QUICK + module("notes") + later + module("taxes") + later)
    run = bench()
    run.emit("a.pdf")
    run.emit("b.pdf")
    (roundup,) = run.after("5h")
    run.registry.record_outcome(roundup.id, **outcome)
    names = [os.path.basename(change.location) for change in roundup.changes]
    wanted = {names[line - 1]: ("line", is_useful) for line, is_useful in expected.items()}
    assert labels(run) == labels(run, "taxes") == wanted
    assert [effect.caveat for effect in run.registry.report_missed(home.inbox / "a.pdf").values()] == [None, None]
