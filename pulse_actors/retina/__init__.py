"""Layer 1: detects change, and judges nothing."""

from pulse_actors.messages import FEATURE_DIM, SignalEvent
from pulse_actors.retina.standalone import Retina

__all__ = ["FEATURE_DIM", "Retina", "SignalEvent"]
