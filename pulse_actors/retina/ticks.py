"""The retina's child for time."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo

from pulse_actors.actors import Actor
from pulse_actors.messages import Change, SignalEvent, tick_event
from pulse_actors.retina.recorder import Recorder


def tick_at(now: float, zone: tzinfo, activations: Mapping[str, float]) -> SignalEvent:
    """`activations` has the time of each module's last wake, or of its first start."""
    minutes = {module: max(now - at, 0) / 60 for module, at in activations.items()}
    return tick_event(now, zone, min(minutes.values(), default=0.0), minutes_by_module=minutes)


@dataclass(frozen=True)
class TicksSpec:
    period: float
    zone: tzinfo
    recorder: Recorder


class TicksActor(Actor):
    """Emits `list[Change]`. A tick is journaled only if it leads to a wake, so an idle day leaves no trace."""

    def on_begin(self, spec: TicksSpec) -> None:
        self._spec = spec
        self.actor_context.call_later(spec.period, self._tick)

    def _tick(self) -> None:
        context, recorder = self.actor_context, self._spec.recorder
        context.call_later(self._spec.period, self._tick)
        event = tick_at(context.clock.now(), self._spec.zone, recorder.store.marks.all("activation"))
        context.emit([Change(None, event, recorder.matcher.clusters(event))])
