"""The retina proper: one stream out of all the senses."""

from pulse_actors.actors import Actor
from pulse_actors.messages import Change


class RetinaActor(Actor):
    """Takes `list[Change]` from its children and from hosts, on whatever thread, and emits them in one order."""

    def on_mail(self, message: list[Change]) -> None:
        self.actor_context.emit(message)
