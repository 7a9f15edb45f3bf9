"""What `status` says about one source."""

from reactivex.abc import DisposableBase
from reactivex.disposable import SerialDisposable

from pulse_actors.actors.actor import Context
from pulse_actors.limits import DAY
from pulse_actors.secrets import Secrets
from pulse_actors.store.sightings import Sightings
from pulse_actors.text import printable, span

HANGING = 120.0
"""Each time that a poll has neither returned nor emitted for this many seconds counts as a look that has failed."""


class SourceStatus:
    """Any thread may use it. A source that is not `listed` shows only while something is wrong with it."""

    def __init__(self, context: Context, name: str, secrets: Secrets, sightings: Sightings, *, listed: bool) -> None:
        self._context, self._name, self._secrets, self._sightings = context, name, secrets, sightings
        self._listed = listed
        self._failure = self._warning = self._set_aside = ""
        self._set_aside_until = 0.0
        self.has_emitted = False

    def begin_look(self) -> DisposableBase:
        """Returns the watchdog, which is to be disposed of when the look ends."""
        self._warning, self.has_emitted, watchdog = "", False, SerialDisposable()

        def ring() -> None:
            if not (watchdog.is_disposed or self._context.stopping.is_set()):
                self.end_look("" if self.has_emitted else f"a poll has not returned after {span(HANGING)}")
                self.has_emitted = False
                watchdog.disposable = self._context.clock.call_later(HANGING, ring)

        watchdog.disposable = self._context.clock.call_later(HANGING, ring)
        return watchdog

    def end_look(self, failure: str) -> None:
        """`failure` is empty if the look has worked."""
        self._failure = failure
        if self._listed and not self._context.stopping.is_set():
            self._sightings.note_look(self._name, self._context.clock.now(), failure)
        self._report()

    def warn(self, message: str) -> None:
        self._warning = message
        self._report()

    def set_aside(self, what: str, why: str) -> None:
        self._set_aside = f"set aside {printable(what, 100)}: {why}"
        self._set_aside_until = self._context.clock.monotonic() + DAY
        self._report()

    def _report(self) -> None:
        context = self._context
        set_aside = self._set_aside if context.clock.monotonic() < self._set_aside_until else ""
        detail = self._secrets.hide("; ".join(filter(None, (self._failure, self._warning, set_aside))))
        if context.stopping.is_set():
            return
        if detail or self._listed:
            context.health.report("source", self._name, "degraded" if detail else "ok", detail)
        else:
            context.health.forget("source", self._name)
