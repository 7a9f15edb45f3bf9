"""The base class of every source."""

import json
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, Protocol, final

from pydantic import SecretStr
from reactivex.abc import DisposableBase

from pulse_actors.actors import Clock
from pulse_actors.actors.plugins import Pluggable, Plugin
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Period
from pulse_actors.secrets import Secrets
from pulse_actors.sources import intake
from pulse_actors.sources.polling import Poller
from pulse_actors.sources.progress import Progress, Setup, hash_of_options
from pulse_actors.sources.status import SourceStatus
from pulse_actors.store import Store
from pulse_actors.store.journal import Observation
from pulse_actors.store.seen import Lifetime
from pulse_actors.text import printable

_UNCHANGED: Any = object()


class JournalWriter(Protocol):
    """The retina, as a source sees it."""

    store: Store
    unwatched: Container[str]
    secrets: Secrets

    @property
    def zone(self) -> tzinfo: ...

    def recording(self, *, durable: bool = False, quiet: bool = False) -> AbstractContextManager[list[Observation]]: ...

    def is_asked_for(self, event: SignalEvent) -> bool: ...

    def has_seen(self, observation: Observation) -> bool: ...

    def label(self, verdicts: Sequence[tuple[SignalEvent, bool]]) -> None: ...

    def pass_on(self, event: SignalEvent) -> None: ...


@dataclass(frozen=True)
class SourceSpec:
    plugin: "Plugin[SourceActor]"
    recorder: JournalWriter
    listed: bool = True
    """Whether `status` lists it while it works. The four built-in sources list their folders and pages instead."""
    sample: int | None = None
    """Set for a preview, which needs only this many of the newest items. A source with a long history heeds it."""


@dataclass(frozen=True)
class Sampling:
    """What `preview` asks of a source that lists its items itself."""

    size: int
    """How many of the newest items are wanted."""
    now: float
    is_watched: Callable[[SignalEvent], bool]
    warn: Callable[[str], None]
    fail: Callable[[str], None]
    """Like `warn`, for what the daemon would count as an outage."""
    stopping: threading.Event
    secrets: Secrets = field(default_factory=Secrets)


class SourceActor(Pluggable):
    """Subclass it and write `poll`, or start something in `open` that calls `emit`.

    `open`, `poll` and `close` run on the source's own thread, so they may block, and each may be `async def`. An
    exception in `open` or `poll` shows in `status`, and the call is tried again with backoff.
    """

    class Options(Pluggable.Options):
        interval: Period = 60
        backfill: bool = True
        """Whether what the very first poll finds is news. If not, it is recorded quietly."""

    entry_point_group = "pulse_actors.sources"
    traits: ClassVar[Traits] = Traits()
    source_spec: SourceSpec

    @classmethod
    def traits_for(cls, options: Any) -> Traits:
        """Override it if the traits depend on the options."""
        return cls.traits

    def poll(self) -> Iterable[SignalEvent] | AsyncIterable[SignalEvent] | Awaitable[object] | None:
        """Emit, return or yield what is new. It is called at the start, and then every `interval`."""
        return None

    @property
    def checkpoint(self) -> Any:
        """The JSON value that was last given to `emit`, also in an earlier run. It is None at first."""
        return json.loads(self.__progress.checkpoint)

    @cached_property
    def first_name(self) -> str:
        """Its name before any renaming of its table. A location that is made with it stays the same."""
        return self.__progress.first_name

    @property
    def zone(self) -> tzinfo:
        """The user's time zone: `timezone` in pulse.toml, or else the system's."""
        return self.source_spec.recorder.zone

    @cached_property
    def clock(self) -> Clock:
        """The topology's clock, which a test can replace."""
        return self.actor_context.clock

    def event(
        self,
        location: str,
        *,
        title: str | None = None,
        text: str | None = None,
        version: object = None,
        features: Mapping[str, Any] | None = None,
        delta_type: str = "created",
        magnitude: float = 1.0,
        timestamp: float | None = None,
        quiet: bool = False,
    ) -> SignalEvent:
        """An event of this source. Its timestamp is the present unless one is given.

        Without a version, an event that the previous poll made too keeps that one's timestamp, and so is a repeat.
        """
        version = None if version is None else str(version)
        features = dict(features or {})
        event = SignalEvent(self.name, location, delta_type, magnitude, 0, features, title, text, version, quiet)
        if timestamp is None:
            timestamp = self.actor_context.clock.now()
            if version is None and self.__poller.is_polling:
                with suppress(ValueError, RecursionError):  # It is unusable, which `emit` deals with.
                    identity = intake.identity(replace(event, source=self.__progress.first_name))
                    timestamp = self.__progress.first_seen(identity, timestamp)
        return replace(event, timestamp=timestamp)

    def gone(self, location: str) -> SignalEvent:
        """An event that says that an item is dealt with or no longer there. What waits about it is dropped."""
        return self.event(location, delta_type="deleted", quiet=True)

    def label(self, *verdicts: tuple[SignalEvent, bool]) -> None:
        """Teach the models whether each item was useful, as shown by what its owner did with it."""
        usable = [(each.event, useful) for event, useful in verdicts for each in self.__usable([event])]
        self.source_spec.recorder.label(usable)

    @final
    def emit(
        self,
        *events: SignalEvent,
        checkpoint: Any = _UNCHANGED,
        remember: Iterable[str] = (),
        lifetime: Lifetime = Lifetime.SCOPE,
        forget: Iterable[str] = (),
    ) -> None:
        """Record the events, the checkpoint and the keys to `remember` or `forget` in one transaction.

        Any thread may call it. All is on disk when it returns, and repeats are dropped. An unusable event is recorded
        as far as it can be read, and named in `status`. If it is all that was given, the caller may be about to delete
        its input, so InputError is raised too, though not when it is given again.
        """
        try:
            saved = None if checkpoint is _UNCHANGED else json.dumps(checkpoint, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"a checkpoint should be plain JSON: {error}") from None
        faults: list[str] = []
        usable = self.__usable(events, faults)
        is_alone = len(events) == 1 and saved is None and not remember
        objects = faults and is_alone and not any(map(self.source_spec.recorder.has_seen, usable))
        with self.__recording(saved) as observations:
            observations.extend(usable)
            self.__progress.forget(forget)
            self.__progress.remember(remember, lifetime, self.actor_context.clock.now())
        if objects:
            raise InputError(faults[0])

    def remembers(self, key: str) -> bool:
        """Whether `emit` was told to remember this key. Keys suit a set that is too large for a checkpoint."""
        return self.__progress.remembers(key)

    def standing(self, count: int) -> list[SignalEvent]:
        """The latest event of each of this source's newest items that have not gone, oldest first."""
        return self.source_spec.recorder.store.journal.latest_of(self.name, count)

    def last_event(self, location: str) -> SignalEvent | None:
        """The latest event of an item that is no deletion, for as long as history is kept."""
        spec = self.source_spec
        earlier = spec.recorder.store.journal.earlier(self.name, spec.plugin.secrets.hide(location))
        return next((event for event in earlier if event.delta_type != "deleted"), None)

    def set_aside(self, what: str, why: str) -> None:
        """Say in `status`, for a day, that one item was unusable and has been left out. Any thread may call it."""
        self.__status.set_aside(what, why)

    def warn(self, message: str) -> None:
        """Show a problem in `status` until a poll ends that has not warned. Any thread may call it."""
        self.__status.warn(message)

    def poll_soon(self) -> None:
        """Have `poll` called as soon as the source is free, unless it is backing off. Any thread may ask."""
        self.actor_context.slot.post(None)

    def call_later(self, delay: float, action: Callable[[], object]) -> DisposableBase:
        """Run `action` on the source's thread after `delay` seconds, even while polls fail. `dispose` cancels it."""
        return self.actor_context.call_later(delay, action)

    @classmethod
    def check_setup(cls, options: Any) -> str | None:
        """For `doctor`: try the options without using up any input, and say what was found or raise what is wrong.

        If it returns None, `doctor` polls a source that is `read_only` once, on state that it then throws away.
        """
        return None

    @classmethod
    def sample_items(cls, options: Any, sampling: Sampling) -> Iterable[SignalEvent] | None:
        """For `preview`: what is there now, oldest first. If it returns None, the source is polled with `backfill`."""
        return None

    @classmethod
    def example(cls, options: Any, store: Store, location: str, now: float) -> SignalEvent | None:
        """The event that a change at `location` would be, if that is written like this source's locations."""
        return None

    @classmethod
    def remark(cls, options: Any, store: Store, event: SignalEvent, *, seen: bool) -> str | None:
        """What `why` should add about the event's location. `seen` is false if the event is only an example."""
        return None

    @classmethod
    def blind_spot(cls, options: Any, event: SignalEvent) -> str | None:
        """Why this source would never report such an event, if that is so."""
        return None

    @final
    def on_begin(self, spec: SourceSpec) -> None:
        spec.plugin.equip(self)
        self.source_spec = spec
        self.__progress = Progress(spec.recorder.store, self.name, setup_of(spec.plugin))
        sightings = spec.recorder.store.sightings
        self.__status = SourceStatus(self.actor_context, self.name, spec.plugin.secrets, sightings, listed=spec.listed)
        self.__poller = Poller(self, self.__progress, self.__status, self.__record)
        self.__poller.look_if_due()

    @final
    def on_mail(self, message: object) -> None:
        """None asks for a poll unless the source is backing off, and any other message insists."""
        if message or not self.__poller.is_backing_off:
            self.__poller.look()

    @final
    def on_end(self) -> None:
        self.__poller.stop()

    def __record(self, events: Iterable[SignalEvent]) -> None:
        usable = self.__usable(events)
        with self.__recording() as observations:
            observations.extend(usable)

    @contextmanager
    def __recording(self, checkpoint: str | None = None) -> Iterator[list[Observation]]:
        is_old = not (self.options.backfill or self.__progress.has_looked) and self.__poller.is_polling
        with self.__progress.lock:
            with self.source_spec.recorder.recording(durable=True, quiet=is_old) as observations:
                yield observations
                self.__progress.save(checkpoint)
            self.__progress.committed(checkpoint)
        self.__status.has_emitted = True

    def __usable(self, events: Iterable[SignalEvent], faults: list[str] | None = None) -> list[Observation]:
        """What can be recorded of the events. What is wrong with any goes to `status` and to `faults`."""
        usable, secrets = [], self.source_spec.plugin.secrets
        for event in events:
            try:
                if not isinstance(event, SignalEvent):
                    raise InputError("it is not a SignalEvent")
                hashed_as = self.__progress.first_name if event.source == self.name else event.source
                usable.append(intake.observed(event, secrets, as_source=hashed_as))
            except (ValueError, RecursionError) as error:  # Besides InputError, these come of values too big to print.
                if isinstance(event, SignalEvent):
                    usable.append(intake.salvaged(event, self.name, secrets, self.actor_context.clock.now()))
                    what = printable(usable[-1].event.location, 100)
                    self.__status.set_aside(f"part of {what}", str(error))
                else:
                    what = f"a {type(event).__name__}"
                    self.__status.set_aside(what, str(error))
                if faults is not None:
                    faults.append(f"can't emit {what}: {error}")
        return usable


def traits_of(plugin: "Plugin[SourceActor]") -> Traits:
    return plugin.actor.traits_for(plugin.options)


def setup_of(plugin: "Plugin[SourceActor]") -> Setup:
    classes = tuple(base.__name__ for base in plugin.actor.__mro__ if issubclass(base, SourceActor))
    scope = [getattr(plugin.options, key) for key in traits_of(plugin).scope]
    own = [value for key, value in plugin.options if key not in SourceActor.Options.model_fields]
    own = [] if scope else [value for value in own if not isinstance(value, SecretStr)]
    return Setup(classes, hash_of_options(scope) if scope else "", hash_of_options(own))
