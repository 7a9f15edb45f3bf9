"""`type = "maildir"`: the messages that arrive in a Maildir."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pulse_actors.errors import SourceError
from pulse_actors.options import FilePath
from pulse_actors.sources.listener import TICK, Listener
from pulse_actors.sources.mail.base import TRAITS, MailSource
from pulse_actors.sources.mail.folders import Role, by_usual_name
from pulse_actors.sources.mail.maildir_folder import MaildirFolder, messages_in, stamp_of
from pulse_actors.text import count

BATCH = 2_000


class MaildirSource(MailSource):
    """It remembers each file's name without the flags, so that no file is read twice.

    The first look takes only the names. Later polls read those files in batches, to remember their identities too,
    and then learn from the last months. The checkpoint says which of the two has been done.
    """

    class Options(MailSource.Options):
        path: FilePath

    traits = replace(TRAITS, scope=("path",))
    key_feature = "path"

    @classmethod
    def check_setup(cls, options: Options) -> str:
        found = f"{options.path} holds {_size(options.path)}"
        if sent := _other_maildirs(options).get(Role.SENT):
            return f"{found}; {sent} holds {_size(sent)} of yours"
        return found if options.sent is False else f"{found}; it found no Sent folder, so no sender counts as known"

    def open(self) -> None:
        super().open()
        self._folders = {Role.WATCHED: MaildirFolder(self.options.path, self.warn)}
        self._known: set[int] = set()
        """Hashes of names that are remembered, which spare a listing from asking the store about each."""
        self._unindexed: list[str] | None = None
        self._listener = Listener(self.name, self._listen)
        self._listener.start()

    def close(self) -> None:
        self._listener.stop()
        for folder in self._folders.values():
            folder.close()

    def poll(self) -> None:
        if self.checkpoint is None:
            old = [name for name, _ in messages_in(self.options.path) if not self.options.backfill]
            self.emit(checkpoint={"indexed": not old}, remember=old)
            if not self.options.backfill:
                self.poll_soon()
                return
        self._find_other_folders()
        try:
            for role in self._folders.keys() & {Role.SENT, Role.JUNK}:
                self._read_other(role)
            self._report_new(self._folders[Role.WATCHED])
            if not self.stopping.is_set():
                self.follow(self._folders[Role.WATCHED])
        except BaseException:
            for folder in self._folders.values():
                folder.list_next_time()
            raise
        if not self.checkpoint["indexed"]:
            self._index_some(self._folders[Role.WATCHED])
        elif not self.checkpoint.get("has_learned") and self.learn_some(self._folders):
            self.emit(checkpoint=self.checkpoint | {"has_learned": True})

    def _find_other_folders(self) -> None:
        """A mail program makes the Sent and Junk folders when it first needs them."""
        paths = {Role.WATCHED: self.options.path} | _other_maildirs(self.options)
        for role, folder in list(self._folders.items()):
            if paths.get(role) != folder.path:
                self._folders.pop(role).close()
        for role in paths.keys() - self._folders.keys():
            self._folders[role] = MaildirFolder(paths[role], self.warn)

    def _read_other(self, role: Role) -> None:
        folder, take = self._folders[role], self.take_sent if role is Role.SENT else self.take_junk
        try:
            new = self._unknown({f"{role}/{name}": path for name, path in folder.look().items()})
        except SourceError as error:
            self.warn(str(error))
            return
        while new and not self.stopping.is_set():
            names = {path: name for name, path in new[:100]}
            del new[:100]
            messages = folder.headers(list(names))
            self.emit(remember=[*take(messages), *(names[stored.key] for stored in messages)])

    def _report_new(self, folder: MaildirFolder) -> None:
        new = self._unknown(folder.look())
        if self.source_spec.sample:
            self._known.update(hash(name) for name, _ in new)
            new = new[-self.source_spec.sample :]
        for name, path in new:
            if self.stopping.is_set() or not (stored := folder.read(path)):
                continue
            if self.remembers(stored.mail.identity):
                self.take_again(stored, folder)
                self.emit(remember=[name])
            else:
                self.take_new(stored, remember=[name])

    def _unknown(self, paths: Mapping[str, str]) -> list[tuple[str, str]]:
        """The names that are not remembered, with their paths. A name starts with the time of delivery."""
        self._known.update([hash(name) for name in paths if hash(name) not in self._known and self.remembers(name)])
        return sorted(pair for pair in paths.items() if hash(pair[0]) not in self._known)

    def _index_some(self, folder: MaildirFolder) -> None:
        if self._unindexed is None:
            self._unindexed = [name for name, _ in messages_in(folder.path) if hash(name) in self._known]
        batch = set(self._unindexed[-BATCH:])
        messages = (folder.read(path) for name, path in messages_in(folder.path) if name in batch)
        identities = [stored.mail.identity for stored in messages if stored]
        self.emit(checkpoint={"indexed": len(self._unindexed) <= BATCH}, remember=identities)
        del self._unindexed[-BATCH:]
        self.poll_soon()

    def _listen(self, stopped: threading.Event) -> None:
        """Ask for a poll at the start and when a folder's time changes. Ask twice, as two changes can share a time."""
        stamps: deque[object] = deque(maxlen=3)
        while not stopped.is_set():
            watched = (self._folders.get(role) for role in (Role.WATCHED, Role.SENT))
            stamps.append([stamp_of(folder.path) for folder in watched if folder])
            if stamps[0] != stamps[-1] or len(stamps) == 2:
                self.poll_soon()
            stopped.wait(TICK)


def _other_maildirs(options: MaildirSource.Options) -> dict[Role, Path]:
    """A server keeps the other folders inside the inbox, as in `.Sent`, and a program such as mbsync beside it."""
    path = options.path
    nearby = {name: base / name for base in (path.parent, path) for name in _folder_names(base)}
    nearby = {name: folder for name, folder in nearby.items() if folder != path}
    # Junk and the archive hold what came to the inbox, so they say nothing of any other folder.
    is_inbox = not (path.name.startswith(".") and stamp_of(path.parent))
    roles = [Role.JUNK, Role.ARCHIVE] if is_inbox else []
    roles += [Role.SENT] if options.sent is None else []
    found = {role: nearby[name] for role in roles if (name := by_usual_name(role, nearby)) and stamp_of(nearby[name])}
    if options.sent:
        name = os.path.expanduser(options.sent)
        meant = [base / spelling for base in (path, path.parent) for spelling in (name, f".{name}")]
        found[Role.SENT] = next(filter(stamp_of, meant), meant[0])
    return found


def _folder_names(base: Path) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for name in os.listdir(base):
            yield name
            if name.startswith("[") and name.endswith("]"):  # Such as [Gmail].
                yield from (f"{name}/{inner}" for inner in _folder_names(base / name))


def _size(maildir: Path) -> str:
    return count(sum(1 for _ in messages_in(maildir)), "message")
