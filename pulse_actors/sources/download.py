"""Fetches one document again and again, for the sources that read a feed, a calendar or a page."""

import re
import threading
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from pulse_actors.errors import RetryLater, SourceError
from pulse_actors.text import span
from pulse_actors.transport import http

MAX_BYTES = 10_000_000

_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_HINTS = {
    401: "check the password or token",
    403: "check the password or token",
    404: "check the url",
    410: "check the url",
}


def _checked(url: str) -> str:
    url = http.checked_url(re.sub(r"^webcals?://", "https://", url.strip()))
    if urlsplit(url).netloc[0].isspace():
        raise ValueError("should name a host straight after the two slashes")
    return url


Url = Annotated[str, AfterValidator(_checked)]


class FetchError(SourceError):
    """No document came."""

    def __init__(self, message: str, cause: str, answer: http.Response | None = None) -> None:
        Exception.__init__(self, message)
        self.cause = cause
        """What went wrong, without the host's name or any advice."""
        self.status = answer.status if answer else None
        self.after = answer.retry_after if answer else 0.0


class Throttled(FetchError, RetryLater):
    """The server has asked for a pause of `after` seconds, which the next poll waits for."""


def get(
    url: str,
    headers: Mapping[str, str],
    conditions: Mapping[str, str],
    timeout: float,
    abort: threading.Event,
    max_bytes: int = MAX_BYTES,
) -> http.Response:
    """A whole answer with a 2xx status, or one with 304 if it is still the document that `conditions` came from.

    With a `max_bytes` of 0, only the status is wanted. Raises FetchError.
    """
    try:
        answer = http.request(
            "GET",
            url,
            headers={**headers, **conditions},
            timeout=timeout,
            max_bytes=max_bytes,
            follow_redirects=True,
            abort=abort,
        )
    except http.HttpError as error:
        raise FetchError(f"can't fetch from {_host(url)}: {error}", str(error)) from None
    host = _host(url)
    if not (answer.ok or (answer.is_unchanged and conditions)):
        refusal = f"{host} answered {answer.summary}"
        if wait := answer.retry_after:
            raise Throttled(f"{refusal}; it asks for a pause of {span(wait)}", answer.summary, answer)
        raise FetchError(f"{refusal}; {_HINTS.get(answer.status, '')}".removesuffix("; "), answer.summary, answer)
    if answer.truncated and max_bytes:
        limit = f"{max_bytes // 1_000_000} MB"
        raise FetchError(f"{host} sent more than {limit}", f"the answer is larger than {limit}")
    return answer


def _host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return "that address"


def conditions_from(answer: http.Response) -> dict[str, str]:
    """The headers that ask the server whether this answer still stands."""
    values = {ask: answer.headers.get(told, "") for told, ask in _CONDITIONS.items()}
    return {ask: value for ask, value in values.items() if 0 < len(value) < 500 and value.isprintable()}
