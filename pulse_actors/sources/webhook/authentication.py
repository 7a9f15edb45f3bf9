"""Whether a request comes from someone who knows the secret. Each scheme is one way in which senders prove that."""

import base64
import hmac
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import SecretStr

from pulse_actors.transport.signatures import secret_bytes, signatures_accepted

TOLERANCE = 300
"""How many seconds a signed time may be off."""

Headers = Mapping[str, str]


class Claim(NamedTuple):
    """What a request offers as proof, and what someone with the secret would have offered."""

    offered: Sequence[str]
    expected: Sequence[bytes]
    timestamp: str | None = None


class Scheme(NamedTuple):
    name: str
    read: Callable[[Headers, bytes, SecretStr], Claim | None]
    """None if the request doesn't use this scheme."""


def objection(schemes: Sequence[Scheme], headers: Headers, body: bytes, secret: SecretStr, now: float) -> str | None:
    """Why the request is refused. One valid proof is enough, since a proxy may add a header of its own."""
    objections = []
    for scheme in schemes:
        if (claim := scheme.read(headers, body, secret)) is None:
            continue
        if not _has_a_match(claim.offered, claim.expected):
            fault = "was not made with" if scheme.name.endswith("signature") else "is not"
            objections.append(f"its {scheme.name} {fault} the secret")
        elif claim.timestamp is not None and not _is_recent(claim.timestamp, now):
            objections.append(f"its timestamp is more than {TOLERANCE // 60} minutes from this machine's time")
        else:
            return None
    wanted = "signature or token that Pulse knows" if schemes == ANY else " or ".join(each.name for each in schemes)
    return next(iter(objections), f"it has no {wanted}")


def _has_a_match(offered: Iterable[str], expected: Sequence[bytes]) -> bool:
    return any(hmac.compare_digest(each.strip().encode("latin-1"), right) for each in offered for right in expected)


def _is_recent(timestamp: str, now: float) -> bool:
    return timestamp.isdecimal() and abs(float(timestamp) - now) <= TOLERANCE


def _hex_digest(secret: SecretStr, prefix: str, body: bytes) -> bytes:
    return hmac.digest(secret_bytes(secret), prefix.encode("latin-1") + body, "sha256").hex().encode()


def _standard(headers: Headers, body: bytes, secret: SecretStr) -> Claim | None:
    for prefix in ("webhook", "svix"):  # The second is the name that the same headers had before the standard.
        if offered := headers.get(f"{prefix}-signature"):
            message_id, timestamp = headers.get(f"{prefix}-id", ""), headers.get(f"{prefix}-timestamp", "")
            expected = signatures_accepted(secret, message_id, timestamp, body)
            return Claim(offered.split(), [each.encode() for each in expected], timestamp)
    return None


def _hub(header: str) -> Callable[[Headers, bytes, SecretStr], Claim | None]:
    def read(headers: Headers, body: bytes, secret: SecretStr) -> Claim | None:
        method, _, offered = headers.get(header, "").lower().partition("=")
        return Claim([offered], [_hex_digest(secret, "", body)]) if method == "sha256" else None

    return read


def _slack(headers: Headers, body: bytes, secret: SecretStr) -> Claim | None:
    offered, timestamp = headers.get("x-slack-signature"), headers.get("x-slack-request-timestamp", "")
    return Claim([offered], [b"v0=" + _hex_digest(secret, f"v0:{timestamp}:", body)], timestamp) if offered else None


def _stripe(headers: Headers, body: bytes, secret: SecretStr) -> Claim | None:
    if not (header := headers.get("stripe-signature")):
        return None
    parts = [part.strip().partition("=") for part in header.split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    offered = [value for name, _, value in parts if name == "v1"]  # There are two while a secret is being replaced.
    return Claim(offered, [_hex_digest(secret, f"{timestamp}.", body)], timestamp)


def _token(header: str) -> Callable[[Headers, bytes, SecretStr], Claim | None]:
    def read(headers: Headers, _body: bytes, secret: SecretStr) -> Claim | None:
        return Claim([headers[header]], [secret_bytes(secret)]) if header in headers else None

    return read


def _bearer(headers: Headers, _body: bytes, secret: SecretStr) -> Claim | None:
    method, _, token = headers.get("authorization", "").partition(" ")
    return Claim([token], [secret_bytes(secret)]) if method.lower() == "bearer" else None


def _basic(headers: Headers, _body: bytes, secret: SecretStr) -> Claim | None:
    method, _, encoded = headers.get("authorization", "").partition(" ")
    login = ""
    with suppress(ValueError):
        login = base64.b64decode(encoded).decode("latin-1")
    return Claim([login.partition(":")[2]], [secret_bytes(secret)]) if method.lower() == "basic" else None


STANDARD = Scheme("Standard Webhooks signature", _standard)
GITHUB = Scheme("GitHub signature", _hub("x-hub-signature-256"))
HUB = Scheme("X-Hub signature", _hub("x-hub-signature"))
SLACK = Scheme("Slack signature", _slack)
STRIPE = Scheme("Stripe signature", _stripe)
TELEGRAM = Scheme("Telegram token", _token("x-telegram-bot-api-secret-token"))
GITLAB = Scheme("GitLab token", _token("x-gitlab-token"))
BEARER = Scheme("bearer token", _bearer)
BASIC = Scheme("password", _basic)
ANY = (STANDARD, GITHUB, HUB, SLACK, STRIPE, TELEGRAM, GITLAB, BEARER, BASIC)
