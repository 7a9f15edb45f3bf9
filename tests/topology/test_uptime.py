import pytest

from pulse_actors.store import Store
from tests.support import HOMEWORK, access_of


def test_uptime_leaves_out_stops_and_sleep(bench):
    run = bench()
    run.after("12m")
    run.registry.stop()
    run.clock.advance("5h")
    run.registry.start()
    run.after("7m")
    run.clock.suspend("8h")
    run.settle()
    run.after("2m")

    uptime = access_of(run.registry).store.uptime
    assert uptime.seconds(0, run.clock.now(), running=True) == pytest.approx(21 * 60, abs=5)
    assert uptime.seconds(run.clock.now() - 3600, run.clock.now(), running=True) == pytest.approx(2 * 60, abs=5)


def test_uptime_is_pruned_with_the_history(home, bench):
    home.configure('retention = "1d"\n' + HOMEWORK)
    run = bench()
    run.after("30m")
    run.registry.stop()
    run.clock.advance("2d")
    run.registry.start()
    run.after("2m")

    assert access_of(run.registry).store.uptime.seconds(0, run.clock.now(), running=True) == pytest.approx(120, abs=5)


def test_overlapping_stretches_count_once():
    uptime = Store(None).uptime
    uptime.note(100.0, 400.0)
    uptime.note(200.0, 300.0)
    uptime.note(350.0, 500.0)

    assert uptime.seconds(0, 1000, running=False) == 400
