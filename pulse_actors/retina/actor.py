"""The retina's actor, which makes one stream out of all the sources."""

from pulse_actors.actors import Actor
from pulse_actors.messages import Change, SignalEvent
from pulse_actors.retina.recorder import Recorder
from pulse_actors.sources import intake


class RetinaActor(Actor):
    """Takes `list[Change]` from any thread and emits it. None makes it record the events that clients have left."""

    def on_begin(self, spec: Recorder) -> None:
        self._recorder = spec
        self.actor_context.slot.post(None)

    def on_mail(self, message: list[Change] | None) -> None:
        if message:
            self.actor_context.emit(message)
            return
        requests = self._recorder.store.requests
        while not self.actor_context.stopping.is_set() and (waiting := requests.oldest("event")):
            with self._recorder.recording() as observations:
                for request in waiting:
                    observations.append(intake.observed(SignalEvent(**request.body), self._recorder.secrets))
                    requests.done(request)
