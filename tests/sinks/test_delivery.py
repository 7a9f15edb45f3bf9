"""Retries, refusals, routing and plugins."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pulse_actors import InputError, Outcome, PulseClient, Refused, RetryLater, SinkActor
from pulse_actors.sinks.jsonl import JsonlSink
from pulse_actors.testing import RecordingSink
from tests.support import HOMEWORK, JSONL, QUICK, module, until

SLOW_TICKS = '[retina]\ntick = "1d"\n'


def scripted(bench, act, **options):
    """Add a sink that calls `act`, and return its list of (seconds since now, wake)."""
    calls, start = [], bench.clock.now()

    class Scripted(SinkActor):
        def deliver(self, question):
            calls.append((bench.clock.now() - start, question))
            return act(question)

    bench.registry.add_sink("scripted", Scripted, **options)
    return calls


def raising(*errors):
    """Raises these in turn, and then succeeds, as it does for each None."""
    left = list(errors)

    def act(_):
        if left and (error := left.pop(0)):
            raise error

    return act


def sink_status(bench):
    return next(sink for sink in bench.registry.status()["sinks"] if sink["name"] == "scripted")


def names(wakes):
    """The file names in each wake."""
    return [[change.location.rpartition("/")[2] for change in wake.changes] for wake in wakes]


def wake_for(bench, name):
    bench.emit(name)
    (wake,) = bench.settle()
    return wake


def test_a_failing_sink_backs_off_with_the_same_wake_and_delays_no_other(bench):
    started = bench()
    calls = scripted(started, raising(OSError("down"), SystemExit(3), KeyboardInterrupt(), RetryLater(after=90)))
    wake = wake_for(started, "a.pdf")
    assert sink_status(started) | {"name": ""} == {
        "name": "",
        "state": "degraded",
        "detail": "OSError: down",
        "waiting": 1,
        "refused": 0,
        "delayed": [],
    }
    started.after("1h")
    assert [round(at - calls[0][0]) for at, _ in calls] == [0, 1, 3, 7, 97]
    assert {question.to_json() for _, question in calls} == {wake.to_json()}
    assert (sink_status(started)["state"], sink_status(started)["waiting"]) == ("ok", 0)


def test_wakes_wait_in_order_through_an_outage_and_a_restart(bench):
    started, up, received = bench(), threading.Event(), []
    scripted(started, lambda question: received.append(question) if up.is_set() else 1 / 0)
    wakes = [wake_for(started, f"{number}.pdf") for number in range(4)]
    started.after("1h")
    started.registry.stop()
    up.set()
    started.registry.start()
    started.after("10m")
    assert received[0] == wakes[0]
    assert names(received) == [["0.pdf"], ["1.pdf", "2.pdf", "3.pdf"]]


def test_a_wake_that_always_fails_does_not_block_the_rest(bench):
    started, received = bench(), []
    scripted(started, lambda question: sys.exit() if "bad" in question.question else received.append(question))
    for name in ("bad.pdf", "a.pdf", "b.pdf"):
        wake_for(started, name)
    started.after("1m")
    assert names(received) == [["a.pdf", "b.pdf"]]


def test_many_wakes_that_always_fail_do_not_block_the_rest(home, bench):
    home.configure(SLOW_TICKS + HOMEWORK)
    started, received = bench(), []
    scripted(started, lambda question: sys.exit() if "bad" in question.question else received.append(question))
    for number in range(5):
        for name in (f"bad{number}.pdf", f"good{number}.pdf"):
            started.emit(name)
            assert names(wake for wake in started.settle() if wake.kind != "pulse") == [[name]]
            started.after("2h")
    assert names(received) == [[f"good{number}.pdf"] for number in range(5)]


def test_a_sink_that_comes_back_is_still_held_to_the_caps(home, bench):
    modules = "".join(module(f"m{number}", f"inbox/{number}") for number in range(5))
    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 2\n{modules}")
    for number in range(5):
        (home.inbox / str(number)).mkdir()
    started = bench()
    calls = scripted(started, raising(RetryLater(after=5 * 3600)))
    for number in range(5):
        wake_for(started, f"{number}/a.pdf")
        started.after("40m")
    started.after("5h")
    assert [round(at / 3600) for at, _ in calls] == [0, 5, 5, 6, 6, 7]


def test_quiet_hours_hold_retries(home, bench):
    home.configure(f'timezone = "UTC"\n{SLOW_TICKS}[prefrontal]\nquiet_hours = ["12:01", "14:00"]\n{HOMEWORK}')
    started = bench()
    calls = scripted(started, raising(RetryLater(after=120)))
    wake_for(started, "a.pdf")
    started.after("3h")
    assert [round(at / 60) for at, _ in calls] == [0, 120]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("errors", "reason"),
    [
        ([Refused("no such channel")], "no such channel"),
        ([OSError(), OSError(), None, OSError("x")], "gave up after 3 tries: OSError: x"),
    ],
)
def test_a_refusal_is_kept_until_it_is_retried_by_hand(home, bench, errors, reason):
    home.configure(f'retention = "1d"\n{SLOW_TICKS}{HOMEWORK}')
    started = bench()
    calls = scripted(started, raising(*errors), max_attempts=2)
    refused = wake_for(started, "a.pdf")
    started.after("1m")
    wake_for(started, "b.pdf")
    started.after("3d")
    assert reason in sink_status(started)["detail"]
    assert [wake["id"] for wake in started.registry.wakes()] == [refused.id]
    assert started.registry.status()["funnel"]["seen"] == 1
    assert started.registry.retry(refused.id) == 1
    started.settle()
    assert calls[-1][1] == refused
    assert sink_status(started)["state"] == "ok"


@pytest.mark.parametrize("next_wake", [True, False], ids=["when the next wake goes through", "with no other wake"])
def test_what_failed_in_an_outage_goes_out_once_the_sink_works(home, bench, next_wake):
    agent = 'type = "command"\ncommand = ["sh", "-c", "test -e up && cat >> heard"]\ncwd = "."'
    home.configure(f"{SLOW_TICKS}{HOMEWORK}[sinks.scripted]\n{agent}")
    started = bench()
    wake_for(started, "a.pdf")
    started.after("20m")
    assert sink_status(started)["refused"] == 1
    (home.path / "up").touch()
    if next_wake:
        wake_for(started, "b.pdf")
    else:
        started.after("30m")
    assert "a.pdf" in (home.path / "heard").read_text()
    assert sink_status(started)["state"] == "ok"


@pytest.mark.parametrize("is_at_fault", [False, True])
def test_a_wake_that_is_backing_off_gets_one_try_at_once_when_another_gets_through(home, bench, is_at_fault):
    home.configure(SLOW_TICKS + HOMEWORK)
    started, is_up = bench(), threading.Event()

    def act(wake):
        if not is_up.is_set() or (is_at_fault and "a.pdf" in wake.question):
            raise OSError("down")

    started.after("2h")
    calls = scripted(started, act)
    wake_for(started, "a.pdf")
    started.after("10m")
    is_up.set()
    calls.clear()
    for name in ("b.pdf", "c.pdf", "d.pdf"):
        wake_for(started, name)
    assert names(wake for _, wake in calls) == [["b.pdf"], ["a.pdf"], ["c.pdf"], ["d.pdf"]]


def test_a_hung_sink_delays_no_other_and_shows_in_status(bench):
    started, release = bench(), threading.Event()
    calls = scripted(started, lambda _: release.wait())
    try:
        for name in ("a.pdf", "b.pdf"):
            started.emit(name)
            started.clock.advance("2m")
        assert (len(started.wakes), len(calls)) == (2, 1)
        assert "delivering one wake for 4 min" in sink_status(started)["detail"]
    finally:
        release.set()
    started.settle()
    assert len(calls) == 2


def test_a_returned_outcome_is_kept_with_its_reply_as_text(bench):
    started = bench(outcome=Outcome(reply="done\x1b[0m" + "!" * 20_000))
    reply = started.registry.wake(wake_for(started, "a.pdf").id)["reply"]
    assert reply.startswith(r"done\x1b[0m!")
    assert len(reply) == 8000


def test_routes_and_handlers(home, bench):
    home.configure('[clusters.a]\nsinks = "file"\n' + module("a", "inbox/a") + module("b", "inbox/b") + JSONL)
    started, decisions = bench(), []
    started.registry.on_escalation(lambda _: sys.exit("a handler's trouble is its own"))
    started.registry.on_escalation(decisions.append)
    started.emit("a/1")
    started.emit("b/1")
    assert started.woken() == ["b/1"]
    assert sorted(home.woken()) == ["a/1", "b/1"]
    assert [decision.id for decision in decisions] == [wake["id"] for wake in home.wakes()]


def test_a_cluster_routed_to_no_sink_stays_silent_across_restarts(home, bench):
    home.configure("clusters.academic.sinks = []\n" + HOMEWORK)
    started = bench()
    started.emit("a.pdf")
    started.settle()
    started.restart()
    assert (started.settle(), len(started.registry.wakes())) == ([], 1)


def test_a_sink_that_overrides_a_pykka_hook_is_told_what_to_write(bench):
    class Eager(RecordingSink):
        def on_start(self):
            self.channel = self.options.channel

    with pytest.raises(InputError, match=r"overrides on_start.*write open or close"):
        bench(start=False).registry.add_sink("eager", Eager)


def test_a_new_sink_starts_from_now(bench):
    started = bench()
    wake_for(started, "a.pdf")
    calls = scripted(started, print)
    later = wake_for(started, "b.pdf")
    assert [question for _, question in calls] == [later]


def test_a_sink_by_entry_point_with_a_secret(home, daemon, monkeypatch):
    (home.path / "site/chat-1.dist-info").mkdir(parents=True)
    (home.path / "site/chat-1.dist-info/METADATA").write_text("Name: chat\nVersion: 1\n")
    (home.path / "site/chat-1.dist-info/entry_points.txt").write_text("[pulse_actors.sinks]\nchat = chat:Chat\n")
    (home.path / "site/chat.py").write_text(
        "from pulse_actors import SinkActor\n"
        "class Chat(SinkActor):\n"
        "    class Options(SinkActor.Options):\n"
        "        token: str\n"
        "    def deliver(self, question):\n"
        "        raise PermissionError(f'{len(self.options.token)} {self.options.token}')\n"
    )
    home.configure(QUICK + HOMEWORK + '[sinks.c]\ntype = "chat"\ntoken = "${CHAT_TOKEN}"')
    with monkeypatch.context() as environment:
        environment.setenv("PYTHONPATH", str(home.path / "site"))
        problems = home.run("check", status=2, process=True).stderr
        assert "sinks.c.token: the environment variable CHAT_TOKEN is not set" in problems
        environment.setenv("CHAT_TOKEN", "hunter2")
        running = daemon()
    home.drop("a.pdf")
    until(lambda: "PermissionError: 7 ***" in home.run("status").stdout)  # which has neither plugin nor secret
    assert "hunter2" not in running.log
    assert b"hunter2" not in home.stored()


@pytest.mark.parametrize(("left", "kept"), [(slice(40), 0), (slice(-1), 0), (slice(None), 0), (None, 1)])
def test_jsonl_ends_with_whole_lines_and_each_wake_once(bench, tmp_path, left, kept):
    wake, path = wake_for(bench(), "a.pdf"), tmp_path / "out.jsonl"
    path.write_text((wake.to_json() + "\n")[left] if left else '"someone else\'s last line"')
    sink = JsonlSink()
    sink.options = JsonlSink.Options(path=path)
    sink.open()
    sink.deliver(wake)
    assert [json.loads(line) for line in path.read_text().split("\n")[:-1]][kept:] == [wake.to_dict()]


def test_one_client_gets_each_claim_and_an_unanswered_one_returns(home, bench):
    home.configure(HOMEWORK + '[sinks.q]\ntype = "queue"\nturn = "5m"')
    started = bench()
    first = wake_for(started, "a.pdf")
    assert started.registry.claim() == first
    second = wake_for(started, "b.pdf")
    assert started.registry.claim("q") is None
    started.after("5m")
    assert started.registry.claim() == first
    started.registry.record_outcome(first.id)

    def claim(_):
        with PulseClient.from_toml(home.config) as client:
            return client.claim()

    with ThreadPoolExecutor(8) as pool:
        assert list(filter(None, pool.map(claim, range(8)))) == [second]
    with pytest.raises(InputError, match="name a queue sink"):
        started.registry.claim("agent")


def test_a_long_outage_ends_in_the_first_wake_and_one_for_the_rest(home, bench):
    home.configure(f'clusters.academic.sinks = "scripted"\n{SLOW_TICKS}{HOMEWORK}')
    waiting = bench(start=False)
    calls = scripted(waiting, raising(RetryLater(after=2 * 3600)))
    waiting.registry.start()
    for number in range(25):
        waiting.emit(f"{number}.pdf")
        waiting.after("1m")
    waiting.after("2h")
    assert [(wake.kind, wake.change_count) for _, wake in calls[1:]] == [("change", 1), ("change", 24)]


def test_a_wake_that_no_sink_has_taken_follows_its_file(home, bench):
    home.configure(f'clusters.academic.sinks = "scripted"\n{HOMEWORK}')
    waiting = bench(start=False)
    calls = scripted(waiting, raising(RetryLater(after=60)))
    waiting.registry.start()
    path = home.drop("download.pdf")
    waiting.settle()
    path = path.rename(home.inbox / "hw3.pdf")
    waiting.after("2m")
    assert [wake.changes[0].location for _, wake in calls[1:]] == [str(path)]


def test_a_hung_sink_can_be_replaced(bench):
    started, release, received = bench(), threading.Event(), []
    calls = scripted(started, lambda _: release.wait())
    try:
        started.emit("a.pdf")
        started.clock.advance("1s")
        started.registry.add_sink("scripted", RecordingSink, into=received)
        assert until(lambda: received) == [calls[0][1]]
    finally:
        release.set()
    started.settle()
    assert (sink_status(started)["state"], len(received)) == ("ok", 1)


def test_a_clock_that_is_set_back_does_not_stall_a_retry(bench):
    started = bench()
    calls = scripted(started, raising(OSError()))
    wake_for(started, "a.pdf")
    started.clock._offset -= 7200
    started.after("10s")
    assert len(calls) == 2


def test_a_wake_that_is_never_answered_stops_holding_up_its_queue(home, bench):
    home.configure(HOMEWORK + '[sinks.q]\ntype = "queue"\nmax_attempts = 2')
    started = bench()
    first, claims, second = wake_for(started, "a.pdf"), [started.registry.claim()], wake_for(started, "b.pdf")
    for _ in range(2):
        started.after("10m")
        claims.append(started.registry.claim())
    assert claims == [first, first, second]
    assert "never answered" in started.registry.status()["sinks"][1]["detail"]


def test_an_outage_of_hours_gives_up_on_no_wake(home, bench):
    home.configure(f'clusters.academic.sinks = "scripted"\n{SLOW_TICKS}{HOMEWORK}')
    waiting, up, received = bench(start=False), threading.Event(), []
    calls = scripted(waiting, lambda question: received.append(question) if up.is_set() else 1 / 0, max_attempts=5)
    waiting.registry.start()
    for number in range(24):
        waiting.emit(f"{number}.pdf")
        waiting.after("10m")
    assert len(calls) <= 24
    up.set()
    waiting.after("31m")
    assert (sum(wake.change_count for wake in received), sink_status(waiting)["refused"]) == (24, 0)


@pytest.mark.parametrize(("route", "is_over"), [('"scripted"', True), ('["scripted", "agent"]', False)])
def test_a_wake_with_an_outcome_that_only_this_sink_can_have_led_to_is_not_tried_again(home, bench, route, is_over):
    home.configure(f"clusters.academic.sinks = {route}\n{SLOW_TICKS}{HOMEWORK}")
    waiting = bench(start=False)
    calls = scripted(waiting, raising(TimeoutError()))
    waiting.registry.start()
    waiting.emit("a.pdf")
    waiting.settle()
    waiting.registry.record_outcome(calls[0][1].id, reply="Done.")
    waiting.after("1h")
    assert (len(calls), sink_status(waiting)["waiting"]) == (1 if is_over else 2, 0)


def test_wakes_that_will_never_be_delivered_can_be_discarded(home, bench):
    started = bench()
    calls = scripted(started, raising(Refused(), Refused(), RetryLater(after=60)))
    first, *_ = (wake_for(started, f"{number}.pdf") for number in range(3))
    home.run("discard", first.id)
    assert (sink_status(started)["refused"], sink_status(started)["waiting"]) == (1, 1)
    assert "name a wake, a sink or both" in home.run("discard", status=2).stderr
    assert "'scripted'" in home.run("discard", "--sink", "scriptd", status=2).stderr
    assert started.registry.discard(sink="scripted") == 2
    assert started.registry.retry() == 0
    started.after("1h")
    assert len(calls) == 3
    assert [each["state"] for each in started.registry.wake(first.id)["deliveries"]] == ["done", "done", "discarded"]


def test_a_mended_sink_is_tried_at_once_and_why_says_what_the_wake_waits_for(home, bench):
    home.configure(f'clusters.academic.sinks = "scripted"\n{HOMEWORK}')
    waiting, received = bench(start=False), []
    scripted(waiting, lambda _: 1 / 0)
    waiting.registry.start()
    location = waiting.emit("a.pdf")
    waiting.after("20m")
    assert waiting.registry.why(location)["verdicts"][0]["summary"].endswith("no sink has taken: it waits for scripted")
    waiting.registry.add_sink("scripted", RecordingSink, into=received)
    waiting.settle()
    assert waiting.registry.why(location)["verdicts"][0]["summary"] == f"woke the agent (wake {received[0].id})"


def test_a_wait_that_the_sink_asked_for_outlasts_a_restart_and_shows(bench):
    started = bench()
    calls = scripted(started, raising(RetryLater(600, "rate limit")))
    wake_for(started, "a.pdf")
    started.restart()
    started.after("9m")
    assert (len(calls), sink_status(started)["detail"]) == (1, "rate limit")


def test_a_short_outage_delays_a_sink_with_limited_tries_only_briefly(bench):
    started, received = bench(), []
    back = started.clock.now() + 15
    scripted(started, lambda wake: received.append(wake) if started.clock.now() > back else 1 / 0, max_attempts=5)
    wakes = [wake_for(started, f"{number}.pdf") for number in range(4)]
    started.after("2m")
    assert received[0] == wakes[0]
    assert [name for wake in names(received) for name in wake] == ["0.pdf", "1.pdf", "2.pdf", "3.pdf"]


def test_a_sink_that_its_author_makes_by_hand_is_not_stopping():
    assert not RecordingSink().stopping.is_set()
