"""Which changes a wake shows when there are more than it has room for."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from pulse_actors.delivery.compose import Member

CHANGES_SHOWN = 100
LONGEST_BACKLOG = 10 * CHANGES_SHOWN
"""What doesn't fit comes next, up to this many changes. Beyond that it would be a flood, and is only counted."""


class Choice(NamedTuple):
    shown: list[Member]
    counted: list[Member]
    deferred: list[Member]
    """They go on waiting, for the next wake."""


def choose(members: Sequence[Member], *, is_roundup: bool = False) -> Choice:
    """Each module and source gets its share of the room, and gives it to its highest scores and latest states.

    A question covers a whole batch. So outside a roundup, a change that would add no more than its location or an older
    state is counted, and doesn't cost another wake.
    """
    if len(members) <= CHANGES_SHOWN:
        return Choice(list(members), [], [])
    by_stream: dict[object, list[Member]] = defaultdict(list)
    for member in members:
        by_stream[member.modules, member.waiter.source].append(member)
    ranked = [_ranked(stream) for stream in by_stream.values()]
    in_turn = [pair for pair in chain.from_iterable(zip_longest(*ranked)) if pair]
    in_turn.sort(key=lambda pair: pair[1] and not is_roundup)
    choice = Choice([member for member, _ in in_turn[:CHANGES_SHOWN]], [], [])
    for place, (member, is_superseded) in enumerate(in_turn[CHANGES_SHOWN:], CHANGES_SHOWN):
        adds_words = member.waiter.repeat is not None and not is_superseded
        comes_next = place < LONGEST_BACKLOG and (is_roundup or adds_words)
        (choice.deferred if comes_next else choice.counted).append(member)
    return choice


def _ranked(stream: list[Member]) -> list[tuple[Member, bool]]:
    """Best first, each with whether a later change is at the same location or says the same."""
    later: set[object] = set()
    marked = []
    for member in sorted(stream, key=lambda member: -member.waiter.event):
        marks = {member.waiter.location, member.waiter.repeat} - {None}
        marked.append((member, not later.isdisjoint(marks)))
        later |= marks
    return sorted(marked, key=_rank)


def _rank(marked: tuple[Member, bool]) -> tuple[bool, float, int]:
    """Of the states that are out of date, the most recent tell most."""
    member, is_superseded = marked
    return (True, 0, -member.waiter.event) if is_superseded else (False, -member.score, member.waiter.event)
