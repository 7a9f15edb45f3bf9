"""Hands out one sink's wakes, one at a time, and records how each try went."""

import logging
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from pulse_actors.actors import Clock
from pulse_actors.delivery.policy import Policy
from pulse_actors.delivery.retries import Outage, after_failure, after_success, probe_after
from pulse_actors.delivery.wakes import Unsettled, WakeWriter
from pulse_actors.limits import PrefrontalOptions
from pulse_actors.messages import PulseAlert, ScopedQuestion
from pulse_actors.messages.events import EXCERPT, excerpted
from pulse_actors.prefrontal.alerts import record_alert
from pulse_actors.store import Store
from pulse_actors.store.decisions import Lane
from pulse_actors.store.outbox import Delivery, Turn
from pulse_actors.store.spending import SinkRun
from pulse_actors.text import inline, span

log = logging.getLogger(__name__)


class Taken(NamedTuple):
    delivery: Delivery
    question: ScopedQuestion


class Wait(NamedTuple):
    """There is no wake now. Ask again after `seconds`, or, if that is None, when something has changed."""

    seconds: float | None = None
    for_news: bool = False
    """The wait is a short one, for a source to settle."""


def _until(times: Iterable[float], now: float) -> Wait:
    return Wait(min((at - now for at in times if now < at < math.inf), default=None))


def _run(question: ScopedQuestion, now: float) -> SinkRun:
    if question.kind == "roundup":
        return SinkRun(now, "roundup", None)
    lane: Lane = "pulse" if question.kind == "pulse" else "urgent" if question.urgent else "change"
    return SinkRun(now, lane, question.pulse_id or question.module_id)


class Dispatcher:
    """With `probes`, a wake that was given up is tried again now and then, in case it only met an outage."""

    def __init__(self, store: Store, sink: str, clock: Clock, excerpt: int = EXCERPT, *, probes: bool = False) -> None:
        self._excerpt, self._probes = excerpt, probes
        self._store, self._outbox, self._sink, self._clock = store, store.outbox, sink, clock
        self._outage = Outage()
        self._given_up: int | None = None
        self._daily_cap = PrefrontalOptions().max_wakes_per_day

    def recover(self, max_attempts: int | None) -> None:
        """End the sink's backoff, since a restart or an edit may have mended it.

        A crash in the middle of a delivery is tried again at once, and after that like any other failure.
        """
        self._outbox.end_backoff(self._sink)
        for delivery in self._outbox.deliveries(self._sink, "sending"):
            if delivery.attempts > 1:
                self.failed(delivery._replace(attempts=delivery.attempts - 1), "cut short by a crash", max_attempts)
        self._outbox.give_back(self._sink, "sending")

    def take(self, policy: Policy, claim: float | None = None, max_claims: int | None = None) -> Taken | Wait:
        """The wake to send now, which is composed at this moment unless it is a retry.

        With `claim`, the wake goes back in line after that many seconds unless its outcome has come.
        After `max_claims` of those it counts as refused.
        """
        outbox, sink = self._outbox, self._sink
        with self._store.transaction(durable=True):
            now = self._clock.now()
            if left := outbox.turn_left(sink, self._clock.monotonic()):
                return Wait(left)
            outbox.finish_answered(sink, now)
            if max_claims:
                outbox.refuse_tried(sink, max_claims, f"claimed {max_claims} times, and never answered")
            outbox.revive_given_up(sink, now)
            times = [at for at in (self._store.waiting.next_due(sink), outbox.next_revival(sink)) if at is not None]
            if not outbox.deliveries(sink, "pending") and all(at > now for at in times):
                return _until(times, now)
            try:
                delivery = self._next(policy, now)
            except Unsettled:
                return Wait(0.1, for_news=True)
            if isinstance(delivery, Wait):
                return delivery
            question = self._question(delivery.wake)
            outbox.begin(delivery, now, None if claim is None else self._turn(claim))
            self._store.spending.add_run(sink, _run(question, now))
        return Taken(delivery, question)

    def _question(self, wake: int) -> ScopedQuestion:
        """A wake is stored with excerpts of the default length, so that sinks that want others can still share it."""
        question = self._outbox.get(wake).question
        if self._excerpt == EXCERPT:
            return question
        changes = question.changes
        if self._excerpt > EXCERPT:
            changes = tuple(each.event for each in self._store.history.changes_in(wake, len(changes))) or changes
        return replace(question, changes=tuple(excerpted(change, self._excerpt) for change in changes))

    def _next(self, policy: Policy, now: float) -> Delivery | Wait:
        store, sink, moment = self._store, self._sink, self._clock.monotonic()
        self._daily_cap = policy.limits.options.max_wakes_per_day
        if hold := policy.limits.hold_at(store.spending, sink, now):
            if store.waiting.hold_back(sink, now):
                log.info("wakes for sink %s are held back: %s", sink, hold.reason)
            if strict := policy.limits.hold_at(store.spending, sink, now, urgent=True):
                return _until([strict.until], now)
        writer = WakeWriter(store, sink, policy, now)
        while True:
            frozen = self._outbox.deliveries(sink, "pending")
            pending = [each for each in frozen if not hold or self._outbox.get(each.wake).question.urgent]
            retry = self._outage.next_retry(pending, now)
            may_write = retry not in pending[:1] and self._outage.allows_new_wake(
                [each for each in frozen if each.due > now], moment
            )
            if may_write and (wake := writer.write(only_urgent=bool(hold))):
                return Delivery(wake, sink, 0, now)
            if not retry or writer.prepare_retry(retry.wake):
                break
            self._outbox.withdraw(retry)
        times = [each.until for each in (hold, *writer.holds) if each] + [each.due for each in frozen[:1]]
        times += now + self._outage.next_new - moment, store.waiting.next_due(sink, now) or now
        times.append(self._outbox.next_revival(sink) or now)
        return retry or _until(times, now)

    def delivered(self, delivery: Delivery, turn: float = 0) -> None:
        with self._store.transaction():
            self._outbox.finish(delivery.wake, self._sink, self._clock.now(), self._turn(turn))
            self._store.marks.drop("outage", self._sink)
            self._outbox.revive_given_up(self._sink, math.inf)
            is_oldest = self._is_oldest(delivery)
            # The oldest wake may only have met an outage, so it is tried at once, the first time that it is overtaken.
            if self._outage.failures and (is_oldest or not self._outage.was_overtaken):
                self._outbox.end_backoff(self._sink)
        self._outage, self._given_up = after_success(self._outage, is_oldest=is_oldest), None

    def failed(self, delivery: Delivery, error: str, max_attempts: int | None) -> None:
        """A wake is given up after `max_attempts`, unless other wakes fail too, which shows that it is not at fault."""
        tried, now = delivery._replace(attempts=delivery.attempts + 1), self._clock.now()
        self._outage, wait = after_failure(
            *(self._outage, tried, self._clock.monotonic()),
            is_oldest=self._is_oldest(delivery),
            limited=bool(max_attempts),
            daily_cap=self._daily_cap,
        )
        with self._store.transaction():
            if max_attempts and tried.attempts >= max_attempts and not self._outage.is_down:
                tries = "1 try" if tried.attempts == 1 else f"{tried.attempts} tries"
                next_try = now + probe_after(tried.attempts - max_attempts) if self._probes else math.inf
                self._outbox.give_up(tried, f"gave up after {tries}: {error}", next_try)
                self._given_up = tried.wake
            else:
                self._outbox.fail(tried, "pending", error, now + wait)
            if self._outage.is_down and self._given_up in self._outage.wakes:
                self._outbox.revive(self._sink, self._given_up or 0, now + wait)
            is_sinks_fault = self._outage.is_down or not self._outage.was_overtaken
            if self._outage.is_probed and is_sinks_fault and not self._store.marks.get("outage", self._sink):
                self._tell_other_sinks(error, now)

    def _tell_other_sinks(self, error: str, now: float) -> None:
        self._store.marks.put("outage", self._sink, True)
        if others := tuple(name for name in self._store.marks.get("sinks") or () if name != self._sink):
            question = (
                f"Pulse's sink {self._sink} keeps failing, and is now tried only every {span(self._outage.wait)}. "
                f"Its last error was {inline(error)}. Its wakes are kept; once it is mended, "
                "`pulse-actors retry` sends them. Does someone need to be told?"
            )
            details = {"sink": self._sink, "error": error}
            alert = PulseAlert(
                pulse_id=f"sink {self._sink}", run=repr(now), question=question, details=details, sinks=others
            )
            record_alert(self._store, alert, now)

    def postponed(self, delivery: Delivery, reason: str, wait: float) -> None:
        """The sink has asked for time, or Pulse is stopping. Neither counts as a try."""
        with self._store.transaction():
            self._outbox.fail(delivery, "pending", reason, self._clock.now() + wait)
            self._outbox.put_off(self._sink, self._clock.now() + wait)
            self._store.spending.forget_run(self._sink)
        self._outage = replace(self._outage, next_new=self._clock.monotonic() + wait, may_retry_another=False)

    def refused(self, delivery: Delivery, reason: str) -> None:
        self._outbox.fail(delivery._replace(attempts=delivery.attempts + 1), "refused", reason)

    def _is_oldest(self, delivery: Delivery) -> bool:
        """False for a wake that was tried past an older one."""
        return all(other.wake >= delivery.wake for other in self._outbox.deliveries(self._sink, "pending"))

    def _turn(self, length: float) -> Turn:
        start = self._clock.monotonic()
        return start, start + length
