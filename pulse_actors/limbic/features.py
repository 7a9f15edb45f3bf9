"""A change's named features. Scoring, training and explaining all see it through `describe`."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from email.utils import parseaddr
from enum import IntEnum, auto
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from pulse_actors.content.kinds import abridged, kind_of, pattern_of
from pulse_actors.content.words import Wording, stem, words
from pulse_actors.fingerprints import Cluster
from pulse_actors.fingerprints.cluster import zone_named
from pulse_actors.limbic import settings
from pulse_actors.limbic.prior import Appraisal, Vector, logit
from pulse_actors.messages import Match, SignalEvent, Traits, Window
from pulse_actors.messages.events import sender_of
from pulse_actors.text import DAYS, printable, span

EVERYTHING = "changes in general"
"""The phrase of the bias, and the kind that every change is of."""
_LINE = 200
"""The most characters of a text that is taken for one line."""
_MAX_FIELDS = 16
_MAX_NAME_WORDS = 8
_NAME_WORD = r"[\u3040-\u9fff]{1,2}|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z\u3040-\u9fff]+"


class Family(IntEnum):
    """The features of one family have the same prior."""

    KIND = 0
    """All that is known of a message or a tick: which others are repeats of it."""
    NAME = auto()
    """A word in the name of a file or key."""
    ORIGIN = auto()
    """An item's sender, location or kind."""
    WORD = auto()
    """A word of an item's title or text."""
    GUARDED_WORD = auto()
    """A word of a message, or of `about`. It lifts other changes readily, but it takes much to quieten them."""
    GENERAL = auto()
    """What many unrelated changes are, such as an extension or a field's value."""
    CIRCUMSTANCE = auto()
    """When, where and after what a change came."""


class Sort(IntEnum):
    """What a label on a change can be taken to say."""

    ITEM = 0
    """It speaks of like changes."""
    TEXT = auto()
    """The same, for an item with a title or text."""
    TICK = auto()
    MESSAGE = auto()
    """It speaks of repeats of the message."""
    ALARM = auto()
    """The same, and only the user can say that it is useless."""


class Feature(NamedTuple):
    family: Family
    key: str
    """A word's stem. For any other feature, the phrase that names it."""

    def phrase(self, spelling: str = "") -> str:
        """How it is shown. `spelling` is a word that has the stem."""
        is_word = self.family in (Family.WORD, Family.GUARDED_WORD)
        return printable(f"'{spelling or self.key}' in the text" if is_word else self.key, 200)


Features = dict[Feature, float]

_zone = lru_cache(maxsize=4)(zone_named)


class Description(NamedTuple):
    sort: Sort
    features: Features
    prior: float
    """In log-odds."""
    timestamp: float
    source: str
    place: str
    """Its folder or sender."""
    kind: str
    vector: Vector | None
    spellings: dict[str, str]
    """A word for each stem."""


def describe(window: Window, appraisal: Appraisal, vector: Vector | None, cluster: Cluster) -> Description:
    """The last event of the window. If no module watches it any more, it still teaches, from an even start."""
    event, traits, wording = window[-1], cluster.traits_of(window[-1]), appraisal.wording
    match = appraisal.matches[0] if appraisal.matches else None
    local = datetime.fromtimestamp(event.timestamp, _zone(cluster.timezone))
    sender = _sender(event)
    sort = _sort(event, traits, wording)
    kind = _kind(_headline(event) if sort == Sort.TEXT else event, traits)

    if sort == Sort.TICK:
        features = _tick(local, match)
    elif sort in (Sort.ITEM, Sort.TEXT):
        features = _fields(event, traits) | _words(wording, appraisal.keywords)
        features |= _origin(f"from {sender}") if sender else {}
        if traits.paths or traits.few_locations or not (wording or sender):
            features |= _name(event.location, cluster.language) | _place(event, traits, match) | _change(event)
        else:
            features |= _origin(kind)
        # A source with leanings has said what holds in general. Most letters need nothing of an agent, and what they
        # share, such as the hour or the sender's domain, would learn that and hold back the first one that does.
        if not traits.leanings:
            features |= _setting(event, traits, sender) | _time(local.weekday(), local.hour) | _order(window, cluster)
    else:
        features = {Feature(Family.KIND, kind): 1.0}
        if sort == Sort.MESSAGE and wording and not traits.monitor:
            features |= _words(wording, guarded=wording.spellings)

    return Description(
        sort=sort,
        features=features,
        prior=logit(match.prior) if match else 0.0,
        timestamp=event.timestamp,
        source=event.source,
        place=sender or folder_of(event),
        kind=kind,
        vector=vector,
        spellings=wording.spellings if wording else {},
    )


def names_of(features: Iterable[Feature]) -> set[str]:
    """The kinds that a change with these features can be held back as. A word is named by its stem."""
    return {EVERYTHING, *(feature.phrase() for feature in features)}


def name_in(phrase: str, language: str | None) -> str:
    """The name that `names_of` gives the feature which is shown as this phrase."""
    word = re.fullmatch(r"'(.+)' in the text", phrase)
    return Feature(Family.WORD, stem(word[1], language)).phrase() if word else phrase


def name_words(location: str) -> list[str]:
    """Split at digits, punctuation and capitals. Chinese and Japanese are taken two characters at a time."""
    name = location.rpartition("/")[2]
    found = re.findall(_NAME_WORD, (name.rpartition(".")[0] or name)[:256])
    return list(dict.fromkeys(word.lower() for word in found if len(word) > 1 or not word.isascii()))[:_MAX_NAME_WORDS]


def folder_of(event: SignalEvent) -> str:
    return event.location.rpartition("/")[0]


def mark_of(event: SignalEvent, traits: Traits) -> str:
    """What later changes remember this one by."""
    return f"changes at {event.location}" if traits.few_locations else _type(event, traits)


def _sort(event: SignalEvent, traits: Traits, wording: Wording | None) -> Sort:
    if traits.is_alarm(event):
        return Sort.ALARM
    if traits.momentary:
        return Sort.TICK
    if traits.monitor:
        return Sort.MESSAGE
    if traits.few_locations and (wording or traits.learn_features):
        return Sort.MESSAGE  # A page, or a key with text, says a new thing each time.
    if not (traits.paths or sender_of(event)) and _is_one_line(event) and (wording or _said_in_fields(event, traits)):
        return Sort.MESSAGE  # A line that nobody has signed may be a program's, where a small difference matters.
    return Sort.TEXT if wording else Sort.ITEM


def _is_one_line(event: SignalEvent) -> bool:
    title, text = (event.title or "").rstrip("…"), (event.text or "").strip()
    return not text or (len(text) <= _LINE and "\n" not in text and text.startswith(title))


def _headline(event: SignalEvent) -> SignalEvent:
    """An item's words speak for its text, so its kind need only say who sent it and under what heading."""
    return replace(event, text=None if event.title else (event.text or "")[:_LINE])


def _kind(event: SignalEvent, traits: Traits) -> str:
    if traits.is_alarm(event):  # No label on another change must reach it.
        return f"alarms like '{kind_of(event, traits)}'"
    if traits.paths:
        return f"{' '.join(name_words(event.location))} {_type(event, traits)}"
    if event.title or event.text:
        return f"messages like '{kind_of(event, traits)}'"
    said = "" if traits.few_locations else _said_in_fields(event, traits)
    return f"messages with {abridged(said)}" if said else f"changes at {event.location}"


def _said_in_fields(event: SignalEvent, traits: Traits) -> str:
    """An event without text may still carry a message in its features."""
    texts = (f"{name} {value}" for name, value in _learned_fields(event, traits) if isinstance(value, str))
    return pattern_of(", ".join(texts)[: 10 * _LINE])


def _learned_fields(event: SignalEvent, traits: Traits) -> list[tuple[str, Any]]:
    names = event.features if traits.learn_features is True else traits.learn_features or ()
    return [(name, event.features[name]) for name in islice(names, _MAX_FIELDS) if name in event.features]


def _sender(event: SignalEvent) -> str | None:
    """The address alone, since the name beside it may vary."""
    if not (sender := sender_of(event)):
        return None
    return (parseaddr(sender)[1] if "@" in sender else "").lower() or sender


def _type(event: SignalEvent, traits: Traits) -> str:
    if not traits.paths:
        return f"changes from {event.source}"
    name, _, extension = event.location.rpartition("/")[2].rpartition(".")
    return f".{extension.lower()} files" if name else "files with no extension"


def _origin(phrase: str) -> Features:
    return {Feature(Family.ORIGIN, phrase): 1.0}


def _general(*phrases: str) -> Features:
    return {Feature(Family.GENERAL, phrase): 1.0 for phrase in phrases}


def _circumstances(*phrases: str) -> Features:
    return {Feature(Family.CIRCUMSTANCE, phrase): 1.0 for phrase in phrases}


def _words(wording: Wording | None, guarded: Container[str]) -> Features:
    """Those of the title count twice."""
    counts = Counter(2 * wording.title + wording.text if wording else ())
    return {
        Feature(Family.GUARDED_WORD if key in guarded else Family.WORD, key): 1 + math.log(count)
        for key, count in islice(counts.items(), settings.MAX_WORDS)
    }


def _setting(event: SignalEvent, traits: Traits, sender: str | None) -> Features:
    features = _circumstances(EVERYTHING)
    if not (traits.paths or traits.few_locations):
        features |= _circumstances(_type(event, traits))
    if sender and "@" in sender:
        features |= _general(f"from anyone at {sender.rpartition('@')[2]}")
    return features


def _name(location: str, language: str | None) -> Features:
    features = _origin(f"{location} itself")
    for word in name_words(location):
        is_plural = len(word) > 1 and word.endswith("s") and stem(word, language) == stem(word[:-1], language)
        features[Feature(Family.NAME, f"'{word[:-1] if is_plural else word}' in the name")] = 1.0
    return features


def _fields(event: SignalEvent, traits: Traits) -> Features:
    phrases, sender = [], sender_of(event)
    for name, value in _learned_fields(event, traits):
        if isinstance(value, bool):
            phrases.append(f"{name} is {str(value).lower()}")
        elif isinstance(value, int | float) and abs(value) < 1e300:
            phrases.append(f"{name} about {value:.0e}" if abs(value) > 9 else f"{name} {round(value)}")
        elif isinstance(value, str | list) and value not in (sender, ""):
            phrases += (f"'{word}' in {name}" for word in (words(str(value)) or [str(value)])[:_MAX_NAME_WORDS])
    return _general(*phrases)


def _place(event: SignalEvent, traits: Traits, match: Match | None) -> Features:
    is_unlisted = traits.paths and bool(match and match.relevance == "unlisted")
    return _type_and_folders(_type(event, traits), is_unlisted, folder_of(event), match.depth if match else 0)


@lru_cache(maxsize=256)
def _type_and_folders(what: str, is_unlisted: bool, folder: str, watched_length: int) -> Features:
    """The config has said nothing of an extension that it doesn't list, so that is learned as readily as a name."""
    features = {Feature(Family.NAME if is_unlisted else Family.GENERAL, what): 1.0}
    ends = [end for end, character in enumerate(folder) if character == "/" and end >= watched_length - 1]
    above = [f"in {folder[:end]}/" for end in ends[:4]]
    return features | _circumstances(*above, f"in {folder}/", f"{what} in {folder}/")


def _change(event: SignalEvent) -> Features:
    features = _circumstances("being moved" if "moved_from" in event.features else f"being {event.delta_type}")
    size = event.features.get("size_bytes", event.features.get("value_length"))
    if isinstance(size, int | float) and 0 <= size < math.inf:
        features |= _size(min(int(size).bit_length(), 31))
    return features


@lru_cache(maxsize=32)
def _size(bits: int) -> Features:
    """A step for each doubling, so that "larger than" is one weight."""
    return _circumstances(*(f"a size of over {2 ** (step % 10)} {'kMG'[step // 10 - 1]}B" for step in range(10, bits)))


@lru_cache(maxsize=7 * 24)
def _time(weekday: int, hour: int) -> Features:
    days = "at the weekend" if weekday > 4 else "on weekdays"
    spells = (f"{hours} {days}" for hours in _hours_around(hour))
    return _circumstances(days, f"on {DAYS[weekday].title()}s", *spells, *_hours_around(hour))


def _hours_around(hour: int) -> Iterator[str]:
    """Each run of three hours that holds this one, so that a lesson reaches the neighbouring hours."""
    for start in range(hour - 2, hour + 1):
        yield f"between {start % 24:02}:00 and {(start + 3) % 24:02}:00"


def _order(window: Window, cluster: Cluster) -> Features:
    """What came just before. The LSTM sees the rest of the window."""
    if len(window) < 2:
        return {}
    event, before = window[-1], window[-2]
    marks = [mark_of(each, cluster.traits_of(each)) for each in window[-4:]]
    pause = math.floor(math.log(max(event.timestamp - before.timestamp, 20) / 600, 3))
    same_folder = folder_of(before) == folder_of(event)
    return _circumstances(
        f"straight after {marks[-2]}",
        f"{marks[-1]} straight after {marks[-2]}",
        f"straight after a change {'in the same folder' if same_folder else 'elsewhere'}",
        _pause(pause),
        *(f"soon after {mark}" for mark in marks[:-1]),
    )


@lru_cache(maxsize=32)
def _pause(step: int) -> str:
    return f"a pause of about {span(600 * 3 ** (step + 0.5))} before it"


def _tick(local: datetime, match: Match | None) -> Features:
    """Ticks share no feature with other changes, and one day's lesson stays with that day."""
    day, hours = DAYS[local.weekday()].title(), list(_hours_around(local.hour))
    phrases = [f"ticks {each} on {day}s" for each in hours]
    if match and match.relevance == "relevant":
        phrases = [f"ticks when {match.module_id} is overdue"]
    on_any_day = _circumstances(*(f"ticks {each}" for each in hours))
    return {Feature(Family.KIND, phrase): 1.0 for phrase in phrases} | on_any_day
