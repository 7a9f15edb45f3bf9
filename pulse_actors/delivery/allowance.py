"""What may go to a sink now, though the sink itself is free: each party's share of the caps, and `every`."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pulse_actors.delivery.policy import Policy
from pulse_actors.limits import DAY, HOUR, Hold
from pulse_actors.store import Store
from pulse_actors.store.decisions import Lane, Modules
from pulse_actors.store.spending import SinkRun


class Party(NamedTuple):
    """One of those that share a sink's caps: a module, the roundups, or the pulses."""

    lane: Lane
    module: str | None = None

    @classmethod
    def of(cls, lane: Lane, asker: str | None) -> "Party":
        return cls(lane) if lane in ("roundup", "pulse") else cls("change", asker)


def free_from(party: Party, parties: Collection[Party], runs: Sequence[SinkRun], cap: int, room: int) -> float | None:
    """The time of the run that has to leave the cap's window before the party may have a wake. None if it may now.

    Half of the cap is kept for the parties in equal shares, and the rest goes to whoever comes first. `runs` are those
    in the window, oldest first, and `room` is the part of the cap that this wake may use.
    """
    share = cap // (2 * len(parties)) if parties else 0
    used = Counter(Party.of(run.lane, run.asker) for run in runs)
    left = None
    for run in runs:
        kept = sum(max(share - used[other], 0) for other in parties if other != party)
        if used.total() + kept < room or (used[party] < share and used.total() < room):
            break
        used[Party.of(run.lane, run.asker)] -= 1
        left = run.at
    return left


class Allowance:
    """For one sink at one moment."""

    def __init__(self, store: Store, sink: str, policy: Policy, now: float) -> None:
        self._store, self._sink, self._policy, self._now = store, sink, policy, now
        self._modules = policy.modules_for(sink)
        is_paced = any(module.every for module in self._modules)
        self._last_wakes = store.pacing.last_wakes(sink) if is_paced else {}

    def hold(self, lane: Lane, modules: Modules) -> Hold | None:
        """What keeps back a wake in that lane for those modules, or for that pulse."""
        holds = [self._daily(lane, modules[0])]
        if lane != "urgent":
            holds += self._hourly(lane, modules[0]), self.rest(modules) if lane != "pulse" else None
        return max(filter(None, holds), default=None)

    def is_paced(self, modules: Modules) -> bool:
        return all(map(self._every, modules))

    def rest(self, modules: Modules) -> Hold | None:
        """A change for which modules tie goes as soon as any of them may wake."""
        until = min(self._last_wakes.get(name, -math.inf) + self._every(name) for name in modules)
        return Hold(until, f"{modules[0]} has woken its agent within its `every`") if until > self._now else None

    def _every(self, name: str) -> float:
        module = self._policy.modules.get(name)
        return (module and module.every) or 0

    def _daily(self, lane: Lane, asker: str) -> Hold | None:
        cap = self._policy.limits.options.max_wakes_per_day
        runs = self._runs(DAY, cap)
        parties = [*self._module_parties(), Party("roundup"), Party("pulse")]
        if lane == "pulse" and not any(run.lane == "pulse" and run.asker == asker for run in runs):
            parties = []  # A pulse's first wake of the day may use any share, so a fast pulse can't shut it out.
        mark = free_from(Party.of(lane, asker), parties, runs, cap, cap - self._reserve(lane, asker, runs, cap))
        return self._until(mark, DAY, f"the rest of the daily cap of {cap} is kept for other wakes")

    def _reserve(self, lane: Lane, asker: str, runs: Sequence[SinkRun], cap: int) -> int:
        """How much of the daily cap this wake must leave for urgent ones. An urgent one leaves other modules' parts."""
        modules = [module.module_id for module in self._modules if any(rule.then == "urgent" for rule in module.rules)]
        if not modules:
            return 0
        whole = min(math.ceil(cap / 10), cap - 1)
        if lane != "urgent":
            return whole
        used = Counter(run.asker for run in runs if run.lane == "urgent")
        return sum(max(whole // len(modules) - used[name], 0) for name in modules if name != asker)

    def _hourly(self, lane: Lane, asker: str) -> Hold | None:
        cap = self._policy.limits.options.max_wakes_per_hour
        parties = self._module_parties() if lane == "change" else []
        mark = free_from(Party.of(lane, asker), parties, self._runs(HOUR, cap), cap, cap)
        return self._until(mark, HOUR, f"the rest of the hourly cap of {cap} is kept for other modules")

    def _module_parties(self) -> list[Party]:
        return [Party("change", module.module_id) for module in self._modules]

    def _runs(self, window: float, cap: int) -> list[SinkRun]:
        """The runs in the window. Far from the cap they can't hold anything back, so they aren't read."""
        spending, since = self._store.spending, self._now - window
        is_far = (spending.nth_latest_run(self._sink, max(cap // 3, 1)) or 0) <= since
        return [] if is_far else spending.runs(self._sink, since)

    def _until(self, mark: float | None, window: float, reason: str) -> Hold | None:
        return None if mark is None else Hold(min(mark, self._now) + window, reason)
