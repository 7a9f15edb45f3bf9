"""Rx operators that take and give batches, and stay cheap with 100,000 keys."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

import reactivex
from reactivex import Observable, abc
from reactivex.disposable import CompositeDisposable, SerialDisposable

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_SLACK = 1e-5  # schedulers round to microseconds


class Settled(NamedTuple, Generic[K]):
    quiet: list[K]
    restless: list[K]
    """Keys that reached the longest wait without going quiet."""


def settle(
    quiet: float, longest: float, scheduler: abc.SchedulerBase
) -> Callable[[Observable[Iterable[K]]], Observable[Settled[K]]]:
    """Debounce each key: emit it `quiet` seconds after its last mention, or `longest` after its first.

    `group_by` with `debounce` would keep a timer for each event. Here both tables stay sorted by deadline,
    so one timer serves them. Feed it on the scheduler's thread.
    """

    def operator(source: Observable[Iterable[K]]) -> Observable[Settled[K]]:
        def subscribe(observer: abc.ObserverBase[Settled[K]], _: object = None) -> abc.DisposableBase:
            state = _Settling(quiet, max(longest, quiet), scheduler, observer)
            return CompositeDisposable(source.subscribe(state.mention, observer.on_error), state.timer)

        return reactivex.create(subscribe)

    return operator


class _Settling(Generic[K]):
    def __init__(
        self, quiet: float, longest: float, scheduler: abc.SchedulerBase, observer: abc.ObserverBase[Settled[K]]
    ) -> None:
        self._quiet, self._longest, self._scheduler, self._observer = quiet, longest, scheduler, observer
        self._last: OrderedDict[K, float] = OrderedDict()
        self._first: OrderedDict[K, float] = OrderedDict()
        self._armed = False
        self.timer = SerialDisposable()

    def mention(self, keys: Iterable[K]) -> None:
        now = self._scheduler.now.timestamp()
        for key in keys:
            self._last[key] = now
            self._last.move_to_end(key)
            self._first.setdefault(key, now)
        self._arm(now)

    def _arm(self, now: float) -> None:
        if self._last and not self._armed:
            self._armed = True
            due = min(next(iter(self._last.values())) + self._quiet, next(iter(self._first.values())) + self._longest)
            self.timer.disposable = self._scheduler.schedule_relative(max(due - now, 0.0), self._fire)

    def _fire(self, *_: object) -> None:
        now = self._scheduler.now.timestamp()
        self._armed = False
        settled = Settled(self._take(self._last, now - self._quiet), self._take(self._first, now - self._longest))
        if not self._last:  # a table keeps its largest size
            self._last, self._first = OrderedDict(), OrderedDict()
        self._arm(now)
        if settled.quiet or settled.restless:
            self._observer.on_next(settled)

    def _take(self, table: OrderedDict[K, float], before: float) -> list[K]:
        keys = []
        for key, when in table.items():
            if when > before + _SLACK:
                break
            keys.append(key)
        for key in keys:
            del self._last[key], self._first[key]
        return keys


def sliding(
    size: int, earlier: Iterable[T] = (), alone: Callable[[T], bool] = lambda _: False
) -> Callable[[Observable[list[T]]], Observable[list[tuple[T, ...]]]]:
    """Turn each item into the window of up to `size` items that ends with it.

    An item that is `alone` gets a window to itself and stays out of the others'.
    """

    def operator(source: Observable[list[T]]) -> Observable[list[tuple[T, ...]]]:
        def subscribe(_: abc.SchedulerBase) -> Observable[list[tuple[T, ...]]]:
            window = tuple(earlier)

            def slide(item: T) -> tuple[T, ...]:
                nonlocal window
                if alone(item):
                    return (item,)
                window = (*window, item)[-size:]
                return window

            return source.map(lambda items: [slide(item) for item in items])

        return reactivex.defer(subscribe)

    return operator
