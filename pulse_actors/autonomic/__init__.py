"""Autonomic pulses: scheduled work that needs no agent, and wakes one only when asked to."""

from pulse_actors.autonomic.actor import AutonomicActor, AutonomicSpec
from pulse_actors.autonomic.book import PulseBook
from pulse_actors.autonomic.pulse import AutonomicOptions, Pulse

__all__ = ["AutonomicActor", "AutonomicOptions", "AutonomicSpec", "Pulse", "PulseBook"]
