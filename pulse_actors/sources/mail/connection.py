"""A read-only connection to an IMAP server, whose failures are put into plain words."""

import contextlib
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pulse_actors.errors import SourceError
from pulse_actors.sources.listener import TICK
from pulse_actors.sources.mail.account import Account, log_in
from pulse_actors.text import suggestion


class FolderStatus(NamedTuple):
    validity: int
    """The folder's UIDVALIDITY. When it changes, the server has renumbered the messages."""
    size: int
    next_uid: int | None


class FetchRefused(SourceError):
    """The server still works, but would not give what it was asked for."""


class ImapConnection:
    """It logs in when it is made. It opens folders with EXAMINE and reads with PEEK, so no flag can change."""

    def __init__(self, account: Account) -> None:
        from imapclient import IMAPClient

        self._account = account
        self.folder: str | None = None
        """The one that is open."""
        context = None if account.tls == "none" else _tls_context(account.ca_file)
        with self._explained():
            implicit = account.tls == "implicit"
            self._client = IMAPClient(*account.address, ssl=implicit, ssl_context=context, timeout=account.timeout)
        self._client.normalise_times = False
        try:
            with self._explained():
                if account.tls == "starttls":
                    self._client.starttls(context)
                log_in(self._client, account)
                self.can_idle = bool(self._client.has_capability("IDLE"))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Hang up, without waiting for a server that may never answer."""
        with contextlib.suppress(OSError):
            self._client.shutdown()

    def folders(self) -> dict[str, set[bytes]]:
        """The folders that can be opened, each with its attributes in lower case."""
        with self._explained():
            listed = {str(name): {each.lower() for each in flags} for flags, _, name in self._client.list_folders()}
        return {name: flags for name, flags in listed.items() if rb"\noselect" not in flags}

    def examine(self, folder: str) -> FolderStatus:
        """Open the folder anew."""
        self.folder = None
        with self._explained():
            try:
                answer = self._client.select_folder(folder, readonly=True)
            except self._client.AbortError:
                raise
            except self._client.Error:
                if folder in (folders := self.folders()):
                    raise
                raise SourceError(f"there is no folder {folder!r}{suggestion(folder, folders)}") from None
        self.folder = folder
        return FolderStatus(answer.get(b"UIDVALIDITY", 0), answer.get(b"EXISTS", 0), answer.get(b"UIDNEXT"))

    def search(self, uids: str) -> list[int]:
        """Those of a range of UIDs that the open folder has, in order."""
        with self._explained():
            return sorted(self._client.search(["UID", uids]))

    def fetch(self, uids: Sequence[int], *items: str) -> dict[int, dict[bytes, Any]]:
        with self._explained():
            try:
                return dict(self._client.fetch(uids, items))
            except self._client.AbortError:
                raise
            except self._client.Error as error:
                raise FetchRefused(_explain(error, self._account)) from None

    @contextlib.contextmanager
    def idling(self) -> Iterator[None]:
        with self._explained():
            self._client.idle()
            yield
            self._client.idle_done()

    def wait(self, deadline: float, stopped: threading.Event) -> None:
        """Return when the server says something or hangs up, or else at the deadline on the monotonic clock."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._client.socket(), selectors.EVENT_READ)
            while not (stopped.is_set() or time.monotonic() > deadline or selector.select(TICK)):
                pass

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from imapclient.exceptions import IMAPClientError

        try:
            yield
        except (OSError, IMAPClientError, UnicodeError) as error:
            raise SourceError(_explain(error, self._account)) from None


def _explain(error: Exception, account: Account) -> str:
    host, port = account.address
    match error:
        case socket.gaierror():
            return f"the host {host!r} can't be found: {error.strerror}"
        case ConnectionRefusedError():
            return f"the host {host!r} refuses connections on port {port}"
        case TimeoutError():
            return f"{host}:{port} timed out after {account.timeout:g} s; if it always does, check port and tls"
        case ssl.SSLCertVerificationError():
            return f"the TLS certificate of {host} is not trusted: {error.verify_message}; check host, or set ca_file"
        case ssl.SSLError() if error.reason == "WRONG_VERSION_NUMBER":
            return f'{host}:{port} does not start with TLS; correct the port, or set tls = "starttls"'
    return f"talking to {host}:{port} failed: {error}"


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise SourceError(f"the ca_file {ca_file} can't be used: {error.strerror}") from None
