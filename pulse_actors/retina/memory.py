"""The retina's child for an agent's memory. It knows a value only by its hash and length."""

import hashlib
import json
from functools import partial
from typing import Any

from pulse_actors.actors import Actor
from pulse_actors.errors import InputError
from pulse_actors.messages import memory_event
from pulse_actors.retina.recorder import Recorder
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.journal import Sighting
from pulse_actors.store.marks import Request

MAX_NAME = 4096


def measure(value: object) -> dict[str, Any]:
    """All that is kept of a value."""
    if not isinstance(value, bytes | str):
        try:
            value = json.dumps(value, sort_keys=True, default=str)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"a memory value should be text, bytes or JSON: {error}") from None
    content = pack(value) if isinstance(value, str) else value
    return {"hash": hashlib.sha256(content).hexdigest(), "length": len(content)}


def report(store: Store, now: float, namespace: str, key: str, value: dict[str, Any] | None) -> None:
    """Ask for a write to be looked at: `value` is from `measure`, or None for a deletion."""
    for what, name in (("namespace", namespace), ("key", key)):
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
            raise InputError(f"a memory {what} should be text of 1 to {MAX_NAME} characters")
    store.requests.add("memory", now, namespace=namespace, key=key, value=value)


class MemoryActor(Actor):
    """Emits `list[Change]`. Any mail makes it carry out the waiting memory requests."""

    def on_begin(self, spec: Recorder) -> None:
        self._recorder = spec
        self.actor_context.slot.post(None)

    def on_mail(self, message: object) -> None:
        store, context = self._recorder.store, self.actor_context
        while not context.stopping.is_set() and (requests := store.requests.oldest("memory")):
            sightings = []
            with store.transaction():
                for request in requests:
                    with context.isolated("a memory write", partial(store.requests.set_aside, request)):
                        sightings.append(_apply(store, request))
                        store.requests.done(request)
                changes = self._recorder.record(list(filter(None, sightings)))
            if changes:
                context.emit(changes)


def _apply(store: Store, request: Request) -> Sighting | None:
    namespace, key, value = (request.body[name] for name in ("namespace", "key", "value"))
    location = memory_event(namespace, key, "created", 0, request.at).location
    known = store.marks.get("memory", location)
    if value is None:
        store.marks.put("memory", location, False)  # a key written before Pulse ran can be deleted too, once
        length = known["length"] if known else 0
        return None if known is False else Sighting(memory_event(namespace, key, "deleted", length, request.at))
    if value == known:
        return None
    store.marks.put("memory", location, value)
    event = memory_event(namespace, key, "modified" if known else "created", value["length"], request.at)
    return Sighting(event, bytes.fromhex(value["hash"]))
