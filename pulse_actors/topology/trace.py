"""Traces: one event a line, with what a user would say of it."""

import json
from pathlib import Path
from typing import NamedTuple

from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.plan.files import decode, syntax_hint
from pulse_actors.text import printable

MAX_BYTES = 512 * 2**20


class Line(NamedTuple):
    event: SignalEvent
    useful: bool | None = None
    """Whether a wake would have been worth it. None if no one has said."""
    report_if_missed: bool = False


def read_trace(path: Path) -> list[Line]:
    """Blank lines are passed over. Raises InputError, which names a bad line by its number."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_BYTES or len(raw := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise ValueError(f"is larger than the limit of {MAX_BYTES // 2**20} MB")
        text = decode(raw)
    except (OSError, ValueError) as error:
        raise InputError(printable(f"{path}: {getattr(error, 'strerror', None) or error}")) from None
    lines = []
    for number, written in enumerate(text.split("\n"), 1):
        try:
            lines += [_line(written)] if written.strip() else []
        except (ValueError, RecursionError) as error:
            cause = str(error)
            if isinstance(error, json.JSONDecodeError):
                cause = f"not one JSON object ({error.msg}){syntax_hint(written, 1) or '; write one event a line'}"
            raise InputError(printable(f"{path}: line {number}: {cause}")) from None
    if not lines:
        raise InputError(printable(f"{path}: holds no events"))
    return lines


def _line(written: str) -> Line:
    data = json.loads(written.removeprefix("\ufeff"))
    if not isinstance(data, dict):
        raise InputError("not one JSON object; write one event a line")
    event = SignalEvent.from_dict(data)
    if "useful" not in data:
        raise InputError("useful is missing; write true, false, or null for unknown")
    for key in ("useful", "report_if_missed"):
        if not isinstance(data.get(key), bool | None):
            raise InputError(f"{key} should be true, false or null")
    return Line(event, data["useful"], bool(data.get("report_if_missed")))
