"""The number in a price, a count or a measurement."""

import math
import re
import unicodedata

MAX_LENGTH = 10_000

_FIGURES = re.compile(
    r"""(?P<name>[A-Za-z_]\d+(?:[.,]\d+)*)+     # the digits of sda1 or v1.2 belong to a name
      | (?P<minus>(?<![\w-])[-\u2212\u2013][$€£¥]?)?
        (?P<digits>(?:(?<![\w.])\.)?\d+(?:[.,'\u2019]\d+|\ \d{3}(?!\d))*)
        (?P<exponent>[eE][-+]?\d+)?""",
    re.VERBOSE,
)
_FORMS = (
    re.compile(r"(?P<whole>\d*)(?:\.(?P<fraction>\d+))?"),
    re.compile(r"(?P<whole>[1-9]\d{0,2}(?:[, '\u2019]\d{2,3})*[, '\u2019]\d{3})(?:\.(?P<fraction>\d+))?"),
    re.compile(r"(?P<whole>\d+|[1-9]\d{0,2}(?:[. '\u2019]\d{3})+)(?:,(?P<fraction>\d+))?"),
)
"""Plain, grouped with a decimal point, and with a decimal comma. The first that fits decides."""
_THOUSAND_OR_ONE = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_CONTINENTAL = re.compile(r"(?:€|EUR|kr\.?|R\$|Rp|₺) ?#|#(?:,-| ?(?:€|EUR|kr\b|TL\b|₺|₫))")
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_SCALE = re.compile(r"(?:[kKM]|bn| (?i:thousand|million|billion))\b")


def only_number(text: str) -> int | float | None:
    """The number in a text that holds exactly one, such as "$1,299.00", "1.299,00 €" or "87% used"."""
    found = numbers_in(text)
    return found[0] if len(found) == 1 else None


def numbers_in(text: str) -> list[int | float | None]:
    """Each number, or None for figures that can't be read as one. A text of over MAX_LENGTH characters has none.

    Where the two conventions disagree, the English one holds: "1,299" is 1299 and "1.299" is a little over one.
    "1.299 €" could be the price of a camera or of petrol, and is not read.
    """
    if len(text) > MAX_LENGTH:
        return []
    text = unicodedata.normalize("NFKC", text)
    return [_number(figures) for figures in _FIGURES.finditer(text) if not figures["name"]]


def _number(figures: re.Match[str]) -> int | float | None:
    form = next(filter(None, (each.fullmatch(figures["digits"]) for each in _FORMS)), None)
    before, after = figures.string[max(figures.start() - 4, 0) : figures.start()], figures.string[figures.end() :]
    if not form or (_THOUSAND_OR_ONE.fullmatch(figures["digits"]) and _CONTINENTAL.search(f"{before}#{after[:5]}")):
        return None
    whole = re.sub(r"\D", "", form["whole"])
    value = float(f"{'-' if figures['minus'] else ''}{whole}.{form['fraction'] or 0}{figures['exponent'] or ''}")
    if scale := _SCALE.match(after):
        value = round(value * _SCALES[scale[0].strip().lower()], 6)
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
