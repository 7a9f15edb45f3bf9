"""Follows the items of a JSON list from one look to the next, as they appear, change and go."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pulse_actors.sources.lines import digest
from pulse_actors.sources.lists.items import Item, as_text
from pulse_actors.sources.lists.recognition import Age, Recognised, Remembers


class Listed(NamedTuple):
    """How an item stood when it was last in the list."""

    location: str
    state: str
    """A hash of its version, or of its features if the list has no versions."""
    shown: str
    """A hash of all that an event says about it."""
    since: float
    """When its state last changed. Follow-ups count from then."""


class ItemUpdate(NamedTuple):
    item: Item
    listed: Listed
    delta_type: Literal["created", "modified"]
    quiet: bool


@dataclass
class Tracked:
    listed: dict[str, Listed] = field(default_factory=dict)
    """The items that the look has found, by their identity."""
    updates: list[ItemUpdate] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    """The states that items have left, which are news if they return."""


def identities(recognised: Sequence[Recognised]) -> list[str]:
    """An item is its id, or else a link that no other item has, or else all that it says."""
    links = Counter(link for link, _ in {(each.item.link, each.keys) for each in recognised})
    return [
        keys.id or (digest(f"link {item.link}") if item.link and links[item.link] == 1 else keys.content)
        for item, keys, _ in recognised
    ]


def track(
    recognised: Sequence[Recognised],
    before: Mapping[str, Listed],
    remembers: Remembers,
    locate: Callable[[Item, str], str],
    now: float,
    *,
    complete: bool,
    is_comparable: bool,
) -> Tracked:
    """What has changed since `before`. `locate` is given a new item and its identity.

    If the pointers have been edited, what was stored is not comparable, and no difference from it is news.
    """
    result = Tracked()
    taken = {each.location for each in before.values()}
    for identity, (item, _, age) in zip(identities(recognised), recognised, strict=True):
        if identity in result.listed:
            continue
        state = digest(f"state {identity} {as_text(dict(item.features)) if item.version is None else item.version}")
        shown = digest(as_text([item.title, item.text, dict(item.features)]))
        is_news = is_comparable and item.version is not None
        if old := before.get(identity):
            has_changed = is_comparable and state != old.state
            listed = Listed(old.location, state, shown, now if has_changed else old.since)
            if has_changed:
                result.outdated.append(old.state)
            if has_changed or shown != old.shown:
                result.updates.append(ItemUpdate(item, listed, "modified", quiet=not (has_changed and is_news)))
        else:
            location = locate(item, identity)
            if location in taken:  # Each item needs its own, or one would replace the other while it waits.
                location += f"#{identity}"
            taken.add(location)
            listed = Listed(location, state, shown, now)
            had_gone = age is Age.KNOWN and complete and is_comparable
            if age is not Age.KNOWN or had_gone:
                result.updates.append(ItemUpdate(item, listed, "created", quiet=age is Age.OLD))
            elif not (is_comparable and remembers(state)):
                result.updates.append(ItemUpdate(item, listed, "modified", quiet=not is_news))
        result.listed[identity] = listed
    return result
