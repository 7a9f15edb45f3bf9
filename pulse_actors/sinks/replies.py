"""Finds the outcome in what an agent printed or answered."""

import contextlib
import json
import re
from typing import Any

from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome

Json = dict[str, Any]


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
    return bool(verdict.keys() & {"acted", "wrote", "reply"})


def outcome_from(verdict: Json, said: str = "") -> Outcome:
    """A faulty field is left out and named in the reply: the agent has run, and is not to be asked again."""
    sound, faults = {}, []
    for key in ("acted", "wrote", "reply"):
        value = verdict.get(key)
        try:
            if key == "wrote" and not isinstance(value, list | str | None):
                raise InputError("an outcome's wrote should be a list of locations")
            Outcome(**{key: value})  # type: ignore[arg-type]
            sound[key] = value
        except InputError as error:
            faults.append(f"[Ignored: {error}]")
    reply = "\n".join(filter(None, (*faults, said, sound.get("reply"))))
    return Outcome(sound.get("acted"), sound.get("wrote") or (), reply or None)


def claude_result(output: str) -> Json:
    """The result message of `claude -p --output-format json` or `stream-json`. Empty for any other output."""
    _, found = closing_object(output)
    if not found and output.startswith("["):  # --verbose prints a list of all messages
        found = next(reversed(json_object(f'{{"messages": {output}}}').get("messages", ())), {})
    if isinstance(found, dict) and (found.get("type") == "result" or "structured_output" in found):
        return found
    if not found and output.startswith("{") and re.search(r"\n\[[\d,]+ bytes left out\]\n", output):
        for key in reversed([*re.finditer(r'"structured_output"\s*:\s*', output)]):
            with contextlib.suppress(ValueError, RecursionError):
                return {"structured_output": json.JSONDecoder().raw_decode(output, key.end())[0]}
    return {}
