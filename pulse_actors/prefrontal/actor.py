"""The prefrontal layer as an actor."""

from dataclasses import dataclass

from pulse_actors.actors import Actor, Alarm
from pulse_actors.messages import RelevanceScore
from pulse_actors.prefrontal.flow import Flow
from pulse_actors.prefrontal.routes import Routes
from pulse_actors.store import Store


@dataclass(frozen=True)
class PrefrontalSpec:
    store: Store
    routes: Routes


class PrefrontalActor(Actor):
    """Takes `list[RelevanceScore]`, or None when a pulse or a follow-up may be due. Emits what `Flow.out` does."""

    def on_begin(self, spec: PrefrontalSpec) -> None:
        context = self.actor_context
        self._flow = Flow(spec.store, spec.routes, context.scheduler, context.clock.now)
        self._flow.out.subscribe(context.emit)
        self._alarm = Alarm(context, self._look)
        self._look()

    def on_mail(self, message: list[RelevanceScore] | None) -> None:
        if message is None:
            self._flow.release_pulses()
        else:
            self._flow.take(message)
        self._look()

    def _look(self) -> None:
        seconds, for_news = self._flow.look()
        self._alarm.after(seconds, settling=for_news)
