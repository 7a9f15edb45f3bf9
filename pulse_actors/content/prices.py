"""The number that a selected part of a page shows, which for a shop is the price that holds now."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pulse_actors.content.numbers import numbers_in

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_STRUCK = 'del, s, strike, [style*="line-through"], .line-through'
_RAISED_CENTS = re.compile(r"(?P<dots>\.\d{3})?(?<=\d)[.,]?(?:</\w+>)*<sup\b[^<>]*>[.,]?(?=\d\d(?!\d))")
_TAGS_BETWEEN_DIGITS = re.compile(r"(?<=\d)(?:<[^<>]*>)+(?=\d)")


def take_out_struck(tree: LexborHTMLParser) -> set[float | None]:
    """Empty what is struck out, and return the numbers that it held."""
    nodes = [inner for node in tree.css(_STRUCK) for inner in node.traverse(include_text=True) if inner.is_text_node]
    struck = {number for node in tree.css(_STRUCK) for number in numbers_in(node.text())}
    for node in {node.mem_id: node for node in nodes}.values():
        node.replace_with(" ")
    return struck


def with_figures_apart(markup: str) -> str:
    """Digits that only tags separate are not one whole number: `249<sup>99</sup>` is no 24,999."""
    return _TAGS_BETWEEN_DIGITS.sub(" / ", _RAISED_CENTS.sub(_with_cents, markup))


def _with_cents(found: re.Match[str]) -> str:
    return f"{found['dots']}," if found["dots"] else "."


def shown_number(text: str, struck: set[float | None]) -> float | None:
    """Shops repeat the price, and the old one too, for screen readers."""
    numbers = set(numbers_in(text))
    if len(numbers) > 1:
        numbers -= struck
    return numbers.pop() if len(numbers) == 1 else None
