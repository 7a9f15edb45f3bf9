"""Tells the new words of a reply from the mail that it quotes."""

import re
from collections.abc import Iterator, Sequence

from pulse_actors.content.html import html_to_text

_BLOCKQUOTE = re.compile(r"<(/?)blockquote\b[^<>]*>", re.IGNORECASE)
_OPENS, _CLOSES = "\ue000", "\ue001"
"""Private characters, which mark the ends of a quotation while the HTML is turned into text."""

_WROTE = re.compile(
    r"\b(wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|kirjoitti|napisał|napsal|написал)"
    r"|写道|寫道|작성",
    re.IGNORECASE,
)
_DATE_OR_ADDRESS = re.compile(r"\b20\d\d\b.*\d[:.]\d\d|\d/\d\d?/\d\d|\w@\w")
_FROM = re.compile(r"\*?(From|Von|De|Da|Van|Från|Fra|Od|От|Lähettäjä|Kimden|发件人|寄件者|差出人|보낸 사람)\*? ?[:：]")  # noqa: RUF001
_FIELD = re.compile(r"\*?[^\W\d][\w ]{0,20}\*? ?[:：]")  # noqa: RUF001
_RULE = re.compile(r"_{10,}|-{3,}[^-]{0,40}-{3,}")
_FORWARDED = re.compile(r"-* ?(begin )?forwarded message", re.IGNORECASE)


def html_lines(markup: str) -> Iterator[str]:
    """The lines of an HTML body. Those in a quotation start with ">", as they would in plain text."""
    marked = _BLOCKQUOTE.sub(lambda tag: f"<p>{_CLOSES if tag[1] else _OPENS}<p>", markup)
    depth = 0
    for line in html_to_text(marked).splitlines():
        if line == _OPENS:
            depth += 1
        elif line == _CLOSES:
            depth = max(depth - 1, 0)
        else:
            yield f"> {line}" if depth else line


def unquoted(lines: Sequence[str], *, is_reply: bool) -> list[str]:
    """The lines that the sender wrote. None of `lines` is blank.

    Outside a reply, a line may start with ">" for other reasons, so there it is a quotation only after "Ann wrote:".
    """
    own: list[str] = []
    is_quoting = is_reply
    for number, line in enumerate(lines):
        if _FORWARDED.match(line):
            return [*own, *lines[number:]]
        if is_reply and starts_a_copy(lines, number):
            return own[:-1] if own and _RULE.fullmatch(own[-1]) else own
        length = _introduction_length(lines, number)
        is_marked = "".join(lines[number + 1 : number + 2]).startswith(">")
        if length and (is_marked or (is_reply and _WROTE.search(line))):
            del own[len(own) + 1 - length :]
            if not is_marked:
                return own
            is_quoting = True
        elif not (is_quoting and line.startswith(">")):
            own.append(line)
    return own


def starts_a_copy(lines: Sequence[str], number: int) -> bool:
    """Whether the headers of another mail begin at this line, as Outlook writes them above what it quotes."""
    fields = sum(bool(_FIELD.match(line)) for line in lines[number + 1 : number + 5])
    return fields >= 2 and bool(_FROM.match(lines[number]))


def _introduction_length(lines: Sequence[str], number: int) -> int:
    """How many lines an introduction such as "On 5 January, Ann wrote:" has, if one ends at this line, or else 0."""
    line, before = lines[number], lines[number - 1] if number else ""
    if len(line) > 300 or line.startswith(">") or not line.endswith((":", "：")):  # noqa: RUF001
        return 0
    is_wrapped = len(before) < 100 and _DATE_OR_ADDRESS.search(before) and not before.startswith(">")
    if is_wrapped and (_WROTE.match(line) or line.startswith("<") or before.endswith("<")):
        return 2
    has_details = _DATE_OR_ADDRESS.search(line) or "".join(lines[number + 1 : number + 2]).startswith(">")
    return int(bool(has_details and (_WROTE.search(line) or _DATE_OR_ADDRESS.search(line))))
