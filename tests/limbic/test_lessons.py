"""What a user can teach, and what must not be learned along with it."""

import random
from datetime import UTC

import pytest

from pulse_actors.messages import SignalEvent, file_event, memory_event, tick_event
from tests.limbic.pupil import DAY, FILES, HOUR, MONDAY, THRESHOLD, cluster, module


def tick(day, hour, idle=0):
    return tick_event(MONDAY + day * DAY + hour * HOUR, UTC, idle)


def test_with_no_labels_the_score_is_the_prior(pupil):
    assert [pupil.score(name) for name in ("a.pdf", "a.odt", "a.mp3")] == [0.8, 0.35, 0.02]


@pytest.mark.parametrize("labels", [0, 1])
def test_an_event_that_no_module_watches_scores_nothing(pupil, labels):
    for _ in range(labels):
        pupil.say("a.pdf", True)
    (score,) = pupil.model().score([(file_event("/elsewhere/a.pdf", "created", 1, MONDAY),)], explain=True)
    assert (score.score, score.matches, score.factors, score.labels) == (0, (), (), labels)


@pytest.mark.parametrize("pause", [2, HOUR, DAY])
@pytest.mark.parametrize("order", ["ih" * 4, "hi" * 10, "hhh" + "i" * 10, "i" * 10 + "hhh", "iih" * 5])
def test_invoices_go_silent_and_homework_still_wakes(pupils, pause, order):
    pupil = pupils(pause=pause)
    for number, kind in enumerate(order):
        pupil.say(f"hw{number:02}.pdf" if kind == "h" else f"invoice_{number:02}.pdf", kind == "h")
    for _ in range(2):
        assert pupil.score("invoice_77.pdf") < THRESHOLD
        assert pupil.score("hw77.pdf") >= THRESHOLD
        assert pupil.score("hw78.pdf") >= THRESHOLD
        assert pupil.score("invoice_78.pdf") < THRESHOLD


@pytest.mark.parametrize("pause", [2, HOUR, DAY])
@pytest.mark.parametrize("complaints", [3, 10, 30, 170])
def test_complaints_about_one_name_leave_the_others_awake(pupils, pause, complaints):
    pupil = pupils(pause=pause)
    for number in range(complaints):
        pupil.say(f"invoice_{number:02}.pdf", False)
    assert pupil.score("Invoice-March.pdf") < THRESHOLD
    assert pupil.score("syllabus.pdf") >= THRESHOLD


def test_complaints_about_many_names_silence_the_extension(pupil):
    for name in ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet"]:
        pupil.say(f"{name}.docx", False)
    assert pupil.score("kilo.docx") < THRESHOLD <= pupil.score("lima.pdf")


@pytest.mark.parametrize("pause", [2, DAY])
@pytest.mark.parametrize("names", [("essay1", "essay2", "essay3"), ("essay", "notes", "draft")])
def test_three_misses_teach_an_extension(pupils, pause, names):
    pupil = pupils(pause=pause)
    for name in names:
        pupil.miss(f"{name}.odt")
    assert pupil.score("thesis.odt") >= THRESHOLD
    assert pupil.score("photo.png") < THRESHOLD
    assert pupil.score("song.mp3") < THRESHOLD


def test_a_change_of_mind_is_followed(pupil):
    for number in range(40):
        pupil.say(f"budget{number}.pdf", True)
        pupil.say(f"hw{number}.pdf", True)
    for number in range(8):
        pupil.say(f"budget{number + 100}.pdf", False)
        pupil.say(f"hw{number + 100}.pdf", True)
    assert pupil.score("budget.pdf") < THRESHOLD <= pupil.score("hw.pdf")


@pytest.mark.parametrize(
    "event",
    [
        lambda word, now: memory_event("/mem/", f"last_{word}", "modified", 10, now),
        lambda word, now: SignalEvent("network", f"https://example.org/{word}", "modified", 1.0, now),
        lambda word, now: SignalEvent("inbox", f"mail/{now}", "created", 1.0, now, {"from": f"{word}@example.org"}),
    ],
    ids=["memory", "network", "custom"],
)
def test_other_sources_learn_too(pupils, event):
    endpoints = [{"url": f"https://example.org/{word}"} for word in ("noise", "news", "other")]
    priors = {"memory": {"watch_namespaces": ["/mem/"]}, "custom": {"sources": ["inbox"]}}
    pupil = pupils(cluster(module(network={"endpoints": endpoints}, **priors)))
    for _ in range(5):
        pupil.say(event("noise", pupil.now), False)
        pupil.say(event("news", pupil.now), True)
    assert pupil.score(event("noise", pupil.now)) < THRESHOLD
    assert pupil.score(event("news", pupil.now)) >= THRESHOLD


@pytest.mark.parametrize("hours", [(9, 9, 9), (8.5, 9.2, 10.1), (9.9, 10.1, 9), (9,) * 12])
def test_missed_ticks_lift_that_morning_and_no_other_time(pupils, hours):
    pupil = pupils(cluster(module(filesystem=FILES, time={})))
    for week, hour in enumerate(hours):
        pupil.miss(tick(7 * week + 6, hour))
    times = [(day, hour) for day in range(7) for hour in range(24)]
    scores = pupil.model().score([(tick(7 * len(hours) + day, hour),) for day, hour in times])
    woke = [time for time, score in zip(times, scores, strict=True) if score.score >= THRESHOLD]
    assert (6, 9) in woke
    assert woke == [(6, hour) for hour in range(woke[0][1], woke[-1][1] + 1)]
    assert 6 <= woke[0][1] <= woke[-1][1] < 12
    assert pupil.score("a.pdf") == pytest.approx(0.8, abs=0.05)


def test_complaints_take_a_learned_tick_back(pupils):
    pupil = pupils(cluster(module(filesystem=FILES, time={})))
    for week in range(3):
        pupil.miss(tick(7 * week + 6, 9))
    for week in range(3, 6):
        pupil.say(tick(7 * week + 6, 9), False)
    assert pupil.score(tick(7 * 6 + 6, 9)) < THRESHOLD


def test_complaints_silence_overdue_ticks(pupils):
    pupil = pupils(cluster(module(time={})))
    assert pupil.score(tick(0, 9, idle=2_000)) >= THRESHOLD
    for day in range(3):
        pupil.say(tick(day, 9 + day, idle=2_000), False)
    assert pupil.score(tick(4, 15, idle=2_000)) < THRESHOLD


def test_labels_on_files_neither_lift_ticks_nor_wear_their_lessons_away(pupils):
    pupil, chance = pupils(cluster(module(filesystem=FILES, time={}))), random.Random(1)
    for week in range(3):
        pupil.miss(tick(7 * week + 6, 9))
    for number in range(150):
        pupil.say(f"a{number}.pdf", chance.random() < 0.7)
    assert pupil.score(tick(27, 9)) >= THRESHOLD
    assert pupil.score(tick(28, 15)) < 0.05


def test_it_says_what_it_learned_in_words(pupil):
    for number in range(6):
        pupil.say(f"invoice_{number}.pdf", False)
        pupil.miss(f"{'abcdef'[number] * 3}.odt")
    model, window = pupil.model(), pupil.see("MyInvoice9.pdf")
    assert str(model.score([window], explain=True)[0].factors[0]) == "'invoice' in the name: down"
    assert model.score([window])[0].factors == ()
    assert {str(lesson) for lesson in model.lessons(2)} == {"'invoice' in the name: down", ".odt files: up"}


def test_odd_names_are_learned_and_shown_safely(pupil):
    for number in range(5):
        pupil.say(f"bad\x1b[2J\udcff/請求書{number}.pdf", False)
    assert pupil.score("bad\x1b[2J\udcff/請求書9.pdf") < THRESHOLD
    assert all(lesson.phrase.isprintable() for lesson in pupil.model().lessons(50))


def test_a_name_teaches_neither_its_folders_words_nor_a_plural_apart(pupil):
    for number, name in enumerate(["deadline", "deadlines"] * 3):
        pupil.say(f"tmp/{name}_e{number}d.pdf", False)
    named = [lesson.phrase for lesson in pupil.model().lessons(50) if "'" in lesson.phrase]
    assert named == ["'deadline' in the name"]


def test_a_change_is_held_back_as_its_most_telling_feature(pupil):
    for number in range(5):
        pupil.say(f"invoice_{number}.pdf", False)
    assert pupil.judge("invoice_9.pdf").held_back == "'invoice' in the name"
    assert pupil.judge("invoice_9.odt").held_back is None  # The config would not have woken for it either.


def test_a_line_of_a_roundup_weighs_less_than_a_rating(pupils):
    rated, passed_over = pupils(), pupils()
    rated.say("invoice.pdf", False)
    passed_over.say("invoice.pdf", False, "line")
    assert rated.score("invoice2.pdf") < passed_over.score("invoice2.pdf") < 0.8
