"""Puts the items of each list on a page in a fixed order, so that a page which only shuffles them reads the same."""

from __future__ import annotations

import json
import re
from itertools import groupby
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

OPEN, CLOSE = "\ue000", "\ue001"
"""The marks around an item. They are private characters, which no ordinary text has."""

_ITEMS = ("li", "tr", "option", "article", "item", "entry")
_MARK = re.compile(f"([{OPEN}{CLOSE}])")


def is_item(node: LexborNode, neighbours: list[LexborNode]) -> bool:
    """An item says what it is about, so its place means nothing. A card does so with a link; a bare "up" does not."""
    if node.tag in _ITEMS:
        return True
    look = node.tag, node.attributes.get("class")
    has_twin = any((other.tag, other.attributes.get("class")) == look for other in neighbours)
    return has_twin and node.css_first("a[href]") is not None


def mark_items(root: LexborNode) -> None:
    """Put the marks around each item below `root`."""
    items = []
    for parent in root.traverse():
        children = list(parent.iter())
        items += [child for place, child in enumerate(children) if is_item(child, beside(children, place))]
    for item in items:
        item.insert_before(OPEN)
        item.insert_after(CLOSE)


def beside(nodes: list[LexborNode], place: int) -> list[LexborNode]:
    return nodes[max(place - 1, 0) : place] + nodes[place + 1 : place + 2]


def on_own_lines(marked: str) -> str:
    """So that a pattern that strips the rest of a line leaves the marks."""
    return re.sub(f" ?([{OPEN}{CLOSE}]) ?", r"\n\1\n", marked)


def sorted_items(marked: str) -> str:
    """The text with each run of marked items sorted, and with its spacing evened out."""
    levels: list[list[str]] = [[]]
    for piece in _MARK.split(marked):
        if piece == OPEN:
            levels.append([])
        elif piece == CLOSE and len(levels) > 1:
            item = OPEN + _joined(levels.pop()) + CLOSE
            levels[-1].append(item)
        elif words := " ".join(piece.split()):
            levels[-1].append(words)
    return " ".join(map(_joined, levels))


def _joined(pieces: list[str]) -> str:
    runs = groupby(pieces, key=lambda piece: piece.startswith(OPEN))
    return " ".join(piece for are_items, run in runs for piece in (sorted(run) if are_items else run))


def sorted_json(value: Any) -> Any:
    """A list of numbers is a series or a position, and keeps its order."""
    if isinstance(value, dict):
        return {key: sorted_json(inner) for key, inner in value.items()}
    if not isinstance(value, list):
        return value
    items = list(map(sorted_json, value))
    if all(isinstance(item, dict | str) for item in items):
        items.sort(key=lambda item: json.dumps(item, sort_keys=True))
    return items
