"""Reads the items out of RSS, Atom or JSON Feed."""

import calendar
import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Any
from xml.sax import SAXException

import webencodings

from pulse_actors.content.html import html_to_text, with_valid_references
from pulse_actors.content.pointers import load_json
from pulse_actors.errors import SourceError
from pulse_actors.sources.lists.items import (
    MAX_ITEMS,
    Item,
    as_text,
    check_count,
    choices_in,
    full_link,
    one_line,
    text_at,
)

MAX_TAGS = 20

_ENTRY = re.compile(rb"<(?:atom:)?(?:item|entry)[\s>/]")
_ROOT = re.compile(rb"<(?:\w+:)?(?:rss|feed|RDF)\b[^<>]{0,5000}>")
_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)")

Complain = Callable[[str, str], None]
"""It is given an item that could be read only in part, and the reason."""


def read_feed(body: bytes, content_type: str, base: str, complain: Complain) -> list[Item]:
    """The items of a feed in any of the three formats. Links are resolved against `base`."""
    if webencodings.decode(body[:1000], "utf-8")[0].lstrip().startswith(("{", "[")):
        return _from_json_feed(read_json(body), base)
    return _from_xml(body, content_type, base, complain)


def read_json(body: bytes) -> Any:
    try:
        return load_json(webencodings.decode(body, "utf-8")[0])
    except ValueError as error:
        raise SourceError(f"the answer is not JSON: {error}") from None


def _from_xml(body: bytes, content_type: str, base: str, complain: Complain) -> list[Item]:
    from feedparser.encodings import convert_to_utf8  # type: ignore[import-untyped]

    xml = convert_to_utf8({"content-type": content_type or "application/xml"}, body.lstrip(), {})
    check_count(len(list(islice(_ENTRY.finditer(xml), MAX_ITEMS + 1))))
    xml = with_valid_references(xml.decode("latin-1")).encode("latin-1")
    starts = [tag.start() for tag in _ENTRY.finditer(xml)]
    parsed = _parsed(xml)
    if not (parsed.get("version") or starts):
        what = "a web page" if re.search(rb"(?i)<html|<!doctype html", xml[:2000]) else "something else"
        raise SourceError(f"the answer is not RSS, Atom or JSON Feed but {what}; check the url")
    if parsed and not isinstance(parsed.get("bozo_exception"), SAXException):
        return [_from_entry(entry, base) for entry in parsed.entries]
    if not _END.search(xml):
        raise SourceError("the feed breaks off before its end")
    # A fault in one item would garble or swallow those after it, so each is read by itself.
    root = found[0] if (found := _ROOT.search(xml)) else b"<rss>"
    return [_from_part(root, xml[start:end], base, complain) for start, end in pairwise([*starts, len(xml)])]


def _parsed(xml: bytes) -> Any:
    """What feedparser makes of it, or nothing. It fails on malformed markup with errors of many types."""
    import feedparser  # type: ignore[import-untyped]

    # It would take plain bytes for the name of a file. The markup is reduced to text, so it needs no cleaning.
    try:
        return feedparser.parse(
            io.BytesIO(xml),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception:
        return {}


def _from_part(root: bytes, part: bytes, base: str, complain: Complain) -> Item:
    """One item by itself. If even that can't be parsed, its words are its text."""
    entries = _parsed(root + part).get("entries")
    item = _from_entry(entries[0], base) if entries else Item("", "", "", "")
    if item.title or item.text:
        return item
    markup = re.sub(r"<!\[CDATA\[|<!--|</?title[^>]*>", "<p>", part.decode("utf-8", "replace"))
    words = html_to_text(markup)
    first_line = words.partition("\n")[0]
    complain(f"part of {first_line or 'an item'}", "its markup is broken, so only its words were read")
    return replace(item, text=words)


def _from_entry(entry: Any, base: str) -> Item:
    bodies = [*entry.get("content", ()), entry.get("summary_detail")]
    date = next((entry[name] for name in ("published_parsed", "updated_parsed") if dict.get(entry, name)), None)
    return Item(
        id=entry.get("id", "").strip(),
        title=one_line(_plain(entry.get("title_detail"))),
        text=next(filter(None, map(_plain, bodies)), ""),
        link=full_link(base, _own_link(entry)),
        features=_features(entry.get("author"), (tag.get("term") for tag in entry.get("tags", ()))),
        published=calendar.timegm(date) if date and 0 < date.tm_year < 10_000 else None,
    )


def _own_link(entry: Any) -> str:
    """feedparser offers the id as the link of an entry that has none, even if the id is no address."""
    link = str(entry.get("link", ""))
    return "" if link == entry.get("id") and not link.startswith(("http://", "https://", "/")) else link


def _plain(detail: Any) -> str:
    if not detail:
        return ""
    text = str(detail.get("value", ""))
    return html_to_text(text) if "html" in detail.get("type", "") else text.strip()


def _from_json_feed(document: Any, base: str) -> list[Item]:
    if not (isinstance(document, dict) and "jsonfeed.org" in str(document.get("version"))):
        advice = f"set items to a pointer to its list{choices_in(document)}"
        raise SourceError(f"the answer is JSON but no JSON Feed; {advice}")
    if not isinstance(entries := document.get("items"), list):
        raise SourceError("the JSON Feed has no list of items")
    check_count(len(entries))
    return [_from_json_entry(entry, base) for entry in entries if isinstance(entry, dict)]


def _from_json_entry(entry: dict[str, Any], base: str) -> Item:
    def first(*pointers: str) -> str:
        return next(filter(None, (text_at(entry, pointer) for pointer in pointers)), "")

    published = None
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(first("/date_published"))
        published = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    tags = entry["tags"] if isinstance(entry.get("tags"), list) else []
    return Item(
        id=first("/id"),
        title=one_line(first("/title")),
        text=first("/content_text") or html_to_text(first("/content_html")) or first("/summary"),
        link=full_link(base, first("/url", "/external_url")),
        features=_features(first("/authors/0/name", "/author/name"), map(as_text, tags)),
        published=published,
    )


def _features(author: str | None, tags: Iterable[str | None]) -> dict[str, Any]:
    features = {"author": one_line(author), "tags": list(islice(filter(None, map(one_line, tags)), MAX_TAGS))}
    return {name: value for name, value in features.items() if value}
