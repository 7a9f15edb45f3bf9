"""Whose turn it is at one sink, and what follows a failure."""

from typing import NamedTuple

from pulse_actors.actors import Clock
from pulse_actors.limits import DAY, Limits
from pulse_actors.messages import ScopedQuestion
from pulse_actors.store import Store
from pulse_actors.store.outbox import Delivery, Turn

LONGEST_BACKOFF = 300.0
SPARING_BACKOFF = (1.0, 10.0, 100.0, 1000.0, 1800.0)
"""Where tries are limited, by the sink's failures in a row. An outage then uses up the tries of few wakes."""
SUSPECT_FROM = 8.0
"""Once the oldest wake backs off this long a later one is tried too, in case the fault lies with the wake."""


class Taken(NamedTuple):
    delivery: Delivery
    question: ScopedQuestion


class Courier:
    def __init__(self, store: Store, sink: str, clock: Clock) -> None:
        self._store, self._outbox, self._sink, self._clock = store, store.outbox, sink, clock
        self._may_skip = False
        self._failures, self._failed_at = 0, 0.0

    def recover(self, max_attempts: int | None) -> None:
        """A restart or an edit may have mended the sink, so its backoff ends.

        A crash in the middle of a delivery is tried again at once, and after that like any other failure.
        """
        self._outbox.end_backoff(self._sink)
        for delivery in self._outbox.being_sent(self._sink):
            if delivery.attempts > 1:
                self.failed(delivery._replace(attempts=delivery.attempts - 1), "cut short by a crash", max_attempts)
        self._outbox.give_back(self._sink, "sending")

    def take(self, limits: Limits, claim: float | None = None, max_claims: int | None = None) -> Taken | float | None:
        """The next wake, or else the seconds after which to ask again, or None if nothing waits.

        With `claim`, the wake goes back in line after that many seconds unless its outcome has come.
        After `max_claims` of those it counts as refused.
        """
        with self._store.transaction():
            now = self._clock.now()
            if left := self._outbox.turn_left(self._sink, self._clock.monotonic()):
                return left
            self._outbox.finish_answered(self._sink, now)
            if max_claims:
                self._outbox.refuse_tried(self._sink, max_claims, f"claimed {max_claims} times, and never answered")
            if not (delivery := self._outbox.next_pending(self._sink)):
                return None
            # The caps apply here too, so that a sink that comes back doesn't get a week's wakes at once.
            if hold := limits.hold(now, self._outbox.delivery_times(self._sink, now - DAY)):
                return hold.until - now
            if delivery.due > now:
                other = self._outbox.next_pending(self._sink, least_tried=True)
                if not (self._may_skip and other and other.due <= now):
                    return delivery.due - now
                delivery = other
            wake = self._outbox.find(delivery.wake)
            assert wake
            self._outbox.begin(delivery, now, None if claim is None else self._turn(claim))
        return Taken(delivery, wake.question)

    def delivered(self, delivery: Delivery, turn: float = 0) -> None:
        self._outbox.finish(delivery.wake, self._sink, self._clock.now(), self._turn(turn))
        if self._failures and self._is_first(delivery):  # the outage is over
            self._outbox.end_backoff(self._sink)
        self._failures = 0

    def failed(self, delivery: Delivery, error: str, max_attempts: int | None) -> None:
        tried = delivery._replace(attempts=delivery.attempts + 1)
        is_first, moment = self._is_first(delivery), self._clock.monotonic()
        in_a_row = self._failures if moment - self._failed_at < 2 * SPARING_BACKOFF[-1] else 0
        self._failures, self._failed_at = max(in_a_row + is_first, tried.attempts), moment
        if max_attempts and tried.attempts >= max_attempts:
            tries = "1 try" if tried.attempts == 1 else f"{tried.attempts} tries"
            self._outbox.fail(tried, "refused", f"gave up after {tries}: {error}")
            return
        if max_attempts:
            backoff = SPARING_BACKOFF[: self._failures][-1]
        else:
            backoff = min(2.0 ** min(delivery.attempts, 20), LONGEST_BACKOFF)
        self._outbox.fail(tried, "pending", error, self._clock.now() + backoff)
        self._may_skip = is_first and backoff >= SUSPECT_FROM

    def postponed(self, delivery: Delivery, reason: str, wait: float) -> None:
        """The sink has asked for time, or Pulse is stopping. Neither counts as a try."""
        self._outbox.fail(delivery, "pending", reason, self._clock.now() + wait)
        self._may_skip = False

    def refused(self, delivery: Delivery, reason: str) -> None:
        self._outbox.fail(delivery._replace(attempts=delivery.attempts + 1), "refused", reason)

    def _is_first(self, delivery: Delivery) -> bool:
        """False for one that was tried past an older wake."""
        waiting = self._outbox.next_pending(self._sink)
        return not waiting or waiting.wake >= delivery.wake

    def _turn(self, length: float) -> Turn:
        start = self._clock.monotonic()
        return start, start + length
