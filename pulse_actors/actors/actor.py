"""The base of every actor, and what an actor can do with its place in the topology."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, final

import pykka
from reactivex import abc
from reactivex.disposable import Disposable, SingleAssignmentDisposable
from reactivex.scheduler.scheduler import Scheduler
from reactivex.typing import AbsoluteTime, RelativeTime

from pulse_actors.errors import StoreError
from pulse_actors.text import describe

if TYPE_CHECKING:
    from pulse_actors.actors.slot import Slot

_State = TypeVar("_State")


@dataclass(frozen=True, slots=True)
class Call:
    """A function to run on one instance's thread. It is dropped if that instance has gone."""

    context: Context
    action: Callable[[], object]


class Context:
    """One instance's link to its slot. Its timers and calls end with the instance."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.clock = slot.runtime.clock
        self.health = slot.runtime.health
        self.scheduler: abc.SchedulerBase = _ActorScheduler(self)
        """Runs Rx operators on the actor's thread and the topology's clock."""
        self.stopping = threading.Event()
        """Set once the instance has been asked to stop. Long work should check it."""
        self.thread: threading.Thread | None = None
        self._timers: set[abc.DisposableBase] = set()

    def emit(self, value: object) -> None:
        """Publish on the slot's observable. Only from the actor's own thread."""
        self.slot.out.on_next(value)

    def call(self, action: Callable[[], object]) -> None:
        """Run `action` on the actor's thread. Any thread may ask."""
        self.slot.post(Call(self, action))

    def call_later(self, delay: float, action: Callable[[], object], *, real: bool = False) -> abc.DisposableBase:
        """`real` is for a wait on the outside world, which a virtual clock must not hold up."""
        timer = SingleAssignmentDisposable()

        def run() -> None:
            if not timer.is_disposed:
                handle.dispose()
                action()

        def cancel() -> None:
            self._timers.discard(handle)
            timer.dispose()

        handle = Disposable(cancel)
        self._timers.add(handle)
        clock = self.slot.runtime.real if real else self.clock
        timer.disposable = clock.call_later(max(delay, 0), lambda: self.call(run))
        return handle

    def poll(self, period: float, action: Callable[[], object], *, when: Callable[[], object] | None = None) -> None:
        """Run `action` every `period` real seconds, whatever the topology's clock: it looks at the outside world.

        The actor is woken only `when` that is true or raises. It runs on a thread that all actors share, so it must be
        quick and change nothing.
        """
        beat = self.slot.runtime.beat
        idle = threading.Lock()  # a busy actor is asked once, however many periods pass

        def run() -> None:
            idle.release()
            action()

        def ask() -> None:
            if idle.locked() or (when and not _holds(when)):
                return
            if when:
                beat.note_news()
            idle.acquire()
            self.call(run)

        self._timers.add(beat.every(period, ask))

    def spawn(self, work: Callable[[], _State], then: Callable[[_State], object]) -> threading.Thread:
        """Run blocking `work` on a thread of its own, and `then` with its result on the actor's.

        An exception from `work` crashes the actor. `on_end` should end the work and join the thread.
        """
        activity, token = self.slot.runtime.activity, object()

        def crash(error: BaseException) -> None:
            raise error

        def run() -> None:
            try:
                result = work()
                self.call(lambda: then(result))
            except BaseException as error:
                self.call(partial(crash, error))
            finally:
                activity.end(token)

        activity.begin(token)
        thread = threading.Thread(target=run, name=f"pulse-{self.slot.name}-worker", daemon=True)
        thread.start()
        return thread

    @contextlib.contextmanager
    def isolated(self, what: str, set_aside: Callable[[], object]) -> Iterator[None]:
        """For work that is read from the store, and so would crash every restart: report a failure and go on."""
        try:
            yield
        except StoreError:
            raise
        except Exception as error:
            set_aside()
            self.health.report("message", self.slot.name, "degraded", f"set aside {what}: {describe(error)}")

    def close(self) -> None:
        self.stopping.set()
        for timer in list(self._timers):
            timer.dispose()
        settling = self.slot.runtime.settling
        settling.difference_update([timer for timer in list(settling) if timer[0] is self])


def _holds(condition: Callable[[], object]) -> bool:
    try:
        return bool(condition())
    except Exception:  # The actor will run into it too, and can report it.
        return True


class Alarm:
    """One timer that keeps the earliest time asked of it. It may ring early, so its action checks what is due."""

    def __init__(self, context: Context, action: Callable[[], object]) -> None:
        self._context = context
        self._action = action
        self._due = float("inf")
        self._timer: abc.DisposableBase = Disposable()

    def after(self, delay: float | None, *, settling: bool = False) -> None:
        """None asks for nothing. A `settling` wait is a short one that `drain` sits out, as it does a debounce."""
        if delay is not None and (due := self._context.clock.monotonic() + delay) < self._due - 0.001:
            self._timer.dispose()
            schedule = self._context.scheduler.schedule_relative if settling else self._context.call_later
            self._due, self._timer = due, schedule(max(delay, 0.001), self._ring)

    def _ring(self, *_: object) -> None:
        self._due = float("inf")
        self._action()


class _ActorScheduler(Scheduler):
    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def now(self) -> datetime:
        return self.to_datetime(self._context.clock.monotonic())

    def schedule(self, action: abc.ScheduledAction[_State], state: _State | None = None) -> abc.DisposableBase:
        return self.schedule_relative(0.0, action, state)

    def schedule_absolute(
        self, duetime: AbsoluteTime, action: abc.ScheduledAction[_State], state: _State | None = None
    ) -> abc.DisposableBase:
        return self.schedule_relative(self.to_datetime(duetime) - self.now, action, state)

    def schedule_relative(
        self, duetime: RelativeTime, action: abc.ScheduledAction[_State], state: _State | None = None
    ) -> abc.DisposableBase:
        settling, token = self._context.slot.runtime.settling, (self._context, object())

        def run() -> None:
            self.invoke_action(action, state)
            settling.discard(token)

        def cancel() -> None:
            timer.dispose()
            settling.discard(token)

        settling.add(token)
        timer = self._context.call_later(self.to_seconds(duetime), run)
        return Disposable(cancel)


class Actor(pykka.ThreadingActor):
    """A supervised actor. The three hooks run on its own thread.

    An exception in a hook ends the instance. Its slot then starts another, which rebuilds its state from
    the store in `on_begin` and is given the same message again.
    """

    use_daemon_thread = True
    actor_context: Context

    def on_begin(self, spec: Any) -> None:
        """Set up from the child's spec. Mail waits until this returns."""

    def on_mail(self, message: Any) -> None:
        """Handle one message. A list is a batch, and is split up if it crashes the actor."""

    def on_end(self) -> None:
        """Release what `on_begin` took, after a stop or a crash. Not called if `on_begin` raised."""

    @staticmethod
    def _create_actor_inbox() -> Any:
        return queue.SimpleQueue()

    @final
    def on_receive(self, message: object) -> None:
        if isinstance(message, Context):
            self.actor_context = message
            message.thread = threading.current_thread()
            message.thread.name = f"pulse-{message.slot.name}"
            message.slot.begin(self)
        if hasattr(self, "actor_context"):
            self.actor_context.slot.work(self)

    @final
    def on_stop(self) -> None:
        if hasattr(self, "actor_context"):
            self.actor_context.slot.end(self)

    @final
    def on_failure(self, *_: object) -> None:
        self.on_stop()
