"""The month's clock."""

import random

MINUTE, HOUR, DAY = 60, 3600, 86400
START = 1767571200
"""Midnight UTC on Monday 5 January 2026. Every other time is in seconds since then."""


def moments(days: int, chance: random.Random, a_day: float, *, by_day: bool = False) -> list[float]:
    """Random moments, `a_day` on average. With `by_day`, nine in ten fall between 07:00 and 20:00."""

    def moment() -> float:
        hours = (7, 20) if by_day and chance.random() < 0.9 else (0, 24)
        return chance.randrange(days) * DAY + chance.uniform(*hours) * HOUR

    return sorted(moment() for _ in range(round(a_day * days)))
