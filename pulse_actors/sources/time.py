"""The source for time, which ticks, and the `signal_priors.time` table."""

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, InstanceOf

from pulse_actors.messages import SignalEvent, Traits, tick_event
from pulse_actors.options import Many, Period
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.prior import Interest, Prior
from pulse_actors.store import Store
from pulse_actors.text import DAYS, span


def _day(day: object) -> object:
    if isinstance(day, str) and len(name := day.strip().lower()) >= 2:
        day = next((number for number, full in enumerate(DAYS) if full.startswith(name)), day)
    if isinstance(day, bool) or day not in range(7):
        raise ValueError(f"{day!r} is not a day; write its name, or a number from 0 (Monday) to 6")
    return day


def _hour(hour: object) -> object:
    if isinstance(hour, str) and (found := re.fullmatch(r"(\d\d?):([0-5]\d)", hour.strip())):
        return int(found[1]) + int(found[2]) / 60
    return hour


_Hour = Annotated[float, Field(ge=0, le=24), BeforeValidator(_hour, json_schema_input_type=float | str)]


class TimePrior(Prior):
    source: ClassVar[str] = "time"
    traits: ClassVar[Traits] = Traits(noun="time for a check", momentary=True, read_only=True)

    active_hours: tuple[_Hour, _Hour] | None = None
    active_days: Many[Annotated[int, BeforeValidator(_day, json_schema_input_type=int | str)]] = ()
    typical_interval_hours: Annotated[float, Field(gt=0)] = 24
    wake_when_overdue: bool | None = None

    def is_active(self, local: datetime) -> bool:
        """Hours that cross midnight belong to the day on which they began."""
        start, end = self.active_hours or (0, 24)
        hour = local.hour + local.minute / 60
        day = (local.weekday() - (hour < end < start)) % 7
        in_hours = start <= hour < end if start < end else not end <= hour < start
        return in_hours and (not self.active_days or day in self.active_days)

    def fit(self, event: SignalEvent, place: str, module_id: str, active: bool) -> Interest:
        """A tick is never `asked` for, or a broad `always` pattern would make each one a wake."""
        if self.wake_when_overdue and active and _idle_minutes(event, module_id) >= self.typical_interval_hours * 60:
            return Interest("relevant", "the module is overdue", asked=False)
        return Interest("irrelevant", "nothing is due", asked=False)

    def question(self, event: SignalEvent, module_id: str) -> str:
        return f"{{module}} has not been woken for {span(60 * _idle_minutes(event, module_id))}. Is anything due now?"


def _idle_minutes(tick: SignalEvent, module_id: str) -> float:
    by_module = tick.features.get("minutes_by_module")
    minutes = (
        by_module.get(module_id) if isinstance(by_module, dict) else tick.features.get("minutes_since_last_activation")
    )
    return float(minutes or 0)


def tick_at(now: float, zone: tzinfo, activations: Mapping[str, float]) -> SignalEvent:
    """`activations` has the time of each module's last wake, or of its first start."""
    minutes = {module: max(now - at, 0) / 60 for module, at in activations.items()}
    return tick_event(now, zone, min(minutes.values(), default=0.0), minutes_by_module=minutes)


class TimeSource(SourceActor):
    """A tick is stored only if it leads to a wake, so an idle day leaves no trace."""

    class Options(SourceActor.Options):
        tick: Period
        zone: InstanceOf[tzinfo]

    traits = TimePrior.traits

    def open(self) -> None:
        self.actor_context.call_later(self.options.tick, self._tick)

    def _tick(self) -> None:
        self.actor_context.call_later(self.options.tick, self._tick)
        recorder = self.source_spec.recorder
        recorder.pass_on(tick_at(self.clock.now(), self.options.zone, recorder.store.marks.all("activation")))

    @classmethod
    def example(cls, options: Options, store: Store, location: str, now: float) -> SignalEvent | None:
        return tick_at(now, options.zone, store.marks.all("activation")) if location == "tick" else None

    @classmethod
    def remark(cls, options: Options, store: Store, event: SignalEvent, *, seen: bool) -> str | None:
        return None if seen else "no tick has led to a wake, and other ticks aren't kept"
