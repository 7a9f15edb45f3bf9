"""pulse.toml, read into a checked and frozen plan. Nothing here starts anything."""

from pulse_actors.plan.loading import load, read, verify
from pulse_actors.plan.model import Plan
from pulse_actors.plan.wiring import Wiring, wire

__all__ = ["Plan", "Wiring", "load", "read", "verify", "wire"]
