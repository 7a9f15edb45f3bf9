"""The bytes of a mail as text."""

import base64
import binascii
import contextlib
import itertools
import re

import webencodings

_ENCODED_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE | re.ASCII)
_ONLY_IN_MAIL = {"utf-7", "iso-2022-kr", "hz-gb-2312", "cp437", "cp850", "cp932", "cp936", "cp949", "cp950"}
"""Charsets that mailers use and Python knows, though browsers refuse them."""


def decoded(content: bytes, charset: str | None) -> str:
    """The charset is understood as browsers and mailers do, to whom "gb2312" is GBK and "iso-8859-1" has a euro sign.

    With no charset, or one that says nothing of bytes above 127, the content is UTF-8 if it can be.
    """
    label = (charset or "").strip().lower()
    if label in _ONLY_IN_MAIL:
        return content.decode(label, "replace")
    encoding = None if "ascii" in label else webencodings.lookup(label)
    if not encoding:
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")
    return webencodings.decode(content, encoding or "windows-1252")[0]


def without_encoded_words(text: str) -> str:
    """A header as one readable line."""
    # Mailers split a character between two encoded words, so neighbours in one charset are decoded together.
    runs = itertools.groupby(_pieces(text), key=lambda piece: piece[0])
    words = "".join(decoded(b"".join(content for _, content in run), label) for label, run in runs)
    return " ".join(words.split())


def _pieces(text: str) -> list[tuple[str, bytes]]:
    """The charset and bytes of each encoded word (RFC 2047) and of the text between them."""
    pieces, end = [], 0
    for word in _ENCODED_WORD.finditer(text):
        between = text[end : word.start()]
        if between.strip():
            pieces.append(("utf-8", between.encode(errors="replace")))
        label, transport, content = word[1].lower(), word[2].lower(), word[3].encode(errors="replace")
        try:
            content = base64.b64decode(content + b"==") if transport == "b" else binascii.a2b_qp(content, header=True)
        except binascii.Error:
            label = "utf-8"
        pieces.append((label, content))
        end = word.end()
    return [*pieces, ("utf-8", text[end:].encode(errors="replace"))]
