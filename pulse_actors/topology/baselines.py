"""How well, how soon and at what cost an agent hears of a trace, from Pulse or from a timer."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from pulse_actors.limits import DAY, HOUR

TOKENS_A_TURN = 5_000
"""An estimate of what any turn costs before it is told anything: the system prompt, the tools and the answer."""
CHARACTERS_A_TOKEN = 4
TOKENS_A_LINE = 40
"""What a timer's turn is taken to spend on each new item."""


class Accuracy(NamedTuple):
    woke: int
    precision: float
    recall: float
    f1: float


def accuracy(useful: Sequence[bool | None], woke: Sequence[bool]) -> Accuracy:
    """Lines with no label count among those that woke, and nowhere else."""
    pairs = [(label, did) for label, did in zip(useful, woke, strict=True) if label is not None]
    right = sum(label and did for label, did in pairs)
    wanted, wakes = sum(label for label, _ in pairs), sum(did for _, did in pairs)
    return Accuracy(sum(woke), right / max(wakes, 1), right / max(wanted, 1), 2 * right / max(wanted + wakes, 1))


class Hearing(NamedTuple):
    """The turns that an agent took, and the seconds after which it saw each item. None stands for never."""

    turns: int
    tokens: int
    delays: Sequence[float | None]


class Cost(NamedTuple):
    """The shares and the delays are those of the useful items, and None if there are none."""

    turns: int
    turns_a_day: float
    tokens: int
    reached: float | None
    within_4h: float | None
    mean_delay: float | None
    median_delay: float | None


def skipping_timer(times: Sequence[float], period: float) -> Hearing:
    """A timer that gives the agent a turn at the end of each period in which something has come."""
    ends = [(math.floor(at / period) + 1) * period for at in times]
    turns = len(set(ends))
    delays = [end - at for end, at in zip(ends, times, strict=True)]
    return Hearing(turns, turns * TOKENS_A_TURN + len(times) * TOKENS_A_LINE, delays)


def period_for(times: Sequence[float], turns: int) -> float:
    """The period, in whole minutes, at which a skipping timer takes about that many turns."""
    shortest, longest = 1, 30 * DAY // 60
    while shortest < longest:
        middle = (shortest + longest) // 2
        if skipping_timer(times, 60 * middle).turns > turns:
            shortest = middle + 1
        else:
            longest = middle
    return 60 * shortest


def cost(hearing: Hearing, times: Sequence[float], useful: Sequence[bool | None]) -> Cost:
    """Turns are counted for each day that has an item."""
    wanted = [delay for delay, label in zip(hearing.delays, useful, strict=True) if label]
    delays = [delay for delay in wanted if delay is not None]
    return Cost(
        turns=hearing.turns,
        turns_a_day=hearing.turns / len({at // DAY for at in times}),
        tokens=hearing.tokens,
        reached=len(delays) / len(wanted) if wanted else None,
        within_4h=sum(delay <= 4 * HOUR for delay in delays) / len(wanted) if wanted else None,
        mean_delay=fmean(delays) if delays else None,
        median_delay=median(delays) if delays else None,
    )
