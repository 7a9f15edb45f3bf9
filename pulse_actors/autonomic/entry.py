"""A record of pulse.json, understood: what it asks for, who may run it, and when it is due."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator
from pydantic.alias_generators import to_camel

from pulse_actors.autonomic.file import Record
from pulse_actors.autonomic.pulse import AutonomicOptions, Pulse
from pulse_actors.autonomic.schedule import Cron, Every, Once, epoch, iso, moment_of
from pulse_actors.errors import ConfigError
from pulse_actors.options import Options, parse

Origin = Literal["config", "user", "agent"]

_KEYS = {name: to_camel(name) for name in Pulse.model_fields}
"""The key in pulse.json of each parameter."""
_TIMING = ("type", "interval", "cronExpression", "at", "condition")
_TASK = ("type", "instruction", "condition")
"""The keys that say what a run does. A result means nothing once one of them has changed."""
_YEAR_3000 = 32_503_680_000


def _moment(text: object) -> float:
    try:
        if isinstance(text, str) and 0 <= (moment := epoch(text)) < _YEAR_3000:
            return moment
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a time such as 2026-04-08T06:00:00Z")


_Moment = Annotated[float, BeforeValidator(_moment)]


class LastResult(Options):
    model_config = ConfigDict(extra="ignore")

    at: _Moment
    status: Literal["ok", "failed", "skipped"]
    summary: str
    output: str
    missed: int
    alerted: bool


def _ours(result: object) -> LastResult | None:
    """Another program may keep something else under the same key."""
    try:
        return parse(LastResult, result)
    except ConfigError:
        return None


class PulseHistory(Options):
    """The keys of a record that aren't parameters."""

    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)

    origin: Origin = "user"
    approved: str | None = None
    rejected: str | None = None
    """The tokens of the versions that a person approved and rejected."""
    created_at: _Moment | None = None
    expires_at: _Moment | None = None
    last_executed: _Moment | None = None
    last_due: _Moment | None = None
    """The time that the schedule counts from."""
    last_result: Annotated[LastResult | None, PlainValidator(_ours)] = None
    condition_met: bool = False
    runs: Annotated[int, Field(ge=0)] = 0
    runs_requested: int = 0
    runs_served: int = 0


class Update(NamedTuple):
    """New values for some keys of a record. It lapses if the pulse is given another schedule or condition first."""

    timing: tuple[object, ...]
    task: tuple[object, ...]
    values: Record

    def applied_to(self, record: Record) -> Record:
        if _timing(record) != self.timing:
            return record
        values = dict(self.values)
        if _task(record) != self.task:
            values.pop("lastResult", None)
        removed = {key for key, value in values.items() if value is None}
        return {key: value for key, value in (record | values).items() if key not in removed}

    def after(self, earlier: "Update | None") -> "Update":
        """One update that does what `earlier` and then this one would."""
        if not earlier or earlier.timing != self.timing:
            return self
        kept = {key: value for key, value in earlier.values.items() if key != "lastResult" or earlier.task == self.task}
        return self._replace(values=kept | self.values)


def definition(pulse: Pulse) -> Record:
    """The keys of a record that come from its parameters."""
    values = pulse.model_dump(mode="json", exclude_none=True)
    return {_KEYS[name]: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in values.items()}


def defines(record: Record, wanted: Record) -> bool:
    return all(record.get(key) == wanted.get(key) for key in _KEYS.values())


def redefined(old: Record | None, wanted: Record, origin: Origin, now: float) -> Record:
    """`old` with new parameters. It keeps its history and unknown keys, and its place in an unchanged schedule."""
    dropped = {*_KEYS.values(), "approved", "rejected", "expiresAt"}
    record = wanted | {key: value for key, value in (old or {}).items() if key not in dropped} | {"origin": origin}
    if not old or _has_bad_history(record):
        record = {key: value for key, value in record.items() if key not in map(to_camel, PulseHistory.model_fields)}
        record |= {"origin": origin, "lastExecuted": None, "createdAt": iso(now)}
    elif _timing(old) != _timing(record):
        record.pop("conditionMet", None)
        record["lastDue"] = iso(now)
    if old and _task(old) != _task(record):
        record.pop("lastResult", None)
    if "expiresIn" in wanted:
        record["expiresAt"] = iso(now + wanted["expiresIn"])
    return record


def _has_bad_history(record: Record) -> bool:
    try:
        parse(PulseHistory, record)
    except ConfigError:
        return True
    return False


def _timing(record: Record) -> tuple[object, ...]:
    return tuple(record.get(key) for key in _TIMING)


def _task(record: Record) -> tuple[object, ...]:
    return tuple(record.get(key) for key in _TASK)


@dataclass(frozen=True)
class PulseEntry:
    record: Record
    pulse: Pulse
    history: PulseHistory
    schedule: Cron | Every | Once
    needs_approval: bool
    anchor: float
    """The time that the schedule counts from."""

    @classmethod
    def read(cls, record: Record, options: AutonomicOptions, zone: tzinfo, now: float) -> "PulseEntry":
        """Raises ConfigError."""
        parameters = {name: record[key] for name, key in _KEYS.items() if key in record}
        if parameters.get("interval") is not None and parameters.get("cron_expression"):  # memoryblock allows both
            del parameters["interval" if parameters.get("type") == "cron" else "cron_expression"]
        pulse, history = parse(Pulse, parameters), parse(PulseHistory, record)
        schedule: Cron | Every | Once = Cron(pulse.cron_expression or "", zone)
        if pulse.interval:
            schedule = Every(pulse.interval)
        elif pulse.at:
            schedule = Once(moment_of(pulse.at, zone, now))
        needs_approval = history.origin == "agent" and pulse.type not in options.agent_may
        anchor = next(t for t in (history.last_due, history.last_executed, history.created_at, now) if t is not None)
        return cls(record, pulse, history, schedule, needs_approval, anchor)

    @property
    def token(self) -> str:
        """Names this version of the pulse."""
        expires_at = None if self.pulse.at else self.history.expires_at  # Its one run sets that.
        version = json.dumps([definition(self.pulse), expires_at], sort_keys=True)
        return hashlib.sha256(version.encode()).hexdigest()[:32]

    @cached_property
    def awaits_approval(self) -> bool:
        return self.needs_approval and self.token not in (self.history.approved, self.history.rejected)

    @cached_property
    def is_rejected(self) -> bool:
        return self.history.rejected is not None and self.history.rejected == self.token

    @property
    def may_run(self) -> bool:
        return not (self.awaits_approval or self.is_rejected)

    @property
    def end(self) -> float:
        return math.inf if self.history.expires_at is None else self.history.expires_at

    @cached_property
    def due(self) -> float:
        """The first time that the schedule has yet to serve: past if the pulse is late, infinite if there is none."""
        due = next(self.schedule.after(self.anchor), math.inf) if self.may_run else math.inf
        return due if due <= self.end + 0.001 else math.inf

    @property
    def requested(self) -> bool:
        return self.history.runs_requested > self.history.runs_served and self.may_run

    def times_after(self, moment: float) -> Iterator[float]:
        start = self.schedule.passed(self.anchor, moment)[1] if isinstance(self.schedule, Every) else moment
        for time in self.schedule.after(start):
            if time > min(self.end + 0.001, _YEAR_3000):
                return
            yield time

    def update(self, **values: object) -> Update:
        """Keys are given as PulseHistory names them. None removes one."""
        return Update(
            _timing(self.record), _task(self.record), {to_camel(name): value for name, value in values.items()}
        )

    def describe(self, now: float) -> dict[str, Any]:
        state = "awaiting_approval" if self.awaits_approval else "active" if self.may_run else "rejected"
        if self.end <= now:
            state = "expired"
        elif state == "active" and self.pulse.at and self.due == math.inf:
            state = "done"
        return describe_record(self.record, state) | {
            **self.pulse.model_dump(mode="json", exclude={"expires_in"}),
            "last_result": self.record["lastResult"] if self.history.last_result else None,
            "token": self.token,
            "next_run": iso(max(self.due, now)) if state == "active" and self.due < math.inf else None,
        }


def describe_record(record: Record, state: str, problem: str | None = None) -> dict[str, Any]:
    """What `list` shows of a record, even of one that can't be understood."""
    shown = (*(name for name in _KEYS if name != "expires_in"), "created_at", "expires_at", "last_executed")
    return {name: record.get(to_camel(name)) for name in shown} | {
        "origin": record.get("origin", "user"),
        "state": state,
        "awaiting_approval": state == "awaiting_approval",
        "token": None,
        "next_run": None,
        "last_result": None,
        "problem": problem,
    }
