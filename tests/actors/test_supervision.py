import sys

import pytest

from pulse_actors import StoreError
from pulse_actors.actors import Actor, ChildSpec, Supervisor, slot
from tests.support import until


class Scripted(Actor):
    """Its spec is a function for the start and one for each item of a batch."""

    def on_begin(self, spec):
        begin, self.each = spec
        begin()

    def on_mail(self, message):
        for item in message:
            self.each(item)

    def on_end(self):
        raise RuntimeError("even this must not matter")


@pytest.fixture
def supervisor():
    supervisor = Supervisor()
    yield supervisor
    supervisor.stop()


def health(supervisor):
    return {kind: (state, detail) for kind, _, state, detail in supervisor.runtime.health.snapshot()}


def test_the_one_item_that_crashes_an_actor_is_set_aside(supervisor):
    handled, aside = [], []
    spec = (list, lambda item: sys.exit("poison") if item == "b" else handled.append(item))
    supervisor.apply({"x": ChildSpec(Scripted, spec, set_aside=lambda *arguments: aside.append(arguments))})
    supervisor.post("x", ["b", "a"])
    supervisor.post("x", ["c"])
    assert supervisor.runtime.activity.wait_idle(60)
    assert handled == ["a", "c"]
    assert aside == [(["b"], "it crashed x: SystemExit: poison")]
    assert health(supervisor)["actor"][0] == "ok"
    assert "set aside" in health(supervisor)["message"][1]


def test_a_failing_store_is_never_the_messages_fault(supervisor):
    tries = []

    def each(item):
        tries.append(item)
        if len(tries) <= slot.TRIES + 1:
            raise StoreError("the disk is full")

    supervisor.apply({"x": ChildSpec(Scripted, (list, each))})
    supervisor.post("x", ["a"])
    assert supervisor.runtime.activity.wait_idle(60)
    assert len(tries) == slot.TRIES + 2
    assert "message" not in health(supervisor)


def test_one_that_cannot_begin_is_down_and_keeps_its_mail(supervisor, monkeypatch):
    monkeypatch.setattr(slot, "BUDGET", 2)
    handled = []
    supervisor.apply({"x": ChildSpec(Scripted, (lambda: 1 / 0, handled.append))})
    supervisor.post("x", ["a"])
    until(lambda: health(supervisor)["actor"][0] == "down")
    assert "ZeroDivisionError" in health(supervisor)["actor"][1]
    supervisor.apply({"x": ChildSpec(Scripted, (list, handled.append))})
    assert until(lambda: handled) == ["a"]


def test_only_a_changed_child_is_restarted(supervisor):
    begun = []
    children = {name: ChildSpec(Scripted, (lambda name=name: begun.append(name), print)) for name in "ab"}
    supervisor.apply(children)
    supervisor.apply(children | {"b": ChildSpec(Scripted, (lambda: begun.append("new b"), print))})
    assert begun == ["a", "b", "new b"]
