"""Cuts outside text down to a card's size, and finds the words in it that deserve marking. It makes no markup."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pulse_actors.content.words import spans_of

CONTEXT = 40
"""The characters that are shown on each side of a marked word that comes after the excerpt."""
LATER_WORDS = 3

Span = tuple[int, int]
Marker = Callable[[str], list[Span]]
"""Finds what to mark in a text, in order."""

_QUOTED = re.compile(r"(?<!\w)'([^'\s]+)'(?!\w)")


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


def telling_words(decisions: list[dict[str, Any]]) -> Marker:
    """Marks the words that moved these scores, which their reasons and factors quote, as the model reads them."""
    phrases = (phrase for each in decisions for phrase in (each["reason"], *each["factors"]))
    words = {word for phrase in phrases for word in _QUOTED.findall(phrase)}
    return lambda text: spans_of(text, words, decisions[0]["language"]) if words else []


def sought_words(spellings: Iterable[str]) -> Marker:
    """Marks what a search has found, also inside a word."""
    longest_first = sorted(set(spellings), key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)", re.IGNORECASE)
    return lambda text: [found.span() for found in pattern.finditer(text)]


def excerpt(text: str, length: int) -> str:
    """The beginning of the text, cut between words."""
    return text if len(text) <= length else text[: _cut(text, length)] + "…"


def marked(text: str, marker: Marker, length: int | None = None) -> list[Piece]:
    """The beginning of the text in pieces, and after it the surroundings of a few marked words that it lacks."""
    spans = marker(text)
    shown = [(0, _cut(text, length or len(text)))]
    seen: set[str] = set()
    for start, end in spans:
        word = text[start:end].casefold()
        if word not in seen and end > shown[-1][1] and len(shown) <= LATER_WORDS:
            opening = text.find(" ", max(start - CONTEXT, 0), start) + 1 or start
            if opening <= shown[-1][1]:
                opening = shown.pop()[0]
            shown.append((opening, max(end, _cut(text, end + CONTEXT))))
        seen.add(word)
    pieces: list[Piece] = []
    for opening, closing in shown:
        pieces += _pieces(text, opening, closing, spans)
        pieces.append(Piece("… " if closing < len(text) else ""))
    return [piece for piece in pieces if piece.text]


def _pieces(text: str, opening: int, closing: int, spans: list[Span]) -> list[Piece]:
    pieces: list[Piece] = []
    done = opening
    for start, end in spans:
        if done <= start and end <= closing:
            pieces += Piece(text[done:start]), Piece(text[start:end], is_marked=True)
            done = end
    return [*pieces, Piece(text[done:closing])]


def _cut(text: str, length: int) -> int:
    """Where to end the text so that it has at most this length, and no half of an ordinary word."""
    return len(text) if len(text) <= length else len(re.sub(r"\s+\S{0,20}\Z", "", text[:length]))
