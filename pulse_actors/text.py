"""Outside text made safe for prompts, logs and terminals, and figures put into words."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# Controls, line separators, bidi overrides, letters that show as a blank, invisible tag characters and the surrogates
# that stand for bytes that aren't UTF-8.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
    "\ufff0-\ufffb\ud800-\udfff\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e00ff\U000e01f0-\U000e0fff]"
)
INVISIBLE = "\u00ad\u034f\u17b4\u17b5\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"
"""The rest of Unicode's invisible characters, as a regular expression's class. Emoji and several scripts need them."""
_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_NOT_IN_PATHS = re.compile(r"[^A-Za-z0-9/._\-~+=:@%#?&$!*,;()\[\]{}|^…]")


def printable(text: str, limit: int = 1024) -> str:
    """One line of at most `limit` characters with unsafe ones escaped. Ordinary text is unchanged."""
    return _shortened(_escaped(text), limit)


def inline(text: str, limit: int = 1024) -> str:
    """Outside text for use inside a sentence, cut to `limit` characters before any is escaped.

    One word, or an ordinary path or address, stays bare. All else stands in double quotes that it can't close.
    """
    text = _shortened(text, limit)
    if text and all(map(_is_in_words, _NOT_IN_PATHS.findall(text))):
        return text
    return '"' + _escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _is_in_words(character: str) -> bool:
    is_visible = not (_UNSAFE.match(character) or _INVISIBLE.match(character))
    return is_visible and unicodedata.category(character)[0] in "LMN"


def visible_words(text: str) -> str:
    """The text on one line, without the words that show nothing. Newsletters pad their first lines with those."""
    return " ".join(word for word in text.split() if _UNSAFE.sub("", _INVISIBLE.sub("", word)))


def plain_value(value: object) -> str:
    """A JSON value as a person would write it: text as it is, and a list with commas."""
    items = value if isinstance(value, list) else [value]
    return ", ".join(item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items)


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], text)


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head = limit // 2
    return f"{text[:head]}…{text[head + 1 - limit :]}"


def printable_lines(text: str, limit: int = 4096) -> str:
    """Like `printable`, but line breaks survive and the cut comes at the end."""
    lines = text[: limit + 1].replace("\r\n", "\n").expandtabs(4).split("\n")
    safe = "\n".join(printable(line, 10 * limit) for line in lines)
    return safe if len(safe) <= limit else safe[: limit - 1] + "…"


def describe(error: BaseException) -> str:
    """An exception as one line."""
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "), 500)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: its nearest spelling, or else the choices."""
    choices = sorted(known)
    longer = [choice for choice in choices if word.lower() in choice.split("_")]
    if nearest := difflib.get_close_matches(word.lower(), longer or choices, n=1, cutoff=0 if longer else 0.6):
        return f"; did you mean {nearest[0]!r}?"
    return f"; the choices are {', '.join(choices)}" if choices else ""


def count(number: int, noun: str) -> str:
    """`1 change`, `1,200 changes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    """A rough length of time: `45 s`, `12 min`, `3 h`, `9 days`."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
