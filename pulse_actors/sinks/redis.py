"""`type = "redis"`: wakes on a stream that a pool of workers shares, and their outcomes on a stream back.

Redis acknowledges a write before it is on disk, so the store remembers each wake until the workers are done
with it. A receipt is written together with its entry. If the receipt is gone, the server has lost both, and
the wake is added again.
"""

import contextlib
import logging
import math
import socket
import threading
import time
import uuid
from typing import Annotated

from pydantic import Field

from pulse_actors.errors import InputError, RetryLater
from pulse_actors.messages import ScopedQuestion
from pulse_actors.options import Count
from pulse_actors.sinks import replies
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding
from pulse_actors.sources.listener import TICK, Listener
from pulse_actors.text import printable
from pulse_actors.transport.redis import RedisUrl, client, watch

log = logging.getLogger(__name__)

LONGEST_PAUSE = 120.0
"""Redis doesn't announce acknowledgements, so while wakes are out they are looked for, ever less often."""
TIMEOUT = 1.2
"""A call can't be aborted, so it has to end within the time that a stop allows."""

_ADD = """
if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return 1 end
if redis.call('XLEN', KEYS[1]) >= tonumber(ARGV[6]) then return 0 end
local entry = redis.call('XADD', KEYS[1], '*',
    'id', ARGV[1], 'daemon', ARGV[2], 'reply_to', ARGV[3], 'wake', ARGV[4], 'prompt', ARGV[5])
redis.call('HSET', KEYS[2], ARGV[1], entry)
return 1
"""


class RedisSink(SinkActor):
    class Options(SinkActor.Options):
        url: RedisUrl
        stream: Annotated[str, Field(min_length=1)] = "pulse:wakes"
        max_length: Count = 1000
        """At this many entries, further wakes wait in the store."""

    options: Options

    @classmethod
    def check_setup(cls, options: Options) -> list[Finding]:
        from redis import RedisError

        with client(options.url, TIMEOUT) as server:
            try:
                groups = server.xinfo_groups(options.stream) if server.exists(options.stream) else []
            except RedisError as error:
                fix = "start the server, or correct the url and stream"
                return [Finding("problem", f"Redis can't be used: {error}", fix)]
            findings = [Finding("ok", "Redis answers")]
            if not groups:
                findings.append(Finding("warning", f"no consumer group reads {options.stream}", "start a worker"))
            with contextlib.suppress(RedisError):  # A hosted server may not tell.
                if not server.info("persistence").get("aof_enabled", True):
                    detail = "if Redis crashes, it can lose outcomes and have wakes handled twice"
                    findings.append(Finding("warning", detail, "set `appendonly yes` in redis.conf"))
        return findings

    def open(self) -> None:
        self._store = self.sink_spec.store
        with self._store.transaction():
            self._daemon = self._store.marks.get("daemon") or f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
            self._store.marks.put("daemon", "", self._daemon)
        self._outcomes = f"{self.options.stream}:outcomes:{self._daemon}"
        self._receipts = f"{self.options.stream}:receipts:{self._daemon}"
        self._ledger = f"redis/{self.name}"
        self._redis = client(self.options.url, TIMEOUT)
        self._troubled = False
        self._active_at = self._next_look = time.monotonic()
        self._listener = Listener(self.name, self._listen)
        if not self.sink_spec.trial:
            self._listener.start()

    def close(self) -> None:
        self._listener.stop()
        self._redis.close()

    def deliver(self, question: ScopedQuestion) -> None:
        self._active_at = self._next_look = time.monotonic()
        if not self._add(question):
            raise RetryLater(
                2, f"{self.options.stream} is at its max_length of {self.options.max_length:,}; is a worker reading it?"
            )
        self._store.marks.put(self._ledger, question.id, True)

    def _add(self, question: ScopedQuestion) -> bool:
        """False if the stream is full. A wake that is in it already is not added twice."""
        fields = question.id, self._daemon, self._outcomes, question.to_json(), question.prompt
        keys = self.options.stream, self._receipts
        return bool(self._redis.eval(_ADD, len(keys), *keys, *fields, self.options.max_length))

    def _listen(self, stopped: threading.Event) -> None:
        """Runs on the listener's thread, and has `_tend` called on the sink's."""
        try:
            for has_outcomes in watch(self.options.url, TIMEOUT, self._outcomes, TICK, stopped):
                if has_outcomes or time.monotonic() >= self._next_look:
                    self._next_look = math.inf
                    self.actor_context.call(self._tend)
        except Exception:
            self.actor_context.call(self._tend)  # It finds out what is wrong, and says so.
            raise

    def _tend(self) -> None:
        import redis

        health, has_work = self.actor_context.health, True
        try:
            self._read_outcomes()
            has_work = self._settle()
        except redis.RedisError as error:
            if not self._troubled:
                health.report("sink", self.name, "degraded", self.sink_spec.plugin.explain(error))
            self._troubled = True
        else:
            if self._troubled:
                health.report("sink", self.name)
            self._troubled = False
        if has_work:
            now = time.monotonic()
            self._next_look = now + min((now - self._active_at) / 4, LONGEST_PAUSE)

    def _read_outcomes(self) -> None:
        """Only this daemon reads the stream, and deletes what it has recorded. So its start is the position."""
        for entry, fields in self._redis.xrange(self._outcomes):
            if self.stopping.is_set():
                return
            self._active_at = time.monotonic()
            try:
                verdict = replies.json_object(written := fields.get("outcome", ""))
                if not verdict and "".join(written.split()) != "{}":
                    raise InputError('its field outcome should be JSON such as {"acted": true}')
                self.report(fields.get("id", ""), replies.outcome_from(verdict))
            except InputError as error:
                log.warning("sink %s: outcome %s was not usable: %s", self.name, entry, printable(str(error)))
            self._redis.xdel(self._outcomes, entry)

    def _settle(self) -> bool:
        """Delete the entries that the workers are done with, and add those that were lost. False if none was out."""
        remembered = self._store.marks.all(self._ledger)
        receipts: dict[str, str] = self._redis.hgetall(self._receipts)
        if receipts and (done := self._acknowledged(receipts)):
            for wake_id in done:
                self._store.marks.drop(self._ledger, wake_id)
            self._redis.pipeline().xdel(self.options.stream, *done.values()).hdel(self._receipts, *done).execute()
        lost = {wake_id: self._store.outbox.find(wake_id) for wake_id in remembered.keys() - receipts.keys()}
        for wake_id, wake in sorted(lost.items(), key=lambda pair: pair[1].seq if pair[1] else 0):
            if not wake or wake.answered is not None:
                self._store.marks.drop(self._ledger, wake_id)
            elif self.stopping.is_set() or not self._add(wake.question):
                break
            else:
                log.warning("sink %s: the server had lost wake %s, which was added again", self.name, wake_id)
        return bool(remembered or receipts)

    def _acknowledged(self, receipts: dict[str, str]) -> dict[str, str]:
        """Those that every consumer group has read and acknowledged. With no group, none."""
        stream = self.options.stream
        groups = self._redis.xinfo_groups(stream) if self._redis.exists(stream) else []
        for group in groups:
            read = _position(group["last-delivered-id"])
            pending = self._redis.xpending_range(stream, group["name"], "-", "+", 10**9) if group["pending"] else []
            busy = {each["message_id"] for each in pending}
            receipts = {id_: entry for id_, entry in receipts.items() if _position(entry) <= read and entry not in busy}
        return receipts if groups else {}


def _position(entry: str) -> tuple[int, ...]:
    return tuple(map(int, entry.split("-")))
