"""The base of a user's own sources."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import final

from pulse_actors.actors.plugins import Pluggable, Plugin
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.options import Period
from pulse_actors.retina.recorder import Recorder
from pulse_actors.store.journal import Sighting


class SourceActor(Pluggable):
    """A sense of your own. Give it a `poll`, or start something in `open` that calls `emit`.

    A module receives its events by listing their `source`, usually `self.name`, under `signal_priors.custom`.
    An exception in `open` or `poll` shows in `status`, and the next try comes after `interval`.
    """

    class Options(Pluggable.Options):
        interval: Period = 60

    entry_point_group = "pulse_actors.sources"

    def poll(self) -> Iterable[SignalEvent] | None:
        """Return or yield what is new. It runs on the actor's thread: at the start, then every `interval`."""
        return None

    @final
    def emit(self, event: SignalEvent) -> None:
        """Report an event, from any thread. Once this returns it is on disk and can't be lost."""
        changes = self.__spec.recorder.record([Sighting(SignalEvent.from_dict(event.to_dict()))])
        self.__spec.announce(changes)

    @final
    def on_begin(self, spec: "SourceSpec") -> None:
        self.__spec, self.__opened = spec, False
        spec.plugin.equip(self)
        self.actor_context.call(self.__look)

    @final
    def on_end(self) -> None:
        if self.__opened:
            self.close()

    def __look(self) -> None:
        context = self.actor_context
        try:
            if not self.__opened:
                self.open()
                self.__opened = True
            for event in self.poll() or ():
                self.emit(event)
        except BaseException as error:
            context.health.report("source", self.name, "degraded", self.__spec.plugin.explain(error))
        else:
            context.health.report("source", self.name)
        context.call_later(self.options.interval, self.__look)


@dataclass(frozen=True)
class SourceSpec:
    plugin: Plugin[SourceActor]
    recorder: Recorder
    announce: Callable[[list[Change]], None]
    """Hands journaled changes to the retina. The source's own mailbox won't do, since its `poll` may never return."""
