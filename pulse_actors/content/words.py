"""Splits text in any language into words, and says whether two words are forms of the same one.

Nothing here knows which language a text is in. The rules are few and light, so that they do little harm in the
languages that they were not written for.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pulse_actors.content.stop_words import STOP_WORDS

_CHINESE_KOREAN = "\u3005\u3400-\u9fff\uac00-\ud7a3"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_HIRAGANA = "\u3041-\u309f"
_THAI_LIKE = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"  # also Lao, Burmese and Khmer
_INDIC = "\u0900-\u0963\u0971-\u0dff"  # whose vowel signs are not letters to `re`
_UNSPACED = _CHINESE_KOREAN + _KATAKANA + _HIRAGANA + _THAI_LIKE

_RUN = re.compile(
    f"((?:[^\\W\\d_{_UNSPACED}]|[{_INDIC}])+)|([{_KATAKANA}]+)|([{_CHINESE_KOREAN}]+)|([{_THAI_LIKE}]+)"
    f"|(?<![{_UNSPACED}])([{_HIRAGANA}]+)"  # after a word, hiragana is an ending or a particle
)
_ASCII_WORD = re.compile("[a-z]{2,}")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_CONNECTIVES = re.compile("以及|关于|關於|有关|有關|或者|并且|[的了和与與或]|และ|หรือ|เกี่ยวกับ|ของ|ที่|การ")
_IDENTIFIER = re.compile(r"\b(?:(?=[a-f]*\d)[0-9a-f]{4,}|[a-z]*(?:\d+[a-z]+){2,}\d*)\b", re.IGNORECASE | re.ASCII)
_CAMEL_HUMP = re.compile("([a-z])(?=[A-Z][a-z])(?<=[a-z]{2})")
_DIGIT = re.compile("[0-9]")
_ENDING = re.compile(
    "(?<=...)(?:ies|ings?|ed|(?<!s)s|(?<=.....)l[ae]r|[eoa]s|[eaoiy]|(?<=.....)(?:en|[ea]r|ers)"
    "|ами|ями|ов|ев|ах|ях|ам|ям|ом|ем|ои|ии|ыи|ые|ие|ая|ия|[аеиоуыьюя]|ος|ες|ων|[αηο]|ات|ة|ים|ות|ों|ें)$"  # noqa: RUF001
)
_ARABIC_ARTICLE = re.compile("^[وبف]?ال(?=...)")


class Wording(NamedTuple):
    """A title and a text as stems, in order."""

    title: list[str]
    text: list[str]
    spellings: dict[str, str]
    """Each stem in the order of its first appearance, with a word that it came from."""

    @classmethod
    def of(cls, title: str, text: str) -> "Wording":
        in_title, in_text = words(title), words(text)
        title_stems, text_stems = list(map(stem, in_title)), list(map(stem, in_text))
        return cls(title_stems, text_stems, dict(zip(title_stems + text_stems, in_title + in_text, strict=True)))


def words(text: str) -> list[str]:
    """The words of a text in order, in lower case and without accents, numbers, ids or stop words.

    A script that has no spaces gives overlapping pieces instead: two characters of Chinese, or four of Thai.
    """
    text = _CAMEL_HUMP.sub(r"\1 ", _IDENTIFIER.sub(" ", text) if _DIGIT.search(text) else text)
    if text.isascii():
        return [word for word in _ASCII_WORD.findall(text.lower()) if word not in STOP_WORDS]
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", _CONNECTIVES.sub(" ", text)).casefold())
    found = []
    for spaced, katakana, chinese, thai, hiragana in _RUN.findall(unicodedata.normalize("NFC", plain)):
        if chinese or thai:
            run, size = (chinese, 2) if chinese else (thai, 4)
            found += [run[start : start + size] for start in range(max(len(run) - size, 0) + 1)]
        elif len(word := spaced or katakana or hiragana) > 1 and word not in STOP_WORDS:
            found.append(word)
    return found


def spans_of(text: str, wanted: Iterable[str], language: str | None = None) -> list[tuple[int, int]]:
    """Where the text has a form of one of these words, as the start and end of each."""
    stems = {stem(word) for each in wanted for word in words(each)}
    return [run.span() for run in re.finditer(r"[^\W\d_]+", text) if stems.intersection(map(stem, words(run[0])))]


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """The word without a common ending, so that "invoice", "invoices" and "invoicing" are the same."""
    word = word if word.isascii() else _ARABIC_ARTICLE.sub("", word)
    if ending := _ENDING.search(word, max(len(word) - 4, 0)):
        word = word[: ending.start()]
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] in "bdgmnprt" else word


def is_form_of(found: str, wanted: str) -> bool:
    """Whether one stem stands for another: as itself, with a longer or shorter ending, or inside a compound.

    Only a long stem is looked for inside others, so "Stromrechnung" has "Rechnung" but "report" has no "port".
    """
    if len(wanted) >= 7 or wanted >= "\u3005":
        return wanted in found or (len(found) >= max(6, len(wanted) - 3) and wanted.startswith(found))
    if len(wanted) >= 5:
        return found.startswith(wanted) or (len(found) >= 5 and wanted.startswith(found))
    return found == wanted
