"""Tells the new items of a list from those that it had before.

Feeds change their ids, links, headlines and dates without having news, so an item has several keys. No single one is
believed: a part that has changed in every item at once says nothing about any of them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urlsplit

from pulse_actors.messages.events import MAX_TEXT
from pulse_actors.sources.lines import digest
from pulse_actors.sources.lists.items import Item

MOST_BACKDATED = 5
"""If more new items than this are older than every known one, the feed has begun to list its archive."""

Remembers = Callable[[str], bool]


class Age(Enum):
    NEW = auto()
    KNOWN = auto()
    OLD = auto()
    """It is seen for the first time, but is no news."""


class Keys(NamedTuple):
    """Hashes by which an item is recognised. One is empty if the item lacks it. They are stored, so they stay as is."""

    id: str
    heading: str = ""
    """The link and the title."""
    content: str = ""
    """The link, the title and the text."""
    story: str = ""
    """The title, the text and the date, or the link's path in place of a date. It survives a move to another host."""
    place: str = ""
    """The link and the date. It survives a corrected headline."""
    whole: str = ""


class Recognised(NamedTuple):
    item: Item
    keys: Keys
    age: Age


def recognise_in_json(items: Sequence[Item], remembers: Remembers) -> list[Recognised]:
    """An item of a JSON list that has an id is known by that alone."""
    keys = [Keys(_id_key(item)) if item.id else Keys("", *_keys(item)[1:3]) for item in items]
    return [
        Recognised(item, own, Age.KNOWN if any(known) else Age.NEW)
        for item, own, known in zip(items, keys, _known_keys(keys, remembers), strict=True)
    ]


def recognise_in_feed(items: Sequence[Item], remembers: Remembers, *, knows_dates: bool = True) -> list[Recognised]:
    """`knows_dates` is false if the keys that are remembered are those of release 1.1, which had no dates in them."""
    keys = [_keys(item) for item in items]
    if len(items) == 1 and items[0].published is None:  # This is a notice at a fixed address, whose title is the news.
        keys = [keys[0]._replace(place="")]
    known = _known_keys(keys, remembers)
    ids_are_stable = len(items) == 1 or any(each.id for each in known)
    dates_are_stable = knows_dates and not _is_redated(items, known)

    def age(item: Item, own: Keys, known: Keys) -> Age:
        if known.id or known.whole or known.story:
            return Age.KNOWN
        has_new_date = dates_are_stable and item.published is not None
        if own.id and ids_are_stable:  # With an old heading, it is something like a daily report.
            is_known = bool(known.content) and not has_new_date
        else:
            is_known = bool(known.place) or (not has_new_date and (bool(known.heading) or remembers(own.content)))
        return Age.KNOWN if is_known else Age.NEW

    return _without_archive([Recognised(*each[:2], age(*each)) for each in zip(items, keys, known, strict=True)])


def _id_key(item: Item) -> str:
    return item.id and digest(f"id {item.id}")


def _keys(item: Item) -> Keys:
    link, title, text, date = item.link, item.title, item.text[:MAX_TEXT], item.published
    return Keys(
        id=_id_key(item),
        heading=link and digest(f"heading {link} {title}"),
        content=digest(f"content {link} {title} {text}"),
        story=digest(f"story {title} {text} {date or urlsplit(link)[2:]}"),
        place=digest(f"place {link} {date}") if link else "",
        whole=digest(f"whole {item.id} {link} {title} {text} {date}"),
    )


def _known_keys(keys: Sequence[Keys], remembers: Remembers) -> list[Keys]:
    """Of each item's keys, those that are remembered. One that two different items share stands for neither."""
    uses = Counter(key for own in set(keys) for key in own)
    return [Keys(*(key if key and uses[key] == 1 and remembers(key) else "" for key in own)) for own in keys]


def _is_redated(items: Sequence[Item], known: Sequence[Keys]) -> bool:
    """Whether the feed has given all its old items new dates, as one does that is stamped when it is built."""
    if any(each.story or each.place or each.whole for each in known):
        return False
    dates = [item.published for item, each in zip(items, known, strict=True) if each.heading or each.content]
    # Two items can well both recur, as "down" and "up" do, but not at the same moment.
    return len(dates) > 2 or len(set(dates)) < len(dates)


def _without_archive(recognised: list[Recognised]) -> list[Recognised]:
    oldest = min((each.item.published or 0 for each in recognised if each.age is Age.KNOWN), default=0)

    def is_backdated(each: Recognised) -> bool:
        return each.age is Age.NEW and each.item.published is not None and each.item.published < oldest

    if sum(map(is_backdated, recognised)) <= MOST_BACKDATED:
        return recognised
    return [each._replace(age=Age.OLD) if is_backdated(each) else each for each in recognised]
