"""Autonomic pulses: scheduled work that needs no agent, and wakes one only when asked to."""

from pulse_actors.autonomic.actor import AutonomicActor, AutonomicSpec
from pulse_actors.autonomic.book import PulseBook
from pulse_actors.autonomic.pulse import AutonomicOptions, Pulse
from pulse_actors.autonomic.tools import TOOLS, call_tool

__all__ = ["TOOLS", "AutonomicActor", "AutonomicOptions", "AutonomicSpec", "Pulse", "PulseBook", "call_tool"]
