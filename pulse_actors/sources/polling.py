"""Opens, polls and closes one source: on time, with backoff, and whether its hooks are plain or async."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pulse_actors.actors import Alarm
from pulse_actors.backoff import backoff
from pulse_actors.errors import RetryLater, SecretError
from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent
from pulse_actors.sources.progress import Progress
from pulse_actors.sources.status import SourceStatus

if TYPE_CHECKING:
    from pulse_actors.sources.base import SourceActor

_running: ContextVar["Poller"] = ContextVar("poller")
"""The one whose source's hooks this code runs in. Tasks and `asyncio.to_thread` inherit it, and other threads don't."""


class Poller:
    """Make it and use it on the source's thread. `record` takes the events that a hook returns or yields."""

    def __init__(
        self,
        source: "SourceActor",
        progress: Progress,
        status: SourceStatus,
        record: Callable[[Iterable[SignalEvent]], None],
    ) -> None:
        self._source, self._progress, self._status, self._record = source, progress, status, record
        self._context, self._plugin = source.actor_context, source.source_spec.plugin
        self._alarm = Alarm(self._context, self.look_if_due)
        _running.set(self)
        self._runner = asyncio.Runner()
        self._opened = self._polling = False
        self._failures = 0
        self._due = self._context.clock.monotonic()

    @property
    def is_polling(self) -> bool:
        """Whether the caller is part of a poll. Any thread may ask."""
        return self._polling and _running.get(None) is self

    @property
    def is_backing_off(self) -> bool:
        return bool(self._failures)

    def look_if_due(self) -> None:
        if (left := self._due - self._context.clock.monotonic()) > 0.001:
            self._alarm.after(left)
        else:
            self.look()

    def look(self) -> None:
        wait = self._source.options.interval
        watchdog, self._polling = self._status.begin_look(), True
        try:
            self._poll_with_fresh_secrets()
            self._failures, failure = 0, ""
        except BaseException as error:
            self._failures, failure = self._failures + 1, self._plugin.explain(error)
            wait = backoff(self._failures, min(wait, 60), max(wait, 300))
            wait = min(max(error.after, wait), DAY) if isinstance(error, RetryLater) else wait
        self._polling = False
        watchdog.dispose()
        self._status.end_look(failure)
        self._due = self._context.clock.monotonic() + wait
        self._alarm.after(wait)

    def stop(self) -> None:
        try:
            self._close()
        finally:
            self._runner.close()

    def _close(self) -> None:
        was_open, self._opened = self._opened, False
        if was_open and inspect.iscoroutine(closing := self._source.close()):
            self._runner.run(closing)

    def _poll_with_fresh_secrets(self) -> None:
        """A token may expire before its time, so a first failure is tried again at once with a new one."""
        try:
            self._poll_once()
        except Exception as error:
            if self._failures or not self._plugin.supplied or _is_no_refusal(error):
                raise
            self._poll_once()

    def _poll_once(self) -> None:
        with self._plugin.supplying(self._source, self._close):
            self._progress.begin_poll()
            if not self._opened:
                self._finish(self._source.open())
                self._opened = True
            self._finish(self._source.poll())
            self._progress.end_poll()

    def _finish(self, result: Any) -> None:
        """Record what a hook has returned or goes on to yield."""
        if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
            result = self._runner.run(_until_set(self._context.stopping, self._awaited(result)))
        if isinstance(result, Iterator):
            for event in result:  # Each is on disk before the generator goes on, and perhaps deletes its input.
                self._record([event])
        elif result and self._opened:
            self._record(result)

    async def _awaited(self, result: Awaitable[object] | AsyncIterable[SignalEvent]) -> object:
        if not isinstance(result, AsyncIterable):
            return await result
        async for event in result:
            self._record([event])
        return None


def _is_no_refusal(error: Exception) -> bool:
    return isinstance(error, SecretError) or (isinstance(error, RetryLater) and error.after > 0)


async def _until_set(stopping: threading.Event, work: Awaitable[object]) -> object:
    task = asyncio.ensure_future(work)
    while not (await asyncio.wait([task], timeout=0.2))[0]:
        if stopping.is_set():
            task.cancel()
    return task.result()
