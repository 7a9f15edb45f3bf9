"""How the latest labels went. Interest comes in spells, so they say something about the next change."""

from typing import NamedTuple

import numpy as np

from pulse_actors.limbic.inputs import Changes, Floats, Integers, Mask
from pulse_actors.limits import DAY, HOUR


class Rate(NamedTuple):
    phrase: str
    scope: str
    """The field of `Changes` in which the labelled changes must agree with the one that is judged."""
    fading: float
    """The time in which a label loses most of its say."""


RATES = (
    Rate("the labels of the last hours", "source", HOUR),
    Rate("the labels of the last day", "source", 8 * HOUR),
    Rate("the labels of the last week", "source", 4 * DAY),
    Rate("the last day's labels on its folder or sender", "place", 8 * HOUR),
    Rate("the last weeks' labels on its folder or sender", "place", 14 * DAY),
    Rate("the last weeks' labels on its kind", "kind", 14 * DAY),
)


class History:
    """Running sums over the labelled items, from which the rates at any time can be read."""

    def __init__(self, changes: Changes, items: Mask, useful: Floats, given_at: Floats) -> None:
        """`items` says which of the changes count."""
        self._usual = float(useful[items].mean()) if items.any() else 0.0
        self._sums = [
            _Sums(getattr(changes, rate.scope)[items], changes.timestamp[items], given_at[items], useful[items], rate)
            for rate in RATES
            if items.any()
        ]

    def rates(self, changes: Changes) -> Floats:
        """For each change, how much more useful than usual the items were that had a label when it came."""
        rates = np.zeros((len(changes), len(RATES)))
        for column, (rate, sums) in enumerate(zip(RATES, self._sums, strict=False)):
            useful, total = sums.at(getattr(changes, rate.scope), changes.timestamp)
            rates[:, column] = 2 * (useful - self._usual * total) / (total + 0.5)
        return rates


class _Sums:
    """The labels are in order of scope and then of time, so those that a change could know of are one run."""

    def __init__(self, scopes: Integers, times: Floats, given_at: Floats, useful: Floats, rate: Rate) -> None:
        self._fading = rate.fading
        keys = scopes + 1j * given_at  # numpy sorts complex numbers by their real part first.
        order = keys.argsort()
        self._keys = keys[order]
        # The sums are kept as logarithms. Each scope is lifted so far above the one before that it starts afresh.
        ranks = np.cumsum(np.diff(scopes[order], prepend=-1) != 0)
        self._lifts = ranks * (np.ptp(times) / rate.fading + 50)
        logs = times[order] / rate.fading + self._lifts
        self._totals = np.logaddexp.accumulate(logs)
        self._useful = np.logaddexp.accumulate(np.where(useful[order] > 0, logs, -np.inf))

    def at(self, scopes: Integers, times: Floats) -> tuple[Floats, Floats]:
        """The faded counts of the useful labels, and of all."""
        last = self._keys.searchsorted(scopes + 1j * times) - 1
        has_any = (last >= 0) & (self._keys.real[last] == scopes)
        now = np.where(has_any, times / self._fading + self._lifts[last], np.inf)
        return np.exp(np.minimum(self._useful[last] - now, 20)), np.exp(np.minimum(self._totals[last] - now, 20))
