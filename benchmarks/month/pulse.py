"""Runs the real topology through the month in virtual time."""

import tempfile
from collections import deque
from pathlib import Path

from benchmarks.month.scoring import Turn
from benchmarks.month.streams import MINUTE, START, Month
from benchmarks.month.world import World
from pulse_actors import Outcome, PulseRegistry, ScopedQuestion, SinkActor
from pulse_actors.messages.prompt import as_prompt
from pulse_actors.testing import VirtualClock
from tests.transport.server import serving

STEP = 5 * MINUTE
"""The longest skip. The intervals of the calendar, the feed and the price are multiples of it, so they keep time."""
ANNOUNCED = {"mail": "source/mail", "tasks": "source/filesystem"}
"""These sources hear of a change by themselves, but in real time, which virtual time would outrun."""
HEARD_AFTER = 0.5


class SkippingClock(VirtualClock):
    def run_to(self, moment: float) -> None:
        self.advance(max(moment - self.monotonic(), 0))

    def skip_to(self, moment: float) -> None:
        """The timers that fall due on the way fire at `moment`. So a look is late or left out, but never early."""
        self._awake = moment
        self.advance(2)  # What those looks have found is batched and delivered on time.


def busy_minutes(month: Month) -> set[int]:
    """The minute of each change and those in which Pulse is still noticing it. The site takes three looks."""
    return {
        int(change.at // MINUTE) + later
        for change in month.changes
        for later in range(4 if change.source == "site" else 1 + (change.at % MINUTE > 45))
    }


def run(month: Month, *, feedback: bool, exact: bool = False, encoder: str | None = None) -> list[Turn]:
    """With `feedback`, the agent reports each outcome. Unless `exact` is set, the clock skips the quiet minutes."""
    clock, turns, untold = SkippingClock(START), [], set(month.events)

    class Agent(SinkActor):
        def deliver(self, question: ScopedQuestion) -> Outcome | None:
            """It acts if the wake tells it of an important event for the first time."""
            source = question.module_id or question.changes[0].features.get("module")
            turns.append(turn := Turn(clock.monotonic(), as_prompt(question), source))
            told = {event for event in untold if event.is_told_by(turn)}
            untold.difference_update(told)
            return Outcome(acted=bool(told)) if feedback else None

    with tempfile.TemporaryDirectory() as folder, serving() as web:
        world = World(Path(folder), web, encoder)
        registry = PulseRegistry.from_toml(world.config, clock=clock)
        registry.add_sink("agent", Agent)
        with registry:
            supervisor = registry._topology._supervisor
            # The clock would otherwise go on without a source that a busy machine holds up for two seconds.
            clock.pace_with(lambda: supervisor.runtime.activity.wait_idle(120))
            clock.advance(0)
            coming, busy = deque(month.changes), busy_minutes(month)
            for minute in range(int(month.length // MINUTE)):
                start, end = minute * MINUTE, (minute + 1) * MINUTE
                if start > clock.monotonic() and (minute in busy or start % STEP == 0):
                    clock.skip_to(start)
                while coming and coming[0].at < end:
                    clock.run_to((change := coming.popleft()).at)
                    world.apply(change)
                    if actor := ANNOUNCED.get(change.source):
                        clock.call_later(HEARD_AFTER, lambda actor=actor: supervisor.post(actor, None))
                if exact or minute in busy:
                    clock.run_to(end + 2)
    return turns
