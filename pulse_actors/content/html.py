"""The words of an HTML page or fragment."""

import re
import sys
from html.parser import HTMLParser

BLOCK = re.compile(
    r"p|div|br|hr|li|[uod]l|d[td]|h[1-6]|tr|table|caption|pre|blockquote|fig\w+|form|option|section|article|aside"
    r"|header|footer|nav|main|details|summary|address|center|fieldset|legend|body"
)
_CELLS = ("td", "th")
_HIDDEN = ("script", "style", "template", "title")
_REFERENCES = re.compile(r"(?:&#(?:[0-9]+|[xX][0-9a-fA-F]+);?)+")
_NUMBER = re.compile(r"#([xX]?)0*([0-9a-fA-F]+)")
_REPLACEMENT = 0xFFFD


def html_to_text(markup: str, limit: int = 1_000_000) -> str:
    """What a reader would see, with a line for each block and no empty lines. It reads `limit` characters of markup.

    No tree is built, so the time taken is in proportion to the length, however deeply the tags are nested.
    """
    parser = _Words()
    # A browser takes any "<![" for a comment, where this parser may raise. The last tag flushes the text before it.
    parser.feed(with_valid_references(markup[:limit]).replace("<![", "<! [") + "<p>")
    text = _with_surrogates_paired("".join(parser.parts))
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def with_valid_references(markup: str) -> str:
    """The markup with each numeric reference naming a character, since parsers raise on those that don't.

    The two halves of an emoji, as JavaScript and Java write it, become one reference.
    """

    def mended(run: re.Match[str]) -> str:
        characters = "".join(_character(digits, 16 if is_hex else 10) for is_hex, digits in _NUMBER.findall(run[0]))
        return "".join(f"&#{ord(character)};" for character in _with_surrogates_paired(characters))

    return _REFERENCES.sub(mended, markup)


def _character(digits: str, base: int) -> str:
    code = int(digits[:8], base)  # Eight digits are past the last character already.
    return chr(code if 0 < code <= sys.maxunicode else _REPLACEMENT)


def _with_surrogates_paired(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by: str | None = None
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._enter_or_leave(tag, entering=True)

    def handle_endtag(self, tag: str) -> None:
        self._enter_or_leave(tag, entering=False)

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data if self._preformatted else data.replace("\n", " "))

    def _enter_or_leave(self, tag: str, *, entering: bool) -> None:
        if tag in _HIDDEN and self._hidden_by in (None, tag):
            self._hidden_by = tag if entering else None
        elif tag in _CELLS:
            self.parts.append(" ")
        elif BLOCK.fullmatch(tag):
            self.parts.append("\n")
        if tag == "pre":
            self._preformatted = entering
