"""What the agent can't be told or can't mend, as it shows in the state of things."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pulse_actors.actors.health import State
from pulse_actors.limits import DAY, Limits
from pulse_actors.store import Store
from pulse_actors.store.failures import failed_runs
from pulse_actors.text import inline, span

PATIENCE = 60.0
"""How long a sink may fail before the person hears of it. An agent that only restarts is back sooner."""


class Fault(NamedTuple):
    key: str
    """It is the same for as long as the fault lasts, also after a restart."""
    text: str
    tell_at: float = 0
    lasts_at_least: float = 0
    """For one that comes and goes: how long after it was told it still counts as the same."""


def of_sinks(store: Store) -> Iterator[Fault]:
    for run in failed_runs(store.db):
        if run.has_refusal:
            text = f"Sink {run.sink} did not take a wake: {run.error}\nOnce that is mended, run `pulse-actors retry`."
            tell_at = 0.0
        else:
            text = f"Sink {run.sink} is down: {run.error}\nIts wakes are kept, and go out when it works again."
            tell_at = run.since + PATIENCE if run.is_failing else math.inf
        yield Fault(f"sink {run.sink} after {run.after}", text, tell_at)


def of_limits(store: Store, limits: Limits, sinks: Iterable[str], now: float) -> Iterator[Fault]:
    """The limits that hold back even an urgent wake, apart from the person's own pause."""
    for sink in sinks:
        hold = limits.hold_at(store.spending, sink, now, urgent=True)
        if hold and hold.until != store.spending.paused_until():
            text = (
                f"Your agent is not being woken, because {hold.reason}. Changes are kept, and go out in "
                f"{span(hold.until - now)} or when you raise the limit under [prefrontal]."
            )
            yield Fault(f"limit {hold.reason}", text, lasts_at_least=DAY)


def of_parts(health: Iterable[tuple[str, str, State, str]]) -> Iterator[Fault]:
    """The config, and the parts of Pulse itself. A failing source is left to the agent, which is woken for it."""
    for kind, name, state, detail in health:
        if kind == "config" and state != "ok":
            yield Fault(f"config {detail}", f"The config is broken, so {detail}")
        elif (kind == "store" and state != "ok") or (kind == "actor" and state == "down"):
            yield Fault(f"{kind} {name}", f"Pulse's {kind} ({name}) is not working: {detail}")


def of_pulses(pulses: Iterable[Mapping[str, Any]]) -> Iterator[Fault]:
    """What a pulse would run is left out: an agent wrote it, and it should be read whole before it is approved."""
    for pulse in pulses:
        if pulse["awaiting_approval"]:
            text = (
                f"Your agent has set the {pulse['type']} pulse {inline(pulse['id'])}, which awaits your approval.\n"
                f"`pulse-actors pulses list {shlex.quote(pulse['id'])}` shows what it would run, and how to approve it."
            )
            yield Fault(f"pulse {pulse['id']} {pulse['token']}", text)
