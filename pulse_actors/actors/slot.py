"""A supervised place for one actor. The mailbox and the outgoing observable outlive any instance."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pykka
from reactivex import Subject

from pulse_actors.actors.actor import Actor, Call, Context
from pulse_actors.actors.runtime import Runtime
from pulse_actors.backoff import backoff
from pulse_actors.errors import DiskFull, StoreError
from pulse_actors.text import describe

log = logging.getLogger(__name__)

TRIES = 3
"""Crashes on one message before it is set aside."""
BUDGET = 10
"""Restarts in a row, with no message handled between them, before the actor counts as down."""


@dataclass(frozen=True)
class ChildSpec:
    """An actor as data. When a new plan gives a different one, the slot's instance is replaced."""

    actor: type[Actor]
    spec: object = None
    may_hang: bool = False
    """It runs a user's code, so nothing waits on it for long."""
    set_aside: Callable[[Any, str], None] | None = field(default=None, compare=False)


class Slot:
    def __init__(self, name: str, child: ChildSpec, runtime: Runtime) -> None:
        self.name = name
        self.child = child
        self.runtime = runtime
        self.out: Subject[Any] = Subject()
        self.tried = threading.Event()
        """Set once the current child has finished `on_begin`, or failed in it."""
        self._error: BaseException | None = None
        self.start_error: BaseException | None = None
        """Why the latest instance could not begin. A crash on a message is no such error."""
        self._lock = threading.RLock()
        self._mail: deque[object] = deque()
        self._ref: pykka.ActorRef[Actor] | None = None
        self._context: Context | None = None
        self._last: Context | None = None
        self._begun = False
        self.closed = False
        self._crashes = 0
        self._last_crash = 0.0
        self._strikes = 0

    def post(self, message: object) -> None:
        """Never blocks and never raises. None means "look again", so a run of them is kept as one."""
        with self._lock:
            if self.closed or (message is None and len(self._mail) > 1 and self._mail[-1] is None):
                return
            self._mail.append(message)
            if len(self._mail) == 1:
                self._set_busy()
                self._nudge(None)

    @property
    def backlog(self) -> int:
        return len(self._mail)

    @property
    def thread(self) -> threading.Thread | None:
        context = self._context
        return context.thread if context else None

    def start(self) -> None:
        with self._lock:
            if self.closed or self._context:
                return
            self._set_busy()
            self._begun = False
            self._context = Context(self)
            try:
                self._ref = self.child.actor.start()
            except BaseException as error:  # a plugin's __init__
                self._context, self._error, self.start_error = None, error, error
                self._restart()
                return
            self._nudge(self._context)

    def replace(self, child: ChildSpec) -> None:
        """Let the instance finish its current message, then start `child` on the same mailbox."""
        with self._lock:
            self.child = child
            self.tried.clear()
            self._crashes = 0
            self._set_busy()
            self._stop_instance()
            self.start()

    def close(self) -> None:
        """Stop for good. Unhandled mail is dropped: whatever matters is in the store."""
        with self._lock:
            self.closed = True
            self._stop_instance()
        self.runtime.activity.end(self)

    def join(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while (context := self._context or self._last) and context.thread is None and time.monotonic() < deadline:
            time.sleep(0.001)
        thread = context.thread if context else None
        if thread is None or thread is threading.current_thread():
            return True
        thread.join(max(deadline - time.monotonic(), 0))
        return not thread.is_alive()

    # The instance calls the next three on its own thread. They catch BaseException, since pykka answers
    # a SystemExit by stopping every actor in the process.

    def begin(self, actor: Actor) -> None:
        child = self.child
        try:
            actor.on_begin(child.spec)
        except BaseException as error:
            self.start_error = error
            self._crash(error)
            return
        with self._lock:
            self._begun, self._error, self.start_error = True, None, None
            if not actor.actor_context.stopping.is_set():
                self.tried.set()
        if not self._mail:
            self.runtime.health.report("actor", self.name)

    def work(self, actor: Actor) -> None:
        context = actor.actor_context
        while not context.stopping.is_set():
            with self._lock:
                if not self._mail:
                    self.runtime.activity.end(self)
                    return
                message = self._mail[0]
            try:
                if not isinstance(message, Call):
                    actor.on_mail(message)
                elif message.context is context:
                    message.action()
            except BaseException as error:
                self._blame(message, error)
                self._crash(error)
                return
            with self._lock:
                self._mail.popleft()
            self._strikes = 0
            if not self.closed and (not isinstance(message, Call) or message.context is context):
                self._progress()

    def end(self, actor: Actor) -> None:
        context = actor.actor_context
        asked = context.stopping.is_set()
        context.close()
        if self._begun:
            try:
                actor.on_end()
            except BaseException as error:
                log.warning("%s failed while stopping: %s", self.name, describe(error))
        with self._lock:
            self._context, self._ref, self._last = None, None, context
            if self.closed:
                return
            if asked and not self._error:
                self.start()
            else:
                self._restart()

    def _progress(self) -> None:
        if self._crashes and time.monotonic() - self._last_crash > 1:
            self._crashes = 0
        self.runtime.health.report("actor", self.name)

    def _crash(self, error: BaseException) -> None:
        if not isinstance(error, StoreError) and not self._crashes:
            log.error("%s crashed", self.name, exc_info=error)
        with self._lock:
            self._error = error
            self._stop_instance()

    def _blame(self, message: object, error: BaseException) -> None:
        """Find the message that keeps crashing the actor, and take it out of the way."""
        if isinstance(error, StoreError) or isinstance(message, Call):
            return
        self._strikes += 1
        with self._lock:
            if isinstance(message, list) and len(message) > 1:
                self._mail.popleft()
                self._mail.extendleft([item] for item in reversed(message))
                return
            if self._strikes < TRIES:
                return
            self._mail.popleft()
        self._strikes = self._crashes = 0
        detail = f"set aside a message that crashed it {TRIES} times: {describe(error)}"
        self.runtime.health.report("message", self.name, "degraded", detail)
        if self.child.set_aside:
            with contextlib.suppress(StoreError):  # then it stays undecided, and the next start tries it again
                self.child.set_aside(message, f"it crashed {self.name}: {describe(error)}")

    def _restart(self) -> None:
        now = time.monotonic()
        self._crashes = self._crashes + 1 if now - self._last_crash < 60 else 1
        self._last_crash = now
        cause = "was stopped from outside"
        if self._error:
            cause = str(self._error) if isinstance(self._error, StoreError) else f"crashed: {describe(self._error)}"
        down = self._crashes > BUDGET
        if isinstance(self._error, DiskFull):
            self.runtime.health.disk_full(self._error)
        else:
            self.runtime.health.report("actor", self.name, "down" if down else "degraded", f"{cause}; restarting")
        self.runtime.activity.begin(self, may_hang=down or self.child.may_hang)
        self.tried.set()
        self.runtime.real.call_later(backoff(self._crashes, 0.04, 10), self.start)

    def _stop_instance(self) -> None:
        if self._context and self._ref:
            self._context.stopping.set()
            self._ref.stop(block=False)

    def _set_busy(self) -> None:
        self.runtime.activity.begin(self, may_hang=self.child.may_hang)

    def _nudge(self, message: object) -> None:
        if self._ref:
            with contextlib.suppress(pykka.ActorDeadError):
                self._ref.tell(message)
