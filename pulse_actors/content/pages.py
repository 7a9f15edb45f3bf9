"""What is compared of a page, and what it says. A page can stall a parser or a pattern, so this runs in a `Child`."""

from __future__ import annotations

import contextlib
import hashlib
import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import webencodings

from pulse_actors.content import order, prices
from pulse_actors.content.child import Unreadable
from pulse_actors.content.documents import MEDIA_TYPES, read_document
from pulse_actors.content.html import html_to_text
from pulse_actors.content.lines import beginning, hashes_of, lines_of, new_lines
from pulse_actors.content.numbers import only_number
from pulse_actors.content.pointers import resolve
from pulse_actors.messages.events import MAX_TITLE

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

KEPT = 100_000
"""How many characters of a page are kept, so that its next change can say what it was before."""
NO_MATCH = "matches nothing"
"""Ends the message about a page that lacks the watched part."""

# Stored digests depend on this list, so it is not the one that `html_to_text` has.
_BLOCK = re.compile(
    r"p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[rdh]|table|pre|blockquote|fig\w+|form|option|section|article|aside|header"
    r"|footer|nav|main|details|summary|address"
)
_DECLARATION = re.compile(
    rb"""<(?:\?xml|meta)\b[^>]*?(?:encoding|charset) ?= ?["']?(?!utf-16)([\w-]+)""", re.IGNORECASE
)
_WORDLESS = ("meta", "link", "input", "script", "style")


class View(TypedDict):
    """The part of a page that an endpoint watches."""

    select: str | None
    json_pointer: str | None
    strip: Sequence[str]


class PageReading(TypedDict):
    title: str | None
    text: str | None
    """The new lines, or the beginning if no earlier version is known."""
    previous: str | None
    """The lines of the earlier version that have gone."""
    value: float | None
    hashes: str
    kept: str


def digest(content: bytes | str) -> str:
    data = content if isinstance(content, bytes) else content.encode("utf-8", "surrogatepass")
    return hashlib.sha256(data).hexdigest()[:32]


def decode(body: bytes, media_type: str, charset: str | None) -> str:
    """A byte-order mark decides, then the header's charset, then the one that the page declares, and last UTF-8."""
    declared = _DECLARATION.search(body[:1024]) if _is_markup(body, media_type) else None
    encoding = webencodings.lookup(charset or "") or webencodings.lookup(declared[1].decode() if declared else "")
    return webencodings.decode(body, encoding or webencodings.UTF8, "backslashreplace")[0]


def compare(body: bytes, media_type: str, charset: str | None, view: View) -> tuple[str, int]:
    """The digest and the size of the watched part. The digest of JSON is the same in any layout and order of keys."""
    text = decode(body, media_type, charset)
    part = narrowed(_as_html(text) if view["select"] is not None and _is_xml(text, media_type) else text, view)
    is_whole = view["select"] is None and view["json_pointer"] is None and not view["strip"]
    content = body if is_whole else part.encode("utf-8", "surrogatepass")
    if view["select"] is None:
        with contextlib.suppress(Unreadable):
            return digest(_pointed_at(part, "")), len(content)
    return digest(content), len(content)


def digest_in_any_order(body: bytes, media_type: str, charset: str | None, view: View) -> str:
    """A digest of the watched part that stays the same when the items of a list change places."""
    text = decode(body, media_type, charset)
    if view["select"] is None:
        text = narrowed(text, view)
        with contextlib.suppress(ValueError, RecursionError):
            return digest(json.dumps(order.sorted_json(json.loads(text)), sort_keys=True))
        if not _is_markup(body, media_type):
            return digest(text)
    nodes = _selected(_as_html(text) if _is_xml(text, media_type) else text, view["select"] or "html")
    parts = []
    for place, node in enumerate(nodes):
        order.mark_items(node)
        part = _words_and_links([node]) if view["select"] else node.html or ""
        parts.append(order.OPEN + part + order.CLOSE if order.is_item(node, order.beside(nodes, place)) else part)
    marked = order.on_own_lines("\n".join(parts))
    return digest(order.sorted_items(_stripped(marked, view) if view["select"] else marked))


def compare_as_first_release(text: str, view: View) -> str:
    """The digest that release 1.0 would have stored for a narrowed page."""
    return digest(narrowed(text, view))


def narrowed(text: str, view: View) -> str:
    """The watched part, in the form in which it is compared."""
    if view["select"] is not None:
        return " ".join(_stripped(_words_and_links(_selected(text, view["select"])), view).split())
    return _stripped(text if view["json_pointer"] is None else _pointed_at(text, view["json_pointer"]), view)


def read_page(
    body: bytes, media_type: str, charset: str | None, view: View, hashes: bytes | None, kept: str
) -> PageReading:
    """`hashes` and `kept` are from the reading of the earlier version."""
    if media_type in MEDIA_TYPES.values():
        title, text = read_document(body, media_type)
    else:
        title, text = _shown(decode(body, media_type, charset), media_type, _is_markup(body, media_type), view)
    lines = lines_of(text := _stripped(text, view))
    now, whole = hashes_of(lines), beginning(lines, KEPT + 1) or ""
    return PageReading(
        title=beginning([" ".join((title or "").split())], MAX_TITLE),
        text=beginning(lines if hashes is None else new_lines(lines, hashes)),
        previous=beginning(new_lines(lines_of(kept), now), 500),
        value=_value(body, media_type, charset, view, text),
        hashes=now.hex(),
        kept=whole if len(whole) <= KEPT else whole.rpartition("\n")[0],
    )


def _value(body: bytes, media_type: str, charset: str | None, view: View, shown: str) -> float | None:
    markup = decode(body, media_type, charset) if view["select"] and media_type not in MEDIA_TYPES.values() else ""
    if not markup or _is_xml(markup, media_type):
        return only_number(shown)
    nodes = _selected(markup, view["select"] or "")
    struck = prices.take_out_struck(nodes[0].parser)
    text = "\n".join(_text_of(node, prices.with_figures_apart) for node in nodes)
    return prices.shown_number(_stripped(text, view), struck)


def read_html(markup: str) -> tuple[str | None, str]:
    """The title and the text of a whole page."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(markup)
    title, whole = tree.css_first("head title"), tree.html or ""
    return title.text() if title else None, html_to_text(whole, len(whole))


def _shown(text: str, media_type: str, is_markup: bool, view: View) -> tuple[str | None, str]:
    """The title, and the watched part as a reader would see it."""
    if view["select"] is None:
        with contextlib.suppress(Unreadable):
            return None, "\n".join(_json_lines(json.loads(_pointed_at(text, view["json_pointer"] or "")), ""))
    if _is_xml(text, media_type):  # A feed's text is often HTML in its turn.
        nodes = _selected(_as_html(text), view["select"] or "html")
        parts = (inner.text_content for node in nodes for inner in node.traverse(include_text=True))
        return None, "\n".join([*(html_to_text(part) for part in parts if part), *map(_attribute_of, nodes)])
    if view["select"] is None:
        return read_html(text) if is_markup else (None, text)
    nodes = _selected(text, view["select"])
    title = nodes[0].parser.css_first("head title")
    return title.text() if title else None, "\n".join(map(_text_of, nodes))


def _text_of(node: LexborNode, prepared: Callable[[str], str] = str) -> str:
    if node.tag in (*_WORDLESS, "title"):
        return node.text() or _attribute_of(node)
    return html_to_text(markup := prepared(node.html or ""), len(markup))


def _attribute_of(node: LexborNode) -> str:
    """What an element says that has no words of its own, such as <meta content="1.2">."""
    values = (node.attributes.get(name) for name in ("content", "value", "href") if node.tag in _WORDLESS)
    return next(filter(None, values), "")


def _json_lines(value: Any, path: str) -> Iterator[str]:
    """A line for each key and each item of a list, so that a changed one makes sense by itself."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _json_lines(inner, f"{path}.{key}" if path else key)
        return
    for item in value if isinstance(value, list) and value else [value]:
        written = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
        yield f"{path}: {written}" if path else written


def _is_markup(body: bytes, media_type: str) -> bool:
    return "html" in media_type or (media_type != "text/plain" and bool(re.match(rb"(\xef\xbb\xbf)?\s*<", body)))


def _is_xml(text: str, media_type: str) -> bool:
    is_declared = media_type.endswith("xml") or re.match(r"\s*<(\?xml|rss|feed)\b", text)
    return bool(is_declared) and not re.search(r"<html\b", text[:1000].partition("<![CDATA[")[0], re.IGNORECASE)


def _as_html(xml: str) -> str:
    """Spell out what the HTML parser would lose: CDATA, the end of an empty element, and the text of a <link>."""
    xml = re.sub(r"<!\[CDATA\[(.*?)]]>", lambda cdata: html.escape(cdata[1]), xml, flags=re.DOTALL)
    xml = re.sub(r"<([\w:.-]+)((?:\s[^<>]*)?)/>", r"<\1\2></\1>", xml)
    return re.sub(r'<link>([^<"]*)', r'<link href="\1">\1', xml)


def _stripped(text: str, view: View) -> str:
    for pattern in view["strip"]:
        text = re.sub(pattern, "", text)
    return text


def _selected(page: str, selector: str) -> list[LexborNode]:
    from selectolax.lexbor import LexborHTMLParser

    if not (nodes := LexborHTMLParser(page).css(selector)):
        raise Unreadable(f"the selector {selector!r} {NO_MATCH}")
    return nodes


def _words_and_links(nodes: list[LexborNode]) -> str:
    """What a reader would notice: the words, and where the links and images lead. A line for each block."""
    parts = []
    for node in nodes:
        parts.append("\n")
        if node.tag in _WORDLESS:
            parts.append(node.html or "")
            continue
        for inner in node.traverse(include_text=True):
            if any(_BLOCK.fullmatch(each.tag or "") for each in (inner, inner.prev) if each):
                parts.append("\n")
            if inner.is_text_node and inner.parent and inner.parent.tag not in ("script", "style"):
                parts.append(" ".join((inner.text_content or "").split()))
            elif inner.tag in ("a", "img"):
                parts.append(inner.attributes.get("href" if inner.tag == "a" else "src") or "")
    return "\n".join(" ".join(line.split()) for line in " ".join(parts).split("\n") if line.strip())


def _pointed_at(document: str, pointer: str) -> str:
    try:
        value = json.loads(document.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise Unreadable("the answer is not JSON") from None
    try:
        return json.dumps(resolve(value, pointer), sort_keys=True, ensure_ascii=False)
    except LookupError as error:
        raise Unreadable(str(error)) from None
