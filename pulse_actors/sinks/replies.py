"""Finds the outcome in what an agent printed or answered."""

import contextlib
import json
from typing import Any

from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome

Json = dict[str, Any]

FIELDS = ("acted", "wrote", "reply", "cost_usd", "mattered")


def json_object(text: str | bytes) -> Json:
    """Empty unless all of `text` is a JSON object."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def closing_object(text: str) -> tuple[str, Json]:
    """What comes before the JSON object that ends `text`, and that object, on one line or indented over many."""
    text = text.rstrip()
    for start in (text.rfind("\n") + 1, text.rfind("\n{") + 1, 0):
        if found := json_object(text[start:]):
            return text[:start].rstrip(), found
    return text, {}


def states_outcome(verdict: Json) -> bool:
    return bool(verdict.keys() & set(FIELDS))


def outcome_from(verdict: Json, said: str = "") -> Outcome:
    """A faulty field is left out and named in the reply: the agent has run, and is not to be asked again."""
    sound: Json = {}
    faults = []
    for key in FIELDS:
        value = verdict.get(key)
        try:
            if key == "wrote" and not isinstance(value, list | str | None):
                raise InputError("an outcome's wrote should be a list of locations")
            Outcome(**{key: value})  # type: ignore[arg-type]
            sound[key] = value
        except InputError as error:
            faults.append(f"[Ignored: {error}]")
    sound["reply"] = "\n".join(filter(None, (*faults, said, sound.get("reply")))) or None
    return Outcome(**sound)
