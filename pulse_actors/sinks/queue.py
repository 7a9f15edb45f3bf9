"""`type = "queue"`: wakes wait in the store until a client claims them."""

from pulse_actors.options import Count, Period
from pulse_actors.sinks.base import SinkActor


class QueueSink(SinkActor):
    class Options(SinkActor.Options):
        turn: Period = 600
        """How long a claim is held before its wake goes back in line."""
        max_attempts: Count | None = 3
        """Claims that may run out unanswered. Each costs an agent's turn, and holds up the wakes behind it."""

    required_method = None
