"""Cooldown, caps and quiet hours defer and never drop, and an agent doesn't wake itself."""

import os
from datetime import UTC, datetime

import pytest

from pulse_actors import Outcome, SignalEvent, SinkActor
from pulse_actors.messages import file_event
from pulse_actors.testing import VirtualClock
from tests.support import HOMEWORK, JSONL, access_of, module

SLOW_TICKS = '[retina]\ntick = "1d"\n'
QUIET = 'timezone = "UTC"\n' + SLOW_TICKS + '[prefrontal]\nquiet_hours = ["11:00", "13:00"]\n' + HOMEWORK


def verdict(bench, name):
    return bench.registry.why(bench.home.inbox / name)["verdicts"][0]


def test_changes_in_a_cooldown_wait_and_become_one(home, bench):
    started = bench()
    home.drop("a.pdf")
    assert started.woken() == ["a.pdf"]
    for content in ("second", "the third"):
        home.drop("a.pdf", content)
        assert started.woken("1m") == []
    assert "cooldown ends" in verdict(started, "a.pdf")["summary"]
    started.restart()
    assert started.woken("2m") == []
    (wake,) = started.after("1m")
    assert (wake.kind, wake.change_count, wake.changes[0].features["size_bytes"]) == ("change", 1, 9)


@pytest.mark.parametrize(("key", "span", "name"), [("hour", 3600, "hourly"), ("day", 86400, "daily")])
def test_past_a_cap_changes_go_out_as_one_digest(home, bench, key, span, name):
    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_{key} = 2\n{HOMEWORK}")
    started = bench()
    for number in range(5):
        started.emit(f"{number}.pdf")
        started.after("1m")
        started.restart()
    assert len(started.wakes) == 2
    assert verdict(started, "4.pdf")["reason"] == f"the {name} cap of 2 was reached"
    assert started.after(span - 310) == []
    (digest,) = started.after("1m")
    assert (digest.kind, digest.change_count) == ("digest", 3)
    assert all(f"{number}.pdf" in digest.question for number in (2, 3, 4))


def test_each_cluster_has_its_own_digest_oldest_first(home, bench):
    shared = 'cluster = "shared"'
    modules = module("b", "inbox/b") + module("x", "inbox/x", shared) + module("y", "inbox/y", shared)
    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 1\n{modules}")
    started = bench()
    for name in ("b/1", "x/1", "b/2", "y/1"):
        started.emit(name)
        started.settle()
    assert [(wake.cluster, wake.candidates) for wake in started.after("1h")] == [("shared", ("x", "y"))]
    assert [wake.cluster for wake in started.after("1h")] == ["b"]


def test_quiet_hours_end_on_the_local_clock_across_a_change_of_time(home, bench):
    home.configure(
        f'timezone = "Europe/Berlin"\n{SLOW_TICKS}[prefrontal]\nquiet_hours = ["23:00", "07:00"]\n{HOMEWORK}'
    )
    started = bench(clock=VirtualClock(datetime(2026, 3, 28, 22, 30, tzinfo=UTC)))
    started.emit("a.pdf")
    (digest,) = started.after("12h")
    assert digest.created_at == datetime(2026, 3, 29, 5, tzinfo=UTC)


def test_quiet_hours_that_ended_during_sleep_release_at_once(home, bench):
    home.configure(QUIET)
    started = bench()
    started.emit("a.pdf")
    assert started.woken() == []
    started.clock.suspend("2h")
    assert started.woken() == ["a.pdf"]


def test_a_waiting_change_follows_its_file(home, bench):
    home.configure(QUIET)
    started = bench()
    moved, deleted = home.drop("a.pdf"), home.drop("b.pdf")
    assert started.woken() == []
    moved.rename(home.inbox / "final.pdf")
    deleted.unlink()
    assert started.woken("2h") == ["final.pdf"]


def test_a_write_reported_before_it_is_seen_wakes_nobody(home, bench):
    class Agent(SinkActor):
        def deliver(self, question):
            if question.changes[0].location.endswith("a.pdf"):
                home.drop("notes/summary.pdf")
                home.drop("users.pdf")
                return Outcome(wrote=[home.inbox / "notes"])
            return None

    started = bench()
    started.registry.add_sink("writer", Agent)
    home.drop("a.pdf")
    assert started.woken() + started.woken() == ["a.pdf", "users.pdf"]
    assert verdict(started, "notes/summary.pdf")["state"] == "own_write"
    home.drop("notes/summary.pdf", "the user's own edit")
    assert started.woken() == ["notes/summary.pdf"]


def test_writes_reported_only_at_the_end_of_a_turn_are_withdrawn(home, bench):
    home.configure(HOMEWORK)
    started = bench(turn="1h")
    home.drop("a.pdf")
    (first,) = started.settle()
    for name in ("draft.pdf", "users.pdf", "draft.pdf"):
        home.drop(name)
        assert started.woken("1m") == []
    started.registry.memory_written("/mem/homework/", "due_date", "Friday")
    assert started.woken() == []
    started.registry.record_outcome(first.id, wrote=[home.inbox / "draft.pdf", "/mem/homework/due_date"])
    assert started.woken() == ["users.pdf"]
    assert started.woken("3h") == []
    assert started.registry.status()["funnel"]["wakes"] == 2


def test_a_turn_runs_out_but_not_while_the_machine_sleeps(home, bench):
    started = bench(turn="10m")
    for name in ("a.pdf", "b.pdf"):
        started.emit(name)
        started.settle()
    started.clock.suspend("8h")
    assert started.woken("9m") == []
    assert started.woken("1m") == ["b.pdf"]


def test_a_waiting_change_is_not_taken_over_by_another_modules(home, bench):
    modules = (module(d, top='cluster = "one"', files=f'delta_types = "{d}"') for d in ("created", "modified"))
    home.configure(QUIET.removesuffix(HOMEWORK) + "".join(modules))
    started = bench()
    for _ in range(3):
        home.drop("a.pdf")
        started.settle()
    (digest,) = started.after("2h")
    assert (digest.candidates, digest.change_count) == (("created", "modified"), 2)


@pytest.mark.parametrize(("names", "woken"), [(["b.md", "c.md"], ["c.md"]), (["a.md.old"], [])])
def test_a_waiting_edit_follows_its_file_while_the_module_would_want_it(home, bench, names, woken):
    edits = module("edits", files='delta_types = "modified"\nrelevant_extensions = ".md"')
    home.configure(QUIET.removesuffix(HOMEWORK) + edits)
    home.drop("a.md")
    started = bench()
    path = home.drop("a.md", "an edit")
    for name in names:
        started.settle()
        path = path.rename(home.inbox / name)
    assert started.woken("2h") == woken


def test_only_files_move(home, bench):
    home.configure('[[modules]]\nmodule_id = "m"\nquestion_template = "?"\nsignal_priors.custom.sources = "desk"')
    started = bench()
    started.registry.emit(SignalEvent("desk", "ticket-7", "modified", 1.0, started.clock.now(), {"moved_to": "urgent"}))
    assert len(started.settle()) == 1


@pytest.mark.parametrize("while_stopped", [False, True])
def test_wakes_under_a_clock_that_ran_fast_use_up_only_their_own_hour(home, bench, while_stopped):
    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 1\n{HOMEWORK}")
    started = bench()
    started.emit("a.pdf")
    assert started.woken("50m") == ["a.pdf"]
    if while_stopped:
        started.registry.stop()
    started.clock._offset -= 365 * 86400
    started.registry.start()
    started.emit("b.pdf")
    assert started.woken("9m") == []
    started.restart()
    assert started.woken("2m") == ["b.pdf"]


def test_a_held_change_keeps_the_route_of_its_removed_cluster(home, bench):
    home.configure(f'clusters.academic.sinks = "file"\n{QUIET}{JSONL}')
    started = bench()
    started.emit("private.pdf")
    started.settle()
    started.registry.stop()
    home.configure(module("other", "elsewhere") + JSONL)
    assert bench(clock=started.clock).woken() == []
    assert home.woken() == ["private.pdf"]


@pytest.mark.parametrize("new_name", ["final.pdf", None])
def test_a_batch_waits_for_news_of_a_file_that_has_just_left(home, bench, new_name):
    home.configure('retina.debounce = "3s"\nprefrontal.batch = "1s"\n' + HOMEWORK)
    started = bench()
    path = home.drop("scan.pdf")
    while not started.events:
        started.clock.advance(0.25)
    path.rename(home.inbox / new_name) if new_name else path.unlink()
    started.noticed(path)
    assert started.woken() == ([new_name] if new_name else [])


def test_what_waited_through_a_stop_goes_out_as_it_is_now(home, bench):
    home.configure(QUIET)
    started = bench()
    moved, deleted, _ = map(home.drop, ("a.pdf", "b.pdf", "c.pdf"))
    started.settle()
    started.registry.stop()
    moved.rename(home.inbox / "final.pdf")
    deleted.unlink()
    home.drop("c.pdf")
    started.clock.suspend("2h")
    started.registry.start()
    assert started.woken("1h") == ["c.pdf", "final.pdf"]


def test_a_file_that_is_passed_back_and_forth_wakes_each_cluster_once(home, bench):
    home.configure("prefrontal.cooldown = 0\n" + module("a", "inbox/a") + module("b", "inbox/b"))
    (home.inbox / "b").mkdir()
    started, path = bench(), home.drop("a/0.pdf")
    for number, folder in enumerate("baba", 1):
        started.settle()
        path = path.rename(home.inbox / folder / f"{number}.pdf")
    started.settle()
    assert [wake.cluster for wake in started.wakes] == ["a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize(("hours", "woken"), [('["00:00", "24:00"]', []), ("[0, 24]", []), ("[]", ["a.pdf"])])
def test_quiet_hours_can_be_all_day_or_none(home, bench, hours, woken):
    home.configure(QUIET.replace('["11:00", "13:00"]', hours))
    started = bench()
    started.emit("a.pdf")
    assert started.woken("2d") == woken


def test_a_digest_that_waits_for_a_restless_file_keeps_its_place_under_the_cap(home, bench):
    home.configure(f"{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 1\n" + module("a") + module("b", "elsewhere"))
    started = bench()
    for name in ("first", "restless", "../elsewhere/later"):
        started.registry.emit(file_event(os.path.normpath(home.inbox / name), "created", 1, started.clock.now()))
        started.settle()
    assert started.woken("59m") == []
    access_of(started.registry).store.files.mark_unsettled([str(home.inbox / "restless")], started.clock.now() + 55)
    assert started.woken("2m") == ["restless"]


def test_a_small_step_back_of_the_clock_lengthens_neither_a_cap_nor_a_cooldown(home, bench):
    home.configure(f'{SLOW_TICKS}[prefrontal]\nmax_wakes_per_hour = 1\ncooldown = "1h"\n{HOMEWORK}')
    started = bench()
    started.emit("a.pdf")
    started.after("50m")
    started.clock._offset -= 45 * 60
    started.settle()
    started.emit("a.pdf")
    assert (started.woken("9m"), started.woken("2m")) == ([], ["a.pdf"])


@pytest.mark.parametrize(("new_name", "woken"), [("final.pdf", ["final.pdf"]), (None, [])])
def test_a_wake_in_line_for_a_busy_agent_follows_its_file_though_another_sink_has_it(home, bench, new_name, woken):
    started = bench(turn="10m")
    home.drop("a.pdf")
    started.settle()
    path = home.drop("b.pdf")
    assert (started.woken(), home.woken()) == ([], ["a.pdf", "b.pdf"])
    path.rename(home.inbox / new_name) if new_name else path.unlink()
    started.settle()
    assert [os.path.basename(wake.changes[0].location) for wake in started.after("1h")] == woken


def test_a_new_file_that_is_saved_again_before_its_wake_is_still_new(home, bench):
    home.configure(QUIET)
    started = bench()
    for content in ("one", "two", "the third"):
        home.drop("a.pdf", content)
        started.settle()
    assert started.registry.status()["held"] == {"until": 1767618000, "reason": "it is quiet hours"}
    (digest,) = started.after("2h")
    assert [(change.delta_type, change.features["size_bytes"]) for change in digest.changes] == [("created", 9)]
    assert started.registry.changes(digest.id) == list(digest.changes)


def test_a_waiting_edit_is_not_ended_by_the_arrival_of_its_old_version_elsewhere(home, bench):
    started, path = bench(), home.drop("a.pdf")
    started.settle()
    aside = path.rename(home.path / "aside")
    home.drop("a.pdf", "an edit")
    started.settle()
    aside.rename(home.inbox / "old.pdf")
    assert started.woken("10m") == ["a.pdf"]


def test_with_a_typo_in_the_config_status_shows_the_limits_in_force(home, bench):
    limits = 'timezone = "Asia/Tokyo"\n[prefrontal]\nmax_cost_per_day = 1.5\nquiet_hours = ["00:00", "24:00"]\n'
    home.configure(limits + HOMEWORK + JSONL)
    bench()
    assert home.run("status").returncode == 0
    home.configure(limits.replace("]\nmax", "\nmax") + HOMEWORK + JSONL)
    status = home.json("status")
    assert (status["spending"]["max_cost_per_day"], status["held"]["reason"]) == (1.5, "quiet hours last all day")


def test_status_can_fail_when_anything_is_wrong(home, bench):
    assert "the daemon is not running" in home.run("status", "--check", status=1).stderr
    started = bench()
    home.run("status", "--check")
    home.inbox.rmdir()
    started.after("2m")
    assert str(home.inbox) in home.run("status", "--check", status=1).stderr
