"""How the latest labels went. Interest comes in spells, so they say something about the next event."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pulse_actors.limbic.cues import Facts, hashed

LATEST = 32
MOOD_SIZE = 12

_RUNS = (1, 3, 8, LATEST)
_FADES = (3_600, 6 * 3_600, 2 * 86_400)


class Verdict(NamedTuple):
    """A label in numbers, so that it can be stored beside the weights."""

    when: float
    surprise: float
    """From -2 to 2: how much better it went than the event's own tokens had led the model to expect."""
    folder: float
    location: float

    @classmethod
    def on(cls, facts: Facts, error: float) -> "Verdict":
        return cls(facts.event.timestamp, 2 * error, hashed(facts.folder), hashed(facts.event.location))


class Mood:
    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        ordered = sorted(verdicts[-LATEST:])
        # The first labels often come in a row and all alike, and are about the events rather than the moment.
        self._scale = scale = 0.55 * (len(ordered) / LATEST) ** 2
        self._newest = ordered[-1].when if ordered else 0.0
        self._runs = [scale * sum(verdict.surprise for verdict in ordered[-run:]) / run for run in _RUNS]
        self._by_folder = {verdict.folder: verdict for verdict in ordered}
        self._by_location = {verdict.location: scale * verdict.surprise for verdict in ordered}
        self._fades = []
        for fade in _FADES:
            shares = [math.exp((verdict.when - self._newest) / fade) for verdict in ordered]
            signed = sum(share * verdict.surprise for share, verdict in zip(shares, ordered, strict=True))
            self._fades.append((fade, scale * signed, sum(shares)))

    def values(self, facts: Facts) -> list[float]:
        """MOOD_SIZE averages of the latest labels: by count, by age, in the same folder and at the same location."""
        event = facts.event
        values = self._runs.copy()
        age = max(event.timestamp - self._newest, 0)
        values += values[0] * math.exp(-age / 1_800), values[0] * math.exp(-age / 14_400)
        for fade, signed, total in self._fades:
            left = math.exp(-age / fade)
            values.append(signed * left / (total * left + 0.5))
        if near := self._by_folder.get(hashed(facts.folder)):
            surprise = self._scale * near.surprise
            values += surprise, surprise * math.exp(-abs(event.timestamp - near.when) / _FADES[1])
        else:
            values += 0.0, 0.0
        values.append(self._by_location.get(hashed(event.location), 0.0))
        return values
