"""Input with one JSON object a line, read a line at a time."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from pulse_actors.errors import InputError
from pulse_actors.plan.files import syntax_hint

MAX_LINE = 2**20

_UNDECODED = re.compile("[\udc80-\udcff]")


def numbered_lines(stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, as they come. Of one that is too long, only its start. Raises InputError."""
    encoding = json.detect_encoding(stream.peek(len(codecs.BOM_UTF32)))
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE or line.strip("\ufeff").strip():
                yield number, line
            rest = line
            while len(rest) > MAX_LINE and not rest.endswith("\n"):
                rest = text.readline(MAX_LINE + 1)
    except UnicodeError:
        raise InputError(f"it begins as {encoding.upper()} and doesn't go on so; save it as UTF-8") from None
    finally:
        if not stream.closed:
            text.detach()  # It is the caller's to close.


def parse_line(line: str) -> dict[str, Any]:
    """Raises InputError."""
    if len(line) > MAX_LINE:
        raise InputError(f"is longer than the limit of {MAX_LINE // 2**20} MB")
    if _UNDECODED.search(line):
        raise InputError("is not UTF-8; save it as UTF-8")
    try:
        found = json.loads(line.removeprefix("\ufeff"))  # Files that were joined have a mark in the middle.
    except (ValueError, RecursionError) as error:
        hint = syntax_hint(line, 1) or "; write one event a line"
        raise InputError(f"not one JSON object ({getattr(error, 'msg', error)}){hint}") from None
    if not isinstance(found, dict):
        raise InputError("not one JSON object; write one event a line")
    return found
