"""PulseRegistry: the whole topology, embedded in a host."""

import asyncio
import contextlib
import dataclasses
import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from reactivex import Observable

from pulse_actors import plan
from pulse_actors.actors import Clock, plugins
from pulse_actors.actors.plugins import P, Plugin
from pulse_actors.client import PulseClient
from pulse_actors.client.access import Access
from pulse_actors.client.calls.signals import checked_event
from pulse_actors.errors import ConfigError, InputError, collected
from pulse_actors.fingerprints.schema import BUILT_IN_TRAITS
from pulse_actors.messages import EscalationDecision, RelevanceScore, ScopedQuestion, SignalEvent
from pulse_actors.messages.events import EXCERPT
from pulse_actors.options import absolute
from pulse_actors.plan.loading import checked_fingerprint
from pulse_actors.plan.model import Stamps
from pulse_actors.plan.tables import compiled, is_compiled
from pulse_actors.plan.wiring import Additions
from pulse_actors.sinks import SinkActor
from pulse_actors.sinks.handler import Handler, HandlerSink
from pulse_actors.sinks.queue import QueueSink
from pulse_actors.sources.base import SourceActor
from pulse_actors.text import printable, suggestion
from pulse_actors.topology import Topology, membership
from pulse_actors.topology.observers import Streams
from pulse_actors.topology.stream import QUESTIONS, claim_each

log = logging.getLogger(__name__)

H = TypeVar("H", bound=Handler)


class PulseRegistry(PulseClient):
    """A client that also runs the topology, from `start` to `stop`.

    `watch_dirs` and `threshold` serve modules that name no folder or threshold of their own. Without a
    `state_dir`, what it has seen and learned lasts only as long as the registry does.
    """

    def __init__(
        self,
        watch_dirs: Iterable[str | os.PathLike[str]] = (),
        *,
        threshold: float = 0.65,
        state_dir: str | os.PathLike[str] | None = None,
        clock: Clock | None = None,
        _plan: plan.Plan | None = None,
        _unwatched: tuple[Path, ...] = (),
    ) -> None:
        if not 0 <= threshold <= 1:
            raise InputError("threshold should be between 0 and 1")
        super().__init__(_plan or plan.Plan(state_dir=self._state_dir(state_dir), base=Path.cwd()))
        self._folders = tuple(map(absolute, [watch_dirs] if isinstance(watch_dirs, str | os.PathLike) else watch_dirs))
        self._threshold = threshold
        self._clock = clock
        self._file = self._plan
        self._added = Additions(unwatched=_unwatched)
        self._changing = threading.RLock()
        self._streams = Streams()
        self._topology: Topology | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._started_at: float | None = None

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str] = "pulse.toml", *, clock: Clock | None = None) -> Self:
        """Raises ConfigError. Sinks and routes are checked at `start`, and later edits apply while it runs."""
        return cls(clock=clock, _plan=plan.load(path))

    # What the topology is made of. All of it may change while it runs.

    def register_module(self, module_id: str, fingerprint: Mapping[str, Any]) -> None:
        """Add a module, or replace the one with this id. While running, it misses nothing once this returns."""
        if not isinstance(fingerprint, Mapping):
            raise ConfigError([printable(f"module {module_id}: its fingerprint should be a dict")])
        given = {"default_threshold": self._threshold, **fingerprint, "module_id": module_id}
        module = checked_fingerprint(given, where=f"module {module_id}: ", base=self._plan.base, folders=self._folders)
        with self._changing:
            self._change(modules={**self._added.modules, module.module_id: module})

    def unregister_module(self, module_id: str) -> None:
        """Forget a module that was registered in code, in this run or an earlier one."""
        with self._changing:
            store, modules = self._access.store, dict(self._added.modules)
            if not (modules.pop(module_id, None) or (store.marks.get("module", module_id) or {}).get("in_code")):
                raise InputError(printable(f"no module {module_id!r} was registered{suggestion(module_id, modules)}"))
            membership.forget(store, module_id)
            self._change(modules=modules)

    def add_sink(self, name: str, sink: type[SinkActor] | str, /, **options: Any) -> None:
        """`sink` is a class, or a `type` as in pulse.toml. The options are those of its table."""
        plugin = self._load(SinkActor, name, options | {"type": sink}, f"sinks.{name}")
        with self._changing:
            self._change(sinks={**self._added.sinks, name: plugin})

    def add_source(self, name: str, source: type[SourceActor] | str, /, **options: Any) -> None:
        if name in BUILT_IN_TRAITS:
            raise ConfigError([f"sources.{name}: this is a built-in source; choose another name"])
        table, where = options | {"type": source}, f"sources.{name}"
        with self._changing:
            sources = {other: plugin for other, plugin in self._added.sources.items() if other != name}
            priors = {other: prior for other, prior in self._added.source_priors.items() if other != name}
            if is_compiled(table):
                priors[name] = compiled(table, where=where, base=self._plan.base)
            else:
                sources[name] = self._load(SourceActor, name, table, where)
            self._change(sources=sources, source_priors=priors)

    def on_escalation(self, handler: H, *, excerpt: int = EXCERPT) -> H:
        """Call `handler` with an EscalationDecision for each wake, again if it raises. It may return an Outcome.

        A function runs on a thread of its own. A coroutine function runs on the event loop that the registry
        was started from. Undelivered wakes are kept by the order of registration. `excerpt` is as for any sink.
        """
        if not callable(handler):
            raise InputError("on_escalation takes a function")
        self._note_loop()
        with self._changing:
            number = len(self._added.listeners.keys() - {QUESTIONS}) + 1
            self._listen(
                f"on_escalation({number})", HandlerSink, handler=handler, excerpt=excerpt, loop=lambda: self._loop
            )
        return handler

    def questions(self) -> AsyncIterator[ScopedQuestion]:
        """Every wake since `start`, until `stop`. One is acknowledged by its outcome or by the next iteration."""
        with self._changing:
            if QUESTIONS not in self._added.listeners:
                self._listen(QUESTIONS, QueueSink)
                if self._topology and self._started_at:
                    self._topology.access.store.outbox.adopt(QUESTIONS, self._started_at)
        return claim_each(
            lambda: topology.access if (topology := self._topology) else None,
            lambda: self._started_at is not None and not self._topology,
            self._streams.claimable.observable,
        )

    # Signals in and out

    def emit(self, event: SignalEvent | Mapping[str, Any]) -> None:
        if topology := self._topology:
            topology.recorder.record(checked_event(event, topology.access.now()))
        else:
            super().emit(event)

    @property
    def events(self) -> Observable[SignalEvent]:
        """What the retina sees, ticks included. The three observables call their subscribers on one thread."""
        return self._streams.events.observable

    @property
    def scores(self) -> Observable[RelevanceScore]:
        return self._streams.scores.observable

    @property
    def decisions(self) -> Observable[EscalationDecision]:
        """A yes for each wake, and a no for each change that is stopped."""
        return self._streams.decisions.observable

    # The life cycle

    def start(self) -> None:
        """Returns once no change would be missed. Raises ConfigError or StoreError, and then nothing runs."""
        self._note_loop()
        with self._changing:
            if self._topology:
                return
            wiring = plan.wire(self._file, self._added)
            super().close()
            access = Access(wiring.plan, self._clock, owner=True)
            self._started_at = access.now()
            topology = self._topology = Topology(access, self._clock, self._streams, self._reload)
            try:
                topology.start(wiring)
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """Takes under two seconds. Whatever is undecided or undelivered is taken up at the next start."""
        topology, self._topology = self._topology, None
        if topology:
            topology.stop()
            self._streams.claimable.publish([None])

    def close(self) -> None:
        self.stop()
        super().close()

    def __enter__(self) -> Self:
        self.start()
        return self

    async def __aenter__(self) -> Self:
        self._note_loop()
        starting = asyncio.ensure_future(asyncio.to_thread(self.start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.wait([starting])
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def _state_dir(self, given: str | os.PathLike[str] | None) -> Path:
        if given is not None:
            return Path(absolute(given))
        folder = tempfile.mkdtemp(prefix="pulse-actors-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        log.warning("no state_dir was given, so state is kept in the temporary folder %s and won't last", folder)
        return Path(folder)

    def _note_loop(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    def _load(self, kind: type[P], name: str, table: Mapping[str, Any], where: str) -> Plugin[P]:
        return plugins.load(kind, name, table, where=where, base=self._plan.base, secrets=self._plan.secrets)

    def _listen(self, name: str, sink: type[SinkActor], **options: Any) -> None:
        plugin = self._load(SinkActor, name, options | {"type": sink}, name)
        self._change(listeners={**self._added.listeners, name: plugin})

    def _change(self, file: plan.Plan | None = None, **additions: Any) -> None:
        file, added = file or self._file, dataclasses.replace(self._added, **additions)
        if topology := self._topology:
            wiring = plan.wire(file, added)
            self._file, self._added, self._plan = file, added, wiring.plan
            topology.apply(wiring)
        else:
            self._file, self._added = file, added
            source_priors = {**file.source_priors, **added.source_priors}
            self._plan = dataclasses.replace(file.with_modules(added.modules.values()), source_priors=source_priors)

    def _reload(self) -> Stamps:
        assert self._file.path
        edited, problems = plan.read(self._file.path)
        if not problems and edited.state_dir != self._file.state_dir:
            problems.append(f"{edited.where}state_dir: a change takes a restart")
        with self._changing, collected(problems):
            if not problems:
                zone = f", with the time zone {edited.zone}" if edited.timezone != self._file.timezone else ""
                self._change(edited)
                log.info("applied the edit to %s%s", printable(str(edited.path)), zone)
        if topology := self._topology:
            detail = (
                "the edit was not applied, and Pulse runs on with the config as it was: " + "; ".join(problems)
                if problems
                else ""
            )
            topology.health.report("config", str(edited.path), "degraded" if problems else "ok", detail)
        return edited.stamps

    @property
    def _access(self) -> Access:
        topology = self._topology
        return topology.access if topology else super()._access

    def _follow_file(self) -> None:
        """A running topology follows the file itself."""

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Access]:
        yield self._access
        if topology := self._topology:
            topology.poke()
