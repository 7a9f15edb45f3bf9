"""Lines of text from logs and programs: how they are cleaned, hashed and shortened."""

import hashlib
import re

MAX_LINE = 16_384
"""Bytes. The rest of a longer line is not looked at."""

_NOT_TEXT = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00\ufeff]+")


def clean(line: str) -> str:
    """The line without colours, NULs, a byte-order mark or white space at its end."""
    line = line.rstrip()
    return line if line.isprintable() else _NOT_TEXT.sub("", line).rstrip()


def decoded(line: bytes) -> str:
    return clean(line[:MAX_LINE].decode("utf-8", "replace"))


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).hexdigest()


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
