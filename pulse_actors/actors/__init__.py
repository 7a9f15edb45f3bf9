"""Supervised pykka actors, their clocks, and the Rx operators that they share."""

from pulse_actors.actors.actor import Actor, Alarm, Context
from pulse_actors.actors.clock import Clock, SystemClock
from pulse_actors.actors.health import Health
from pulse_actors.actors.slot import ChildSpec, Slot
from pulse_actors.actors.supervisor import Supervisor

__all__ = ["Actor", "Alarm", "ChildSpec", "Clock", "Context", "Health", "Slot", "Supervisor", "SystemClock"]
