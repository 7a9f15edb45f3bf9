"""The observables that a host sees. Its subscribers run on their own actor, so they can't hurt the pipeline."""

import logging
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import reactivex
from reactivex import Observable, abc
from reactivex.disposable import Disposable

from pulse_actors.actors import Actor
from pulse_actors.messages import EscalationDecision, RelevanceScore, SignalEvent

log = logging.getLogger(__name__)

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A subject where one subscriber's exception reaches no other."""

    def __init__(self) -> None:
        self._observers: tuple[abc.ObserverBase[T], ...] = ()
        self.observable: Observable[T] = reactivex.create(self._subscribe)

    def __bool__(self) -> bool:
        return bool(self._observers)

    def publish(self, values: Iterable[T]) -> None:
        for value in values:
            for observer in self._observers:
                try:
                    observer.on_next(value)
                except BaseException:
                    log.exception("a subscriber raised")

    def _subscribe(self, observer: abc.ObserverBase[T], _: object = None) -> abc.DisposableBase:
        def leave() -> None:
            self._observers = tuple(other for other in self._observers if other is not observer)

        self._observers += (observer,)
        return Disposable(leave)


class Streams:
    def __init__(self) -> None:
        self.events = Broadcast[SignalEvent]()
        self.scores = Broadcast[RelevanceScore]()
        self.decisions = Broadcast[EscalationDecision]()
        self.claimable = Broadcast[None]()
        """A queue may have a wake to claim."""


class ObserversActor(Actor):
    def on_mail(self, message: tuple[Broadcast[Any], Iterable[Any]]) -> None:
        broadcast, values = message
        broadcast.publish(values)
