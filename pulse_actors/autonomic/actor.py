"""The actor that runs the pulses."""

import contextlib
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pulse_actors.actors import Actor, Alarm
from pulse_actors.autonomic.agenda import Agenda
from pulse_actors.autonomic.book import PulseBook
from pulse_actors.autonomic.entry import PulseEntry
from pulse_actors.autonomic.file import PulseFile, Record
from pulse_actors.autonomic.locks import ENGINE, holding
from pulse_actors.autonomic.runner import RunReport
from pulse_actors.errors import StoreError
from pulse_actors.messages import PulseAlert

POLL = 0.5
RETRY = 5.0
"""Real seconds between tries while pulse.json or the store can't be used."""
LOCK_WAIT = 0.4
AT_ONCE = 64
"""Runs of each type. More wait their turn, so that a thousand pulses can't use up the file descriptors."""


@dataclass(frozen=True)
class AutonomicSpec:
    book: Callable[[], PulseBook]
    """The current plan's."""
    record: Callable[[PulseAlert], None]
    """Durable, and idempotent by `run`."""
    unwatch: Callable[[Iterable[Path]], None]
    """Told which files the log pulses write, since a silent pulse must not wake the agent through a watched folder."""


class _Worker(NamedTuple):
    """One run in progress."""

    thread: threading.Thread
    abort: threading.Event


class AutonomicActor(Actor):
    """Emits each `PulseAlert` once it is recorded. Any mail means: look again."""

    def on_begin(self, spec: AutonomicSpec) -> None:
        context = self.actor_context
        self._spec = spec
        self._book = spec.book()
        self._file = PulseFile(self._book.state_dir)
        self._agenda = Agenda(self._report)
        self._alarm = Alarm(context, self._look)
        self._stamp: object = None
        self._retry_at: float | None = None
        self._save_at = math.inf
        self._offset = context.clock.now() - context.clock.monotonic()
        self._troubled: set[str] = set()
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._running: dict[str, dict[str, _Worker]] = defaultdict(dict)
        self._finished: deque[tuple[str, str, RunReport | None]] = deque()
        with contextlib.ExitStack() as stack:
            stack.enter_context(holding(self._book.state_dir, ENGINE, shared=True))
            self._sync()
            self._look()
            self._let_go = stack.pop_all().close
        context.poll(POLL, self._look, when=self._may_have_news)

    def on_mail(self, message: object) -> None:
        self._look()

    def on_end(self) -> None:
        """A run that is cut short here isn't marked as done, so the next start makes up for it."""
        try:
            deadline = time.monotonic() + 0.8
            workers = [worker for lane in self._running.values() for worker in lane.values()]
            for worker in workers:
                worker.abort.set()
            for worker in workers:
                worker.thread.join(max(deadline - time.monotonic(), 0))
            self._collect()
            if self._agenda.unsaved:
                self._sync()
            for id_ in list(self._troubled):
                self._report(id_, None)
        finally:
            self._let_go()

    def _may_have_news(self) -> bool:
        """It runs on another thread, and so only reads."""
        clock = self.actor_context.clock
        has_clock_moved = abs(clock.now() - clock.monotonic() - self._offset) > 1
        return has_clock_moved or self._needs_sync()

    def _needs_sync(self) -> bool:
        is_retry_due = time.monotonic() >= (self._retry_at or math.inf)
        return is_retry_due or self._file.stamp() != self._stamp

    def _look(self) -> None:
        clock, agenda = self.actor_context.clock, self._agenda
        offset, self._offset = self._offset, clock.now() - clock.monotonic()
        if offset - self._offset > 1:
            agenda.set_back(offset - self._offset, clock.now())
        self._collect()
        if self._needs_sync() or self._spec.book() is not self._book:
            self._sync()
        for entry in agenda.take_due(clock.now()):
            self._waiting[entry.pulse.type].append(entry.pulse.id)
        self._start_runs()
        try:
            self._announce()
        except StoreError as error:
            self._postpone(error)
        self._save_soon()
        if (delay := min(agenda.next_time() - clock.now(), self._save_at - clock.monotonic())) < math.inf:
            self._alarm.after(delay)

    def _save_soon(self) -> None:
        """A save rewrites every pulse, so where there are hundreds, runs that are close together share one."""
        if not self._agenda.unsaved or self._retry_at:
            return
        moment = self.actor_context.clock.monotonic()
        self._save_at = min(self._save_at, moment + min(len(self._agenda.records) // 100 * 0.2, 5))
        if self._save_at <= moment + 0.001:
            self._sync()

    def _start_runs(self) -> None:
        context = self.actor_context
        if context.stopping.is_set():
            return
        for lane, waiting in self._waiting.items():
            while waiting and len(self._running[lane]) < AT_ONCE:
                id_, now = waiting.popleft(), context.clock.now()
                if entry := self._agenda.runnable(id_, now):
                    abort = threading.Event()
                    thread = context.spawn(partial(self._work, entry, now, abort), self._after_work)
                    self._running[lane][id_] = _Worker(thread, abort)
                else:
                    self._agenda.release(id_, now)

    def _work(self, entry: PulseEntry, now: float, abort: threading.Event) -> None:
        """On a thread of its own. The report doesn't travel by mail, which a stop would drop."""
        report = self._book.runner.run(entry, now, abort, by_hand=entry.requested)
        was_cut_short = report.failed and (abort.is_set() or self.actor_context.stopping.is_set())
        self._finished.append((entry.pulse.type, entry.pulse.id, None if was_cut_short else report))

    def _stop_rejected(self) -> None:
        for lane in self._running.values():
            for id_, worker in lane.items():
                if self._agenda.is_rejected(id_):
                    worker.abort.set()

    def _after_work(self, _: None) -> None:
        if self._finished:
            self._look()

    def _collect(self) -> None:
        while self._finished:
            lane, id_, report = self._finished.popleft()
            self._running[lane].pop(id_).thread.join()
            update, alert = (report.update, report.alert) if report else (None, None)
            self._agenda.release(id_, self.actor_context.clock.now(), update, alert)

    def _announce(self) -> None:
        alerts = self._agenda.alerts
        while alerts:
            self._spec.record(alerts[0])
            self.actor_context.emit(alerts.pop(0))

    def _sync(self) -> None:
        """Save what has happened, and take in what others have written. If that fails, go on from memory."""
        self._book = self._spec.book()
        agenda, book = self._agenda, self._book
        self._stamp, self._save_at, self._retry_at = self._file.stamp(), math.inf, None
        try:
            self._announce()
            with self._file.edit(LOCK_WAIT) as records:
                latest = agenda.merged_into(book.reconciled(records))
                records.clear()
                records.update(latest)
        except StoreError as error:
            self._postpone(error)
            latest = agenda.merged_into(book.reconciled(self._best_known()))
        else:
            self._stamp = self._file.edited_stamp
            self.actor_context.health.report("pulses", "pulse.json")
            agenda.saved()
        agenda.load(latest, book.entry, self.actor_context.clock.now())
        self._stop_rejected()
        self._spec.unwatch(book.runner.logs.path_for(instruction, by_agent=False) for instruction in agenda.logs())

    def _best_known(self) -> dict[str, Record]:
        """A file that can't be written may still be read, though it may lack the declared pulses."""
        known = self._agenda.records
        try:
            return {
                id_: record for id_, record in known.items() if record.get("origin") == "config"
            } | self._file.read()
        except StoreError:
            return known

    def _postpone(self, error: StoreError) -> None:
        self._retry_at, self._save_at = self._retry_at or time.monotonic() + RETRY, math.inf
        self.actor_context.health.report("pulses", "pulse.json", "degraded", str(error))

    def _report(self, id_: str, trouble: str | None) -> None:
        """Only pulses in trouble are on the board, which a thousand healthy ones would swamp."""
        health = self.actor_context.health
        if trouble:
            self._troubled.add(id_)
            health.report("pulse", id_, "degraded", trouble)
        elif id_ in self._troubled:
            self._troubled.discard(id_)
            health.forget("pulse", id_)
