"""How much each remembered label counts in the objective."""

import numpy as np

from pulse_actors.limbic import settings
from pulse_actors.limbic.features import Sort
from pulse_actors.limbic.inputs import Floats, Integers, Mask
from pulse_actors.limbic.memory import Memory


def importance(memory: Memory) -> Floats:
    changes, labels = memory.changes, memory.labels
    tally = _Tally(memory)
    by_giver = np.select((labels["by_user"], labels["in_passing"]), (settings.BY_USER, settings.IN_PASSING), 1)
    is_message, is_text = changes.sort >= Sort.MESSAGE, changes.sort == Sort.TEXT

    # A useful label on a message cancels all the earlier ones on its kind. Other labels fade.
    stands = tally.later(changes.kind, tally.useful) == 0
    by_age = np.where(is_message, stands, _fading(memory, tally) * _not_overruled(memory, tally))

    # Two texts can share much and differ in what matters, so idle outcomes on them count only as they mount up,
    # chiefly for their own sender or folder.
    on_kind, on_source = tally.total(changes.kind, tally.useless & stands), tally.total(changes.source, tally.useless)
    on_sender = tally.total(changes.place, tally.useless)
    complaints = np.where(is_message, on_kind, on_sender**0.75 * on_source**0.25)
    is_idle = tally.useless & ~labels["by_user"] & ~labels["by_owner"] & (is_message | is_text)
    by_number = np.where(is_idle, complaints / (complaints + settings.PATIENCE), 1)

    rarity = (on_source + settings.PATIENCE) / (tally.total(changes.source, tally.useful) + settings.PATIENCE)
    by_rarity = np.where(tally.useful & is_text, np.maximum(rarity, 1) ** settings.BALANCE, 1)

    counts: Floats = tally.heard * labels["share"] * by_giver * by_age * by_number * by_rarity
    return counts


class _Tally:
    """Counts labels within groups, such as sources or kinds."""

    def __init__(self, memory: Memory) -> None:
        changes, labels = memory.changes, memory.labels
        self._order = np.lexsort((changes.timestamp, labels["given_at"]))
        # That there was nothing to do about an alarm doesn't mean that the user needn't know of it.
        self.heard: Mask = labels["by_user"] | (changes.sort != Sort.ALARM)
        self.useful: Mask = self.heard & labels["useful"]
        self.useless: Mask = self.heard & ~labels["useful"]

    def total(self, groups: Integers, counted: Mask) -> Floats:
        """For each label, how many of its group are counted."""
        numbers = np.unique(groups, return_inverse=True)[1]
        totals: Floats = np.bincount(numbers, counted)[numbers].astype(float)
        return totals

    def later(self, groups: Integers, counted: Mask) -> Integers:
        """The same, of those that were given after it."""
        order = self._order[np.argsort(groups[self._order], kind="stable")]
        sums, grouped = np.cumsum(counted[order].astype(int)), groups[order]
        counts = np.empty_like(sums)
        counts[order] = sums[grouped.searchsorted(grouped, "right") - 1] - sums
        return counts


def _fading(memory: Memory, tally: _Tally) -> Floats:
    """Only labels on its own source age a label, so a busy folder doesn't wear away a lesson about ticks."""
    left: Floats = 1 / np.square(1 + tally.later(memory.changes.source, tally.heard) / settings.FADING)
    return left


def _not_overruled(memory: Memory, tally: _Tally) -> Floats:
    """If the last few labels on a kind all agree, the user has changed their mind about the others."""
    kinds, useful, useless = memory.changes.kind, tally.useful, tally.useless
    in_last_run = np.where(useful, tally.later(kinds, useless), tally.later(kinds, useful)) == 0
    run = np.where(useful, tally.later(kinds, useless & in_last_run), tally.later(kinds, useful & in_last_run))
    left: Floats = settings.OVERRULED ** np.maximum(run - 2.0, 0)
    return left
