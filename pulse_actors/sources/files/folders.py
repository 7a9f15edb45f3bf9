"""The actor that watches some folders. An event is only a hint; a scan finds whatever the hints missed."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from reactivex import Subject

from pulse_actors.actors import Actor, Alarm
from pulse_actors.actors.operators import Settled, settle
from pulse_actors.messages import SignalEvent, file_event
from pulse_actors.sources.base import JournalWriter
from pulse_actors.sources.files import digests, disk
from pulse_actors.sources.files.baseline import Baseline
from pulse_actors.sources.files.detector import ChangeDetector, Suspicion
from pulse_actors.sources.files.hints import HintBox
from pulse_actors.sources.files.ignore import Ignore
from pulse_actors.sources.files.options import FileOptions
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.sources.files.reading import FileReader
from pulse_actors.sources.files.roots import Difference, Root, RootContext
from pulse_actors.sources.files.watchers import system_watcher
from pulse_actors.store.files import Stat
from pulse_actors.store.journal import Observation

CHUNK = 500
OUTAGE_LOOKS = 60.0
"""An outage is measured between looks, so a folder that is away is noted this often."""


@dataclass(frozen=True)
class FoldersSpec:
    roots: frozenset[str]
    all_roots: frozenset[str]
    """Those of other actors too, which this one must not enter."""
    options: FileOptions
    recorder: JournalWriter
    own: frozenset[str]
    dormant: frozenset[str]
    read: tuple[FilesystemPrior, ...]
    followed: tuple[FilesystemPrior, ...]


class FoldersActor(Actor):
    """Any mail makes it scan every root."""

    def on_begin(self, spec: FoldersSpec) -> None:
        context, options, store = self.actor_context, spec.options, spec.recorder.store
        self._spec = spec
        store.files.forget_unsettled()  # The first scan marks them anew, and their wait starts again.
        self._hints = HintBox(lambda: context.call(self._take_hints))
        self._reader = FileReader(store, spec.read, context)
        self._detector = ChangeDetector(store.files, context.clock, options.still_changing, self, self._reader)
        self._watched: Subject[Iterable[str]] = Subject()
        self._polled: Subject[Iterable[str]] = Subject()
        for paths, quiet in ((self._watched, options.debounce), (self._polled, max(3 * options.debounce, 1.0))):
            paths.pipe(settle(max(quiet, 0.01), options.still_changing, context.scheduler)).subscribe(self._settled)
        baseline = Baseline(store, options.ignore)
        self._watcher = system_watcher(self._hints)
        around = RootContext(store.files, baseline, self._watcher, spec.all_roots, context.stopping.is_set)
        self._roots = {
            path: Root(
                path,
                Ignore(path, options.ignore, spec.own),
                around,
                always_poll=options.polls(path),
            )
            for path in sorted(spec.roots)
        }
        self._outage_alarm = Alarm(context, self._note_outages)
        self._scanned: dict[str, float] = {}
        try:
            self._scan_all()
            if not context.stopping.is_set():  # only now, since a former root shows what a new one has had covered
                baseline.forget_others(spec.all_roots | spec.dormant)
            self._record_followed_files()
            self._read_old_files(0.2)
            self._reader.read_baseline(self._root_of)
        except BaseException:
            self._watcher.close()
            raise
        context.poll(options.rescan, self._scan_all)
        context.poll(2, self._check_roots)

    def on_mail(self, message: object) -> None:
        self._watcher.flush()  # A hint that came after the scan would start its file's wait again.
        self._take_hints()
        self._scan_all()

    def on_end(self) -> None:
        self._reader.close()
        self._watcher.close()

    def stat_of(self, path: str) -> Stat | None:
        """After a rename of letter case alone, a Mac still finds the file by its old name, and this doesn't."""
        root = self._root_of(path)
        return None if root and disk.as_on_disk(path, root.path) != path else disk.stat_of(path)

    def is_available(self, path: str) -> bool:
        root = self._root_of(path)
        return bool(root and root.is_available() and not root.is_unmounted(path))

    def is_asked_for(self, event: SignalEvent) -> bool:
        return self._spec.recorder.is_asked_for(event)

    def _scan_all(self) -> None:
        self._detector.moves.forget_old(self.actor_context.clock.monotonic())
        for root in self._roots.values():
            self._scan(root)

    def _check_roots(self) -> None:
        for root in self._roots.values():
            if root.needs_scan():
                self._scan(root)
                self._read_old_files(0.05)
            elif root.polled and time.monotonic() - self._scanned[root.path] >= root.poll_period:
                self._scan(root, rewatch=False)

    def _scan(self, root: Root, *, rewatch: bool = True) -> None:
        self._suspect(root, root.scan(rewatch=rewatch))
        self._scanned[root.path] = time.monotonic()

    def _suspect(self, root: Root, differences: Iterable[Difference]) -> None:
        suspicions = [Suspicion(path, stat) for path, stat in differences if path not in self._detector]
        self._detector.note(suspicions)
        paths = [suspicion.path for suspicion in suspicions]
        self._await(self._polled if root.polled else self._watched, paths)
        detail = root.trouble or ("polled" if root.polled else "")
        self.actor_context.health.report("root", root.path, "degraded" if root.trouble else "ok", detail)
        self._note_look(root)

    def _note_look(self, root: Root) -> None:
        """A folder that stays away is an outage, as a source that keeps failing is."""
        self._spec.recorder.store.sightings.note_look(root.path, self.actor_context.clock.now(), root.outage)
        if root.outage:
            self._outage_alarm.after(OUTAGE_LOOKS)

    def _note_outages(self) -> None:
        for root in self._roots.values():
            if root.outage:
                self._note_look(root)

    def _await(self, settling: Subject[Iterable[str]], paths: list[str]) -> None:
        """Look at these paths again once they are quiet."""
        stirred, self._detector.stirred = self._detector.stirred, []
        if stirred:
            self._spec.recorder.store.files.mark_unsettled(stirred, self.actor_context.clock.now())
        settling.on_next(paths)

    def _take_hints(self) -> None:
        if not (hints := self._hints.take()):
            return
        suspicions = []
        for path, hint in hints.files.items():
            if (root := self._root_of(path.rpartition(os.sep)[0])) and not root.ignore.file(path):
                try:
                    if (spelled := disk.as_on_disk(path, root.path)) != path:
                        suspicions.append(Suspicion(path, None, hint))
                    suspicions.append(Suspicion(spelled, disk.stat_of(spelled), hint))
                except OSError:  # Its folder has become unreadable. A scan finds it when that ends.
                    continue
        self._detector.note(suspicions)
        self._await(self._watched, [suspicion.path for suspicion in suspicions])
        if hints.lost:
            self._detector.distrust_hints()
            self._scan_all()
        for folder in () if hints.lost else hints.folders:
            root = self._root_of(folder)
            if root and (folder == root.path or os.path.dirname(folder) not in hints.folders):
                self._suspect(root, root.scan() if root.needs_scan() else root.scan_below(folder))
        # The box stays quiet until it is found empty, so a storm is taken in gulps.
        self.actor_context.call_later(0.01, self._take_hints, real=True)

    def _settled(self, settled: Settled[str]) -> None:
        for keys, restless in ((settled.quiet, False), (settled.restless, True)):
            paths = self._detector.arrivals_first(keys)
            for start in range(0, len(paths), CHUNK):
                self._inspect(paths[start : start + CHUNK], restless)

    def _inspect(self, paths: list[str], restless: bool) -> None:
        context, recorder = self.actor_context, self._spec.recorder
        self._detector.departures_lag = any(root.polled for root in self._roots.values())
        findings = self._detector.inspect(takewhile(lambda _: not context.stopping.is_set(), paths), restless=restless)
        if context.stopping.is_set():  # Another actor may have taken over, and the next scan finds these again.
            return
        with recorder.recording() as observations:
            recorder.store.files.put(findings.versions.items())
            recorder.store.files.remove(findings.removed)
            recorder.store.files.mark_settled(findings.settled)
            for old, new in findings.hashed:
                recorder.store.journal.replace_digest(old.subject, old.digest, new.digest)
            watched = (each for each in findings.observations if each.event.location not in recorder.unwatched)
            observations.extend(self._reader.describe(watched))
        self._reader.release([*findings.restless, *(path for path in paths if path not in self._detector)])
        for path in findings.unsettled:
            root = self._root_of(path)
            self._await(self._polled if root and root.polled else self._watched, [path])

    def _record_followed_files(self) -> None:
        """A file that was there before its folder was watched has no event, and a follow-up needs one to count from."""
        recorder, now, followed = self._spec.recorder, self.actor_context.clock.now(), self._spec.followed
        folders = {folder for prior in followed for folder in prior.watch_directories} & self._roots.keys()
        paths = sorted({path for folder in folders for path in recorder.store.files.without_events(folder)})
        paths = [path for path in paths if any(prior.watches(path) for prior in followed)]
        for start in range(0, len(paths), CHUNK):
            with recorder.recording(quiet=True) as observations:
                for path, known in recorder.store.files.get_many(paths[start : start + CHUNK]).items():
                    event = file_event(path, "created", known.stat.size, now)
                    observations.append(Observation(event, known.digest, known.subject))

    def _read_old_files(self, budget: float) -> None:
        """Hash the baseline a slice at a time, so that saving one of its files unchanged is no change."""
        index, deadline = self._spec.recorder.store.files, time.monotonic() + budget
        for root in self._roots.values():
            while (paths := index.unread(root.path, CHUNK)) and root.is_available():
                versions = []
                for path in takewhile(lambda _: time.monotonic() < deadline, paths):
                    if known := index.get(path):
                        digest = digests.digest_of(path, known.stat) or digests.stand_in(known.stat)
                        versions.append((path, known._replace(digest=digest)))
                if self.actor_context.stopping.is_set():
                    return
                index.put(versions)
                if time.monotonic() >= deadline:
                    self.actor_context.call_later(0.02, lambda: self._read_old_files(0.03), real=True)
                    return

    def _root_of(self, path: str) -> Root | None:
        while path and path not in self._spec.all_roots:
            path = path.rpartition(os.sep)[0]
        return self._roots.get(path or os.sep)
