"""How long a change may wait for a roundup."""

import math

from pulse_actors.fingerprints import Cluster, Fingerprint
from pulse_actors.limits import DAY
from pulse_actors.store.decisions import Modules, Reception

OFTEN = 3
"""A kind that the agent has passed over in this many wakes no longer deserves a turn within the day."""
_LEAST_PATIENCE = 0.25
_HEAD_START = 1.0
"""`within` is a deadline, so the roundup is due this many seconds before it."""


def within(cluster: Cluster, modules: Modules) -> float:
    """A rule can say `later` in a module that has no roundups otherwise. The default wait then applies."""
    default: float = Fingerprint.model_fields["within"].default
    shortest = min(module.within or default for name in modules if (module := cluster.module(name)))
    return max(shortest - _HEAD_START, 0.9 * shortest)


def patience(score: float, threshold: float) -> float:
    """The part of `within` that a change may wait. It is all of it up to half the threshold, and then falls.

    Most of the useful changes that miss the threshold are close to it, so hurrying those costs few turns.
    """
    return min(max(2 * (1 - score / threshold), _LEAST_PATIENCE), 1)


def wait_for(usual: float, reception: Reception, *, is_alarm: bool) -> float:
    """The seconds until the change brings about a roundup. It joins any that comes sooner."""
    if reception.is_rated_useless:
        return math.inf
    if reception.times_passed_over >= OFTEN and not (reception.was_useful or is_alarm):
        return max(usual, DAY - _HEAD_START)
    return usual
