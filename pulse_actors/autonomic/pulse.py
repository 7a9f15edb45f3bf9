"""A pulse as it is set or declared, and the [autonomic] table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulse_actors.autonomic.conditions import parse_condition
from pulse_actors.autonomic.schedule import checked_cron, checked_time
from pulse_actors.options import Duration, Many, Name, Options, Period, is_url
from pulse_actors.text import printable

PulseType = Literal["script", "alert", "cron", "log", "webhook"]

SHORTEST_INTERVAL = 0.05
MAX_INSTRUCTION = 20_000
CRON_HELP = 'Five fields in the user\'s time zone, such as "0 17 * * FRI", or @hourly, @daily, @weekly.'


def _instruction(instruction: str) -> str:
    if not instruction.strip():
        raise ValueError("is empty")
    if "\0" in instruction:
        raise ValueError("holds a NUL character")
    return instruction


def _interval(interval: float) -> float:
    if interval < SHORTEST_INTERVAL:
        raise ValueError(f"should be at least {SHORTEST_INTERVAL} seconds")
    return interval


def _condition(condition: str) -> str:
    condition = condition.strip()
    if printable(condition) != condition:
        raise ValueError(f"{condition!r} holds a control character")
    parse_condition(condition)
    return condition


def _route(sinks: tuple[str, ...]) -> tuple[str, ...]:
    if not sinks:
        raise ValueError("is empty; leave it out for every sink, or set alert_monitor to false for none")
    return sinks


class AutonomicOptions(Options):
    agent_may: Many[PulseType] = ("alert", "cron", "log")


class BasicPulse(Options):
    """The parameters that an agent may give too. Their descriptions are what it reads."""

    id: Name = Field(description="A unique name. Setting it again replaces the pulse.")
    type: PulseType = Field(description="What the pulse does.")
    instruction: Annotated[str, Field(max_length=MAX_INSTRUCTION), AfterValidator(_instruction)] = Field(
        description="script: a shell command. alert and cron: the message that wakes the agent. "
        "log: a message, or a file name such as metrics.log, recorded with system figures. webhook: a URL to GET."
    )
    interval: Annotated[Duration, AfterValidator(_interval)] | None = Field(
        None, description="Seconds between runs. Required unless cron_expression or at is given."
    )
    cron_expression: Annotated[str, Field(max_length=500), AfterValidator(checked_cron)] | None = Field(
        None, description=CRON_HELP
    )
    at: Annotated[str, BeforeValidator(checked_time)] | None = Field(
        None, description='Run once, at a time in the user\'s zone such as "15:00" or "2026-04-08T15:00".'
    )
    alert_monitor: bool = Field(
        default_factory=bool,  # which keeps a default out of the schema, since it depends on the type
        description="Wake the agent with the result. The default is true for alert and cron, else false.",
    )
    condition: Annotated[str, Field(max_length=1000), AfterValidator(_condition)] | None = Field(
        None,
        description="An alert fires when this becomes true; other types run only while it is. Compare cpu, memory, "
        "swap, disk, battery (percent), load, processes, uptime or age(GLOB), the time since the newest matching file "
        'changed, and join with and/or: cpu > 90 or age("~/backups/*.tar") > 2d',
    )
    expires_in: Period | None = Field(None, description="Seconds after which the pulse is removed.")

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, data: Any) -> Any:
        """Models that call tools write null or "" for a parameter that they don't use."""
        if not isinstance(data, Mapping):
            return data
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        given = {key: value for key, value in data.items() if not (key in optional and value in (None, ""))}
        return {"alert_monitor": given.get("type") in ("cron", "alert")} | given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == "cron" and not (self.cron_expression or self.at):
            raise ValueError('a cron pulse needs a cron_expression, such as "0 17 * * 5"')
        if self.interval and self.cron_expression:
            raise ValueError("give interval or cron_expression, not both")
        if self.at and (self.interval or self.cron_expression):
            raise ValueError("a pulse with `at` runs once, so it takes no interval or cron_expression")
        if not (self.interval or self.cron_expression or self.at):
            raise ValueError(f"a pulse of type {self.type} needs an interval in seconds, or a cron_expression")
        if self.type == "webhook" and not is_url(self.instruction):
            raise ValueError("the instruction of a webhook pulse is a URL that starts with http:// or https://")
        return self


class Pulse(BasicPulse):
    """A task that runs on a schedule, without a model."""

    catch_up: Duration | None = None
    timeout: Period | None = None
    sinks: Annotated[Many[str], AfterValidator(_route)] | None = None

    @property
    def time_limit(self) -> float:
        return self.timeout or (600 if self.type == "script" else 30)
