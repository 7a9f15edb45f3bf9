"""When a pulse is due. Times are epoch seconds, which stay in order through a repeated hour."""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

MOST_COUNTED = 10_000
"""Missed cron runs are counted up to here."""

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True, slots=True)
class Every:
    seconds: float

    def after(self, moment: float) -> Iterator[float]:
        return (moment + step * self.seconds for step in itertools.count(1))

    def passed(self, first: float, now: float) -> tuple[int, float]:
        """How many more times it came due between `first` and `now`, and the last time that it did."""
        more = max(math.floor((now - first + 0.001) / self.seconds), 0)
        return more, first + more * self.seconds


@dataclass(frozen=True, slots=True)
class Cron:
    expression: str
    zone: tzinfo

    def after(self, moment: float) -> Iterator[float]:
        for candidate in self._times(moment):
            if candidate > moment:  # from inside a repeated hour, cronsim can answer with the past
                yield (moment := candidate)

    def passed(self, first: float, now: float) -> tuple[int, float]:
        """How many more times it came due between `first` and `now`, and the last time that it did."""
        return _passed(self, first, (now + 0.001) // 60 * 60)

    def _times(self, start: float, *, reverse: bool = False) -> Iterator[float]:
        from cronsim import CronSim

        fields = _NICKNAMES.get(self.expression.lower(), self.expression)
        # cronsim reads SUN as 0, even where it ends a range.
        fields = re.sub(r"(?i)(?<!sun)(?<![ ,]0)-sun\b", "-7", fields)
        return (each.timestamp() for each in CronSim(fields, datetime.fromtimestamp(start, self.zone), reverse))


@dataclass(frozen=True, slots=True)
class Once:
    at: float

    def after(self, moment: float) -> Iterator[float]:
        return iter([self.at] if self.at > moment + 0.001 else [])

    def passed(self, first: float, now: float) -> tuple[int, float]:
        return 0, first


def checked_time(written: object) -> str:
    """An ISO date and time, or a time of day such as `15:00`, as text."""
    text = written.isoformat() if isinstance(written, datetime | time) else str(written).strip()
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
            return time(*map(int, text.split(":"))).isoformat()  # type: ignore[arg-type]
        if ":" in text and 1970 < (parsed := datetime.fromisoformat(text)).year < 3000:
            return text if parsed.tzinfo else parsed.isoformat()
    raise ValueError(f'{written!r} is not a time; write it as "15:00" or "2026-04-08T15:00"')


def moment_of(checked: str, zone: tzinfo, after: float) -> float:
    """A time without an offset is in `zone`, and a time of day is the first such time `after` that moment."""
    if "-" in checked:
        parsed = datetime.fromisoformat(checked)
        return parsed.replace(tzinfo=parsed.tzinfo or zone).timestamp()
    today = datetime.fromtimestamp(after, zone).date()
    times = (datetime.combine(today + timedelta(days), time.fromisoformat(checked), zone) for days in (0, 1))
    return next(each.timestamp() for each in times if each.timestamp() > after)


@functools.lru_cache(maxsize=64)
def _passed(cron: Cron, first: float, now: float) -> tuple[int, float]:
    times = list(itertools.islice(itertools.takewhile(lambda at: at <= now, cron.after(first)), MOST_COUNTED))
    if len(times) == MOST_COUNTED:
        return MOST_COUNTED, next(at for at in cron._times(now + 1, reverse=True) if at <= now)
    return len(times), times[-1] if times else first


def checked_cron(written: str) -> str:
    from cronsim import CronSimError

    expression = " ".join(written.split())
    if expression.startswith("@"):
        if expression.lower() not in _NICKNAMES:
            raise ValueError(f"{written!r} is not a schedule; the nicknames are {', '.join(_NICKNAMES)}")
    elif len(expression.split()) != 5:
        raise ValueError(f'{written!r} should have five fields (minute, hour, day, month, weekday), as in "0 17 * * 5"')
    try:
        comes = next(Cron(expression, UTC).after(0), None) is not None
    except CronSimError as error:
        hint = "; a name has three letters, as in FRI or JAN" if re.search("[A-Za-z]{4}", expression) else ""
        raise ValueError(f"{written!r} has a {str(error).lower()} field{hint}") from None
    if not comes:
        raise ValueError(f"{written!r} never comes due")
    return expression


def iso(moment: float) -> str:
    """UTC, with milliseconds where there are any."""
    text = datetime.fromtimestamp(round(moment, 3) + 0.0001, UTC).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"


def epoch(text: str) -> float:
    """The reverse of `iso`. A time without an offset is UTC."""
    parsed = datetime.fromisoformat(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
