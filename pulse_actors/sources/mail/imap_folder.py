"""One folder of an IMAP account."""

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pulse_actors.errors import SourceError
from pulse_actors.sources.mail.connection import ImapConnection
from pulse_actors.sources.mail.folders import FLAGS, Role, State, StoredMail, by_usual_name
from pulse_actors.sources.mail.message import IDENTIFYING, MAX_BYTES, Mail
from pulse_actors.sources.mail.session import Session

BATCH = 500
TEXT_BYTES = 100_000
"""This much of a message nearly always holds its text."""
MOST_FAILURES = 25
"""A server that fails more often than this in one poll has something else wrong with it than a damaged message."""

_IDENTIFYING = f"BODY.PEEK[HEADER.FIELDS ({' '.join(IDENTIFYING)})]"
_SPECIAL_USES = {Role.SENT: [rb"\sent"], Role.JUNK: [rb"\junk"], Role.ARCHIVE: [rb"\archive", rb"\all"]}


def special_folder(role: Role, listed: Mapping[str, set[bytes]]) -> str | None:
    """The folder that the server marks as having this role (RFC 6154), or else one with a usual name for it."""
    marked = (name for use in _SPECIAL_USES[role] for name, attributes in listed.items() if use in attributes)
    return next(marked, None) or by_usual_name(role, listed)


class ImapFolder:
    """It lasts for one poll, and its keys are UIDs."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self.name = session, name
        self.status = session.connection.examine(name)
        self._failures = 0

    def last_uid(self) -> int:
        return max(self._opened().search("*"), default=0) if self.status.size else 0

    def uids_after(self, uid: int) -> list[int]:
        """In order. Asked for `n:*`, a server gives its last message even if that is below n."""
        if not self.status.size or self.status.next_uid == uid + 1:
            return []
        return [found for found in self._opened().search(f"{uid + 1}:*") if found > uid]

    def uids_up_to(self, uid: int, most: int) -> list[int]:
        """The highest UIDs up to this one, in order. UIDs have gaps, so the range is widened until it has enough."""
        width = most
        while len(found := self._opened().search(f"{max(uid - width, 1)}:{uid}")) < most and width < uid:
            width *= 4
        return found[-most:]

    def newest(self, count: int) -> list[int]:
        return self.uids_up_to(last, count) if (last := self.last_uid()) else []

    def identifying(self, uids: Sequence[int]) -> list[StoredMail]:
        """Those of the messages that still exist, with only the headers that identify them."""
        return self._messages(uids, _IDENTIFYING)

    def whole(self, uid: int, most: int = MAX_BYTES) -> StoredMail | None:
        return next(iter(self._messages([uid], f"BODY.PEEK[]<0.{most}>")), None)

    def headers(self, keys: Sequence[int], section: str = "BODY.PEEK[HEADER]") -> list[StoredMail]:
        """A server may hang up whenever it is asked for one damaged message. Halving the batch leaves out only that."""
        with self._surviving():
            return self._messages(keys, section)
        if half := len(keys) // 2:
            return self.headers(keys[:half], section) + self.headers(keys[half:], section)
        with self._surviving():  # It may have been a mishap.
            return self._messages(keys, section)
        return []

    def identities(self, uids: Sequence[int]) -> Iterator[str]:
        for stored in self.headers(uids, _IDENTIFYING):
            yield (stored if stored.mail.message_id else self.with_text(stored)).mail.identity

    def with_text(self, stored: StoredMail) -> StoredMail:
        """A message that has no Message-ID is known by its content, so all of that is read."""
        with self._surviving():
            return self.whole(stored.key, TEXT_BYTES if stored.mail.message_id else MAX_BYTES) or stored
        return stored

    def has(self, key: int) -> bool:
        return self.states([key])[key] is not None

    def states(self, keys: Collection[int]) -> dict[int, State | None]:
        states: dict[int, State | None] = dict.fromkeys(keys)
        uids = sorted(keys) if self.status.size else []
        for start in range(0, len(uids), BATCH):
            for uid, answer in self._opened().fetch(uids[start : start + BATCH], "FLAGS").items():
                states[uid] = None if _has(answer, "deleted") else _state(uid, answer)
        return states

    def _messages(self, uids: Sequence[int], section: str) -> list[StoredMail]:
        messages = []
        for uid, answer in sorted(self._opened().fetch(uids, "FLAGS", "INTERNALDATE", section).items()):
            bodies = [value or b"" for item, value in answer.items() if item.startswith(b"BODY[")]
            if bodies:
                stored_at = date.timestamp() if (date := answer.get(b"INTERNALDATE")) else time.time()
                state = {"folder": self.name} | _state(uid, answer)
                messages.append(StoredMail(uid, Mail(bodies[0]), stored_at, state, _has(answer, "deleted")))
        return messages

    def _opened(self) -> ImapConnection:
        connection = self._session.connection
        if connection.folder != self.name and connection.examine(self.name).validity != self.status.validity:
            self._session.hang_up()
            raise SourceError(f"the folder {self.name!r} was renumbered while it was read")
        return connection

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """End the block quietly if it fails, as long as the server can be reached again."""
        try:
            yield
        except SourceError:
            self._failures += 1
            if self._failures > MOST_FAILURES:
                raise
            self._session.hang_up()
            self._opened()


def _state(uid: int, answer: Mapping[bytes, Any]) -> State:
    return {"uid": uid} | {flag: _has(answer, flag) for flag in FLAGS}


def _has(answer: Mapping[bytes, Any], flag: str) -> bool:
    return any(isinstance(each, bytes) and each.lower() == rf"\{flag}".encode() for each in answer.get(b"FLAGS", ()))
