"""What a folder of mail is to a source, whether it is on a server or on the disk."""

import enum
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from pulse_actors.sources.mail.message import Mail

Key = Any
"""What names a message in its folder: a UID, or a file's path."""
State = dict[str, Any]
"""The features that say where a message is and which flags it has."""
FLAGS = ("seen", "answered", "flagged")


class Role(enum.StrEnum):
    WATCHED = enum.auto()
    SENT = enum.auto()
    JUNK = enum.auto()
    ARCHIVE = enum.auto()


USUAL_NAMES = {
    Role.SENT: (
        *("sent", "sent items", "sent messages", "sent mail", "sent-mail", "gesendet", "gesendete elemente"),
        *("gesendete objekte", "envoyés", "éléments envoyés", "messages envoyés", "enviados", "elementos enviados"),
        *("posta inviata", "verzonden items", "отправленные", "已发送", "送信済みアイテム"),
    ),
    Role.JUNK: ("junk", "spam", "junk email", "junk e-mail", "junk mail", "junk-e-mail", "bulk", "bulk mail"),
    Role.ARCHIVE: ("archive", "archives", "archiv", "all mail"),
}


class StoredMail(NamedTuple):
    key: Key
    mail: Mail
    stored_at: float
    state: State
    is_deleted: bool
    """Some programs only mark a message as deleted, and remove it later."""

    @property
    def arrived_at(self) -> float:
        """A copy of a mailbox is stored all at once, so there only the Date header tells a message's age."""
        return max(min(self.stored_at, self.mail.date or self.stored_at), 0)


class Folder(Protocol):
    def newest(self, count: int) -> Sequence[Key]:
        """Oldest first."""

    def headers(self, keys: Sequence[Key]) -> list[StoredMail]:
        """Those of the messages that can be read, each with at least its headers."""

    def with_text(self, stored: StoredMail) -> StoredMail:
        """The message with enough of its body for its text, if that can be read."""

    def has(self, key: Key) -> bool: ...

    def states(self, keys: Collection[Key]) -> Mapping[Key, State | None]:
        """How the messages stand, or None for one that has gone. Those that can't have changed may be left out."""


def by_usual_name(role: Role, names: Iterable[str]) -> str | None:
    """The folder that is called what mail programs call one with this role. It may be under INBOX or [Gmail]."""
    by_last_part = {re.sub(r"^\.?(inbox[./]|\[[\w ]+\][./])?", "", name.casefold()): name for name in names}
    return next((by_last_part[usual] for usual in USUAL_NAMES[role] if usual in by_last_part), None)
