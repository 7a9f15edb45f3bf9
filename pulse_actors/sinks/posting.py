"""What the HTTP sinks share: a checked URL, and what each status means for a wake."""

import socket
import urllib.request
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from pulse_actors.errors import Refused, RetryLater
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding
from pulse_actors.transport import http

_FINAL = (400, 410, 413, 415, 422)
"""Other failures lie with the server or the config, and the wake goes out once they are mended."""
_HINTS = {
    401: "check the secret or token",
    403: "check the secret or token",
    404: "check the url",
    405: "check the url",
}

Url = Annotated[str, AfterValidator(http.checked_url), Field(repr=False)]


def try_connecting(url: str) -> Finding:
    """Whether the server takes a connection. No request is sent, since that could start the agent."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        socket.create_connection((parts.hostname, port), timeout=5).close()
    except (OSError, UnicodeError) as error:
        detail = f"its server can't be reached: {getattr(error, 'strerror', None) or error}"
        is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        has_proxy = bool(urllib.request.getproxies().keys() & {parts.scheme, "all"})
        if has_proxy and not is_local:
            return Finding("warning", f"{detail}; the proxy was not tried", "try it with `pulse-actors sinks test`")
        return Finding("problem", detail, "start the server, or correct the url")
    return Finding("ok", "its server takes connections; `pulse-actors sinks test` tries the rest")


def post(sink: SinkActor, url: str, body: bytes, headers: Mapping[str, str], timeout: float) -> http.Response:
    """A 2xx answer to a JSON body. Anything else raises what `deliver` should."""
    headers = {"content-type": "application/json", **headers}
    answer = http.request("POST", url, headers=headers, body=body, timeout=timeout, abort=sink.stopping)
    if answer.ok:
        return answer
    hint = (
        "redirects aren't followed, so give the final url" if 300 <= answer.status < 400 else _HINTS.get(answer.status)
    )
    words = "" if "html" in answer.headers.get("content-type", "") else answer.text
    words = " ".join(sink.sink_spec.plugin.secrets.hide(words).split())[:200]  # masked before a cut can halve it
    reason = answer.summary + (f" ({hint})" if hint else "") + (f": {words}" if words else "")
    if answer.status in _FINAL:
        raise Refused(reason)
    if wait := answer.retry_after:
        raise RetryLater(wait, reason)
    raise http.HttpError(reason)
