"""Splits text in any language into words, and says whether two words are forms of the same one."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

from pulse_actors.content.stop_words import ENGLISH, STOP_WORDS

_CHINESE_KOREAN = "\u3005\u3400-\u9fff\uac00-\ud7a3"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_HIRAGANA = "\u3041-\u309f"
_THAI_LIKE = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"  # also Lao, Burmese and Khmer
_INDIC = "\u0900-\u0963\u0971-\u0dff"  # whose vowel signs are not letters to `re`
_UNSPACED = _CHINESE_KOREAN + _KATAKANA + _HIRAGANA + _THAI_LIKE

# The patterns that only other scripts need are left for `re` to compile on first use, since that is slow.
_RUN = (
    f"((?:[^\\W\\d_{_UNSPACED}]|[{_INDIC}\u0300-\u036f])+)|([{_KATAKANA}]+)|([{_CHINESE_KOREAN}]+)|([{_THAI_LIKE}]+)"
    f"|(?<![{_UNSPACED}])([{_HIRAGANA}]+)"  # after a word, hiragana is an ending or a particle
)
_ASCII_WORD = re.compile("[a-z]{2,}")
_ACCENTS = "[\u0300-\u036f]"
_UNSPOKEN = "[\u00ad\u0591-\u05c7\u064b-\u065f]"  # soft hyphens, and the optional vowels of Hebrew and Arabic
_CONNECTIVES = "以及|关于|關於|有关|有關|或者|并且|[的了和与與或]|และ|หรือ|เกี่ยวกับ|ของ|ที่|การ"
_IDENTIFIER = re.compile(  # such as 9f3a, x7k2p or 14th
    r"\b(?:(?=[a-f]*\d)[0-9a-f]{4,}|[a-z]*(?:\d+[a-z]+){2,}\d*|\d+[a-z]{2})\b", re.IGNORECASE | re.ASCII
)
_CAMEL_HUMP = re.compile("([a-z])(?=[A-Z][a-z])(?<=[a-z]{2})")
_DIGIT = re.compile("[0-9]")
_LETTERS = f"(?:[^\\W\\d_]|[{_INDIC}\u0300-\u036f])+"
_HEBREW_PLURAL = "(?<=...)(?:ים|ות)$"  # Snowball has no stemmer for Hebrew.
_ARABIC_ARTICLE = "^[وبف]?ال(?=...)"
_STEMMER_BY_SCRIPT = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_SCRIPT_BY_STEMMER = {stemmer: script for script, stemmer in _STEMMER_BY_SCRIPT.items()} | {
    "serbian": "CYRILLIC",
    "persian": "ARABIC",
    "nepali": "DEVANAGARI",
    "yiddish": "HEBREW",
}


class Wording(NamedTuple):
    """A title and a text as stems, in order."""

    title: list[str]
    text: list[str]
    spellings: dict[str, str]
    """Each stem in the order of its first appearance, with a word that it came from."""
    is_english: bool
    """Whether that is the language that was set, or else that of most of its stop words."""

    @classmethod
    def of(cls, title: str, text: str, language: str | None = None) -> Self:
        (in_title, stops_in_title), (in_text, stops_in_text) = _split(title), _split(text)
        title_stems = [stem(word, language) for word in in_title]
        text_stems = [stem(word, language) for word in in_text]
        spellings = dict(zip(title_stems + text_stems, in_title + in_text, strict=True))
        stops = stops_in_title + stops_in_text
        mostly_english = 2 * sum(word in ENGLISH for word in stops) > len(stops)
        return cls(title_stems, text_stems, spellings, language == "english" if language else mostly_english)


def words(text: str) -> list[str]:
    """The words of a text in order, in lower case and without numbers, ids or stop words.

    A script that has no spaces gives overlapping pieces instead: two characters of Chinese, or four of Thai.
    """
    return _split(text)[0]


@lru_cache(maxsize=8192)
def stem(word: str, language: str | None = None) -> str:
    """The word without its ending and accents. If it isn't in the script of `language`, its script picks a stemmer."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if not language or _SCRIPT_BY_STEMMER.get(language, "LATIN") != script:
        language = _STEMMER_BY_SCRIPT.get(script)
    if not language:
        return re.sub(_HEBREW_PLURAL, "", word)
    import snowballstemmer

    if language == "english" and not word.isascii():
        word = _plain(word).removesuffix("s")  # The stemmer would keep the s of "reçus", as it does that of "focus".
    stemmer = snowballstemmer.stemmer(language)  # A stemmer keeps state, so threads can't share one.
    return _plain(stemmer.stemWord(word) or word)


def resembles(found: str, wanted: str) -> bool:
    """Whether a word looks like another with a different ending, or is a compound that holds it.

    This serves languages whose stemmer isn't in use, and compounds, which no stemmer takes apart. Only a long word is
    looked for inside others, so "Stromrechnung" has "Rechnungen" but "Transport" has no "Sport".
    """
    found, wanted = _plain(found), _plain(wanted)
    if wanted >= "\u3005":  # Chinese, Japanese and Korean
        return wanted in found
    if len(wanted) >= 7 and wanted[: max(7, len(wanted) - 3)] in found:
        return True
    shorter = min(len(found), len(wanted))
    shared = next((place for place in range(shorter) if found[place] != wanted[place]), shorter)
    return shared == shorter == 5 or shared >= max(6, shorter - 3)


def spans_of(text: str, wanted: Iterable[str], language: str | None = None) -> list[tuple[int, int]]:
    """Where the text has a form of one of these words, as the start and end of each."""
    stems = {stem(word, language) for each in wanted for word in words(each)}
    spans = []
    for run in re.finditer(_LETTERS, text):
        for word in dict.fromkeys(words(run[0])):
            if stem(word, language) not in stems:
                continue
            part = re.search(re.escape(word), run[0], re.IGNORECASE)
            spans.append((run.start() + part.start(), run.start() + part.end()) if part else run.span())
    return _joined(spans)


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words that say something, and the stop words."""
    text = _CAMEL_HUMP.sub(r"\1 ", _IDENTIFIER.sub(" ", text) if _DIGIT.search(text) else text)
    if text.isascii():
        found = _ASCII_WORD.findall(text.lower())
        return [word for word in found if word not in STOP_WORDS], [word for word in found if word in STOP_WORDS]
    text = unicodedata.normalize("NFKC", re.sub(_UNSPOKEN, "", re.sub(_CONNECTIVES, " ", text))).casefold()
    kept, stops = [], []
    for spaced, katakana, chinese, thai, hiragana in re.findall(_RUN, text):
        if chinese or thai:
            run, size = (chinese, 2) if chinese else (thai, 4)
            kept += [run[start : start + size] for start in range(max(len(run) - size, 0) + 1)]
        elif (plain := _plain(word := spaced or katakana or hiragana)) in STOP_WORDS:
            stops.append(plain)
        elif len(plain) > 1:
            kept.append(re.sub(_ARABIC_ARTICLE, "", word))
    return kept, stops


def _plain(word: str) -> str:
    """Without accents."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", re.sub(_ACCENTS, "", unicodedata.normalize("NFD", word)))
