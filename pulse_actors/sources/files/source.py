"""The file source. One actor watches all folders, except that a folder which has hung gets an actor to itself."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from pulse_actors.actors import ChildSpec, Slot
from pulse_actors.messages import SignalEvent, file_event
from pulse_actors.paths import is_under
from pulse_actors.sources.base import Sampling, SourceActor
from pulse_actors.sources.files import disk
from pulse_actors.sources.files.baseline import Baseline
from pulse_actors.sources.files.folders import FoldersActor, FoldersSpec
from pulse_actors.sources.files.ignore import Ignore
from pulse_actors.sources.files.options import FileOptions
from pulse_actors.sources.files.preview import newest_files
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.store import Store
from pulse_actors.text import printable

STALLED = 3.0
"""A folder counts as hung when one call to its file system has taken this many seconds."""
_HUNG = "its file system does not answer"


class FileSource(SourceActor):
    class Options(SourceActor.Options):
        settings: FileOptions
        roots: frozenset[str]
        own: frozenset[str] = frozenset()
        """Pulse's own files and folders."""
        dormant: frozenset[str] = frozenset()
        """The roots of modules that a host may register again. Their index is kept."""
        read: tuple[FilesystemPrior, ...] = ()
        """Those of the modules that read."""
        followed: tuple[FilesystemPrior, ...] = ()
        """Those of the modules that have a rule with a date."""

    traits = FilesystemPrior.traits

    def open(self) -> None:
        """Return once every folder that answers has been scanned."""
        Baseline(self.source_spec.recorder.store, self.options.settings.ignore).follow_renames(self.options.roots)
        self._shared_roots = self.options.roots
        self._shared = self._start("folders", self._shared_roots)
        self._isolated: list[Slot] = []
        self._hung: dict[Slot, str] = {}
        self._is_fresh = True
        while not (self._shared.tried.wait(0.05) or self.stopping.is_set()):
            self._check()
        self.actor_context.poll(2, self._check, when=self._may_have_stalled)

    def poll(self) -> None:
        if not self._is_fresh:
            for slot in (self._shared, *self._isolated):
                slot.post(None)
        self._is_fresh = False

    def close(self) -> None:
        health = self.actor_context.health
        for slot in (self._shared, *self._isolated):
            slot.close()
        for slot in (self._shared, *self._isolated):
            slot.join(0 if slot in self._hung else 1)
            health.forget("actor", slot.name)
        for root in self.options.roots:
            health.forget("root", root)

    def _start(self, name: str, roots: frozenset[str], *, may_hang: bool = False) -> Slot:
        options = self.options
        spec = FoldersSpec(
            roots,
            options.roots,
            options.settings,
            self.source_spec.recorder,
            options.own,
            options.dormant,
            options.read,
            options.followed,
        )
        slot = Slot(
            f"source/{self.name}/{name}", ChildSpec(FoldersActor, spec, may_hang), self.actor_context.slot.runtime
        )
        slot.start()
        return slot

    def _may_have_stalled(self) -> bool:
        return bool(self._hung) or any(map(self._stalled_root, (self._shared, *self._isolated)))

    def _check(self) -> None:
        """A thread can't be taken out of a system call, so the actor that is stuck is left behind and replaced."""
        if root := self._stalled_root(self._shared):
            self._shared.close()
            self._shared_roots -= {root}
            self._shared = self._start("folders", self._shared_roots)
            self._isolated.append(self._start(root, frozenset([root]), may_hang=True))
        for slot in self._isolated:
            if root := self._stalled_root(slot):
                self._hung[slot] = root
                self.actor_context.health.report("root", root, "degraded", _HUNG)
                self.source_spec.recorder.store.sightings.note_look(root, self.clock.now(), _HUNG)
            elif self._hung.pop(slot, None):
                slot.post(None)

    def _stalled_root(self, slot: Slot) -> str | None:
        path, since = disk.calls.get(slot.thread.ident if slot.thread else None, ("", time.monotonic()))
        return _root_of(self.options, path) if time.monotonic() - since > STALLED else None

    @classmethod
    def sample_items(cls, options: Options, sampling: Sampling) -> Iterator[SignalEvent]:
        roots = {root: Ignore(root, options.settings.ignore, options.own) for root in sorted(options.roots)}
        return newest_files(roots, options.read, sampling)

    @classmethod
    def example(cls, options: Options, store: Store, location: str, now: float) -> SignalEvent | None:
        stat = None
        with suppress(OSError):
            stat = disk.stat_of(location)
        return file_event(location, "created", stat.size if stat else 0, now)

    @classmethod
    def remark(cls, options: Options, store: Store, event: SignalEvent, *, seen: bool) -> str | None:
        if not seen and store.files.get(event.location):
            return "no change has been seen here: the file was there before its folder was watched"
        return (unread := event.features.get("unread")) and printable(f"it was judged by its name: {unread}")

    @classmethod
    def blind_spot(cls, options: Options, event: SignalEvent) -> str | None:
        if not (root := _root_of(options, event.location)):
            return "it is in no watched folder or namespace"
        if os.path.islink(event.location) or os.path.isdir(event.location):
            return "it is a folder or a symlink, and only files count"
        if Ignore(root, options.settings.ignore, options.own).file(event.location):
            return "it is ignored, as a temporary or tool's file or by [retina] ignore"
        return None


def _root_of(options: FileSource.Options, path: str) -> str | None:
    return max((root for root in options.roots if is_under(path, root)), key=len, default=None)
