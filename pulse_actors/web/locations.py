"""Locations on their way to a page and back. They can hold anything, even bytes that aren't UTF-8."""

import re
from urllib.parse import parse_qsl, urlencode

from pulse_actors.errors import InputError

MAX_TERMS = 20
MAX_TYPED = 2000

_TERM = re.compile(r""""(?P<double>(?:[^"\\]|\\.)+)"\S*|['\u201c\u2018](?P<other>.+?)['\u201d\u2019](?!\w)\S*|\S+""")
_ESCAPE = re.compile(r"(\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}))")


def link(path: str, **parameters: object) -> str:
    """Buttons keep their values in such a link too, since a browser would rewrite the line breaks in a field."""
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, errors="surrogatepass")
    return f"{path}?{query}" if query else path


def parameters_of(query: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(query.decode(), keep_blank_values=True, errors="surrogatepass"))
    except ValueError:
        raise InputError("the address is malformed") from None


def search_terms(typed: str) -> list[tuple[str, ...]]:
    """Each word or quoted phrase, with its spellings.

    It may be copied from a page, where `\\n` stands for a character or for itself.
    """
    words = (part for term in _TERM.finditer(typed[:MAX_TYPED]) for part in _ESCAPE.split(_unquoted(term)) if part)
    return list(map(_spellings, dict.fromkeys(words)))[:MAX_TERMS]


def _unquoted(term: re.Match[str]) -> str:
    """Inside the double quotes of a wake's question, a backslash stands before a quote or a backslash."""
    if term["double"]:
        return re.sub(r'\\(["\\])', r"\1", term["double"])
    return term["other"] or term[0]


def _spellings(word: str) -> tuple[str, ...]:
    if _ESCAPE.match(word):
        return word, word.encode().decode("unicode_escape")
    # SQLite ignores the case of ASCII letters only.
    return (word,) if word.isascii() else tuple(dict.fromkeys((word, word.lower(), word.capitalize(), word.upper())))
