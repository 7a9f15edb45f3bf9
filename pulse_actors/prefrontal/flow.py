"""The whole layer in time: scores go in, and wakes come out when their batch is complete."""

from collections.abc import Callable, Iterable

from reactivex import Subject, abc
from reactivex.disposable import SerialDisposable

from pulse_actors.actors.operators import settle
from pulse_actors.messages import RelevanceScore, ScopedQuestion
from pulse_actors.prefrontal.dispatch import Rules
from pulse_actors.prefrontal.gate import Gate, Verdicts
from pulse_actors.store import Store
from pulse_actors.store.decisions import Group

LONGEST_BATCH = 10.0
RECHECK = 0.1


class Flow:
    """`remind` is asked to have `release` called after so many seconds. Use it all on the scheduler's thread."""

    def __init__(
        self,
        store: Store,
        rules: Rules,
        scheduler: abc.SchedulerBase,
        now: Callable[[], float],
        remind: Callable[[float], object],
    ) -> None:
        self.out: Subject[ScopedQuestion | Verdicts] = Subject()
        self._gate, self._now, self._remind = Gate(store, rules), now, remind
        self._batches: Subject[Iterable[Group]] = Subject()
        quiet = min(rules.limits.options.batch, LONGEST_BATCH)
        complete = self._batches.pipe(settle(quiet, LONGEST_BATCH, scheduler))
        complete.subscribe(lambda groups: self.release((*groups.quiet, *groups.restless)))
        self._scheduler, self._recheck = scheduler, SerialDisposable()
        self._batches.on_next(store.decisions.groups("batching"))

    def take(self, scores: Iterable[RelevanceScore]) -> None:
        verdicts = self._gate.judge(scores, self._now())
        self._batches.on_next(verdicts.batches)
        self._announce([verdicts, *verdicts.explored], verdicts.next_cooldown)

    def release(self, batches: Iterable[Group] = ()) -> None:
        self._announce(*self._gate.dispatcher.release(batches, self._now()))
        if self._gate.dispatcher.put_off:
            self._recheck.disposable = self._scheduler.schedule_relative(RECHECK, lambda *_: self.release())

    def _announce(self, values: Iterable[ScopedQuestion | Verdicts], next_due: float | None) -> None:
        if next_due:
            self._remind(max(next_due - self._now(), 0.001))
        for value in values:
            self.out.on_next(value)
