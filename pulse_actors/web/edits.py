"""The lines of a config file that change when a setting does, in the form in which that file is written."""

import copy
import difflib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from pulse_actors.errors import ConfigError
from pulse_actors.options import absolute
from pulse_actors.plan.files import read_table, read_text

TRIED = 10
"""A key may stand in many tables. This many of its places are tried, from the nearest on."""

_VALUE = r""""{3}[\s\S]*?"{3,5}|'{3}[\s\S]*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w.+-]+"""


class Setting(NamedTuple):
    file: Path
    table: tuple[str | int, ...]
    """The way to its table from the top of the file."""
    beside: str
    """A key that the table is known to have."""
    key: str
    value: str | float | None
    """None removes the key."""


class Edit(NamedTuple):
    file: Path
    line: int
    old: str
    new: str


def module_settings(config: Path, module_id: str, values: dict[str, str | float | None]) -> list[Setting] | None:
    """None if the module is written neither in the config nor in a file that it names."""
    listed = read_table(config).get("modules", [])
    tables = enumerate(listed) if isinstance(listed, list) else [(None, listed)]
    for place, table in tables:
        file, way = config, ("modules",) if place is None else ("modules", place)
        written = table
        if "file" in table:
            file, way = Path(absolute(table["file"], config.parent)), ()  # type: ignore[assignment]
            written = read_table(file, as_json=True)
        if written.get("module_id") == module_id:
            return [Setting(file, way, "module_id", key, value) for key, value in values.items()]
    return None


def edits_for(config: Path, settings: Sequence[Setting]) -> list[Edit]:
    """Raises ConfigError if a file can't be read, or no small edit gives a setting its value."""
    edits: list[Edit] = []
    for file in dict.fromkeys(setting.file for setting in settings):
        before = after = read_text(file)
        for setting in settings:
            if setting.file == file:
                after = _applied(after, setting, is_json=file != config)
        edits += _differences(file, before.splitlines(), after.splitlines())
    return edits


def _applied(text: str, setting: Setting, *, is_json: bool) -> str:
    """Of the edits that might be right, the first after which the file says just what is wanted."""
    parse = json.loads if is_json else tomli.loads
    wanted = copy.deepcopy(parse(text))
    table: Any = wanted
    for step in setting.table:
        table = table[step]
    anchors = _pairs(text, setting.beside, preferring=str(table[setting.beside]))
    if setting.value is None:
        table.pop(setting.key, None)
    else:
        table[setting.key] = setting.value
    for candidate in chain([text], _candidates(text, setting, anchors, is_json=is_json)):
        try:
            if parse(candidate) == wanted:
                return candidate
        except ValueError:
            continue
    raise ConfigError([f"{setting.file}: found no place for {setting.key}"])


def _candidates(text: str, setting: Setting, anchors: list[re.Match[str]], *, is_json: bool) -> Iterator[str]:
    value = json.dumps(setting.value, ensure_ascii=False)
    near = anchors[0].start() if anchors else 0
    for pair in sorted(_pairs(text, setting.key), key=lambda pair: abs(pair.start() - near))[:TRIED]:
        head, tail = text[: pair.start()], text[pair.end() :]
        if setting.value is not None:
            yield text[: pair.start("value")] + value + tail
        else:
            yield head + re.sub(r"\A[ \t]*(,\s*|\n)?", "", tail)
            yield re.sub(r",\s*\Z", "", head) + tail
    added = f'"{setting.key}": {value}' if is_json else f"{setting.key} = {value}"
    for anchor in anchors[:TRIED]:
        head, tail = text[: anchor.start()], text[anchor.end() :]
        indent = head.rpartition("\n")[2]
        if indent.strip():  # It shares its line, as in a one-line table.
            yield f"{head}{anchor[0]}, {added}{tail}"
        else:
            rest, _, below = tail.partition("\n")
            yield f"{head}{anchor[0]}{rest}\n{indent}{added}\n{below}"
            yield f"{head}{anchor[0]},\n{indent}{added}{tail}"


def _pairs(text: str, key: str, preferring: str = "") -> list[re.Match[str]]:
    """Where the key seems to be given a value. Those whose value is `preferring` come first."""
    pairs = re.finditer(rf"""(?<![\w-])["']?{key}["']?\s*[=:]\s*(?P<value>{_VALUE})""", text)
    return sorted(pairs, key=lambda pair: pair["value"].strip("\"'") != preferring)


def _differences(file: Path, before: list[str], after: list[str]) -> Iterator[Edit]:
    """An added line comes with the one above it, so that every edit replaces something that the reader can find."""
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            above = 1 if kind == "insert" else 0
            old, new = before[start - above : end], after[new_start - above : new_end]
            yield Edit(file, start - above + 1, "\n".join(old), "\n".join(new))
