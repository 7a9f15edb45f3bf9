"""Runs the real topology through the month in virtual time."""

import tempfile
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from queue import PriorityQueue

from reactivex.abc import DisposableBase

from benchmarks.month.agent import Agent
from benchmarks.month.baselines import next_look
from benchmarks.month.scoring import Turn
from benchmarks.month.streams import Change, Month
from benchmarks.month.times import HOUR, MINUTE, START
from benchmarks.month.world import ASKED, World
from pulse_actors import Outcome, PulseRegistry, ScopedQuestion, SinkActor
from pulse_actors.testing import VirtualClock
from tests.transport.server import serving

STEP = 15 * MINUTE
"""The longest skip. The meetings' reminders and the looks at the price fall on multiples of it, so they keep time."""
SETTLING = 3.0
"""The seconds in which what a look has found is batched and delivered."""
SITE_LOOKS = (20, 60, 120)
"""The seconds after a change of the site at which Pulse looks again, to confirm an outage."""


class SkippingClock(VirtualClock):
    def __init__(self, start: float) -> None:
        super().__init__(start)
        self._deadlines: PriorityQueue[float] = PriorityQueue()
        """When the long timers end, such as a roundup's."""

    def call_later(self, delay: float, action: Callable[[], None]) -> DisposableBase:
        if delay > HOUR:
            self._deadlines.put(self.monotonic() + delay)
        return super().call_later(delay, action)

    def skip_to(self, moment: float) -> None:
        """The short timers that fall due on the way fire at `moment`. So a look may be late, but never early."""
        while self._deadlines.queue and self._deadlines.queue[0] < moment:
            if (deadline := self._deadlines.get()) > self._awake:
                self._awake = deadline
                self.advance(0)
        self._awake = max(moment, self._awake)


def stops(month: Month, step: float) -> dict[float, list[Change]]:
    """The moments at which the clock stops, each with the changes that are there for Pulse to find from then."""
    found: dict[float, list[Change]] = defaultdict(list, {at: [] for at in range(0, int(month.length), int(step))})
    for change in month.changes:
        found[next_look(change)].append(change)
        for later in SITE_LOOKS if change.source == "site" else ():
            found.setdefault(next_look(change) + later, [])
    return {at: found[at] for at in sorted(found) if at < month.length}


def run(month: Month, *, outcomes: bool, step: float = STEP, encoder: str | None = None) -> list[Turn]:
    clock, agent, deeds = SkippingClock(START), Agent(month.events, month.seed), deque(month.deeds)

    class Sink(SinkActor):
        def deliver(self, question: ScopedQuestion) -> Outcome | None:
            outcome = agent.take(question, clock.monotonic())
            return outcome if outcomes else None

    with tempfile.TemporaryDirectory() as folder, serving() as web:
        world = World(Path(folder), web, encoder)
        while deeds and deeds[0].at < 0:
            world.do(deeds.popleft())
        registry = PulseRegistry.from_toml(world.config, clock=clock)
        registry.add_sink("agent", Sink)
        with registry:
            supervisor = registry._topology._supervisor
            # The clock would otherwise go on without a source that a busy machine holds up for two seconds.
            clock.pace_with(lambda: supervisor.runtime.activity.wait_idle(120))
            clock.advance(0)
            for at, changes in stops(month, step).items():
                clock.skip_to(at)
                changed = {change.source for change in changes}
                for change in changes:
                    world.apply(change)
                while deeds and deeds[0].at <= at:
                    world.do(deeds.popleft())
                    changed.add("mail")
                for source in sorted(changed & ASKED.keys()):
                    supervisor.post(f"source/{ASKED[source]}", None)
                # The system's word of a file comes in real time, which virtual time would outrun.
                if "tasks" in changed:
                    supervisor.post("source/filesystem", None)
                clock.advance(SETTLING)
    return agent.turns
