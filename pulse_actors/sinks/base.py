"""The base of every sink."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, final

from pydantic import Field

from pulse_actors.actors import Alarm
from pulse_actors.actors.plugins import Pluggable, Plugin
from pulse_actors.backoff import backoff
from pulse_actors.delivery.dispatcher import Dispatcher, Taken
from pulse_actors.delivery.policy import Policy
from pulse_actors.errors import PulseError, Refused, RetryLater, SecretError, StoreError
from pulse_actors.limits import DAY
from pulse_actors.messages import Outcome, ScopedQuestion
from pulse_actors.messages.events import EXCERPT
from pulse_actors.options import Count, Duration
from pulse_actors.sinks.findings import Finding, Surroundings
from pulse_actors.store import Store
from pulse_actors.text import printable

log = logging.getLogger(__name__)

PASSED_TEST = "sink_passed_test"
"""The kind of mark by which `sinks test` tells a running sink that it works."""
SECRET_RECHECK = 60
"""Seconds until the next try, when a secret's program has given no value."""


class SinkActor(Pluggable):
    """Subclass it and write `deliver`. Order, retries with backoff and supervision come with it.

    `open`, `deliver` and `close` run on the sink's own thread, so they may block. `self.options` holds the
    keys of its table and `self.name` its name.
    """

    class Options(Pluggable.Options):
        turn: Duration = 0
        """How long the next wake waits for this one's outcome."""
        max_attempts: Count | None = None
        """Failed tries after which a wake counts as refused. By default it is tried until it gets through."""
        excerpt: Annotated[int, Field(ge=0, le=10**9, strict=True)] = EXCERPT
        """The characters of each change's text that its wakes have."""

    entry_point_group = "pulse_actors.sinks"
    required_method: ClassVar[str | None] = "deliver"
    """None for a sink whose wakes stay in the store until a client claims them."""
    sink_spec: "SinkSpec"

    def deliver(self, question: ScopedQuestion) -> Outcome | None:
        """Hand over one wake, and return its outcome if that is known.

        `Refused` is final, `RetryLater` names the wait, and any other exception is retried. A retry has the
        same `id` and body, and one can follow a crash even if the first try got through.
        """
        raise NotImplementedError

    @classmethod
    def review_options(cls, options: Any, surroundings: Surroundings) -> Iterable[Finding]:
        """For `check`, `doctor` and the daemon's log: what is amiss that can be seen without connecting to anything."""
        return ()

    @classmethod
    def check_setup(cls, options: Any) -> str | Sequence[Finding] | None:
        """For `doctor`: try the options without starting the agent, and say what was found or raise what is wrong."""
        return None

    @final
    def report(self, wake_id: str, outcome: Outcome) -> None:
        """Record an outcome that arrives after `deliver` has returned. Any thread may call it."""
        reply = outcome.reply and self.sink_spec.plugin.secrets.hide(outcome.reply)
        self.sink_spec.report(wake_id, replace(outcome, reply=reply), self.name)

    @final
    def on_begin(self, spec: "SinkSpec") -> None:
        spec.plugin.equip(self)
        self.sink_spec, self.__opened = spec, False
        self.__alarm = Alarm(self.actor_context, lambda: self.on_mail(None))
        self.__start_afresh()
        self.__log_warnings()
        self.__prepare(1)
        self.actor_context.slot.post(None)

    @final
    def on_mail(self, message: object) -> None:
        if self.required_method is None:
            self.actor_context.emit(None)
            return
        if not (policy := self.sink_spec.policy()):
            return
        self.__forget_old_fault()
        if isinstance(taken := self.__dispatcher.take(policy), Taken):
            self.actor_context.emit(None)
            self.__send(taken)
            self.actor_context.slot.post(None)
        else:
            self.__alarm.after(taken.seconds, settling=taken.for_news)

    @final
    def on_end(self) -> None:
        self.__close()

    def __start_afresh(self) -> None:
        store, clock = self.sink_spec.store, self.actor_context.clock
        probes = "max_attempts" not in self.options.model_fields_set  # A limit that the user has set is kept to.
        self.__dispatcher = Dispatcher(store, self.name, clock, self.options.excerpt, probes=probes)
        self.__dispatcher.recover(self.options.max_attempts)
        self.__note(None)

    def __log_warnings(self) -> None:
        for finding in self.review_options(self.options, self.sink_spec.surroundings()):
            if finding.state == "warning":
                log.warning("sink %s: %s", self.name, self.sink_spec.plugin.secrets.hide(str(finding)))

    def __forget_old_fault(self) -> None:
        """A fault is over when a test has passed since, or when no wake is left that it kept from the agent."""
        store = self.sink_spec.store
        if store.marks.get(PASSED_TEST, self.name):
            store.marks.drop(PASSED_TEST, self.name)
            store.outbox.give_back(self.name, "pending")  # also what the sink itself has asked to put off
            self.__start_afresh()
            self.__try_to_open()
        elif self.__has_fault and self.__opened and not self.__has_undelivered():
            self.__note(None)

    def __has_undelivered(self) -> bool:
        outbox = self.sink_spec.store.outbox
        return bool(outbox.deliveries(self.name, "pending") or outbox.deliveries(self.name, "refused"))

    def __prepare(self, attempt: int) -> None:
        """Open before the first wake, since a sink may also listen for outcomes."""
        if error := self.__try_to_open():
            wait = _asked_wait(error) if isinstance(error, RetryLater) else backoff(attempt)
            self.actor_context.call_later(wait, lambda: self.__prepare(attempt + 1))

    def __try_to_open(self) -> BaseException | None:
        try:
            with self.sink_spec.plugin.supplying(self, self.__close):
                self.__open()
        except BaseException as error:
            self.__note(f"can't open: {reason_for(error, self.sink_spec.plugin)}")
            return error
        return None

    def __open(self) -> None:
        if not self.__opened:
            self.open()
            self.__opened = True
            self.__note(None)

    def __close(self) -> None:
        if self.__opened:
            self.__opened = False
            self.close()

    def __send(self, taken: Taken) -> None:
        (delivery, question), started = taken, self.actor_context.clock.now()
        try:
            with self.sink_spec.plugin.supplying(self, self.__close):
                self.__open()
                outcome = deliver_now(self, question)
        except BaseException as error:  # sys.exit() too
            if cost := getattr(error, "cost_usd", None):
                self.sink_spec.store.spending.add_cost(delivery.wake, self.name, started, cost, started)
            self.__failed(taken, error)
            self.actor_context.emit(None)
            return
        log.info("%s went to sink %s", question.heading, self.name)
        try:
            if outcome:
                self.report(question.id, outcome)
        except StoreError:
            raise
        except Exception as error:  # the agent has had the wake, and must not get it again for this
            cause = self.sink_spec.plugin.explain(error)
            log.warning("sink %s: its outcome for wake %s was not usable: %s", self.name, question.id, cause)
        self.__dispatcher.delivered(delivery, self.options.turn)
        self.__note(None)

    def __failed(self, taken: Taken, error: BaseException) -> None:
        reason = reason_for(error, self.sink_spec.plugin)
        if isinstance(error, Refused):
            self.__dispatcher.refused(taken.delivery, reason)
            log.warning("sink %s refused wake %s: %s", self.name, taken.question.id, reason)
        elif self.stopping.is_set():
            self.__dispatcher.postponed(taken.delivery, "interrupted by a stop", 0)
        elif isinstance(error, RetryLater):
            self.__dispatcher.postponed(taken.delivery, reason, _asked_wait(error))
            self.__note(reason)
        elif isinstance(error, SecretError):  # no agent has run, so it counts as no try
            self.__dispatcher.postponed(taken.delivery, reason, SECRET_RECHECK)
            self.__note(reason)
        else:
            self.__dispatcher.failed(taken.delivery, reason, self.options.max_attempts)
            self.__note(reason)

    def __note(self, trouble: str | None) -> None:
        self.__has_fault = bool(trouble)
        if not self.stopping.is_set():
            self.actor_context.health.report("sink", self.name, "degraded" if trouble else "ok", trouble or "")


def _asked_wait(request: RetryLater) -> float:
    return min(request.after, DAY) if request.after > 0 else 1


def reason_for(error: BaseException, plugin: Plugin[SinkActor]) -> str:
    """A sink's error as a line that is safe to show and store. One that was worded for the user needs no type."""
    if isinstance(error, Refused | RetryLater | PulseError):
        return printable(plugin.secrets.hide(str(error)), 500)
    return plugin.explain(error)


def deliver_now(sink: SinkActor, question: ScopedQuestion) -> Outcome | None:
    """Call `deliver`, which may have been written as a coroutine or may return anything."""
    result: object = sink.deliver(question)
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    return result if isinstance(result, Outcome) else None


@dataclass(frozen=True)
class SinkSpec:
    """The functions follow the current plan, so that a reload needn't interrupt a delivery."""

    plugin: Plugin[SinkActor]
    store: Store
    policy: Callable[[], Policy | None]
    """It gives None until the sources have caught up with what happened while the topology was stopped."""
    report: Callable[[str, Outcome, str], object]
    state_dir: Path
    watched: Callable[[], Collection[str]]
    trial: bool = False
    """Set by `sinks test`, which starts no actor and may run beside the daemon."""

    def surroundings(self) -> Surroundings:
        return Surroundings(self.watched(), self.plugin.secrets.withheld)
