"""A flat tree of slots that follows a plan."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial

from pulse_actors.actors.clock import Clock, SteppedClock
from pulse_actors.actors.runtime import Runtime
from pulse_actors.actors.slot import ChildSpec, Slot

log = logging.getLogger(__name__)

GRACE = 3.0
"""How long a user's actor has to finish its message when its spec is edited."""


class Supervisor:
    def __init__(self, clock: Clock | None = None) -> None:
        self.runtime = Runtime(clock)
        self.slots: dict[str, Slot] = {}
        self._retired: list[Slot] = []
        self._lock = threading.Lock()
        self._stopped = False
        wait = partial(self.runtime.activity.wait_idle, timeout=120, patience=2)
        self._pacing = clock.pace_with(wait) if isinstance(clock, SteppedClock) else None

    def apply(
        self,
        children: Mapping[str, ChildSpec],
        wire: Callable[[Slot], None] = lambda _: None,
        begun: Callable[[Slot], None] = lambda _: None,
    ) -> None:
        """Start, replace and stop actors until they match `children`, leaving unchanged ones alone.

        They start in the order given. `wire` subscribes to a new slot before its actor starts, and `begun`
        hears of each new or replaced actor before the next starts. One that may hang is not waited for.
        """
        edited = [slot for name, slot in self.slots.items() if children.get(name, slot.child) != slot.child]
        hanging = [slot for slot in edited if slot.child.may_hang]
        self._retire(hanging, GRACE)  # their successors get new slots, in case they never end
        with self._lock:
            if self._stopped:
                return
            old = {name: slot for name, slot in self.slots.items() if slot not in hanging}
            self.slots = {name: old.get(name) or Slot(name, child, self.runtime) for name, child in children.items()}
        self._retire([old[name] for name in old.keys() - children.keys()], 0)
        for name, slot in self.slots.items():
            if name not in old:
                wire(slot)
                slot.start()
            elif slot.child != children[name]:
                slot.replace(children[name])
            else:
                continue
            while not (slot.child.may_hang or slot.tried.wait(0.05) or slot.closed):
                pass
            begun(slot)

    def post(self, name: str, message: object) -> None:
        if slot := self.slots.get(name):
            slot.post(message)

    def _retire(self, slots: list[Slot], grace: float) -> None:
        deadline = time.monotonic() + grace
        for slot in slots:
            slot.close()
            self.runtime.health.forget("actor", slot.name)
        self._retired = [slot for slot in self._retired if not slot.join(0)]
        self._retired += [slot for slot in slots if not slot.join(deadline - time.monotonic())]

    def stop(self, timeout: float = 1.5) -> None:
        """Stop in reverse order. An actor that is still busy after `timeout` is named and left behind."""
        deadline = time.monotonic() + timeout
        with self._lock:
            self._stopped = True
            slots = [*reversed(self.slots.values()), *self._retired]
        for slot in slots:
            slot.close()
        for slot in slots:
            if not slot.join(deadline - time.monotonic()):
                log.warning("%s is still busy; its work is taken up again at the next start", slot.name)
        self.runtime.real.close()
        self.runtime.beat.close()
        if self._pacing:
            self._pacing.dispose()
