"""Finds the next page of a JSON list."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from pulse_actors.errors import SourceError
from pulse_actors.sources.lists.items import Item, text_at
from pulse_actors.transport.http import Response

ODATA = "/@odata.nextLink"


def next_url(answer: Response, document: Any, pointer: str | None, cursor: str | None) -> str | None:
    """What `pointer` finds is the next page's address or, with `cursor`, a value for that query parameter."""
    found = text_at(document, pointer) if pointer else answer.next_page or text_at(document, ODATA)
    if not found or found == "false":
        return None
    if cursor:
        url = urlsplit(answer.url)
        others = [pair for pair in parse_qsl(url.query, keep_blank_values=True) if pair[0] != cursor]
        return url._replace(query=urlencode([*others, (cursor, found)], errors="replace")).geturl()
    try:
        return urljoin(answer.url, found)
    except ValueError:
        raise SourceError("the link to its next page is not a URL") from None


def with_login_of(original: str, url: str) -> str:
    """`url` with the user and password that `original` has, if any."""
    login, at, _ = urlsplit(original).netloc.rpartition("@")
    parts = urlsplit(url)
    return parts._replace(netloc=login + at + parts.netloc.rpartition("@")[2]).geturl() if login else url


def grows_at_its_end(items: Sequence[Item]) -> bool:
    """Whether the ids count upwards, so that what is new will be on the last page."""
    ids = [(len(item.id), item.id) for item in items if item.id.isdecimal()]
    return len(ids) > 1 and ids[0] < ids[-1]
