"""The ceiling in money, pauses, and what a failing sink may use up."""

import math
from datetime import UTC

import pytest

from pulse_actors import InputError, Outcome, RetryLater, SinkActor
from pulse_actors.limits import DAY, HOUR, Limits, PrefrontalOptions
from pulse_actors.store.spending import Usage
from pulse_actors.testing import RecordingSink
from tests.support import HOMEWORK, JSONL, QUICK, until

SLOW_TICKS = 'timezone = "UTC"\nretina.tick = "1d"\n'
NOW = 10 * DAY


@pytest.mark.parametrize(
    ("options", "usage", "ordinary", "urgent"),
    [
        ({}, Usage(), None, None),
        ({}, Usage(hourly_mark=NOW - 60), NOW + HOUR - 60, None),
        ({}, Usage(hourly_mark=NOW - HOUR), None, None),
        ({}, Usage(daily_mark=NOW - 60), NOW + DAY - 60, NOW + DAY - 60),
        ({}, Usage(paused_until=math.inf), math.inf, math.inf),
        ({"quiet_hours": ["23:00", "07:00"]}, Usage(), NOW + 7 * HOUR, None),
        ({"quiet_hours": ["00:00", "24:00"]}, Usage(), math.inf, None),
        ({"max_cost_per_day": 1}, Usage(costs=[(NOW, 0.5), (NOW - 9, 0.4)]), None, None),
        (
            {"max_cost_per_day": 1},
            Usage(costs=[(NOW, 0.6), (NOW - 5, 0.4), (NOW - 9, 3)]),
            NOW + DAY - 5,
            NOW + DAY - 5,
        ),
    ],
)
def test_how_long_each_limit_holds(options, usage, ordinary, urgent):
    limits = Limits(PrefrontalOptions(**options), UTC)
    holds = (limits.hold(NOW, usage, urgent=flag) for flag in (False, True))
    assert [hold and hold.until for hold in holds] == [ordinary, urgent]


@pytest.mark.slow
@pytest.mark.parametrize("max_attempts", [5, None])
@pytest.mark.parametrize("mend", ["retry", "edit"])
def test_a_sink_whose_key_has_expired_is_only_probed_and_loses_nothing(home, bench, max_attempts, mend):
    home.configure(f"{SLOW_TICKS}prefrontal.max_wakes_per_day = 20\n{HOMEWORK}{JSONL}")
    runs, received = [], []

    class Expired(SinkActor):
        works = False

        def deliver(self, question):
            runs.append(question)
            if not Expired.works:
                raise PermissionError("the key has expired")
            received.append(question)

    started = bench()
    started.registry.add_sink("agent", Expired, max_attempts=max_attempts)
    for number in range(24):
        started.emit(f"{number}.pdf")
        started.after("1h")
        if number == 11:
            started.restart()
    assert 10 <= len(runs) <= 20
    (notice,) = [wake for wake in home.wakes() if wake["kind"] == "pulse"]
    assert "sink agent keeps failing" in notice["question"]
    assert "the key has expired" in notice["question"]
    started.after("1d")
    Expired.works = True
    if mend == "retry":
        started.registry.retry()
    else:
        started.registry.add_sink("agent", RecordingSink, into=received)
    started.settle()
    assert sum(wake.change_count for wake in received) == 24
    assert len(received) <= 6


def test_the_ceiling_holds_wakes_until_the_days_costs_have_aged(home, bench):
    home.configure(f"{SLOW_TICKS}prefrontal.max_cost_per_day = 1\n{HOMEWORK}")
    started = bench(outcome=Outcome(cost_usd=0.4))
    for number in range(5):
        started.emit(f"{number}.pdf")
        started.after("1h")
    assert len(started.wakes) == 3
    started.registry.record_outcome(started.wakes[0].id, cost_usd=0.4)  # The same run, reported again.
    status = started.registry.status()
    assert status["held"]["reason"] == "the daily ceiling of $1.00 was reached"
    assert status["spending"] == {
        "today_usd": 1.2,
        "month_usd": 1.2,
        "turn_usd": pytest.approx(0.4),
        "max_cost_per_day": 1,
        "heartbeat_today_usd": 4.0,
        "heartbeat_month_usd": 4.0,
    }
    assert started.after("19h") == []
    assert [(wake.kind, wake.change_count) for wake in started.after("2h")] == [("digest", 2)]


def test_a_pause_outlasts_a_restart_and_ends_by_itself(home, bench):
    home.configure(SLOW_TICKS + HOMEWORK)
    started = bench()
    started.registry.pause("2h")
    started.emit("a.pdf")
    started.restart()
    assert (started.woken("119m"), started.woken("2m")) == ([], ["a.pdf"])
    with pytest.raises(InputError, match="not a duration"):
        started.registry.pause("lunch")


def test_pause_resume_and_costs_from_the_command_line(home, daemon):
    home.configure(QUICK + HOMEWORK + JSONL)
    running = daemon()
    assert "until you run `pulse-actors resume`" in home.run("pause").stdout
    home.drop("a.pdf")
    until(lambda: "held back: wakes are paused" in running.log)
    assert "held back until further notice: wakes are paused" in home.run("status").stdout
    assert home.wakes() == []
    home.run("resume")
    (wake,) = until(home.wakes)
    home.run("outcome", wake["id"], "--cost-usd", "0.25")
    until(lambda: f"outcome of wake {wake['id']}: done, with no label, cost $0.2500" in running.log)
    assert f"wake {wake['id']} for homework-agent (1 change) went to sink file" in running.log
    assert "Spent $0.25 today" in home.run("status").stdout


@pytest.mark.slow
def test_the_work_for_a_wake_grows_with_neither_the_history_nor_another_sinks_backlog(home, bench):
    class Down(SinkActor):
        def deliver(self, question):
            raise RetryLater(86_400)

    def steps_for(name):
        """The instructions that SQLite runs, which unlike time are the same on every machine."""
        steps = []
        connection.set_progress_handler(lambda: steps.append(None), 10)
        started.emit(name)
        assert started.woken() == [name]
        connection.set_progress_handler(None, 0)
        return len(steps)

    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 9999\nmax_wakes_per_day = 9999\n{HOMEWORK}")
    started = bench()
    started.registry.add_sink("down", Down)
    connection = started.registry._access.store.db._connection
    steps_for("first.pdf")
    early = steps_for("early.pdf")
    for number in range(2000):
        started.emit(f"{number}.pdf")
        if number % 40 == 0:
            started.clock.advance(1)
    started.settle()
    assert steps_for("late.pdf") < 2 * early
