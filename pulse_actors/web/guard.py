"""Who may ask: a holder of the token, by a loopback name, and from no other site."""

import hmac
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pulse_actors.web.rendering import problem_page

MAX_BODY = 4096
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}

# Any port will do, since an SSH tunnel may arrive from another one. It is the name that defeats DNS rebinding.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::([0-9]{1,5}))?", re.IGNORECASE)


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, extra = Request(scope), dict(HEADERS)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(extra)
            await send(message)

        refusal: Response | None
        if host := _LOOPBACK.fullmatch(request.headers.get("host", "")):
            cookie = f"pulse_token_{host[1] or 80}"  # browsers share cookies between the ports of a host
            refusal = self._refusal(request, cookie)
            if not refusal and self._is_token(request.query_params.get("token", "")):
                extra["set-cookie"] = f"{cookie}={self._token}; Path=/; Max-Age=2592000; HttpOnly; SameSite=Strict"
        else:
            refusal = problem_page(403, "Wrong address", "The dashboard answers only as 127.0.0.1 or localhost.")
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request, cookie: str) -> Response | None:
        headers, own = request.headers, f"http://{request.headers['host']}"
        if headers.get("origin", own) != own:
            return problem_page(403, "Refused", "The request came from another site.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return problem_page(413, "Too large", f"A request's body needs a length, of {MAX_BODY:,} bytes at most.")
        if request.scope["path"].startswith("/static/"):
            return None
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if self._is_token(bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")):
            return None
        if not self._is_token(request.cookies.get(cookie, "")):
            page = problem_page(401, "This needs your token", "Open the link that pulse-actors web printed.")
            page.headers["www-authenticate"] = "Bearer"
            return page
        if request.method not in ("GET", "HEAD") and "origin" not in headers:
            return problem_page(403, "Refused", "The request doesn't say which site it came from.")
        return None

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode("utf-8", "replace"), self._token.encode())
