"""The whole layer in time: scores go in, and accepted changes reach the sinks' waiting sets when their batch ends."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from reactivex import Subject, abc

from pulse_actors.actors.operators import settle
from pulse_actors.limits import LONGEST_BATCH
from pulse_actors.messages import RelevanceScore
from pulse_actors.prefrontal.follow_ups import DueDates
from pulse_actors.prefrontal.gate import Gate, Rejections
from pulse_actors.prefrontal.layer import PrefrontalLayer
from pulse_actors.prefrontal.routes import Routes
from pulse_actors.store import Store
from pulse_actors.store.decisions import Batch

_NEWS_PERIOD = 0.5


class NextLook(NamedTuple):
    """When `Flow.look` should be called again."""

    seconds: float | None = None
    for_news: bool = False
    """The wait is a short one, for news of an item that is due."""


class Flow:
    """Use it on the scheduler's thread."""

    def __init__(self, store: Store, routes: Routes, scheduler: abc.SchedulerBase, now: Callable[[], float]) -> None:
        self.out: Subject[Rejections | None] = Subject()
        """The changes that get no wake now, or None when more have begun to wait for a sink."""
        layer = PrefrontalLayer(routes.clusters)
        self._store, self._routes, self._now = store, routes, now
        self._due_dates = DueDates(store, layer)
        self._gate = Gate(store, routes, layer, self._due_dates)
        self._batches: Subject[Iterable[Batch]] = Subject()
        quiet = min(routes.limits.options.batch, LONGEST_BATCH)
        complete = self._batches.pipe(settle(quiet, LONGEST_BATCH, scheduler))
        complete.subscribe(lambda batches: self._release([*batches.quiet, *batches.restless]))
        with store.transaction():
            self._due_dates.follow_rules()
        self._batches.on_next(store.decisions.batches())

    def take(self, scores: Iterable[RelevanceScore]) -> None:
        batches, rejections = self._gate.judge(scores, self._now())
        self._batches.on_next(batches)
        self.out.on_next(rejections)

    def release_pulses(self) -> None:
        """A pulse's result waits for no batch."""
        self._release(self._store.decisions.pulse_batches())

    def look(self) -> NextLook:
        """Start the follow-ups that are due on their way."""
        if self._due_dates.is_empty:
            return NextLook()
        now = self._now()
        with self._store.transaction():
            batches, awaits_news = self._due_dates.fire(now)
        self._batches.on_next(batches)
        if awaits_news:
            return NextLook(_NEWS_PERIOD, for_news=True)
        due = self._due_dates.next_due(now)
        return NextLook(None if due is None else due - now)

    def _release(self, batches: list[Batch]) -> None:
        if batches:
            with self._store.transaction():
                for batch in batches:
                    sinks = self._routes.sinks_of(batch.cluster, batch.modules, self._store.marks)
                    self._store.waiting.add(batch, sinks, self._now())
            self.out.on_next(None)
