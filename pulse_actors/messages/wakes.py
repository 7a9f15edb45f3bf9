"""What the prefrontal layer emits, and what comes back from the agent."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from pulse_actors.errors import InputError
from pulse_actors.messages.events import SignalEvent
from pulse_actors.text import count

WakeKind = Literal["change", "roundup", "explore", "digest", "pulse"]

MAX_COST = 1_000_000


@dataclass(frozen=True, slots=True)
class EscalationDecision:
    """The prefrontal layer's verdict on a window. A yes always carries a question, and a no never does."""

    module_id: str
    should_escalate: bool
    question: str | None
    confidence: float
    window: list[SignalEvent]
    id: str | None = None
    """The wake's id, for reporting its outcome. A no has none."""
    reason: str = ""
    prompt: str | None = field(default=None, repr=False, compare=False)
    """All that an agent should be given. A no has none."""

    def __post_init__(self) -> None:
        if self.should_escalate and not (isinstance(self.question, str) and self.question.strip()):
            raise InputError("a decision to escalate needs a question")
        if not self.should_escalate and self.question is not None:
            raise InputError("a decision not to escalate has no question")


class RoundupLine(NamedTuple):
    """What a roundup says of one of its changes, beside the change itself."""

    modules: tuple[str, ...]
    times: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ScopedQuestion:
    """A wake: the one question that an agent is asked, and up to 100 of the changes behind it."""

    id: str
    kind: WakeKind
    question: str
    cluster: str | None
    module_id: str | None
    candidates: tuple[str, ...]
    pulse_id: str | None
    confidence: float
    created_at: datetime
    urgent: bool = False
    change_count: int
    changes: tuple[SignalEvent, ...]
    lines: tuple[RoundupLine, ...] = ()
    """A roundup has one for each of its `changes`."""

    @property
    def heading(self) -> str:
        """A few words for a log, such as `wake 4af27e84452d4c7d for homework (2 changes)`."""
        asker = self.pulse_id or ", ".join(self.candidates)
        return f"{'urgent ' * self.urgent}wake {self.id} for {asker} ({count(self.change_count, 'change')})"

    @property
    def prompt(self) -> str:
        """All that an agent should be given: the question, what the changes say, and the wake's id."""
        from pulse_actors.messages.prompt import as_prompt

        return as_prompt(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON. Only a roundup has `lines`."""
        data = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "lines"}
        if self.lines:
            data["lines"] = [{"modules": list(line.modules), "times": line.times} for line in self.lines]
        return data | {
            "candidates": list(self.candidates),
            "created_at": self.created_at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "changes": [change.to_dict() for change in self.changes],
        }

    def to_json(self) -> str:
        """One line of ASCII, the same on every retry."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        data = json.loads(text)
        data["candidates"] = tuple(data["candidates"])
        data["created_at"] = datetime.fromisoformat(data["created_at"])
        data["changes"] = tuple(SignalEvent(**change) for change in data["changes"])
        data["lines"] = tuple(RoundupLine(tuple(line["modules"]), line["times"]) for line in data.get("lines", ()))
        return cls(**{name: data[name] for name in cls.__dataclass_fields__ if name in data})

    def to_decision(self) -> EscalationDecision:
        module_id = self.module_id or self.pulse_id or ""
        question = self.prompt if self.kind == "roundup" else self.question  # A roundup is nothing without its lines.
        changes = list(self.changes)
        return EscalationDecision(module_id, True, question, self.confidence, changes, self.id, self.kind, self.prompt)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the agent did with a wake. `acted` is the label: None, for unknown, teaches nothing."""

    acted: bool | None = None
    wrote: Sequence[str | os.PathLike[str]] = ()
    """Files and memory locations that the agent wrote, moved or deleted, so that they don't wake it."""
    reply: str | None = None
    cost_usd: float | None = None
    """What the agent's turn cost, in US dollars."""
    mattered: Sequence[int | str] | None = None
    """The wake's changes that deserved attention, by number from 1 or by location. None if the agent didn't say."""

    def __post_init__(self) -> None:
        wrote = (self.wrote,) if isinstance(self.wrote, str | os.PathLike) else tuple(self.wrote or ())
        if not isinstance(self.acted, bool | None):
            raise InputError("an outcome's acted should be true, false or null")
        if not all(isinstance(path, str | os.PathLike) and str(path) and "\0" not in str(path) for path in wrote):
            raise InputError("an outcome's wrote should be a list of locations")
        if not isinstance(self.reply, str | None):
            raise InputError("an outcome's reply should be text")
        cost = 0 if self.cost_usd is None else self.cost_usd
        if isinstance(cost, bool) or not isinstance(cost, int | float) or not 0 <= cost <= MAX_COST:
            raise InputError(f"an outcome's cost_usd should be a number from 0 to {MAX_COST:,}")
        object.__setattr__(self, "wrote", tuple(map(os.fspath, wrote)))
        if self.mattered is not None:
            object.__setattr__(self, "mattered", _checked_mattered(self.mattered))


def _checked_mattered(given: object) -> tuple[int | str, ...]:
    names = [given] if isinstance(given, int | str | os.PathLike) else given
    if isinstance(names, Iterable) and not isinstance(names, Mapping | bytes):
        names = [os.fspath(name) if isinstance(name, os.PathLike) else name for name in names]
        if all(isinstance(name, int | str) and not isinstance(name, bool) for name in names):
            return tuple(names)
    raise InputError("an outcome's mattered should be a list of numbers or locations")


@dataclass(frozen=True, slots=True, kw_only=True)
class PulseAlert:
    """A run of an alerting pulse, on its way to becoming a wake."""

    pulse_id: str
    run: str
    """Names the run, so that recording it again after a crash adds nothing."""
    question: str
    details: dict[str, Any]
    """Plain JSON, which becomes the `features` of the wake's change."""
    sinks: tuple[str, ...] | None = None
