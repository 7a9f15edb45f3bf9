"""Taking wakes from a queue, sending them again, giving them up and pausing them."""

import math
from typing import Any

from pulse_actors.client.access import Access
from pulse_actors.client.calls.connection import Connection
from pulse_actors.delivery.dispatcher import Dispatcher, Taken
from pulse_actors.errors import InputError
from pulse_actors.messages import ScopedQuestion
from pulse_actors.options import parse, seconds
from pulse_actors.sinks.queue import QueueSink
from pulse_actors.store.browsing import Browsing
from pulse_actors.store.decisions import ENDINGS
from pulse_actors.text import printable, span, suggestion


class DeliveryCalls(Connection):
    def claim(self, sink: str | None = None) -> ScopedQuestion | None:
        """Take the next wake from a `queue` sink, which needn't be named if there is only one.

        No other client gets a wake from that sink until this one's outcome comes or the sink's `turn` runs
        out, which puts the wake back in line.
        """
        access = self._access
        name, options = _queue(access, sink)
        dispatcher, policy = Dispatcher(access.store, name, access.clock, options.excerpt), access.whole_plan().policy
        taken = dispatcher.take(policy, options.turn, options.max_attempts)
        if not isinstance(taken, Taken):
            return None
        with self._writing():
            access.log(f"{taken.question.heading} was claimed from sink {name}")
            return taken.question

    def retry(self, wake_id: str | None = None, *, sink: str | None = None) -> int:
        """Deliver refused wakes again, and failing ones now: one wake, those of one sink, or all.

        With neither, changes that were set aside get another try too. Returns how many that was.
        """
        with self._writing() as access, access.store.transaction():
            store = access.store
            _check_sink(access, sink)
            retried = store.outbox.retry(None if wake_id is None else access.wake(wake_id).seq, sink)
            if wake_id is None and sink is None:
                reopened = store.decisions.reopen_failed() + store.requests.restore()
                if reopened:
                    store.requests.add("resume", access.now())
                retried += reopened
            return retried

    def discard(self, wake_id: str | None = None, *, sink: str | None = None, only_failed: bool = False) -> int:
        """Give up on delivering one wake, all that wait for one sink or were refused by it, or one wake to one sink.

        `only_failed` spares all but the wakes whose last try failed. Returns how many deliveries that was.
        """
        if wake_id is None and sink is None:
            raise InputError("name a wake, a sink or both")
        with self._writing() as access, access.store.transaction():
            store = access.store
            _check_sink(access, sink)
            wake = None if wake_id is None else access.wake(wake_id).seq
            discarded = store.outbox.discard(wake, sink, failed_only=only_failed)
            if only_failed:
                return discarded
            # A claim ends with its outcome or its turn, but nobody ends those of a queue that has been removed.
            present = _queues(access) if access.is_running() else access.plan.sinks
            for removed in _sinks_on_record(access) - present.keys():
                if sink in (None, removed):
                    discarded += store.outbox.discard(wake, removed, ["claimed"])
            if wake is None and sink is not None:
                discarded += store.waiting.wakes_to_come(sink, math.inf)
                store.decisions.close(store.waiting.clear(sink), "discarded", ENDINGS["discarded"])
            return discarded

    def discard_changes(self, sink: str) -> int:
        """Give up on the changes that wait for a wake of their own to one sink. Returns how many that was."""
        with self._writing() as access, access.store.transaction():
            store = access.store
            _check_sink(access, sink)
            keys = [(event, cluster) for event, cluster, _ in Browsing(store.db).waiting_for(sink, 0, -1)]
            store.waiting.remove(sink, keys)
            store.decisions.close(keys, "discarded", ENDINGS["discarded"])
            return len(keys)

    def pause(self, duration: float | str | None = None, *, shorten: bool = True) -> float | None:
        """Hold all wakes for seconds, for text such as "2h", or until `resume`. Returns when the pause ends.

        With `shorten=False`, a pause that would end later is left as it is.
        """
        try:
            length = math.inf if duration is None else seconds(duration)
        except ValueError as error:
            raise InputError(str(error)) from None
        with self._writing() as access, access.store.transaction(durable=True):
            now = access.now()
            end = max(now + length, 0 if shorten else access.store.spending.paused_until())
            access.store.spending.pause(until := None if end == math.inf else end)
            access.log("wakes are paused" + ("" if until is None else f" for {span(until - now)}"))
        return until

    def resume(self) -> None:
        """End a pause."""
        with self._writing() as access, access.store.transaction(durable=True):
            access.store.spending.pause(0)
            access.log("wakes are no longer paused")


def _sinks_on_record(access: Access) -> set[str]:
    """Those that are configured, and those for which something still waits."""
    store = access.store
    return {*access.sink_names(), *store.waiting.sinks(), *(name for name, *_ in store.history.backlog())}


def _check_sink(access: Access, sink: str | None) -> None:
    if sink is not None and sink not in (known := _sinks_on_record(access)):
        raise InputError(printable(f"there is no sink {sink!r}{suggestion(sink, known)}"))


def _queues(access: Access) -> dict[str, dict[str, Any]]:
    """The options of each queue sink, by name."""
    queues = access.store.marks.get("queues") or {}
    for name, table in access.plan.sinks.items():
        if table.get("type") == "queue":
            queues[name] = {key: value for key, value in table.items() if key != "type"}
    return queues


def _queue(access: Access, name: str | None) -> tuple[str, QueueSink.Options]:
    queues = _queues(access)
    if name is None and len(queues) == 1:
        (name,) = queues
    if not queues:
        raise InputError('there is no queue to claim from; add [sinks.agent] with type = "queue" to pulse.toml')
    if name is None or name not in queues:
        raise InputError(printable(f"name a queue sink{suggestion(name or '', queues)}"))
    return name, parse(QueueSink.Options, queues[name], where=f"{access.plan.where}sinks.{name}")
