"""Looks at what sends no event: other processes' writes, the config's files, and the wall clock."""

import contextlib
import enum
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pulse_actors.actors import Actor
from pulse_actors.actors.health import DISK
from pulse_actors.client.access import Access
from pulse_actors.errors import DiskFull, StoreError
from pulse_actors.limits import HOUR
from pulse_actors.plan.model import Stamps, stamp
from pulse_actors.store.state import note_full
from pulse_actors.store.uptime import NOTE_PERIOD
from pulse_actors.text import span

log = logging.getLogger(__name__)

PERIOD = 0.5
JUMP = 5.0
"""The wall clock has jumped, or the machine has slept, when the two clocks drift this far apart."""


class News(enum.Enum):
    STORE_CHANGED = enum.auto()
    CHANGES_REOPENED = enum.auto()
    CLOCK_JUMPED = enum.auto()


@dataclass(frozen=True)
class HousekeeperSpec:
    access: Access
    reload: Callable[[], Stamps] | None
    """Applies the edited config, or reports why it can't. Returns the files that it read."""


class HousekeeperActor(Actor):
    """Emits `News`. Any mail makes it look now."""

    def on_begin(self, spec: HousekeeperSpec) -> None:
        context = self.actor_context
        self._spec, self._store = spec, spec.access.store
        self._version = self._health_version = -1
        # From the last time noted, so that a clock set back since then is a jump like any other.
        self._offset = max(context.clock.now(), self._store.marks.get("clock") or 0) - context.clock.monotonic()
        self._read = self._last_seen = spec.access.plan.stamps
        self._reloading: threading.Thread | None = None
        self._awake_since = context.clock.now(), context.clock.monotonic()
        self._keep_noting_uptime()
        context.poll(PERIOD, self._look, when=self._has_news)
        note_full(spec.access.plan.state_dir, not context.health.is_ok(*DISK))
        context.poll(1, self._check_room, when=lambda: not context.health.is_ok(*DISK))
        context.poll(5, self._check_presence, when=spec.access.check_present)
        context.call_later(60, self._prune)

    def on_mail(self, message: object) -> None:
        self._check_clock()
        self._check_store(force=True)
        self._save_health()

    def on_end(self) -> None:
        self._note_uptime()
        if self._reloading:
            self._reloading.join(1)

    def _has_news(self) -> bool:
        context = self.actor_context
        return (
            self._version != self._store.outside_version()
            or self._health_version != context.health.version
            or abs(context.clock.now() - context.clock.monotonic() - self._offset) > JUMP
            or (bool(self._spec.reload) and not self._read == self._last_seen == self._stamps())
        )

    def _stamps(self) -> Stamps:
        return {path: stamp(path) for path in self._read}

    def _look(self) -> None:
        self._check_clock()
        self._check_store()
        self._check_config()
        self._save_health()

    def _check_store(self, *, force: bool = False) -> None:
        before, self._version = self._version, self._store.outside_version()
        if before != self._version:
            self.actor_context.emit(News.STORE_CHANGED)
        for request in self._store.requests.oldest("resume", "log") if force or before != self._version else ():
            if request.kind == "log":
                log.info("%s", request.body["line"])
            else:
                self.actor_context.emit(News.CHANGES_REOPENED)
            self._store.requests.done(request)

    def _check_presence(self) -> None:
        try:
            self._spec.access.check_present()
        except StoreError as error:
            self.actor_context.health.report("store", "state folder", "down", str(error))

    def _check_room(self) -> None:
        health = self.actor_context.health
        if not health.is_ok(*DISK):
            has_room = self._store.has_room()
            note_full(self._spec.access.plan.state_dir, not has_room)
            if has_room:
                health.report(*DISK)

    def _check_clock(self) -> None:
        clock = self.actor_context.clock
        before, self._offset = self._offset, clock.now() - clock.monotonic()
        if abs(jump := self._offset - before) > JUMP:
            log.info("the machine slept, or its clock was moved, by %s", span(abs(jump)))
            self._note_uptime()
            self._awake_since = clock.now(), clock.monotonic()
            self._note_uptime()
            if jump < 0:
                self._store.follow_clock(jump, clock.now())
            self.actor_context.emit(News.CLOCK_JUMPED)

    def _check_config(self) -> None:
        """An edit is read once it has stood for a period, so that half a save never is."""
        before, self._last_seen = self._last_seen, self._stamps()
        if self._spec.reload and not self._reloading and before == self._last_seen != self._read:
            self._reloading = self.actor_context.spawn(self._spec.reload, self._reloaded)

    def _reloaded(self, read: Stamps) -> None:
        self._read, self._reloading = read, None
        self._save_health()

    def _save_health(self) -> None:
        health = self.actor_context.health
        if self._health_version != (version := health.version):
            with self._if_there_is_room():
                self._store.marks.put("health", "", health.snapshot())
                self._health_version = version

    @contextlib.contextmanager
    def _if_there_is_room(self) -> Iterator[None]:
        """This actor must outlast a full disk, since it is the one that reports it."""
        try:
            yield
        except DiskFull as error:
            self.actor_context.health.disk_full(error)

    def _keep_noting_uptime(self) -> None:
        self._note_uptime()
        self.actor_context.call_later(NOTE_PERIOD, self._keep_noting_uptime)

    def _note_uptime(self) -> None:
        start, monotonic = self._awake_since
        elapsed = self.actor_context.clock.monotonic()
        with contextlib.suppress(StoreError), self._if_there_is_room(), self._store.transaction():
            self._store.uptime.note(start, start + elapsed - monotonic)
            self._store.marks.put("clock", "", self._offset + elapsed)

    def _prune(self) -> None:
        context = self.actor_context
        now, retention = context.clock.now(), self._spec.access.plan.retention
        self._store.uptime.prune(now - retention)
        more = self._store.history.prune(now, retention)
        if not more:
            self._store.seen.prune(retention)
        context.call_later(0.1 if more else HOUR, self._prune)
