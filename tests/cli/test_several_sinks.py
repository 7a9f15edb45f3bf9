"""Costs, retries and discards when a wake goes to several sinks."""

import pytest

from pulse_actors import Refused
from pulse_actors.testing import RecordingSink
from tests.support import QUICK, module

QUEUES = '[sinks.one]\ntype = "queue"\n[sinks.two]\ntype = "queue"\n'


class Refusing(RecordingSink):
    def deliver(self, question):
        raise Refused("no entry")


def claimed(home, bench):
    home.configure(QUICK + QUEUES + module("notes"))
    run = bench()
    run.emit("a.pdf")
    run.settle()
    (wake_id,) = {run.registry.claim(name).id for name in ("one", "two")}
    return run, wake_id


@pytest.mark.parametrize("sinks", [("one", "two", "two"), (None, None, None), ("two", None, "one")])
def test_the_cost_of_each_turn_counts_once(home, bench, sinks):
    run, wake_id = claimed(home, bench)
    for sink in sinks:
        run.registry.record_outcome(wake_id, cost_usd=0.25, sink=sink)
    assert run.registry.status()["spending"]["today_usd"] == 0.5


@pytest.mark.parametrize("is_restarted", [True, False])
def test_a_claim_can_be_discarded_once_its_queue_is_removed(home, bench, is_restarted):
    run, wake_id = claimed(home, bench)
    assert run.registry.discard(wake_id) == 0
    home.configure(QUICK + QUEUES.replace("two", "three") + module("notes"))
    run.registry.stop()
    if is_restarted:
        bench()
    assert home.run("discard", wake_id).stdout == "Discarded: 1.\n"
    assert "two" not in [sink["name"] for sink in bench(start=not is_restarted).registry.status()["sinks"]]


def test_a_retry_for_one_sink_resends_only_to_it(home, bench):
    run = bench(start=False)
    for name in ("one", "two"):
        run.registry.add_sink(name, Refusing)
    run.registry.start()
    run.emit("a.pdf")
    (wake,) = run.settle()
    run.registry.stop()
    home.run("retry", "--sink", "two")
    states = {each["sink"]: each["state"] for each in run.registry.wake(wake.id)["deliveries"]}
    assert (states["one"], states["two"]) == ("refused", "pending")
    assert "did you mean" in home.run("retry", "--sink", "twoo", status=2).stderr
