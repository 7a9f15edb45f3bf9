"""What an outcome or a rating of a wake says of each of its changes."""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

from pulse_actors.messages import Outcome
from pulse_actors.store import Store
from pulse_actors.store.labels import Key, Label
from pulse_actors.store.outbox import Told, Wake
from pulse_actors.text import inline, printable

Name = int | str
"""A change's number in its wake, or its location."""
Locate = Callable[[str], str]
"""Spells a path as the journal does."""

SAMPLE = 8
"""One word on a whole batch is learned from this many of its changes, so that a large batch fills no model's memory."""


class Selection(NamedTuple):
    changes: list[Told]
    unknown: list[Name]
    """The names that fit no change."""


def select(changes: Sequence[Told], names: Iterable[Name], locate: Locate = str) -> Selection:
    """Digits in text are a number, unless a change has just that location."""
    chosen: set[Told] = set()
    unknown = []
    for name in names:
        text = str(name)
        found = [change for change in changes if change.location == name]
        found = found or [change for change in changes if change.line and str(change.line) == text.strip()]
        if not found and isinstance(name, str) and name and "\0" not in name:
            path = locate(name)
            found = [change for change in changes if change.location == path]
        chosen.update(found)
        if not found:
            unknown.append(name)
    return Selection([change for change in changes if change in chosen], unknown)


def not_in_wake(names: Sequence[Name], wake: Wake) -> str:
    first, wake_id = inline(str(names[0])), wake.question.id
    subject = f"{first} is" if len(names) == 1 else f"{first} and {len(names) - 1} more are"
    return printable(f"{subject} not in wake {wake_id}; `pulse-actors wakes {wake_id}` lists what is")


def keys_of(changes: Iterable[Told]) -> list[Key]:
    return [(change.event, change.cluster) for change in changes]


def label_outcome(store: Store, wake: Wake, outcome: Outcome, now: float, locate: Locate = str) -> list[Name]:
    """Label the changes that the agent was shown. Returns the entries of `mattered` that name none of them.

    A wake may have several outcomes, from several sinks or by two ways from one. In any order, what one of them
    found useful stays so, and a list of what mattered stands over a bare "acted".
    """
    kind = wake.question.kind
    shown = [change for change in store.outbox.members(wake.seq) if change.line]
    if kind == "pulse" or not shown:
        return []
    said = {key: store.labels.by("agent", *key) for key in keys_of(shown)}
    found_useful = {key for key, label in said.items() if label and label.useful}
    listed = {key for key, label in said.items() if label and label.basis == "line"}
    named_before = found_useful & listed

    def give(changes: Iterable[Told], *, useful: bool, but: Set[Key] = frozenset()) -> None:
        store.labels.give([key for key in keys_of(changes) if key not in but], Label("line", useful, 1.0, now))

    if outcome.mattered:
        named, unknown = select(shown, outcome.mattered, locate)
        give(named, useful=True)
        if not unknown:  # Otherwise any of the rest may be the one that the agent meant.
            give(shown, useful=False, but=named_before.union(keys_of(named)))
        return unknown
    if outcome.mattered is not None or (kind == "roundup" and outcome.acted is False):
        give(shown, useful=False, but=found_useful)
    elif kind in ("roundup", "digest"):
        return []
    elif outcome.acted and not named_before:
        _share_out(store, shown, Label("outcome", True, 0, now), among=1)  # Acting takes only one good reason.
    elif outcome.acted is False and not (found_useful or listed):
        _share_out(store, shown, Label("outcome", False, 0, now), among=SAMPLE)
    return []


def rate_wake(store: Store, wake: Wake, useful: bool, now: float) -> list[Told]:
    """The user's word on a whole wake. Returns the changes that it was given to.

    A roundup is useful for a few of its lines: those that the agent named, or else the first.
    """
    changes = store.outbox.members(wake.seq)
    if useful and wake.question.kind == "roundup":
        named = [c for c in changes if (label := store.labels.by("agent", c.event, c.cluster)) and label.useful]
        changes = named or [change for change in changes if change.line == 1]
    _share_out(store, changes, Label("rating", useful, 0, now), among=SAMPLE)
    return changes


def _share_out(store: Store, changes: Sequence[Told], label: Label, among: int) -> None:
    """Every change gets the label. Its weight goes to a few, from the highest score down at even steps."""
    ranked = sorted(changes, key=lambda change: (-(change.score or 0), change.event))
    size = min(len(ranked), among)
    sample = {ranked[step * len(ranked) // size] for step in range(size)}
    with store.transaction():
        store.labels.give(keys_of(c for c in changes if c in sample), label._replace(share=1 / max(size, 1)))
        store.labels.give(keys_of(c for c in changes if c not in sample), label)
