"""Makes a wake out of waiting changes as they now stand. It reads events through a function, and writes nothing."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from pulse_actors.fingerprints import Matcher
from pulse_actors.fingerprints.rules import PREVIOUS
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import MAX_TEXT, repeats
from pulse_actors.store.decisions import Modules, State
from pulse_actors.store.waiting import Waiter

LONGEST_UNSETTLED = 10.0
"""How many seconds a change waits for news that is on its way, such as the other end of a rename."""
MERGED_TEXTS = 20

Load = Callable[[int], SignalEvent]


class Member(NamedTuple):
    """A change that is in the wake."""

    waiter: Waiter
    modules: Modules
    revised: SignalEvent | None = None
    """The event as the agent is told it, if that differs from the journal's."""
    earlier: tuple[Waiter, ...] = ()
    """The earlier changes of its subject, which it stands for."""
    repeats: tuple["Member", ...] = ()
    """In a roundup, the other changes that say the same."""

    def event(self, load: Load) -> SignalEvent:
        return self.revised or load(self.waiter.event)

    @property
    def waiters(self) -> list[Waiter]:
        """All that it stands for, itself included."""
        return [*self.earlier, *(waiter for repeat in self.repeats for waiter in repeat.waiters), self.waiter]

    @property
    def score(self) -> float:
        return max(waiter.score for waiter in self.waiters)


@dataclass
class Composition:
    members: list[Member] = field(default_factory=list)
    dropped: dict[State, list[Waiter]] = field(default_factory=lambda: defaultdict(list))
    """The changes that are left out, by what became of them."""


def is_unsettled(waiter: Waiter, now: float) -> bool:
    return waiter.unsettled_since is not None and 0 <= now - waiter.unsettled_since < LONGEST_UNSETTLED


def compose(
    waiters: Sequence[Waiter],
    load: Load,
    matcher: Matcher,
    into: Composition,
    *,
    is_configured: bool,
    elsewhere: Container[str] = (),
) -> None:
    """One change for each subject, under its present name, without what has gone and without the agent's own writes.

    `waiters` are oldest first and of one cluster. `matcher` has that cluster's modules, if it `is_configured` still.
    The modules that are `elsewhere` have other sinks, so where modules tie, this sink is not asked for them.
    """
    histories: dict[object, list[Waiter]] = defaultdict(list)
    for waiter in waiters:
        # The routes may have been edited since it began to wait here.
        modules = _here(waiter.modules, elsewhere) or waiter.modules
        if waiter.others is not None:
            modules = tuple(name for name in modules if name in waiter.others)
        if modules:
            key = (modules, waiter.source, waiter.subject) if waiter.subject else waiter.event
            histories[key].append(waiter if modules == waiter.modules else waiter._replace(modules=modules))
        else:
            into.dropped["own_write"].append(waiter)
    for history in histories.values():
        traits = matcher.traits_of(history[0].source)
        member = None if _has_gone(history, traits) else _merged(history, load, traits)
        if member and member.waiter.has_moved:
            member = _moved(member, load, matcher if is_configured else None, elsewhere)
        elif member and member.waiter.is_latest_quiet:
            member = _updated(member, load)
        if member:
            into.members.append(member)
        else:
            into.dropped["gone"] += history


def _here(modules: Iterable[str], elsewhere: Container[str]) -> Modules:
    return tuple(name for name in modules if name not in elsewhere)


def _has_gone(history: list[Waiter], traits: Traits) -> bool:
    """A deletion is itself news, unless the sink has yet to hear that the thing existed."""
    first, last = history[0], history[-1]
    if last.delta_type == "deleted":
        return first.delta_type == "created"
    return last.is_deleted or (last.is_displaced and traits.paths)


def _updated(member: Member, load: Load) -> Member:
    """The change with what its source has quietly said of the item since."""
    told, latest = member.event(load), load(member.waiter.latest)
    features = told.features | {name: value for name, value in latest.features.items() if not name.startswith(PREVIOUS)}
    event = replace(told, features=features, title=latest.title or told.title, text=latest.text or told.text)
    return member if event == told else member._replace(revised=event)


def _merged(history: list[Waiter], load: Load, traits: Traits) -> Member:
    """The last change stands for all. It is still a creation if the first was, and has their texts, newest first."""
    first, last = history[0], history[-1]
    if first is last:
        return Member(last, last.modules)
    events = [load(waiter.event) for waiter in reversed(history[-MERGED_TEXTS:])]
    text = "\n".join(dict.fromkeys(event.text for event in events if event.text))[:MAX_TEXT]
    delta_type = "created" if first.delta_type == "created" else last.delta_type
    event = replace(events[0], delta_type=delta_type, text=text or None)
    if traits.counted:
        older = (load(waiter.event) for waiter in history[:-MERGED_TEXTS])
        event = replace(event, features=event.features | {"count": sum(map(repeats, chain(events, older)))})
    return Member(last, last.modules, event, tuple(history[:-1]))


def _moved(member: Member, load: Load, matcher: Matcher | None, elsewhere: Container[str]) -> Member | None:
    """The change under its subject's new name, unless the cluster cares less about that name than about the old one."""
    before, latest = member.event(load), load(member.waiter.latest)
    # A number that had crossed a line has still crossed it, though the rename left it as it was.
    features = {name: value for name, value in latest.features.items() if not name.startswith(PREVIOUS)}
    features |= {name: value for name, value in before.features.items() if name.startswith(PREVIOUS)}
    event = replace(before, location=latest.location, features=features, title=latest.title or before.title)
    if not matcher:
        return member._replace(revised=event)
    old, new = matcher.best(before), matcher.best(event)
    is_accepted = member.waiter.latest_state in ("moved", "waiting", "woke", "counted")
    if not new or new[0].ruled == "ignore":
        return None
    if old and new[0].prior < old[0].prior and not (is_accepted or new[0].always):
        return None
    names = [match.module_id for match in new]
    if {*member.modules} <= {*names}:
        return member._replace(revised=event)
    if is_accepted:  # If the new name was accepted only for modules with other sinks, those are told of it.
        modules = _here(member.waiter.latest_modules, elsewhere)
        return member._replace(modules=modules, revised=event) if modules else None
    return member._replace(modules=_here(names, elsewhere) or member.modules, revised=event)
