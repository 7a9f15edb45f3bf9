"""Layer 3: turns scores into questions, within the agent's budget."""

from pulse_actors.messages import EscalationDecision, ScopedQuestion
from pulse_actors.prefrontal.layer import PrefrontalLayer

__all__ = ["EscalationDecision", "PrefrontalLayer", "ScopedQuestion"]
