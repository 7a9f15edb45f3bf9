"""Learning, end to end: from a label to the next wake."""

import contextlib
import json
from datetime import UTC, datetime

import pytest

from pulse_actors import InputError, PulseClient
from pulse_actors.learning.due import is_behind
from pulse_actors.messages import file_event
from pulse_actors.testing import VirtualClock
from tests.support import HOMEWORK, JSONL, QUICK, access_of, module, until

CALM = '[retina]\ntick = "1h"\n[clusters.academic]\nexplore = 0\n' + HOMEWORK


def forecast(bench, name):
    return bench.registry.why(bench.home.inbox / name)["forecast"][0]


def judge(bench, name, useful):
    """Let the file arrive, and label its wake if it has one."""
    bench.emit(name)
    for wake in bench.after("5m"):
        bench.registry.record_feedback(wake.id, useful)
    bench.after("20m")


def test_invoices_fall_silent_through_restarts_and_edits_until_a_reset(home, bench):
    home.configure(CALM.replace('cluster = "academic"', 'cluster = "academic"\nalways = "invoice_urgent*"'))
    started = bench()
    for number in range(10):
        judge(started, f"invoice_{number:02}.pdf", False)
        judge(started, f"hw{number:02}.pdf", True)
    started.emit("invoice_urgent.pdf")
    assert started.woken() == ["invoice_urgent.pdf"]
    started.registry.stop()

    home.configure(CALM.replace(".docx", ".odt") + module("newcomer", "elsewhere", 'cluster = "academic"'))
    started = bench(clock=started.clock)
    started.emit("invoice_77.pdf")
    started.emit("hw77.pdf")
    assert started.woken() == ["hw77.pdf"]
    explanation = home.run("why", "inbox/invoice_77.pdf").stdout
    assert "roundup" in explanation
    assert "threshold of 0.65" in explanation
    assert "'invoice' in the name: down" in explanation

    home.run("model", "reset", "academic")
    started.settle()
    started.emit("invoice_78.pdf")
    assert started.woken() == ["invoice_78.pdf"]


@pytest.mark.parametrize("hour", [3, 12])
def test_the_first_complaints_silence_no_other_name_at_any_hour(home, bench, hour):
    home.configure('timezone = "UTC"\n' + CALM)
    started = bench(clock=VirtualClock(datetime(2026, 1, 5, hour, tzinfo=UTC)))
    for number in range(5):
        started.emit(f"invoice_{number}.pdf")
        for wake in started.settle():
            started.registry.record_feedback(wake.id, False)
        started.settle()
        assert forecast(started, "hw1.pdf")["would_wake"]
    assert not forecast(started, "invoice_9.pdf")["would_wake"]


@pytest.mark.slow
def test_misses_reported_while_the_daemon_is_down_are_learned_before_the_changes_of_that_time(home, daemon):
    home.configure(QUICK + HOMEWORK + JSONL)
    running = daemon()
    names = [str(home.drop(name)) for name in ("essay.odt", "lab report.odt", "notes3.odt")]
    until(lambda: sorted(miss["location"] for miss in home.json("wakes", "--near-misses")) == names)
    running.stop()
    for name in names:
        assert "applies at its next start" in home.run("missed", name).stdout
    path = home.drop("thesis.odt")
    daemon()
    assert until(home.woken) == [path.name]
    assert [line["report_if_missed"] for line in map(json.loads, home.run("export").stdout.splitlines())][:3] == [
        True
    ] * 3


def test_explicit_feedback_overrides_a_trained_implicit_label_and_silence_is_no_label(home, bench):
    home.configure(CALM)
    started = bench()
    started.emit("report1.pdf")
    (wake,) = started.settle()
    started.registry.record_outcome(wake.id)
    started.after("2h")
    assert forecast(started, "report2.pdf")["score"] == 0.8
    started.registry.record_outcome(wake.id, acted=False)
    started.settle()
    assert forecast(started, "report2.pdf")["score"] < 0.8
    started.registry.record_feedback(wake.id, useful=True)
    started.registry.record_outcome(wake.id, acted=False)
    started.settle()
    assert forecast(started, "report2.pdf")["score"] > 0.8


@pytest.mark.slow
def test_missed_ticks_on_sundays_bring_one_wake_on_the_next(home, bench):
    home.configure('timezone = "UTC"\n' + CALM.replace('"1h"', '"20m"'))
    started = bench(clock=VirtualClock(datetime(2026, 1, 4, 9, 10, tzinfo=UTC)))
    for week in range(3):
        started.clock.suspend("7d" if week else 0)
        started.registry.report_missed("tick")
    started.after("12h")
    assert [f"{wake.created_at:%a %p}" for wake in started.after("7d")] == ["Sun AM"]


def test_a_label_for_something_unknown_is_refused(home, bench):
    started = bench()
    started.emit("a.pdf")
    (wake,) = started.settle()
    with pytest.raises(InputError, match=r"b\.pdf is not in wake"):
        started.registry.record_feedback(wake.id, True, [home.inbox / "b.pdf"])
    assert "there is no wake 'nope'" in home.run("outcome", "nope", "acted", status=2).stderr
    assert "no module watches" in home.run("missed", "elsewhere/a.pdf", status=2).stderr
    assert "it is ignored" in home.run("missed", "inbox/a.tmp", status=2).stderr
    assert "did you mean 'academic'?" in home.run("model", "reset", "acadmic", status=2).stderr


def write_trace(home, count):
    events = [
        file_event(f"{home.inbox}/{'hw' if n % 2 else 'invoice_'}{n}.pdf", "created", 9000, 1767614400 + 900 * n)
        for n in range(count)
    ]
    lines = [json.dumps(event.to_dict() | {"useful": "/hw" in event.location}) + "\n" for event in events]
    (home.path / "trace.jsonl").write_text("".join(lines))
    return lines


@pytest.mark.slow
def test_replay_learns_and_touches_nothing(home):
    write_trace(home, 120)
    report = home.json("replay", "trace.jsonl", "--decisions", "out.jsonl")
    assert report["always_wake"]["f1"] == report["fingerprint_only"]["f1"] == pytest.approx(2 / 3)
    assert report["this_config"]["f1"] > 0.9
    decisions = [json.loads(line) for line in (home.path / "out.jsonl").read_text().splitlines()]
    assert (len(decisions), decisions[0]["score"], decisions[0]["woke"]) == (120, 0.8, True)
    assert home.json("replay", "trace.jsonl", "--no-learning")["this_config"] == report["fingerprint_only"]
    assert sorted(path.name for path in home.path.iterdir()) == ["inbox", "out.jsonl", "pulse.toml", "trace.jsonl"]


def test_replay_gives_no_marks_where_nothing_has_a_label(home):
    unlabelled = (json.dumps(json.loads(line) | {"useful": None}) + "\n" for line in write_trace(home, 6))
    (home.path / "trace.jsonl").write_text("".join(unlabelled))
    assert ["-", "-", "-"] in [line.split()[-3:] for line in home.run("replay", "trace.jsonl").stdout.splitlines()]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda line: line[:50] + "\n", "not one JSON object"),
        (lambda line: line.replace("false", '"no"'), "useful should be true, false or null"),
        (lambda line: line.replace('"timestamp"', '"time"'), "an event's timestamp"),
    ],
)
def test_a_bad_trace_line_is_named_by_its_number(home, spoil, complaint):
    lines = write_trace(home, 3)
    (home.path / "trace.jsonl").write_text(f"{lines[0]}\n{lines[1]}{spoil(lines[2])}")
    assert f"trace.jsonl: line 4: {complaint}" in home.run("replay", "trace.jsonl", status=2).stderr


def test_an_export_replays(home, bench):
    home.configure(CALM.replace("explore = 0", "learn = false"))
    started = bench()
    for name, useful in (("a.odt", True), ("b.pdf", True), ("c.pdf", False), ("d.pdf", True)):
        judge(started, name, useful)
    (home.path / "trace.jsonl").write_text(home.run("export").stdout)
    assert [line["useful"] for line in started.registry.export()] == [None, True, False, True]
    assert home.json("replay", "trace.jsonl")["this_config"]["precision"] == 0.5


def test_a_miss_on_a_file_that_has_since_gone_teaches_its_arrival(bench):
    started = bench()
    for delta_type in ("created", "deleted"):
        location = started.emit("a.odt", delta_type)
        started.settle()
    started.registry.report_missed(location)
    assert [line["report_if_missed"] for line in started.registry.export()] == [True, False]


def test_a_module_takes_its_lessons_and_cooldowns_into_a_new_cluster(home, bench):
    alone = CALM.replace('cluster = "academic"', "").replace("clusters.academic", "clusters.homework-agent")
    home.configure(alone)
    started = bench()
    judge(started, "invoice_1.pdf", False)
    started.emit("hw1.pdf")
    (late,) = started.settle()
    before = forecast(started, "invoice_2.pdf")
    started.registry.stop()

    home.configure(CALM + module("newcomer", "elsewhere", 'cluster = "academic"'))
    started = bench(clock=started.clock)
    assert forecast(started, "invoice_2.pdf") == before | {"cluster": "academic"}
    started.emit("hw1.pdf")
    assert started.woken() == []
    started.registry.record_feedback(f" {late.id} ", True)
    started.settle()
    assert access_of(started.registry).training.label_count("academic") == 2


def test_misses_from_before_and_after_a_fresh_state_db_both_count(home, bench):
    for name in ("a.odt", "b.odt"):
        started = bench()
        started.registry.report_missed(started.emit(name))
        started.settle()
        labels = access_of(started.registry).training.label_count("academic")
        started.registry.close()
        (home.path / ".pulse/state.db").unlink()
    assert labels == 2


@pytest.mark.slow
def test_a_silenced_kind_that_becomes_useful_comes_back_with_no_miss_reported(home, tmp_path):
    home.configure(module("m", "/scans"))
    events = (file_event(f"/scans/scan_{n}.pdf", "created", 1000, 1.8e9 + 7200 * n) for n in range(200))
    lines = (json.dumps(event.to_dict() | {"useful": number >= 100}) for number, event in enumerate(events))
    (tmp_path / "trace.jsonl").write_text("\n".join(lines))
    home.run("replay", "trace.jsonl", "--decisions", "out.jsonl")
    woke = [json.loads(line)["woke"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert sum(woke[10:100]) < 9
    assert all(woke[120:])


def test_learning_follows_modules_that_move_one_at_a_time_with_a_miss_still_queued(home, bench):
    def clusters(*names):
        home.configure("".join(module(id_, id_, f'cluster = "{name}"') for id_, name in zip("ab", names, strict=True)))

    def labels_after_a_run(*names):
        clusters(*names)
        started = bench()
        started.settle()
        with contextlib.closing(started.registry):
            return access_of(started.registry).training.label_count(names[1])

    clusters("old", "old")
    home.run("missed", "b/1.odt")
    assert labels_after_a_run("old", "old") == labels_after_a_run("new", "old") == 1
    home.run("missed", "b/2.odt")
    assert labels_after_a_run("new", "new") == 2


def test_deleting_the_training_file_resets_learning_while_a_client_has_it_open(home, bench, daemon):
    started = bench()
    started.registry.report_missed(home.inbox / "a.odt")
    started.settle()
    with PulseClient.from_toml(home.config) as client:
        assert client.why(home.inbox / "b.odt")["forecast"][0]["score"] > 0.35
        started.registry.stop()
        (home.path / ".pulse/training_data.db").unlink()
        daemon()
        assert client.why(home.inbox / "b.odt")["forecast"][0]["score"] == 0.35


def test_a_bill_that_the_agent_named_in_a_roundup_wakes_at_once_the_next_time_and_junk_does_not(home, bench):
    def deliver(sender, subject, text):
        headers = f"From: {sender}\nTo: sam@me.example\nSubject: {subject}\nMessage-ID: <{abs(hash(subject))}@x>"
        (home.path / "Mail/new" / str(abs(hash(subject)))).write_text(f"{headers}\n\nHi Sam, {text}\n")

    for folder in ("new", "cur", "tmp"):
        (home.path / "Mail" / folder).mkdir(parents=True)
    mail = '[[modules]]\nmodule_id = "mail"\nsources = ["mail"]\nabout = "Invoices and deadlines"\n'
    home.configure(f'{mail}[sources.mail]\ntype = "maildir"\npath = "Mail"\n')
    started, seen = bench(), []
    started.settle()
    for month in ("January", "February"):
        deliver("noreply@power.example", f"Your {month} statement", "we will collect 54.10 for your electricity.")
        deliver("stars@astro.example", f"Your {month} horoscope", "Mars brings you luck.")
        for wake in [*started.settle(), *started.after("5h")]:
            titles = sorted(change.title.split()[-1] for change in wake.changes)
            bills = [change.location for change in wake.changes if "statement" in change.title]
            started.registry.record_outcome(wake.id, acted=bool(bills), mattered=bills)
            seen.append((wake.kind, titles))
        started.settle()
    assert seen == [("roundup", ["horoscope", "statement"]), ("change", ["statement"]), ("roundup", ["horoscope"])]

    with PulseClient.from_toml(home.config) as client:  # Another process can use the weights as they are.
        access = access_of(client)
        assert not is_behind(access.whole_plan().clusters[0], access.training)
