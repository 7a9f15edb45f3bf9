"""The prefrontal layer as an actor."""

from dataclasses import dataclass

from pulse_actors.actors import Actor, Alarm
from pulse_actors.messages import RelevanceScore
from pulse_actors.prefrontal.dispatch import Rules
from pulse_actors.prefrontal.flow import Flow
from pulse_actors.store import Store


@dataclass(frozen=True)
class PrefrontalSpec:
    store: Store
    rules: Rules


class PrefrontalActor(Actor):
    """Takes `list[RelevanceScore]`, or None to release whatever is due, such as a pulse's result.

    Emits a `ScopedQuestion` for each wake, and the `Verdicts` on each batch of scores.
    """

    def on_begin(self, spec: PrefrontalSpec) -> None:
        context = self.actor_context
        alarm = Alarm(context, lambda: self.on_mail(None))
        self._flow = Flow(spec.store, spec.rules, context.scheduler, context.clock.now, alarm.after)
        self._flow.out.subscribe(context.emit)
        context.call(self._flow.release)

    def on_mail(self, message: list[RelevanceScore] | None) -> None:
        if message is None:
            self._flow.release()
        else:
            self._flow.take(message)
