"""How the latest labels went. Interest comes in spells, so they say something about the next change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
_FADINGS = np.array([rate.fading for rate in RATES])
_GONE = 50
"""After this many fadings nothing is left of a label."""


class RunningSums:
    """Running sums over the labelled items, from which the rates at any time can be read.

    Each label has an entry for each rate. The entries are in order of their scope and then of when they were given,
    so those that a change could know of are one run, and the last of them holds the sums.
    """

    def __init__(self, changes: Changes, counted: Mask, useful: Mask, given_at: Floats) -> None:
        useful, times = useful[counted], changes.timestamp[counted]
        self._usual = float(useful.mean()) if len(useful) else 0.0
        self._start = times.min(initial=np.inf)
        keys = _keys(_scopes(changes)[counted], given_at[counted]).ravel()
        order = keys.argsort()
        self._keys = keys[order]
        # The sums are kept as logarithms. Each scope is lifted so far above the one before that it starts afresh.
        logs = self._fadings_until(times).ravel()[order]
        self._lifts = np.cumsum(np.diff(self._keys.real, prepend=-1) != 0) * (logs.max(initial=0) + _GONE)
        logs += self._lifts
        of_useful = np.where(useful.repeat(len(RATES))[order], logs, -np.inf)
        self._sums = np.logaddexp.accumulate(np.stack((of_useful, logs)), axis=1)

    def rates(self, changes: Changes) -> Floats:
        """For each change, how much more useful than usual the items were that had a label when it came."""
        if not len(self._keys):
            return np.zeros((len(changes), len(RATES)))
        scopes = _scopes(changes)
        last = self._keys.searchsorted(_keys(scopes, changes.timestamp)) - 1
        has_any = (last >= 0) & (self._keys.real[last] == scopes)
        now = self._fadings_until(changes.timestamp) + self._lifts[last]
        useful, total = np.exp(np.minimum(self._sums[:, last] - now, _GONE)) * has_any
        rates: Floats = 2 * (useful - self._usual * total) / (total + 0.5)
        return rates

    def _fadings_until(self, times: Floats) -> Floats:
        fadings: Floats = (times[:, None] - self._start) / _FADINGS
        return fadings


def _scopes(changes: Changes) -> Integers:
    """A row for each change, and a column for each rate. No two rates share a number."""
    scopes = np.array([getattr(changes, rate.scope) for rate in RATES]).T
    numbered: Integers = scopes * len(RATES) + np.arange(len(RATES))
    return numbered


def _keys(scopes: Integers, times: Floats) -> NDArray[np.complex128]:
    """numpy sorts and searches complex numbers by their real part first, so they serve as pairs."""
    keys: NDArray[np.complex128] = scopes + 1j * times[:, None]
    return keys
