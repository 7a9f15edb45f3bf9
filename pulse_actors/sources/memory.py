"""The source for an agent's memory, and the `signal_priors.memory` table."""

import hashlib
import json
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar

from pydantic import AfterValidator

from pulse_actors.content.lines import beginning, lines_of
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent, Traits, memory_event
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.options import Many, Name
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.prior import DeltaTypes, Interest, Prior
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.journal import Observation
from pulse_actors.store.marks import Request

MAX_NAME = 4096


class MemoryPrior(Prior):
    source: ClassVar[str] = "memory"
    traits: ClassVar[Traits] = Traits(
        noun="memory entry", stateful=True, read_only=True, few_locations=True, learn_features=False
    )

    watch_namespaces: Many[Annotated[Name, AfterValidator(lambda name: name.rstrip("/") + "/")]]
    high_relevance_keys: Many[str] = ()
    delta_types: DeltaTypes = ("created", "modified")

    def places(self) -> tuple[str, ...]:
        return self.watch_namespaces

    def fit(self, event: SignalEvent, place: str, module_id: str, active: bool) -> Interest:
        if event.delta_type not in self.delta_types:
            return Interest.unasked(event)
        if not self.high_relevance_keys:
            return Interest("relevant", "it is in a watched namespace")
        if event.features.get("key", event.location[len(place) :]) in self.high_relevance_keys:
            return Interest("relevant", "it is a high-relevance key")
        return Interest("unlisted", "its key is not listed")


def written(store: Store, now: float, namespace: str, key: str, value: object, read: tuple[str, ...]) -> None:
    """Ask for a write to be looked at. The request holds the value's text only if its namespace is in `read`."""
    _check_names(namespace, key)
    content = _serialized(value, ensure_ascii=True)
    measured = {"hash": hashlib.sha256(content).hexdigest(), "length": len(content)}
    text = None
    if memory_event(namespace, key, "created", 0, now).location.startswith(read):
        start = _serialized(value, ensure_ascii=False)[: 16 * MAX_TEXT]
        text = None if b"\0" in start else beginning(lines_of(start.decode("utf-8", "replace")))
    with store.transaction(durable=True):
        store.requests.add("memory", now, namespace=namespace, key=key, value=measured, text=text)


def deleted(store: Store, now: float, namespace: str, key: str) -> None:
    _check_names(namespace, key)
    with store.transaction(durable=True):
        store.requests.add("memory", now, namespace=namespace, key=key, value=None)


def _check_names(namespace: str, key: str) -> None:
    for what, name in (("namespace", namespace), ("key", key)):
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
            raise InputError(f"a memory {what} should be text of 1 to {MAX_NAME} characters")


def _serialized(value: object, *, ensure_ascii: bool) -> bytes:
    if not isinstance(value, bytes | str):
        try:
            value = json.dumps(value, sort_keys=True, default=str, ensure_ascii=ensure_ascii)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"a memory value should be text, bytes or JSON: {error}") from None
    return pack(value) if isinstance(value, str) else value


class MemorySource(SourceActor):
    """Carries out the memory writes that clients have left in the store."""

    class Options(SourceActor.Options):
        namespaces: tuple[str, ...]
        read: tuple[str, ...] = ()
        """The namespaces of the modules that read."""

    traits = MemoryPrior.traits

    def poll(self) -> None:
        recorder, context = self.source_spec.recorder, self.actor_context
        store = recorder.store
        while not context.stopping.is_set() and (requests := store.requests.oldest("memory")):
            for request in requests:
                set_aside = partial(store.requests.set_aside, request)
                with context.isolated("a memory write", set_aside), recorder.recording() as observations:
                    observations.extend(filter(None, [_apply(store, request, self.options.read)]))
                    store.requests.done(request)

    @classmethod
    def example(cls, options: Options, store: Store, location: str, now: float) -> SignalEvent | None:
        namespace, _, key = location.rpartition("/")
        return memory_event(namespace, key, "created", 0, now) if location.startswith(options.namespaces) else None


def _apply(store: Store, request: Request, read: tuple[str, ...]) -> Observation | None:
    namespace, key, value = (request.body[name] for name in ("namespace", "key", "value"))
    location = memory_event(namespace, key, "created", 0, request.at).location
    known = store.marks.get("memory", location)
    if value is None:
        store.marks.drop("memory", location)
        # A key that was written before Pulse ran can be deleted too, but only once.
        if not known and (last := store.journal.latest_at(location)) and last[1].delta_type == "deleted":
            return None
        return Observation(memory_event(namespace, key, "deleted", known["length"] if known else 0, request.at))
    if value == known:
        return None
    store.marks.put("memory", location, value)
    event = memory_event(namespace, key, "modified" if known else "created", value["length"], request.at)
    if location.startswith(read):
        event = replace(event, title=beginning([key], MAX_TITLE), text=request.body.get("text"))
    return Observation(event, bytes.fromhex(value["hash"]))
