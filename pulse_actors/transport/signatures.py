"""Signatures in the Standard Webhooks format, which the webhook sink makes and the webhook source checks."""

import base64
import hmac
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, SecretStr


def sign(secret: SecretStr, message_id: str, timestamp: str, body: bytes) -> str:
    return _signature(_key(secret), message_id, timestamp, body)


def signatures_accepted(secret: SecretStr, message_id: str, timestamp: str, body: bytes) -> list[str]:
    """The reference libraries read every secret as base64, where other senders take one without `whsec_` as it is."""
    keys = [secret_bytes(secret)]
    with suppress(ValueError):
        keys.append(_decoded(keys[0]))
    return [_signature(key, message_id, timestamp, body) for key in keys if key]


def _signature(key: bytes, message_id: str, timestamp: str, body: bytes) -> str:
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(signature).decode()


def secret_bytes(secret: SecretStr) -> bytes:
    return secret.get_secret_value().strip().encode("utf-8", "surrogateescape")


def _key(secret: SecretStr) -> bytes:
    written = secret_bytes(secret)
    return _decoded(written) if written.startswith(b"whsec_") else written


def _decoded(written: bytes) -> bytes:
    encoded = written.removeprefix(b"whsec_").rstrip(b"=")
    try:
        return base64.b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise ValueError("starts with whsec_, so the rest should be base64") from None


def _usable(secret: SecretStr) -> SecretStr:
    if not _key(secret):
        raise ValueError("is empty")
    return secret


SigningSecret = Annotated[SecretStr, AfterValidator(_usable)]
