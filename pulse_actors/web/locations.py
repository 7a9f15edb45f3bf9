"""Locations on their way to a page and back. They can hold anything, even bytes that aren't UTF-8."""

import re
from urllib.parse import parse_qsl, urlencode

from pulse_actors.errors import InputError

MAX_PARTS = 20

_ESCAPE = re.compile(r"(\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}))")


def link(path: str, **parameters: object) -> str:
    """Buttons keep their values in such a link too, since a browser would rewrite the line breaks in a field."""
    return f"{path}?{urlencode(parameters, errors='surrogatepass')}"


def parameters_of(query: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(query.decode(), errors="surrogatepass"))
    except ValueError:
        raise InputError("the address is malformed") from None


def search_parts(typed: str) -> list[tuple[str, ...]]:
    """The text may be copied from a page, where an escape such as `\\n` stands for a character or for itself."""
    parts = list(dict.fromkeys(filter(None, _ESCAPE.split(typed))))[:MAX_PARTS]
    return [(part, part.encode().decode("unicode_escape")) if _ESCAPE.match(part) else (part,) for part in parts]
