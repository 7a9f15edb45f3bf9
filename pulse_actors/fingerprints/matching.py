"""Which modules watch an event, and what their fingerprints make of it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from pulse_actors.fingerprints.rules import Rule, Ruling, first_ruling
from pulse_actors.fingerprints.schema import Fingerprint, traits_of
from pulse_actors.messages import Match, Relevance, SignalEvent, Traits
from pulse_actors.sources.prior import Prior

PRIORS: dict[Relevance, float] = {"relevant": 0.8, "unlisted": 0.35, "irrelevant": 0.02}
OFF_HOURS_PRIOR = 0.78
"""Any lower, and the first complaints about one name would take every other below the default threshold."""


_ALWAYS = Ruling("wake", "it is listed under always")


class _Watcher(NamedTuple):
    module: Fingerprint
    name: str
    """What the module calls the source."""
    prior: Prior
    place: str
    """The module's folder or namespace that holds the location."""
    always: Rule | None


class Audience(NamedTuple):
    clusters: tuple[str, ...]
    names: Sequence[str] = ()
    """The sources and watched folders that it is news from."""
    expecting: Sequence[tuple[str, str]] = ()
    """Each module with `expect_every` that has been waiting for it, and the name of the source."""


class Matcher:
    """Looks modules up by source and place, so that the cost of an event doesn't grow with their number.

    `traits` are those of the sources under `[sources]`, by name.
    """

    def __init__(
        self, modules: Iterable[Fingerprint], zone: tzinfo, traits: Mapping[str, Traits] | None = None
    ) -> None:
        self.zone = zone
        self._traits = traits or {}
        self._by_place: dict[tuple[str, str], list[_Watcher]] = defaultdict(list)
        self._numbers: dict[str, dict[str, None]] = {}
        for module in modules:
            for name, prior in module.priors.items():
                source = prior.source or name
                numbers = (number for rule in module.rules if rule.applies_to(name) for number in rule.numbers)
                self._numbers.setdefault(source, {}).update(dict.fromkeys(sorted(numbers)))
                for place in prior.places():
                    self._by_place[source, place].append(_Watcher(module, name, prior, place, module.always_rule))
        self._above = lru_cache(maxsize=256)(self._watchers_above)

    def traits(self, event: SignalEvent) -> Traits:
        return traits_of(event.source, self._traits)

    def traits_of(self, source: str) -> Traits:
        return traits_of(source, self._traits)

    def numbers(self, source: str) -> Collection[str]:
        """The features of this source's events that some rule compares with a line."""
        return self._numbers.get(source, {})

    def clusters(self, event: SignalEvent) -> tuple[str, ...]:
        """The clusters with a module that watches the event."""
        return tuple({watcher.module.cluster_name: None for watcher in self._watchers(event)})

    def audience(self, event: SignalEvent) -> Audience:
        """All that recording an event needs to know of the modules. Only one with a dated rule needs a quiet event."""
        watchers = self._watchers(event)
        if event.quiet:
            return Audience(tuple({each.module.cluster_name: None for each in watchers if each.module.follows_up}))
        clusters = tuple({watcher.module.cluster_name: None for watcher in watchers})
        expecting = [(each.module.module_id, each.name) for each in watchers if _has_expected(each, event)]
        names = [event.source, *(watcher.name for watcher in watchers)]
        names += [watcher.place[:-1] or "/" for watcher in watchers if watcher.prior.traits.paths]
        return Audience(clusters, names, expecting)

    def matches(self, event: SignalEvent) -> list[Match]:
        """What each module that watches the event makes of it."""
        return [self._match(watcher, event) for watcher in self._watchers(event)]

    def best(self, event: SignalEvent, adjust: Callable[[Match], Match] | None = None) -> tuple[Match, ...]:
        """The module with the highest prior, then the deepest folder; several if they tie; none if none watches.

        Rules come first. Every module whose rule says to wake is chosen, and one whose rule says to ignore comes last.
        Modules that only list the event under `always` come first too, but are ranked among themselves.
        `adjust` revises the matches that are ranked. The model uses it to apply `about`.
        """
        matches = self.matches(event)
        if adjust:
            matches = [_adjusted(match, adjust) for match in matches]
        if len(matches) < 2:
            return tuple(matches)
        if any(match.always and not _is_ranked(match) for match in matches):
            certain = sorted((match for match in matches if match.always), key=lambda match: match.ruled != "urgent")
            return _one_for_each_module(certain)
        matches = list(filter(_is_ranked, matches)) or matches
        top = max(map(_rank, matches))
        return _one_for_each_module(match for match in matches if _rank(match) == top)

    def _watchers_above(self, source: str, folder: str) -> list[_Watcher]:
        places = ["", *(folder[: end + 1] for end, character in enumerate(folder) if character == "/")]
        return [watcher for place in places for watcher in self._by_place.get((source, place), ())]

    def _watchers(self, event: SignalEvent) -> list[_Watcher]:
        above = self._above(event.source, event.location[: event.location.rfind("/") + 1])
        return [watcher for watcher in above if watcher.prior.admits(event, watcher.place)]

    def _ruling(self, watcher: _Watcher, event: SignalEvent, asked: bool) -> Ruling | None:
        module, place = watcher.module, watcher.place
        if module.rules:
            named = event if event.source == watcher.name else replace(event, source=watcher.name)
            if ruling := first_ruling(module.rules, module.module_id, named, place, self.zone):
                return ruling
        return _ALWAYS if asked and watcher.always and watcher.always.holds(event, place) else None

    def _match(self, watcher: _Watcher, event: SignalEvent) -> Match:
        module, place, hours = watcher.module, watcher.place, watcher.module.signal_priors.time
        active = not hours or hours.is_active(datetime.fromtimestamp(event.timestamp, self.zone))
        relevance, reason, asked = watcher.prior.fit(event, place, module.module_id, active)
        prior = PRIORS[relevance]
        if relevance == "relevant" and not active:
            prior, reason = OFF_HOURS_PRIOR, f"{reason}, outside active hours"
        match = Match(module.module_id, relevance, prior, len(place), False, active, reason)
        if not (ruling := self._ruling(watcher, event, asked)):
            return match
        ruled = match._replace(ruled=ruling.action, reason=ruling.reason)
        if ruling.action == "ignore":
            return ruled._replace(relevance="irrelevant", prior=PRIORS["irrelevant"])
        # No rule wakes for a kind of change that the module did not ask for, or for a tick when nothing is due.
        if not (asked or relevance == "relevant"):
            return match
        if follow_up := ruling.follow_up:
            # A change whose date can't be read goes in a roundup, so that it isn't lost.
            return ruled._replace(ruled="later" if follow_up.due is None else "due", follow_up=follow_up)
        return ruled._replace(always=ruling.action != "later")


def _has_expected(watcher: _Watcher, event: SignalEvent) -> bool:
    if not watcher.module.expect_every or event.delta_type == "deleted":
        return False
    return watcher.prior.fit(event, watcher.place, watcher.module.module_id, True).relevance == "relevant"


def _is_ranked(match: Match) -> bool:
    return not match.ruled or match.reason == _ALWAYS.reason


def _adjusted(match: Match, adjust: Callable[[Match], Match]) -> Match:
    if not match.ruled:
        return adjust(match)
    return adjust(match)._replace(reason=match.reason) if _is_ranked(match) else match


def _one_for_each_module(matches: Iterable[Match]) -> tuple[Match, ...]:
    """The first of each. A module matches twice if two of its folders hold the file."""
    firsts: dict[str, Match] = {}
    for match in matches:
        firsts.setdefault(match.module_id, match)
    return tuple(firsts.values())


def _rank(match: Match) -> tuple[bool, bool, bool, float, int]:
    return match.always, match.fits_about, match.relevance == "relevant", match.prior, match.depth
