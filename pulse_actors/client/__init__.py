"""Talking to a topology through its store, from this process or another, whether or not it is running."""

from pulse_actors.client.api import PulseClient

__all__ = ["PulseClient"]
