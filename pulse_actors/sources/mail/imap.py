"""`type = "imap"`: the messages that arrive in one folder of an IMAP server."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pulse_actors.backoff import backoff
from pulse_actors.errors import SourceError
from pulse_actors.options import Name
from pulse_actors.sources.listener import TICK, Listener
from pulse_actors.sources.mail.account import Account, LoginRefused
from pulse_actors.sources.mail.base import TRAITS, MailSource
from pulse_actors.sources.mail.connection import FetchRefused, ImapConnection
from pulse_actors.sources.mail.folders import FLAGS, Role, StoredMail
from pulse_actors.sources.mail.imap_folder import BATCH, ImapFolder, special_folder
from pulse_actors.sources.mail.message import Mail
from pulse_actors.sources.mail.session import Session
from pulse_actors.text import count

TRIES = 3
"""A server may hang up whenever it is asked for one damaged message. After this many tries it is passed over."""
REFUSALS = 5
"""After a server has refused a message's body this often, its headers have to do."""
RENEW_IDLE = 300.0
"""IDLE is started again this often, because servers and routers drop a connection that stays silent."""
WITHOUT_IDLE = 10.0
"""The seconds between polls of a folder for which the account has no connection left to wait in IDLE."""
MOST_AT_FIRST = {Role.SENT: 20_000, Role.JUNK: BATCH}


class Position(NamedTuple):
    """The checkpoint."""

    validity: int
    newest: int = 0
    """Messages with a higher UID have yet to be reported."""
    unindexed: int = 0
    """Messages up to this UID were there at the first look, and their identities are not yet remembered."""
    has_learned: bool = False
    """Whether the last months have been gone through."""
    others: Mapping[str, Sequence[int]] = {}
    """The UIDVALIDITY of the Sent and Junk folders and the highest UID that has been read, by name."""


class ImapSource(MailSource):
    """Polls use the account's one connection. A second one waits in IDLE, and only asks for a poll."""

    class Options(MailSource.Options, Account):
        folder: Name = "INBOX"

        @property
        def ignored_senders(self) -> Sequence[str]:
            is_default = "ignore_from" not in self.model_fields_set and "@" in self.user
            return [self.user] if is_default else self.ignore_from

        @property
        def owner_addresses(self) -> Sequence[str]:
            return self.me or ([self.user] if "@" in self.user else [])

    traits = replace(TRAITS, scope=("host", "user", "folder"))
    key_feature = "uid"

    @classmethod
    def check_setup(cls, options: Options) -> str:
        try:
            connection = ImapConnection(options)
        except SourceError as error:
            raise SourceError("; ".join(filter(None, (str(error), options.provider_needs)))) from None
        with contextlib.closing(connection):
            size = connection.examine(options.folder).size
            found = [f"it logged in, and {options.folder} holds {count(size, 'message')}"]
            if sent := _other_folders(options, connection).get(Role.SENT):
                found.append(f"{sent} holds {count(connection.examine(sent).size, 'message')} of yours")
            elif options.sent is None:
                found.append("it found no Sent folder, so no sender counts as known; set sent")
        if not connection.can_idle:
            found.append("the server has no IDLE, so new mail waits for the interval")
        if options.ignored_senders:
            found.append(f"mail from {', '.join(options.ignored_senders)} is left out (see ignore_from)")
        return "; ".join(found)

    def open(self) -> None:
        super().open()
        self._session = Session.join(self.options, self.clock)
        self._tries: Counter[int] = Counter()
        """How often the fetch that starts at each UID has failed."""
        self._refusals: Counter[int] = Counter()
        self._listener = Listener(self.name, self._listen)

    def close(self) -> None:
        self._listener.stop()
        self._session.leave()

    def poll(self) -> None:
        with self._session.lock:
            if self._session.is_connected:
                with contextlib.suppress(SourceError):  # It may only have gone stale, which a new connection mends.
                    return self._look()
            return self._look()

    @property
    def _position(self) -> Position:
        return Position(**self.checkpoint)

    def _moved(self, **changes: Any) -> dict[str, Any]:
        """The checkpoint with these changes."""
        return self._position._replace(**changes)._asdict()

    def _look(self) -> None:
        try:
            if self.checkpoint is None:
                folder = ImapFolder(self._session, self.options.folder)
                old = 0 if self.options.backfill else folder.last_uid()
                self.emit(checkpoint=Position(folder.status.validity, old, old)._asdict())
                if not self.options.backfill:
                    return self.poll_soon()
            names = _other_folders(self.options, self._session.connection)
            for role in names.keys() & MOST_AT_FIRST.keys():
                with self._in_passing(f"the folder {names[role]!r} can't be read"):
                    self._read_other(role, ImapFolder(self._session, names[role]))
            folder = ImapFolder(self._session, self.options.folder)
            self._report_new(folder)
            if not self.stopping.is_set():
                self.follow(folder)
                with self._in_passing("old mail can't be read"):
                    self._read_some_old(folder, names)
            if self._session.connection.can_idle:
                self._listener.start()
        except BaseException:
            self._session.hang_up()
            raise
        self._tries.clear()
        return None

    @contextlib.contextmanager
    def _in_passing(self, problem: str) -> Iterator[None]:
        """For work whose failure must not hold up new mail."""
        try:
            yield
        except LoginRefused:
            raise
        except SourceError as error:
            self._session.hang_up()
            self.warn(f"{problem}: {error}")

    def _read_other(self, role: Role, folder: ImapFolder) -> None:
        validity, newest = self._position.others.get(folder.name, (None, 0))
        is_known = validity == folder.status.validity
        uids = folder.uids_after(newest) if is_known else folder.newest(MOST_AT_FIRST[role])
        take = self.take_sent if role is Role.SENT else self.take_junk
        for batch in self._batches(uids, BATCH):
            others = {**self._position.others, folder.name: (folder.status.validity, batch[-1])}
            self.emit(remember=take(folder.headers(batch)), checkpoint=self._moved(others=others))

    def _report_new(self, folder: ImapFolder) -> None:
        """The position stays before a message that the server has put off, and later ones are reported meanwhile."""
        if self._position.validity != folder.status.validity:
            self.lose_keys(checkpoint=self._moved(validity=folder.status.validity, newest=0, unindexed=0))
        sample, newest, is_held = self.source_spec.sample, self._position.newest, False
        uids = folder.newest(sample) if sample and not newest else folder.uids_after(newest)
        step = 1 if self._tries else BATCH  # After a failure, single fetches show which message is at fault.
        for batch in self._batches(uids, step):
            with self._attempt(batch[0]) as is_hopeless:
                for headers in [] if is_hopeless else folder.identifying(batch):
                    if self.stopping.is_set():
                        return
                    is_held |= not self._take(folder, headers)
                if is_hopeless:
                    self.take_new(_unreadable(folder, batch[0], self.clock.now()))
            if not is_held:
                self.emit(checkpoint=self._moved(newest=batch[-1]))

    def _take(self, folder: ImapFolder, headers: StoredMail) -> bool:
        """It returns false if the server has put the message off."""
        is_known = bool(headers.mail.message_id) and self.remembers(headers.mail.identity)
        if not (stored := headers if is_known else self._whole(folder, headers)):
            return False
        if self.remembers(stored.mail.identity):
            self.take_again(stored, folder)
        else:
            self.take_new(stored)
        return True

    def _whole(self, folder: ImapFolder, headers: StoredMail) -> StoredMail | None:
        uid = headers.key
        with contextlib.suppress(FetchRefused):
            if stored := folder.whole(uid):
                return stored
        self._refusals[uid] += 1
        if self._refusals[uid] < REFUSALS and not self.source_spec.sample:
            self.call_later(backoff(self._refusals[uid], first=2, factor=5), self.poll_soon)
            return None
        self.set_aside(f"the body of message {uid}", "the server would not give it, so its headers had to do")
        return next(iter(folder.headers([uid])), headers) if headers.mail.message_id else headers

    def _read_some_old(self, folder: ImapFolder, names: Mapping[Role, str]) -> None:
        """Each poll takes only one batch of the old messages, so that new mail doesn't wait."""
        if unindexed := self._position.unindexed:
            uids = folder.uids_up_to(unindexed, BATCH)
            rest = uids[0] - 1 if uids else 0
            self.emit(remember=list(folder.identities(uids)), checkpoint=self._moved(unindexed=rest))
            self.poll_soon()
        elif not self._position.has_learned:
            folders = {role: ImapFolder(self._session, name) for role, name in names.items() if role is not Role.SENT}
            if self.learn_some(folders | {Role.WATCHED: folder}):
                self.emit(checkpoint=self._moved(has_learned=True))

    def _batches(self, uids: Sequence[int], size: int) -> Iterator[Sequence[int]]:
        for start in range(0, len(uids), size):
            if not self.stopping.is_set():
                yield uids[start : start + size]

    @contextlib.contextmanager
    def _attempt(self, uid: int) -> Iterator[bool]:
        """Count the times that the server fails the block, and yield whether it has done so too often."""
        try:
            yield self._tries[uid] >= TRIES
        except SourceError:
            self._tries[uid] += 1
            raise

    def _listen(self, stopped: threading.Event) -> None:
        session = self._session
        while not session.idling.acquire(blocking=False):
            if stopped.wait(WITHOUT_IDLE):
                return
            self.poll_soon()
        try:
            with contextlib.closing(session.connect()) as connection:
                self._idle(connection, stopped)
        except LoginRefused:
            self.poll_soon()
        finally:
            session.idling.release()

    def _idle(self, connection: ImapConnection, stopped: threading.Event) -> None:
        """Each poll is asked for after IDLE has begun, so either it finds a message or the server announces it."""
        while not stopped.is_set():
            connection.examine(self.options.folder)  # This also clears what the library has kept of announcements.
            renewal = time.monotonic() + RENEW_IDLE
            while time.monotonic() < renewal and not stopped.is_set():
                with connection.idling():
                    self.poll_soon()
                    stopped.wait(TICK)  # However much the server says, this is the pace of the polls.
                    connection.wait(renewal, stopped)


def _other_folders(options: ImapSource.Options, connection: ImapConnection) -> dict[Role, str]:
    """Junk and the archive hold what came to the inbox, so they say nothing of any other folder."""
    listed = connection.folders()
    roles = [Role.JUNK, Role.ARCHIVE] if options.folder.upper() == "INBOX" else []
    found = {role: special_folder(role, listed) for role in roles}
    found[Role.SENT] = special_folder(Role.SENT, listed) if options.sent is None else options.sent or None
    return {role: name for role, name in found.items() if name and name != options.folder}


def _unreadable(folder: ImapFolder, uid: int, now: float) -> StoredMail:
    """What stands for a message that can't be fetched, so that the agent still hears of it."""
    mail = Mail(f"Subject: (unreadable)\n\nThe server fails to give message {uid} ({folder.status.validity}).".encode())
    return StoredMail(uid, mail, now, {"folder": folder.name, "uid": uid} | dict.fromkeys(FLAGS, False), False)
