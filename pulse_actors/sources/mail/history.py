"""The last months of a mailbox, and what the owner's handling of each message says of it."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pulse_actors.limits import DAY
from pulse_actors.sources.mail.correspondence import Correspondence
from pulse_actors.sources.mail.folders import Folder, Role, StoredMail

LONGEST_AGO = 90 * DAY
MOST_READ = {Role.WATCHED: 3_000, Role.ARCHIVE: 1_000, Role.JUNK: 50}
"""Much of what is in Junk was put there by a filter, so it gets little say."""
MOST_UNOPENED = 200
UNOPENED_FOR = 7 * DAY
STEP = 100
"""The messages that one poll takes, so that new mail doesn't wait."""


class Lesson(NamedTuple):
    role: Role
    stored: StoredMail
    is_answered: bool
    useful: bool | None
    """None if the owner has done nothing that tells."""


class PastMail:
    """Goes through each folder from its newest message."""

    def __init__(self, folders: Mapping[Role, Folder], now: float) -> None:
        self._now = now
        self._left = {role: list(folders[role].newest(most)) for role, most in MOST_READ.items() if role in folders}
        self._unopened = 0
        self._has_opened_later_mail = False

    @property
    def is_done(self) -> bool:
        return not any(self._left.values())

    def next_lessons(self, folders: Mapping[Role, Folder], correspondence: Correspondence) -> Iterator[Lesson]:
        for role, keys in itertools.islice((pair for pair in self._left.items() if pair[1]), 1):
            step = keys[-STEP:]
            del keys[-STEP:]
            for headers in reversed(folders[role].headers(step) if role in folders else []):
                stored = headers if headers.mail.message_id else folders[role].with_text(headers)
                is_own = role is Role.ARCHIVE and correspondence.is_mine(stored.mail.sender.address)
                if stored.arrived_at > self._now - LONGEST_AGO and not (stored.is_deleted or is_own):
                    is_answered = stored.state["answered"] or correspondence.has_answered(stored.mail.location)
                    yield Lesson(role, stored, is_answered, self._verdict(role, stored, is_answered))

    def _verdict(self, role: Role, stored: StoredMail, is_answered: bool) -> bool | None:
        """Mail that was read and left says nothing: a bill needs no answer. Nor does a mailbox that nobody opens."""
        self._has_opened_later_mail |= stored.state["seen"]
        if role is Role.JUNK:
            return False
        if is_answered or stored.state["flagged"]:
            return True
        is_old = stored.arrived_at < self._now - UNOPENED_FOR
        is_passed_over = is_old and self._has_opened_later_mail and not stored.state["seen"]
        if is_passed_over and stored.mail.is_bulk and self._unopened < MOST_UNOPENED:
            self._unopened += 1
            return False
        return None
