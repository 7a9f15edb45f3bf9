"""When a sink that has failed is tried again, and with which wake."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulse_actors.backoff import backoff
from pulse_actors.limits import DAY, HOUR
from pulse_actors.store.outbox import Delivery

SUSPECT_FROM = 8.0
"""Once the oldest wake has to wait this many seconds, the fault may lie with that wake, so others are tried too."""
SHORTEST_PROBE = 1800.0


@dataclass(frozen=True)
class Outage:
    """A sink's failures since it last took a wake. It is kept in memory, so a restart or an edit ends it.

    Its times are monotonic.
    """

    failures: int = 0
    at: float = 0.0
    wait: float = 0.0
    """How long the oldest wake was last told to wait."""
    wakes: frozenset[int] = frozenset()
    """Those that have failed."""
    next_new: float = 0.0
    """No new wake is risked before this. Each that fails stays a wake of its own, so they get ever rarer."""
    may_retry_another: bool = False
    was_overtaken: bool = False
    """Whether a later wake has got through since the oldest first failed."""

    @property
    def is_down(self) -> bool:
        """Whether the fault lies with the sink, since different wakes have failed in a row."""
        return len(self.wakes) > 1

    @property
    def is_probed(self) -> bool:
        return self.wait >= SHORTEST_PROBE

    def allows_new_wake(self, pending: Sequence[Delivery], moment: float) -> bool:
        return not pending or (self.wait >= SUSPECT_FROM and moment >= self.next_new)

    def next_retry(self, pending: Sequence[Delivery], now: float) -> Delivery | None:
        """The wake to try now, of those that are frozen already, oldest first."""
        if pending and pending[0].due <= now:
            return pending[0]
        due = (delivery for delivery in pending if self.may_retry_another and delivery.due <= now)
        return min(due, key=lambda delivery: delivery.attempts, default=None)


def wait_after(failures: int, attempts: int, *, limited: bool, daily_cap: int) -> float:
    """The seconds until a wake's next try, after `attempts` of its own and `failures` of its sink in a row.

    Where tries are `limited`, each costs an agent's run, so the waits grow faster. Later the sink is only probed, and
    so seldom that the probes leave most of the daily cap for when it is back.
    """
    if failures >= (5 if limited else max(min(daily_cap // 4, 12), 5)):
        return min(max(SHORTEST_PROBE, 4 * DAY / daily_cap), DAY)
    return backoff(failures, longest=SHORTEST_PROBE, factor=10) if limited else backoff(attempts)


def probe_after(probes: int) -> float:
    """The seconds until a wake that was given up gets another try, after that many such tries."""
    return backoff(probes + 1, SHORTEST_PROBE, DAY)


def after_failure(
    outage: Outage, tried: Delivery, moment: float, *, is_oldest: bool, limited: bool, daily_cap: int
) -> tuple[Outage, float]:
    """The outage after another failed try, and the seconds until that wake's next."""
    if moment - outage.at > 2 * outage.wait + HOUR and not outage.is_down:
        outage = Outage(was_overtaken=outage.was_overtaken)
    failures, wakes = max(outage.failures + is_oldest, tried.attempts), outage.wakes | {tried.wake}
    wait = wait_after(failures, tried.attempts, limited=limited, daily_cap=daily_cap)
    oldest_wait = wait if is_oldest else outage.wait
    is_bystander = tried.attempts == 1 and len(wakes) > 1
    next_new = moment + backoff(len(wakes) - 1, oldest_wait, DAY) if is_bystander else outage.next_new
    # If only the oldest wake has failed, the fault may be its own. In an outage, that is checked at every fourth try.
    may_be_at_fault = len(wakes) == 1 or failures % 4 == 0
    another = is_oldest and wait >= SUSPECT_FROM and may_be_at_fault
    return Outage(failures, moment, oldest_wait, wakes, next_new, another, outage.was_overtaken), wait


def after_success(outage: Outage, *, is_oldest: bool) -> Outage:
    """If an older wake still fails, the fault is that wake's, and the others go past it."""
    if is_oldest:
        return Outage()
    return Outage(wait=max(outage.wait, SUSPECT_FROM), may_retry_another=True, was_overtaken=True)
