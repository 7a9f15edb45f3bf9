"""`type = "queue"`: wakes wait in the store until a client claims them."""

from pulse_actors.options import Period
from pulse_actors.sinks.base import SinkActor

CLAIM = 600.0


class QueueSink(SinkActor):
    class Options(SinkActor.Options):
        turn: Period = CLAIM
        """How long a claim is held before its wake goes back in line."""

    required_method = None
