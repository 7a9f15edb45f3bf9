"""What a number in a message is, by the words around it: an id, a code or an amount.

An id is masked, a code is kept, and an amount gives way to its range. The text is in lower case.
"""

import bisect
import math
import re
from functools import lru_cache
from http import HTTPStatus

ANY = "#"

ID_NOUNS = frozenset(
    """id uid gid pid ppid tid uuid key token session trace span req request tx txn transaction order ord invoice inv
    ticket issue job task run build batch message msg item entry record row line page offset seq block blk chunk user
    customer account conn connection process thread pool exec attempt try retry step ref tmp img""".split()  # noqa: SIM905
)
_CODE_WORDS = frozenset(
    """status statuscode code errno error signal exit exited rc http returned answered responded severity priority level
    state node host server disk drive shard replica rack zone unit sensor pump fan door room camera gpu
    port""".split()  # noqa: SIM905
)
_AMOUNT_WORDS = frozenset(
    """at to of in with after now only took lost found left free count total size depth length load average lag backlog
    queue usage rate latency balance value""".split()  # noqa: SIM905
)
_SCALE_WORDS = ("temp", "temperature", "percent", "pct")

_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(
    r"""(?<![a-z0-9])(?:
        (?P<stem>[a-z]++)[-_]?(?P<serial>\d+)(?:[a-z0-9]|-\d{1,3}\b)*
      | \d+(?:\.\d+){2,}(?::\d+)?                                       # An address or a version.
    ) | (?P<lead>(?:(?<![a-z0-9])(?P<word>[a-z]++)(?:\ with)?)?(?P<gap>[^a-z0-9]{0,4}?))(?<![a-z0-9])(?!\d+\.\d+\.\d)(?:
        (?P<part>\d{1,9})(?:/|\ of\ )(?P<whole>\d{1,9})(?![\d/.])
      | (?P<number>(?:(?<![\w\#-])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+|,\d\d?(?!\d))?(?:e-\d+)?)(?P<suffix>[a-z][a-z0-9]*)?
    )""",
    re.VERBOSE,
)
_ID_KEY = re.compile(r"[^aeiou](?<!val)id$")
"""The end of a key such as `orderId`."""
_PERCENT_OR_DEGREES = re.compile(r" ?(?:%|percent|°|degrees|[cf]\b)")
_DURATION = re.compile(r" ?(?:(?P<milli>ms|millis\w*|[nuμ]s)|(?P<minute>min\w*|m(?=\d))|s|secs?|seconds?)(?![a-z])")
_UNIT = re.compile(r" ?[kmgt]i?b\b|[hdkmgt]\b| (?:new |more )?(?!(?:is|was|has|does)\b)[a-z]+s\b")
_TRAFFIC = re.compile(r" bytes(?! (?:free|left|available|remaining|lost))")
_HTTP = re.compile(r"\b(?:get|put|post|head|patch|delete|https?|upstream|server|api|gateway|unavailable)\b| /\w")
_AMOUNT = re.compile("\0([^\0]*)\0")

_STATUSES = frozenset(str(status.value) for status in HTTPStatus)
_PERCENT_BANDS = (0, 1, 5, 10, 20, 50, 75, 90, 95, 99, 100)
"""Where each band starts. They narrow towards empty and full."""
_DURATION_BANDS = (5, 600)
"""The seconds from which a duration is long, and very long."""
_LONGEST_NAME = 5
"""More digits than this are an id, also after the letters of a name or the word for a code."""
_LONGEST_COUNT = 8
_FEW_AMOUNTS = 2


@lru_cache(maxsize=256)
def without_figures(text: str) -> str:
    """The text, which must have no NUL, with each number replaced by what its repeats share."""
    if not _DIGIT.search(text):
        return text
    text = _FIGURE.sub(_replaced, text)
    # A message with many amounts is a table of statistics, and would have a kind for each mix of their sizes.
    is_table = text.count("\0") > 2 * _FEW_AMOUNTS
    return _AMOUNT.sub(ANY, text) if is_table else text.replace("\0", "")


def _replaced(found: re.Match[str]) -> str:
    if stem := found["stem"]:  # `web1` and `ORA-00600` are names, but `tmp4711` is an id.
        return stem + ANY if stem in ID_NOUNS or len(found["serial"]) > _LONGEST_NAME else found[0]
    if found["whole"]:
        part, whole = int(found["part"]), int(found["whole"])
        share = ANY if _is_id(found) or not whole else f"{_band(100 * part / whole)}% of {ANY}"
        return found["lead"] + share
    return found["lead"] + _number(found) if found["number"] else found[0]


def _number(found: re.Match[str]) -> str:
    number, suffix = found["number"], found["suffix"] or ""
    value = float(re.sub(r",(?=\d{3})", "", number).replace(",", ".") if "," in number else number)
    text, end = found.string, found.end("number")
    if _PERCENT_OR_DEGREES.match(text, end) or _is_on_a_scale(found):
        return _band(value) + suffix
    if unit := _DURATION.match(text, end):
        seconds = value * {"milli": 1e-3, "minute": 60, None: 1}[unit.lastgroup]
        return (ANY, "many", "very many")[bisect.bisect(_DURATION_BANDS, seconds)] + re.sub(r"\d+", ANY, suffix)
    if _is_id(found):
        return ANY
    if _UNIT.match(text, end):
        return ANY if value and _TRAFFIC.match(text, end) else _magnitude(value) + suffix
    if _is_code(found):
        return number + suffix
    if suffix or _is_likely_an_id(found):
        return ANY
    return _magnitude(value) if value == 0 or _is_amount(found) else ANY


def _is_on_a_scale(found: re.Match[str]) -> bool:
    return found["word"] in _SCALE_WORDS or found.string.endswith("temperature ", 0, found.start())


def _follows_id_noun(found: re.Match[str]) -> bool:
    word, is_in_a_path = found["word"] or "", found.string.endswith("/", 0, found.start())
    return (word in ID_NOUNS and not is_in_a_path) or bool(_ID_KEY.search(word))


def _is_id(found: re.Match[str]) -> bool:
    """Whatever follows it: `key 17`, `/orders/17`, `sshd[17]` and `main.go:17`."""
    word, gap = found["word"], found["gap"]
    if gap.endswith(("#", "/", "@", "_")):
        return word not in _CODE_WORDS
    if gap in ("[", ".", "-") or (gap == ":" and (not word or found.string.endswith(".", 0, found.start()))):
        return found.start() > 0 or bool(word)
    return _follows_id_noun(found) and gap.strip("\"'") in (" ", "=", ":")


def _is_likely_an_id(found: re.Match[str]) -> bool:
    """If no unit follows it: `job: 17`, `[17]` and `1767607200`."""
    is_long = len(found["number"].partition(".")[0]) > _LONGEST_COUNT and "," not in found["number"]
    is_marked = found["gap"].rstrip().endswith(("[", "*", "#:")) or found.string.startswith("#", found.end())
    return is_long or is_marked or _follows_id_noun(found)


def _is_code(found: re.Match[str]) -> bool:
    number = found["number"]
    if found["word"] in _CODE_WORDS and "]" not in found["gap"] and len(number) <= _LONGEST_NAME:
        return True
    ends_in_failure = number >= "400" and found.end() == len(found.string)
    return number in _STATUSES and (ends_in_failure or bool(_HTTP.search(found.string)))


def _is_amount(found: re.Match[str]) -> bool:
    """A whole number straight after a noun, as in `widget 17`, is that thing's label."""
    word, gap = found["word"], found["gap"]
    if not word:
        is_after_a_word_or_number = found.start() > 0 and not any(map(_is_punctuation, gap))
        return not is_after_a_word_or_number or not found["number"].isdigit()
    return gap != " " or word in _AMOUNT_WORDS or word.endswith(("s", "ed", "ing")) or not found["number"].isdigit()


def _is_punctuation(character: str) -> bool:
    return not (character.isalnum() or character.isspace())


def _band(percent: float) -> str:
    return _magnitude(percent) if percent <= 0 else f"{_PERCENT_BANDS[bisect.bisect(_PERCENT_BANDS, percent) - 1]}+"


def _magnitude(value: float) -> str:
    """Zero, or the power of ten that the value has reached, between the marks that `_AMOUNT` finds."""
    if value == 0:
        return "0"
    power = math.floor(math.log10(min(abs(value), 1e9)))
    return f"{'-' if value < 0 else ''}\0{10**power if power >= 0 else 0}+\0"
