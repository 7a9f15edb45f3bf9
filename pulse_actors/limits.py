"""How often, and when, the agent may be woken."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer

from pulse_actors.options import Count, Duration, Options
from pulse_actors.store.spending import Spending, Usage
from pulse_actors.text import span

HOUR, DAY = 3600, 86400
LONGEST_BATCH = 10.0


def _time_of_day(value: object) -> object:
    if isinstance(value, time):
        return value
    hour, _, minute = str(value).strip().partition(":")
    try:
        return time(0 if (int(hour), int(minute or 0)) == (24, 0) else int(hour), int(minute or 0))
    except (ValueError, OverflowError):
        raise ValueError(f'{value!r} is not a time of day; write it as "23:00"') from None


def _span_of_day(hours: object) -> object:
    if isinstance(hours, list | tuple) and len(hours) == 2 and hours[0] == hours[1]:
        raise ValueError('starts when it ends; write [] for no quiet hours, or ["00:00", "24:00"] for all day')
    return None if hours == [] else hours


def _as_written(hours: tuple[time, time] | None) -> list[str]:
    if hours and hours[0] == hours[1]:
        return ["00:00", "24:00"]
    return [f"{each:%H:%M}" for each in hours or ()]


_TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
_SpanOfDay = Annotated[
    tuple[_TimeOfDay, _TimeOfDay] | None,
    BeforeValidator(_span_of_day, json_schema_input_type=list[str | int]),
    PlainSerializer(_as_written, when_used="json"),
]


class PrefrontalOptions(Options):
    """The `[prefrontal]` table."""

    batch: Duration = 0.5
    cooldown: Duration = 300
    max_wakes_per_hour: Count = 30
    max_wakes_per_day: Count = 200
    max_cost_per_day: Annotated[float, Field(gt=0, strict=True)] | None = None
    quiet_hours: _SpanOfDay = None

    def warnings(self) -> Iterator[str]:
        if self.batch > LONGEST_BATCH:
            yield (
                f"prefrontal.batch is {span(self.batch)}, but a batch lasts {span(LONGEST_BATCH)} at most; "
                f'to wake an agent less often, give its module a key such as every = "30m"'
            )


class Hold(NamedTuple):
    until: float
    """It is infinite for a hold that only the user can end."""
    reason: str


@dataclass(frozen=True)
class Limits:
    options: PrefrontalOptions
    zone: tzinfo

    @property
    def zone_name(self) -> str | None:
        """None for a zone that has no IANA name."""
        return getattr(self.zone, "key", None)

    def hold_at(self, spending: Spending, sink: str, now: float, *, urgent: bool = False) -> Hold | None:
        """`hold`, for the sink's usage as it is stored."""
        options = self.options
        since = now - DAY if options.max_cost_per_day else math.inf
        usage = spending.usage(sink, options.max_wakes_per_hour, options.max_wakes_per_day, since)
        return self.hold(now, usage, urgent=urgent)

    def hold(self, now: float, usage: Usage, *, urgent: bool = False) -> Hold | None:
        """What stands longest in the way of a sink's next wake. An urgent one obeys only a pause and the daily caps."""
        options = self.options
        holds = [
            Hold(usage.paused_until, "wakes are paused"),
            _after(usage.daily_mark, DAY, now, f"the daily cap of {options.max_wakes_per_day} was reached"),
            self._cost(now, usage.costs),
        ]
        if not urgent:
            hourly = f"the hourly cap of {options.max_wakes_per_hour} was reached"
            holds += self._quiet(now), _after(usage.hourly_mark, HOUR, now, hourly)
        return max((hold for hold in holds if hold and hold.until > now), default=None)

    def _cost(self, now: float, costs: Sequence[tuple[float, float]]) -> Hold | None:
        ceiling, spent = self.options.max_cost_per_day or math.inf, 0.0
        for at, dollars in costs:
            if (spent := spent + dollars) >= ceiling - 1e-9:
                return _after(at, DAY, now, f"the daily ceiling of ${ceiling:,.2f} was reached")
        return None

    def _quiet(self, now: float) -> Hold | None:
        if not self.options.quiet_hours:
            return None
        start, end = self.options.quiet_hours
        if start == end:
            return Hold(math.inf, "quiet hours last all day")
        local = datetime.fromtimestamp(now, self.zone)
        if not (start <= local.time() < end if start < end else not end <= local.time() < start):
            return None
        day = local.date() + timedelta(days=local.time() >= end)
        # When the clocks change, the end can come twice or not at all.
        ends = (datetime.combine(day, end.replace(fold=fold), self.zone).timestamp() for fold in (0, 1))
        return Hold(min((at for at in ends if at > now), default=now + 60), "it is quiet hours")


def _after(mark: float | None, window: float, now: float, reason: str) -> Hold | None:
    return None if mark is None else Hold(min(mark, now) + window, reason)
