"""Wakes that no sink is there to take. They are still formed, so that a host and the history see them."""

from collections.abc import Callable
from dataclasses import dataclass

from pulse_actors.actors import Actor, Alarm
from pulse_actors.delivery.dispatcher import Dispatcher, Taken
from pulse_actors.delivery.policy import Policy
from pulse_actors.store import Store
from pulse_actors.store.waiting import NoSink


@dataclass(frozen=True)
class StandInSpec:
    store: Store
    sink: NoSink
    policy: Callable[[], Policy | None]


class StandIn(Actor):
    """Takes every wake for one `NoSink`, and emits None after each. Any mail makes it look."""

    def on_begin(self, spec: StandInSpec) -> None:
        self._spec = spec
        self._dispatcher = Dispatcher(spec.store, spec.sink, self.actor_context.clock)
        self._dispatcher.recover(None)
        self._alarm = Alarm(self.actor_context, lambda: self.on_mail(None))

    def on_mail(self, message: object) -> None:
        while policy := self._spec.policy():
            if not isinstance(taken := self._dispatcher.take(policy), Taken):
                self._alarm.after(taken.seconds, settling=taken.for_news)
                return
            self._dispatcher.delivered(taken.delivery)
            self.actor_context.emit(None)
