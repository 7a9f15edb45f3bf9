"""From a plan to running actors."""

from pulse_actors.topology.topology import Topology

__all__ = ["Topology"]
