"""The ways without Pulse. They are worked out from the streams, and their agent overlooks nothing."""

import math
from collections import defaultdict

from benchmarks.month.scoring import Turn
from benchmarks.month.streams import FIRST_PRICE, NO_BACKUP, NOTICE, SOON, UP, Change, Month

INTERVALS = {
    "mail": 1,
    "meetings": 300,
    "errors": 10,
    "site": 60,
    "camera": 3600,
    "tasks": 1,
    "news": 900,
    "backups": 10,
}
"""The seconds between looks at each source, as Pulse has them in the example. Mail and files announce themselves."""
FIRST_STATES = {"site": UP, "camera": FIRST_PRICE, "tasks": ""}
"""A look at one of these finds only its present state. The other sources keep every item until it is read."""


def timer(month: Month, period: float, offset: float, *, skips: bool) -> list[Turn]:
    """A turn each `period` from `offset`, which reads all that is new and sees how things stand.

    That is a heartbeat. If it `skips`, a script looks first, and there is no turn unless some source has changed.
    """
    meetings = [change for change in month.changes if change.source == "meetings"]
    unread = [change for change in reversed(month.changes) if change.source != "meetings"]
    missed_backups = [event for event in month.events if event.source == "backups"]
    states, turns = dict(FIRST_STATES), []
    stood = set(states.values())
    for at in range(int(offset), int(month.length), int(period)):
        items = []
        while unread and unread[-1].at <= at:
            if (change := unread.pop()).source in states:
                states[change.source] = change.text
            else:
                items.append(change.text)
        standing = [meeting.text for meeting in meetings if meeting.at <= at < meeting.starts <= at + SOON]
        standing += [NO_BACKUP for event in missed_backups if event.at <= at < event.until]
        standing += states.values()
        if items or not (skips and stood.issuperset(standing)):
            turns.append(Turn(at, "\n".join([*items, *standing])))
        stood = set(standing)
    return turns


def next_look(change: Change) -> float:
    interval = INTERVALS[change.source]
    return math.ceil(change.at / interval) * interval


def every_change(month: Month) -> list[Turn]:
    """A turn for each look at a source that finds something new. A meeting's change is its reminder."""
    looks: dict[tuple[float, str], list[str]] = defaultdict(list)
    for change in month.changes:
        looks[max(next_look(change), change.starts - NOTICE), change.source].append(change.text)
    states, turns = dict(FIRST_STATES), []
    for (at, source), found in sorted(looks.items()):
        if source not in states:
            turns.append(Turn(at, "\n".join(found), source=source))
        elif states[source] != found[-1]:
            states[source] = found[-1]
            turns.append(Turn(at, found[-1], source=source))
    return [turn for turn in turns if turn.at < month.length]
