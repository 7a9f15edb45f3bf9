"""What the sources of one IMAP account share, since a server limits an account's connections and failed logins."""

import threading
from typing import ClassVar

from pulse_actors.actors import Clock
from pulse_actors.backoff import backoff
from pulse_actors.sources.mail.account import Account, LoginRefused
from pulse_actors.sources.mail.connection import ImapConnection
from pulse_actors.text import span

MOST_IDLING = 4
"""With the connection for polls, that leaves the owner's own programs half of the ten that Dovecot allows."""


class Session:
    """One connection for all polls, which a source may use while it holds `lock`. A new secret is a new session."""

    _open: ClassVar[dict[tuple[object, ...], "Session"]] = {}
    _joining: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, account: Account, clock: Clock) -> None:
        self.lock = threading.Lock()
        self.idling = threading.Semaphore(MOST_IDLING)
        self._account, self._clock = account, clock
        self._members = 0
        self._connection: ImapConnection | None = None
        self._refusals, self._refusal, self._next_login = 0, "", 0.0

    @classmethod
    def join(cls, account: Account, clock: Clock) -> "Session":
        with cls._joining:
            session = cls._open.setdefault(_key(account, clock), cls(account, clock))
            session._members += 1
            return session

    def leave(self) -> None:
        with self._joining:
            self._members -= 1
            if not self._members:
                del self._open[_key(self._account, self._clock)]
                self.hang_up()

    @property
    def is_connected(self) -> bool:
        return self._connection is not None

    @property
    def connection(self) -> ImapConnection:
        """A login that was refused to a listener ends this connection too, so that a poll reports the refusal."""
        if self._refusals:
            self.hang_up()
        self._connection = self._connection or self.connect()
        return self._connection

    def hang_up(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def connect(self) -> ImapConnection:
        """A further connection. A refused secret is tried only a few times a day, since more can lock the account."""
        if self._clock.monotonic() >= self._next_login:
            try:
                connection = ImapConnection(self._account)
            except LoginRefused as error:
                self._refusals += 1
                wait = backoff(self._refusals, first=120, longest=12 * 3600, factor=15)
                self._refusal = f"{error}; it is tried again after {span(wait)}, or when the secret changes"
                self._next_login = self._clock.monotonic() + wait
            else:
                self._refusals = 0
                return connection
        raise LoginRefused(self._refusal)


def _key(account: Account, clock: Clock) -> tuple[object, ...]:
    return clock, *(getattr(account, name) for name in Account.model_fields)
