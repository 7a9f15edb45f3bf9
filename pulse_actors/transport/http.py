"""One HTTP request, bounded in total time and in size.

It runs on an event loop of its own, since only cancellation ends a request at any stage. httpx does the redirects,
cookies, authentication and proxies. Bodies are read here, because httpx would decompress them without a limit.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import email.utils
import functools
import logging
import math
import os
import re
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Coroutine, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import webencodings

from pulse_actors.errors import PulseError
from pulse_actors.text import printable

if TYPE_CHECKING:
    import httpx

MAX_REDIRECTS = 10
_DEFAULT_HEADERS = {"user-agent": "pulse-actors", "accept": "*/*", "accept-encoding": "gzip"}
_PUBLIC_HEADERS = {*_DEFAULT_HEADERS, "host", "content-type", "content-length", "if-none-match", "if-modified-since"}
"""These hold no credentials, so they may follow a redirect to another origin."""
_RATE_LIMITS = ("x-ratelimit", "x-rate-limit", "ratelimit")
_LOOPBACK = re.compile(r"localhost|::1|127[.\d]+")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_URL_RULE = "should start with http:// or https:// and name a host, with a valid port if any"

_is_ours = ContextVar("is_ours", default=False)
# httpx logs each URL, which may hold a token. The requests of a program that embeds Pulse are still logged.
logging.getLogger("httpx").addFilter(lambda _: not _is_ours.get())


class HttpError(PulseError):
    """No complete answer came. The text holds no part of the URL or of a header's value."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """By name in lower case."""
    body: bytes
    truncated: bool
    """The body went on beyond `max_bytes`."""
    url: str = ""
    """Where the answer came from, after any redirects."""
    next_page: str | None = None
    """The link that a Link header calls `next`."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_unchanged(self) -> bool:
        return self.status == HTTPStatus.NOT_MODIFIED

    @property
    def summary(self) -> str:
        """`HTTP 404 Not Found`, without any words of the server's own."""
        try:
            return f"HTTP {self.status} {HTTPStatus(self.status).phrase}"
        except ValueError:
            return f"HTTP {self.status}"

    @property
    def retry_after(self) -> float:
        """For how many seconds the server has asked not to be called again, or 0."""
        asked = self.headers.get("retry-after", "")
        if (date := _http_date(asked)) is not None:
            return max(date - self._sent_at, 0)
        return _seconds(asked) or self._until_rate_limit_ends()

    @property
    def poll_interval(self) -> float:
        """How many seconds the server wants between two polls, or 0."""
        return _seconds(self.headers.get("x-poll-interval", ""))

    @property
    def _sent_at(self) -> float:
        """The time by the server's clock, which is the one that its dates refer to."""
        return _http_date(self.headers.get("date", "")) or time.time()

    def _until_rate_limit_ends(self) -> float:
        for prefix in _RATE_LIMITS:
            if self.headers.get(f"{prefix}-remaining") == "0":
                reset = _seconds(self.headers.get(f"{prefix}-reset", ""))
                is_a_time = reset > self._sent_at / 2  # Some servers count from 1970, and others from now.
                return max(reset - self._sent_at if is_a_time else reset, 1)
        return 0

    @property
    def charset(self) -> str | None:
        """The one that the Content-Type header names."""
        named = re.search(r"charset=\"?([\w-]+)", self.headers.get("content-type", ""), re.IGNORECASE)
        return named[1] if named else None

    @property
    def text(self) -> str:
        encoding = webencodings.lookup(self.charset or "") or webencodings.UTF8
        return webencodings.decode(self.body, encoding)[0]


def _seconds(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        return 0
    return seconds if 0 < seconds < math.inf else 0


def _http_date(header: str) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        if date := email.utils.parsedate_tz(header):
            return email.utils.mktime_tz(date)
    return None


def is_same_origin(old: str, new: str) -> bool:
    """Whether credentials that were meant for one URL may go to the other. A step up to HTTPS is no other origin."""
    import httpx

    try:
        before, after = httpx.URL(old), httpx.URL(new)
    except (httpx.InvalidURL, ValueError):
        return False
    return (before.host, before.port) == (after.host, after.port) and after.scheme in (before.scheme, "https")


def checked_url(url: str) -> str:
    """The URL of an option, without spaces around it. The ValueError holds no part of it."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url := url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise ValueError(_URL_RULE)


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes = b"",
    timeout: float = 30,
    max_bytes: int = 1_000_000,
    follow_redirects: bool = False,
    abort: threading.Event | None = None,
) -> Response:
    """Block until there is an answer of any status, or raise HttpError. Not for a thread that runs an event loop.

    `timeout` covers everything from the name look-up to the last byte. A redirect to another origin gets no header
    that could hold a credential. Cookies that are set along the redirects are sent back, and forgotten afterwards.
    """
    import httpx

    if abort and abort.is_set():
        raise HttpError("the request was aborted")
    try:
        first = _first_request(method, httpx.URL(url), headers or {}, body)
        with asyncio.Runner(loop_factory=_Loop) as runner:
            return runner.run(_bounded(_exchange(first, max_bytes, follow_redirects), timeout, abort))
    except (httpx.InvalidURL, ValueError, OverflowError):
        raise HttpError("the URL is not valid") from None
    except (httpx.HTTPError, OSError, ImportError, zlib.error) as error:
        raise HttpError(_explain(error)) from None


def _first_request(method: str, url: httpx.URL, headers: Mapping[str, str], body: bytes) -> httpx.Request:
    import httpx

    sent = dict(_DEFAULT_HEADERS)
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value.strip()):
            raise HttpError(f"the header {printable(name, 60)!r} holds a character that HTTP doesn't allow")
        sent[name.lower()] = value.strip()
    return httpx.Request(method, url, headers=httpx.Headers(sent, encoding="utf-8"), content=body)


async def _bounded(work: Coroutine[Any, Any, Response], seconds: float, abort: threading.Event | None) -> Response:
    import anyio

    async def watch() -> None:
        while abort and not abort.is_set():  # noqa: ASYNC110 - a thread's event can't be awaited
            await asyncio.sleep(0.1)
        if abort:
            scope.cancel()

    with anyio.move_on_after(seconds) as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise HttpError("the request was aborted" if abort and abort.is_set() else f"timed out after {seconds:g} s")


async def _exchange(outgoing: httpx.Request, max_bytes: int, follow_redirects: bool) -> Response:
    """Redirects are taken one at a time, since httpx would read their bodies whole and pass on most headers."""
    _is_ours.set(True)
    given_cookies = outgoing.headers.get("cookie", "")
    async with _client(outgoing.url) as client:
        for _ in range(MAX_REDIRECTS + 1):
            url = outgoing.url
            if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
                raise HttpError(f"the URL {_URL_RULE}")
            async with contextlib.aclosing(await client.send(outgoing, stream=True)) as incoming:
                if not (follow_redirects and incoming.next_request):
                    return await _response(incoming, max_bytes)
                outgoing = incoming.next_request
            if not is_same_origin(str(url), str(outgoing.url)):
                given_cookies = ""
                for name in outgoing.headers.keys() - _PUBLIC_HEADERS - {"cookie"}:
                    del outgoing.headers[name]
            if given_cookies:  # httpx has replaced them with those that the server has set.
                outgoing.headers["cookie"] = _merged_cookies(given_cookies, outgoing.headers.get("cookie", ""))
    raise HttpError(f"more than {MAX_REDIRECTS} redirects")


def _client(url: httpx.URL) -> httpx.AsyncClient:
    """It uses the proxies of the environment, unless the URL is on this machine."""
    import httpx

    trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    try:
        return httpx.AsyncClient(verify=trust, timeout=None, trust_env=not _LOOPBACK.fullmatch(url.host))
    except (httpx.InvalidURL, ValueError):
        raise HttpError("one of the variables http_proxy, https_proxy, all_proxy and no_proxy is not valid") from None


def _merged_cookies(older: str, newer: str) -> str:
    pairs = [pair.strip() for pair in f"{older};{newer}".split(";") if pair.strip()]
    by_name = {pair.partition("=")[0]: pair for pair in pairs}
    return "; ".join(by_name.values())


async def _response(incoming: httpx.Response, max_bytes: int) -> Response:
    body = await _read(incoming, max_bytes)
    return Response(
        status=incoming.status_code,
        headers=dict(incoming.headers),
        body=body[:max_bytes],
        truncated=len(body) > max_bytes,
        url=str(incoming.url),
        next_page=incoming.links.get("next", {}).get("url"),
    )


async def _read(incoming: httpx.Response, max_bytes: int) -> bytes:
    """The decoded body, or more than `max_bytes` of it."""
    encoding = incoming.headers.get("content-encoding", "").strip().lower()
    is_compressed, inflater = encoding in ("gzip", "x-gzip", "deflate"), None
    body, start = bytearray(), b""
    async for received in incoming.aiter_raw():
        chunk = received
        if is_compressed and not inflater:
            if len(chunk := (start := start + received)) < 2:
                continue
            inflater = zlib.decompressobj(_window_bits(start))
        body += inflater.decompress(chunk, max_bytes + 1 - len(body)) if inflater else chunk
        if len(body) > max_bytes or (inflater and inflater.unused_data):
            break
    else:
        if start and not (inflater and inflater.eof):
            raise HttpError("the compressed answer was cut short")
    return bytes(body)


def _window_bits(start: bytes) -> int:
    """Some servers send "deflate" without the zlib header that it should have."""
    has_header = start.startswith(b"\x1f\x8b") or (start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0)
    return zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS


@functools.lru_cache(maxsize=1)
def _trust(*_environment: str | None) -> ssl.SSLContext:
    """Loading the certificates takes longer than most requests."""
    import httpx

    return httpx.create_ssl_context()


def _explain(error: BaseException) -> str:
    """The root cause in fixed words, since a library's own may quote the URL."""
    import httpx

    cause: BaseException | None = error
    reason = ""
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"the certificate is not trusted: {cause.verify_message.partition(',')[0]}"
        if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", None):
            return f"TLS failed: {cause.reason}"
        if isinstance(cause, socket.gaierror):
            return "the host name can't be resolved"
        if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError) and cause.errno:
            reason = os.strerror(cause.errno).lower()
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__ or cause.__context__
    if isinstance(error, zlib.error):
        return "the answer can't be decompressed"
    if isinstance(error, httpx.RemoteProtocolError):
        return "the server broke off, or its answer is not HTTP"
    if isinstance(error, httpx.ProxyError | ImportError):
        return "the proxy refused, or is of a kind that needs httpx[socks]"
    return reason or f"the connection failed ({type(error).__name__})"


class _Loop(asyncio.SelectorEventLoop):
    """Looks names up on daemon threads, so that a resolver that hangs holds up neither an abort nor an exit."""

    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        answer: concurrent.futures.Future[Any] = concurrent.futures.Future()
        answer.set_running_or_notify_cancel()

        def look_up() -> None:
            try:
                answer.set_result(socket.getaddrinfo(*args, **kwargs))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=look_up, name="pulse-resolver", daemon=True).start()
        return await asyncio.wrap_future(answer)
