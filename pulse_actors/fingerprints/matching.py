"""Which modules watch an event, and what their fingerprints make of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from pulse_actors.fingerprints.rules import first_ruling, is_at
from pulse_actors.fingerprints.schema import Fingerprint, traits_of
from pulse_actors.messages import Match, Relevance, SignalEvent, Traits
from pulse_actors.sources.prior import Prior

PRIORS: dict[Relevance, float] = {"relevant": 0.8, "unlisted": 0.35, "irrelevant": 0.02}
OFF_HOURS_PRIOR = 0.78
"""Any lower, and the first complaints about one name would take every other below the default threshold."""


class _Watcher(NamedTuple):
    module: Fingerprint
    prior: Prior
    place: str
    """The module's folder or namespace that holds the location."""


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
        self._numbers: dict[str, set[str]] = {}
        for module in modules:
            for source, prior in module.priors.items():
                names = (name for rule in module.rules if rule.applies_to(source) for name in rule.numbers)
                self._numbers.setdefault(source, set()).update(names)
                for place in prior.places():
                    self._by_place[source, place].append(_Watcher(module, prior, place))
        self._expects = any(each.module.expect_every for watchers in self._by_place.values() for each in watchers)
        self._above = lru_cache(maxsize=256)(self._watchers_above)

    def traits(self, event: SignalEvent) -> Traits:
        return traits_of(event.source, self._traits)

    def traits_of(self, source: str) -> Traits:
        return traits_of(source, self._traits)

    def numbers(self, source: str) -> list[str]:
        """The features of this source's events that some rule compares with a line."""
        return sorted(self._numbers.get(source, ()))

    def clusters(self, event: SignalEvent) -> tuple[str, ...]:
        """The clusters with a module that watches the event."""
        return tuple({watcher.module.cluster_name: None for watcher in self._watchers(event)})

    def following(self, event: SignalEvent) -> tuple[str, ...]:
        """The clusters with a module that watches the event and has a rule with a date. Only they need a quiet one."""
        modules = (watcher.module for watcher in self._watchers(event))
        return tuple({module.cluster_name: None for module in modules if module.follows_up})

    def matches(self, event: SignalEvent) -> list[Match]:
        """What each module that watches the event makes of it."""
        return [self._match(watcher, event) for watcher in self._watchers(event)]

    def best(self, event: SignalEvent, adjust: Callable[[Match], Match] | None = None) -> tuple[Match, ...]:
        """The module with the highest prior, then the deepest folder; several if they tie; none if none watches.

        Rules come first. Every module whose rule says to wake is chosen, and one whose rule says to ignore comes last.
        `adjust` revises the other matches before they are compared. The model uses it to apply `about`.
        """
        matches = self.matches(event)
        if adjust:
            matches = [match if match.ruled else adjust(match) for match in matches]
        if len(matches) < 2:
            return tuple(matches)
        if any(match.ruled and match.always for match in matches):
            certain = sorted((match for match in matches if match.always), key=lambda match: match.ruled != "urgent")
            return tuple({match.module_id: match for match in certain}.values())
        matches = [match for match in matches if not match.ruled] or matches
        top = max(map(_rank, matches))
        return tuple({match.module_id: match for match in matches if _rank(match) == top}.values())

    def expecting(self, event: SignalEvent) -> Iterator[str]:
        """The modules with `expect_every` that have been waiting for such an event, whether or not it wakes them."""
        for module, prior, place in self._watchers(event) if self._expects and event.delta_type != "deleted" else ():
            if module.expect_every and prior.fit(event, place, module.module_id, True).relevance == "relevant":
                yield module.module_id

    def _watchers_above(self, source: str, folder: str) -> list[_Watcher]:
        places = ["", *(folder[: end + 1] for end, character in enumerate(folder) if character == "/")]
        return [watcher for place in places for watcher in self._by_place.get((source, place), ())]

    def _watchers(self, event: SignalEvent) -> Iterator[_Watcher]:
        above = self._above(event.source, event.location[: event.location.rfind("/") + 1])
        return (watcher for watcher in above if watcher.prior.admits(event, watcher.place))

    def _match(self, watcher: _Watcher, event: SignalEvent) -> Match:
        module, place, hours = watcher.module, watcher.place, watcher.module.signal_priors.time
        active = not hours or hours.is_active(datetime.fromtimestamp(event.timestamp, self.zone))
        relevance, reason, asked = watcher.prior.fit(event, place, module.module_id, active)
        prior = PRIORS[relevance]
        if relevance == "relevant" and not active:
            prior, reason = OFF_HOURS_PRIOR, f"{reason}, outside active hours"
        always = asked and bool(module.always) and is_at(module.always, event.location, place)
        match = Match(module.module_id, relevance, prior, len(place), always, active, reason)
        if not (ruling := first_ruling(module.rules, module.module_id, event, place, self.zone)):
            return match
        ruled = match._replace(ruled=ruling.action, reason=ruling.reason)
        if ruling.action == "ignore":
            return ruled._replace(relevance="irrelevant", prior=PRIORS["irrelevant"], always=False)
        # No rule wakes for a kind of change that the module did not ask for, or for a tick when nothing is due.
        if not (asked or relevance == "relevant"):
            return match
        if follow_up := ruling.follow_up:
            # A change whose date can't be read goes in a roundup, so that it isn't lost.
            return ruled._replace(ruled="later" if follow_up.due is None else "due", follow_up=follow_up, always=False)
        return ruled._replace(always=ruling.action != "later")


def _rank(match: Match) -> tuple[bool, bool, bool, float, int]:
    return match.always, match.fits_about, match.relevance == "relevant", match.prior, match.depth
