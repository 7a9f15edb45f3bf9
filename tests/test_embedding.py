"""PulseRegistry as a guest in a host's process."""

import asyncio
import sys
import threading

import pykka
import pytest

from pulse_actors import ConfigError, InputError, Outcome, PulseRegistry, StoreError
from pulse_actors.messages import file_event
from pulse_actors.testing import RecordingSink, VirtualClock, drain
from tests.support import HOMEWORK, QUICK, until

ANYTHING = {"question_template": "{location}", "signal_priors": {"filesystem": {}}}


def embedded(home, state="state", **arguments):
    wakes = []
    registry = PulseRegistry([home.inbox], state_dir=home.path / state, clock=VirtualClock(), **arguments)
    registry.add_sink("agent", RecordingSink, into=wakes)
    return registry, wakes


def signal(registry, home, name):
    registry.emit(file_event(str(home.inbox / name), "created", 1, 1767614400))


def test_two_topologies_share_a_process_and_leave_no_thread(home):
    before = set(threading.enumerate())
    (one, first), (two, second) = embedded(home, "one"), embedded(home, "two", threshold=0.9)
    for registry in (one, two):
        registry.register_module("m", ANYTHING)
    with one, two:
        home.drop("a")
        drain(one)
        drain(two)
        assert (len(first), len(second)) == (1, 0)
        with pytest.raises(StoreError, match="another pulse-actors is running"):
            embedded(home, "one")[0].start()
    assert set(threading.enumerate()) <= before
    assert pykka.ActorRegistry.get_all() == []


def test_a_module_registered_again_after_a_restart_resumes(home):
    registry, _ = embedded(home)
    for name in ("early", "late"):
        registry.register_module(name, ANYTHING)
    with registry:
        pass
    home.drop("while-stopped")
    registry, wakes = embedded(home)
    registry.register_module("early", ANYTHING)
    with registry:
        drain(registry)
        registry.register_module("late", ANYTHING)
        registry.register_module("new", ANYTHING)
        drain(registry)
    assert [wake.module_id for wake in wakes] == ["early", "late"]


def test_an_unregistered_module_is_forgotten(home):
    registry, wakes = embedded(home)
    with registry:
        registry.register_module("m", ANYTHING)
        registry.unregister_module("m")
        home.drop("unwatched")
        registry.register_module("m", ANYTHING)
        home.drop("watched")
        drain(registry)
        with pytest.raises(InputError, match="no module 'x' was registered"):
            registry.unregister_module("x")
    assert [wake.question for wake in wakes] == [str(home.inbox / "watched")]


def test_routes_resolve_at_the_start_after_add_sink(home):
    home.configure('clusters.academic.sinks = ["mine"]\n' + HOMEWORK)
    registry = PulseRegistry.from_toml(home.config)
    with pytest.raises(ConfigError, match="there is no sink 'mine'"):
        registry.start()
    with pytest.raises(ConfigError, match="did you mean 'into'"):
        registry.add_sink("mine", RecordingSink, intoo=[])
    registry.add_sink("mine", RecordingSink)
    with registry:
        assert registry.status()["running"]
    assert not registry.status()["running"]


def test_the_observables_and_a_subscriber_that_raises(bench):
    started, scores, decisions = bench(), [], []
    started.registry.decisions.subscribe(lambda _: sys.exit())
    started.registry.decisions.subscribe(decisions.append)
    started.registry.scores.subscribe(scores.append)
    started.emit("a.mp3")
    started.emit("a.pdf")
    (wake,) = started.settle()
    assert [(score.cluster, score.score) for score in scores] == [("academic", 0.02), ("academic", 0.8)]
    assert [(decision.should_escalate, decision.id) for decision in decisions] == [(False, None), (True, wake.id)]
    assert decisions[0].reason == ".mp3 is an irrelevant extension"


def test_a_question_is_acknowledged_by_its_outcome_or_the_next_iteration(home):
    home.configure(QUICK + HOMEWORK)

    async def run(names, take, answer=False):
        async with PulseRegistry.from_toml(home.config) as registry:
            for name in names:
                signal(registry, home, name)
                await asyncio.to_thread(drain, registry)
            questions = registry.questions()
            taken = [await anext(questions) for _ in range(take)]
            if answer:
                registry.record_outcome(taken[-1].id)
        assert [question async for question in questions] == []
        return [question.changes[0].location[-5:] for question in taken]

    assert asyncio.run(run(["a.pdf", "b.pdf", "c.pdf"], 2)) == ["a.pdf", "b.pdf"]
    assert asyncio.run(run([], 1, answer=True)) == ["b.pdf"]
    assert asyncio.run(run([], 1)) == ["c.pdf"]


def test_a_question_left_unanswered_goes_to_the_next_reader(home):
    home.configure(QUICK + HOMEWORK)

    async def run():
        async with PulseRegistry.from_toml(home.config) as registry:
            first = registry.questions()
            signal(registry, home, "a.pdf")
            question = await anext(first)
            await first.aclose()
            assert await anext(registry.questions()) == question

    asyncio.run(run())


def test_a_coroutine_handler_runs_on_the_hosts_loop(home):
    home.configure(QUICK + HOMEWORK)
    registry, loops = PulseRegistry.from_toml(home.config), []

    @registry.on_escalation
    async def handler(decision):
        loops.append(asyncio.get_running_loop())
        if len(loops) == 1:
            sys.exit()
        return Outcome(reply=decision.module_id)

    async def run():
        async with registry:
            signal(registry, home, "a.pdf")
            await asyncio.to_thread(until, lambda: [wake for wake in registry.wakes() if wake["reply"]])
            assert loops == [asyncio.get_running_loop()] * 2

    asyncio.run(run())


def test_wakes_formed_before_there_was_any_sink_go_to_the_first(home):
    clock, decisions = VirtualClock(), []
    registry = PulseRegistry([home.inbox], state_dir=home.path / "state", clock=clock)
    registry.register_module("m", ANYTHING)
    with registry:
        signal(registry, home, "a")
        drain(registry)
        clock.suspend("100d")
        clock.advance("2m")
        assert [sink["waiting"] for sink in registry.status()["sinks"]] == [1]
        registry.on_escalation(decisions.append)
        drain(registry)
    assert len(decisions) == 1


def test_an_agents_script_waits_for_approval_and_a_hosts_does_not(bench):
    registry = bench().registry
    script = {"type": "script", "instruction": "true", "interval": 60}
    assert {"set_pulse", "remove_cron_job"} < {tool["name"] for tool in registry.tools()}
    assert registry.call_tool("set_pulse", script | {"id": "agents"})["awaiting_approval"]
    assert not registry.set_pulse(id="hosts", **script)["awaiting_approval"]


@pytest.mark.parametrize("cluster", [{}, {"cluster": "shared"}])
def test_a_change_that_was_undecided_waits_for_each_module_to_return(home, cluster):
    fingerprints = {
        name: ANYTHING | cluster | {"signal_priors": {"filesystem": {"relevant_extensions": name}}} for name in "ab"
    }
    registry, _ = embedded(home)
    for name, fingerprint in fingerprints.items():
        registry.register_module(name, fingerprint)
    with registry:
        pass
    signal(registry, home, "x.b")
    registry, wakes = embedded(home)
    with registry:
        for name, fingerprint in fingerprints.items():
            registry.register_module(name, fingerprint)
            drain(registry)
    assert [wake.module_id for wake in wakes] == ["b"]
