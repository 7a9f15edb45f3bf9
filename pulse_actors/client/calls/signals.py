"""Reporting changes."""

from collections.abc import Mapping
from typing import Any

from pulse_actors.client.calls.connection import Connection
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.sources import memory


class SignalCalls(Connection):
    def emit(self, event: SignalEvent | Mapping[str, Any]) -> None:
        """Report an event, which is on disk once this returns. A dict needs only its `source` and `location`."""
        with self._writing() as access, access.store.transaction(durable=True):
            access.store.requests.add("event", access.now(), **checked_event(event, access.now()).to_dict())

    def memory_written(self, namespace: str, key: str, value: object) -> None:
        """The value's text is kept only if a module reads it. Writing the same value again is no change."""
        with self._writing() as access:
            memory.written(access.store, access.now(), namespace, key, value, access.whole_plan().read_namespaces)

    def memory_deleted(self, namespace: str, key: str) -> None:
        with self._writing() as access:
            memory.deleted(access.store, access.now(), namespace, key)

    def watched_sources(self) -> set[str]:
        """The names of the sources whose changes some module asks for."""
        return {name for module in self.config.modules for name in module.event_sources}


def checked_event(event: object, now: float) -> SignalEvent:
    if not isinstance(event, SignalEvent | Mapping):
        raise InputError("emit takes a SignalEvent or a dict")
    return SignalEvent.from_dict(event.to_dict() if isinstance(event, SignalEvent) else {"timestamp": now, **event})
