"""Reads what an agent's program printed: plain text, or the JSON in which Claude Code and Codex describe a run."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from pulse_actors.messages import Outcome
from pulse_actors.sinks import replies
from pulse_actors.sinks.replies import Json


@dataclass(frozen=True)
class Transcript:
    """`answer` and `structured` are the model's words. The other fields are what the host itself observed."""

    answer: str
    structured: Json | None = None
    error: str | None = None
    wrote: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    """The tools that the agent asked for and was not allowed to use."""
    cost_usd: float | None = None

    def states_outcome(self) -> bool:
        return replies.states_outcome(self._verdict()[1])

    def outcome(self) -> Outcome:
        said, verdict = self._verdict()
        stated = replies.outcome_from(verdict, said)
        cost = stated.cost_usd if self.cost_usd is None else self.cost_usd
        outcome = replace(stated, wrote=(*self.wrote, *stated.wrote), cost_usd=cost)
        if not self.denied:
            return outcome
        # An agent that could not look at a change can't say whether it mattered.
        note = f"[Nothing is learned from this run, because the agent was denied {', '.join(self.denied)}.]"
        return replace(outcome, acted=None, mattered=None, reply=f"{note}\n{outcome.reply or ''}".rstrip())

    def _verdict(self) -> tuple[str, Json]:
        """The words that the agent said, and the outcome that it stated, which is empty if it stated none."""
        said, closing = replies.closing_object(self.answer)
        if self.structured and replies.states_outcome(self.structured):
            return said if closing == self.structured else self.answer.strip(), self.structured
        return (said, closing) if replies.states_outcome(closing) else (self.answer.strip(), {})


def read(output: str) -> Transcript:
    messages = _messages(output)
    if any(message.get("type") == "thread.started" for message in messages):
        return _codex(messages)
    # In a stream, notices can follow the result. Any other output counts as Claude Code's only if it ends with one.
    is_stream = any(message.get("subtype") == "init" for message in messages)
    for message in reversed(messages if is_stream else messages[-1:]):
        if message.get("type") == "result" or "structured_output" in message:
            return _claude_code(message, messages)
    return Transcript("", structured) if (structured := _salvaged(output)) else Transcript(output)


def _messages(output: str) -> list[Json]:
    """The JSON objects in `output`, which are the items of one list or stand one on a line. The last may be empty."""
    if output.startswith("[") and (listed := replies.json_object(f'{{"messages": {output}}}')):
        return _objects(listed["messages"])
    before, last = replies.closing_object(output)
    return [*(replies.json_object(line) for line in before.split("\n") if line.startswith("{")), last]


def _claude_code(result: Json, messages: list[Json]) -> Transcript:
    """`claude -p --output-format json` prints only the result. `stream-json` also prints what each tool did."""
    answer = str(result.get("result") or "")
    tool_results = _objects([message.get("tool_use_result") for message in messages])
    reasons = result["errors"] if isinstance(result.get("errors"), list) else []
    error = answer or "; ".join(map(str, reasons)) or str(result.get("subtype", ""))
    return Transcript(
        answer,
        structured=_object(result.get("structured_output")),
        error=error if result.get("is_error") is True else None,
        wrote=_texts(tool_results, "filePath", "notebook_path"),
        denied=_texts(_objects(result.get("permission_denials")), "tool_name"),
        cost_usd=replies.outcome_from({"cost_usd": result.get("total_cost_usd")}).cost_usd,
    )


def _codex(events: list[Json]) -> Transcript:
    """The events of `codex exec --json`. They give no price, and leave out the calls that its sandbox refused."""
    items = _objects([event.get("item") for event in events if event.get("type") == "item.completed"])
    answers = [str(item.get("text", "")) for item in items if item.get("type") == "agent_message"]
    patches = [item for item in items if item.get("type") == "file_change" and item.get("status") == "completed"]
    failures = _objects([event.get("error") for event in events if event.get("type") == "turn.failed"])
    return Transcript(
        answers[-1] if answers else "",
        error=str(failures[-1].get("message", "")) if failures else None,
        wrote=_texts([change for patch in patches for change in _objects(patch.get("changes"))], "path"),
    )


def _salvaged(output: str) -> Json | None:
    """Claude Code's `structured_output`, from a result so long that its middle was left out."""
    if output.startswith("{") and re.search(r"\n\[[\d,]+ bytes left out\]\n", output):
        for key in reversed([*re.finditer(r'"structured_output"\s*:\s*', output)]):
            with contextlib.suppress(ValueError, RecursionError):
                return _object(json.JSONDecoder().raw_decode(output, key.end())[0])
    return None


def _object(value: Any) -> Json | None:
    return value if isinstance(value, dict) else None


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _texts(objects: list[Json], *keys: str) -> tuple[str, ...]:
    """The distinct names or paths that `objects` have under `keys`."""
    values = (each.get(key) for each in objects for key in keys)
    return tuple(dict.fromkeys(value for value in values if isinstance(value, str) and value and "\0" not in value))
