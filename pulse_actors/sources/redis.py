"""`type = "redis"`: events that programs on any number of machines add to a Redis stream."""

import contextlib
import json
import socket
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pulse_actors.errors import InputError, SourceError
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Name, Period
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.listener import TICK, Listener
from pulse_actors.text import count
from pulse_actors.transport.redis import RedisUrl, client, watch

BATCH = 200
ABANDONED_MS = 60_000
"""An entry that another consumer of the group has held for this long is taken over."""

StreamEntry = tuple[str, dict[str, str] | None]


class RedisSource(SourceActor):
    """An entry is acknowledged after its event is on disk. If it is delivered again, its version makes it a repeat."""

    class Options(SourceActor.Options):
        url: RedisUrl
        stream: Name = "pulse:events"
        group: Name = "pulse"
        timeout: Period = 10

    traits = Traits(noun="event", question="There is a {change}. Does it need any action?")

    @classmethod
    def check_setup(cls, options: Options) -> str:
        with _explained(options), client(options.url, options.timeout) as server:
            size = server.xlen(options.stream)
            for entry, fields in server.xrevrange(options.stream, count=1):
                try:
                    SignalEvent.from_dict(_event(entry, fields, "redis", 0).to_dict())
                except InputError as error:
                    raise SourceError(f"the newest entry of {options.stream} is unusable: {error}") from None
        return f"Redis answers, and {options.stream} holds {count(size, 'event')}"

    def open(self) -> None:
        self._server = client(self.options.url, self.options.timeout)
        self._listener = Listener(self.name, self._listen)

    def close(self) -> None:
        self._listener.stop()
        self._server.close()

    def poll(self) -> None:
        with _explained(self.options):
            while not self.stopping.is_set() and (entries := self._take()):
                with contextlib.suppress(InputError):  # What can be read of the event is recorded all the same.
                    self.emit(*self._events(entries))
                self._server.xack(self.options.stream, self.options.group, *(entry for entry, _ in entries))
        self._listener.start()

    def _take(self) -> Sequence[StreamEntry]:
        """What this machine left unacknowledged, or else what another consumer abandoned, or else new entries."""
        from redis import ResponseError

        server, stream, group, me = self._server, self.options.stream, self.options.group, socket.gethostname()

        def read(start: str) -> Sequence[StreamEntry]:
            found = server.xreadgroup(group, me, {stream: start}, count=BATCH)
            return found[0][1] if found else []

        try:
            server.xautoclaim(stream, group, me, ABANDONED_MS, count=BATCH, justid=True)
        except ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            # Only now, since a server that is out of memory refuses this but can still be read.
            server.xgroup_create(stream, group, id="0", mkstream=True)
        return read("0") or read(">")

    def _events(self, entries: Sequence[StreamEntry]) -> Iterator[SignalEvent]:
        for entry, fields in entries:
            try:
                yield _event(entry, fields or {}, self.name, self.clock.now())
            except InputError as error:
                self.set_aside(f"entry {entry}", str(error))

    def _listen(self, stopped: threading.Event) -> None:
        for has_news in watch(self.options.url, self.options.timeout, self.options.stream, TICK, stopped):
            if has_news:
                self.poll_soon()


def _event(entry: str, fields: dict[str, str], source: str, now: float) -> SignalEvent:
    """The event as it is written, which may still be unusable in part. Raises InputError if there is none."""
    if "event" not in fields:
        raise InputError("it has no field named event")
    try:
        given: Any = json.loads(fields["event"].encode())
    except (ValueError, RecursionError) as error:
        raise InputError(f"its field event is not JSON: {error}") from None
    if not isinstance(given, dict):
        raise InputError('its field event should be a JSON object such as {"location": "job/7"}')
    blank = SignalEvent(source, "", "created", 1.0, now, version=entry)
    names = SignalEvent.__dataclass_fields__.keys() - {"source"}
    return replace(blank, **{name: value for name, value in given.items() if name in names and value not in (None, "")})


@contextlib.contextmanager
def _explained(options: RedisSource.Options) -> Iterator[None]:
    import redis

    try:
        yield
    except redis.AuthenticationError as error:
        raise SourceError(f"Redis refused the user or the password in the url: {error}") from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        raise SourceError(f"the host in the url can't be reached: {error}") from None
    except redis.RedisError as error:
        raise SourceError(f"Redis won't let the stream {options.stream} be read: {error}") from None
