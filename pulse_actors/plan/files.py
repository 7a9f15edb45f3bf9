"""Config files as editors save them."""

import json
import re
import stat
from pathlib import Path
from typing import Any

import tomli

from pulse_actors.errors import ConfigError
from pulse_actors.text import printable

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
MAX_KEYS = 200_000

_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DOTTED = rf"{_PART}(?:[ \t]*+\.[ \t]*+{_PART})*+"
_KEY = re.compile(rf"(?:^[ \t]*+\[{{0,2}}|[{{,])[ \t]*+({_DOTTED})[ \t]*+[=\]]", re.MULTILINE)


def decode(raw: bytes) -> str:
    """The text, whatever its line endings. Raises ValueError."""
    try:
        return re.sub(r"\r+\n?", "\n", raw.decode(json.detect_encoding(raw)))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("is not a file")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise ValueError(f"is larger than the limit of {MAX_BYTES // 2**20} MB")
        return decode(raw)
    except FileNotFoundError:
        hint = "; `pulse-actors init` writes one" if path.suffix == ".toml" else ""
        raise ConfigError([printable(f"{path}: no such file{hint}")]) from None
    except (OSError, ValueError) as error:
        raise ConfigError([printable(f"{path}: {getattr(error, 'strerror', None) or error}")]) from None


def read_table(path: Path, *, as_json: bool = False) -> dict[str, Any]:
    if not (text := read_text(path)).strip():
        raise ConfigError([f"{path}: is empty"])
    try:
        _check_keys("" if as_json else text)
        table = json.loads(text, object_pairs_hook=_without_repeats) if as_json else tomli.loads(text)
        _check_depth(table)
    except RecursionError:
        raise ConfigError([f"{path}: is nested deeper than the limit of {MAX_DEPTH}"]) from None
    except ValueError as error:
        raise ConfigError([printable(f"{path}: {error}{syntax_hint(text, getattr(error, 'lineno', 0))}")]) from None
    if not isinstance(table, dict):
        raise ConfigError([f"{path}: should hold one JSON object, the fingerprint"])
    return table


def _check_keys(toml: str) -> None:
    """The parser's time and memory grow with the square of a dotted key's length, so the keys are counted first."""
    total = 0
    for key in _KEY.finditer(toml):
        total += (parts := len(re.findall(_PART, key[1])) if "." in key[1] else 1)
        if parts > MAX_DEPTH:
            raise RecursionError
        if total > MAX_KEYS:
            raise ValueError(f"has more than the limit of {MAX_KEYS:,} keys")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if table.setdefault(key, value) is not value:
            raise ValueError(f"the key {key!r} is given twice")
    return table


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(item, depth + 1)


def syntax_hint(text: str, number: int) -> str:
    """The likely cause of a syntax error on that line, as the end of a message."""
    lines = text.split("\n")
    line = lines[number - 1] if 0 < number <= len(lines) else ""
    for pattern, hint in (
        (r"^\s*```", "remove the Markdown fence"),
        (r",\s*[]}]|^\s*[]}]", "look for a comma before the closing bracket"),
        ("[\u201c\u201d\u2018\u2019]", 'use straight quotes (")'),
        ("[\u00a0\u200b\ufeff]", "the line holds a no-break or invisible space"),
        (r"\\", "write a backslash twice"),
        (r"^\s*(//|/\*)", "this is no place for that kind of comment"),
        (r"=\s*(True|False)\b", "write true and false in lower case"),
        (r"=\s*[~/.\w]*[a-z/][^\"'\[{]*$", "put text in quotes"),
    ):
        if re.search(pattern, line[:500]):
            return f"; {hint}"
    return ""
