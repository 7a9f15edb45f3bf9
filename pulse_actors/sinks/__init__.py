"""The kernel signal bus: actors that hand wakes to an agent."""

from pulse_actors.sinks.base import SinkActor

__all__ = ["SinkActor"]
