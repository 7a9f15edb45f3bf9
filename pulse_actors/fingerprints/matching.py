"""Which modules watch an event, and what their fingerprints make of it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from functools import lru_cache

from pulse_actors.fingerprints.patterns import compiled
from pulse_actors.fingerprints.schema import FilesystemPrior, Fingerprint, MemoryPrior, TimePrior
from pulse_actors.messages import Match, Relevance, SignalEvent

PRIORS: dict[Relevance, float] = {"relevant": 0.8, "unlisted": 0.35, "irrelevant": 0.02}
OFF_HOURS_PRIOR = 0.78
"""Any lower, and the first complaints about one name would take every other below the default threshold."""

_Watcher = tuple[Fingerprint, str]
"""A module, and the folder or namespace of its own that holds a location."""


class Matcher:
    """Looks modules up by folder, so that the cost of an event doesn't grow with their number."""

    def __init__(self, modules: Iterable[Fingerprint], zone: tzinfo) -> None:
        self._zone = zone
        self._by_folder: dict[str, list[Fingerprint]] = defaultdict(list)
        self._by_source: dict[str, list[Fingerprint]] = defaultdict(list)
        for module in modules:
            for folder in module.folders:
                self._by_folder[folder.rstrip(os.sep) + os.sep].append(module)
            for source in {*module.signal_priors.kinds, *module.custom_sources} - {"custom"}:
                self._by_source[source].append(module)
        self._above = lru_cache(maxsize=256)(self._folder_watchers)

    def clusters(self, event: SignalEvent) -> tuple[str, ...]:
        """The clusters with a module that watches the event."""
        return tuple({module.cluster_name: None for module, _ in self._watchers(event)})

    def best(self, event: SignalEvent) -> tuple[Match, ...]:
        """The module with the highest prior, then the deepest folder; several if they tie; none if none watches."""
        matches = [self._match(module, place, event) for module, place in self._watchers(event)]
        if len(matches) < 2:
            return tuple(matches)
        top = max(map(_rank, matches))
        return tuple({match.module_id: match for match in matches if _rank(match) == top}.values())

    def _folder_watchers(self, folder: str) -> list[_Watcher]:
        prefixes = [folder[: end + 1] for end, character in enumerate(folder) if character == os.sep]
        return [(module, prefix) for prefix in prefixes for module in self._by_folder.get(prefix, ())]

    def _watchers(self, event: SignalEvent) -> Iterator[_Watcher]:
        location = event.location
        if event.source == "filesystem":
            for module, folder in self._above(location[: location.rfind(os.sep) + 1]):
                if (files := module.signal_priors.filesystem) and _admits(files, location[len(folder) :]):
                    yield module, folder
            return
        for module in self._by_source.get(event.source, ()):
            if event.source == "memory" and (memory := module.signal_priors.memory):
                yield from ((module, space) for space in memory.watch_namespaces if location.startswith(space))
            elif event.source != "network" or any(
                end.url == location and event.features.get("view", end.view) == end.view for end in module.endpoints
            ):
                yield module, ""

    def _match(self, module: Fingerprint, place: str, event: SignalEvent) -> Match:
        priors = module.signal_priors
        active = not priors.time or priors.time.is_active(datetime.fromtimestamp(event.timestamp, self._zone))
        asked = True
        relevance: Relevance
        if event.source == "filesystem" and priors.filesystem:
            asked = event.delta_type in priors.filesystem.delta_types
            relevance, reason = _file_relevance(priors.filesystem, event.location)
        elif event.source == "memory" and priors.memory:
            asked = event.delta_type in priors.memory.delta_types
            relevance, reason = _key_relevance(priors.memory, event.features.get("key", event.location[len(place) :]))
        elif event.source == "time" and priors.time:
            asked = False  # `always` names locations, and must not make every tick a wake
            relevance, reason = _tick_relevance(module, priors.time, event, active)
        else:
            relevance, reason = "relevant", "it comes from a watched source"
        if not asked and event.source != "time":
            relevance, reason = "irrelevant", f"{event.delta_type!r} is not among the delta_types"
        prior = PRIORS[relevance]
        if relevance == "relevant" and not active:
            prior, reason = OFF_HOURS_PRIOR, f"{reason}, outside active hours"
        always = asked and bool(module.always) and _is_always(module.always, event.location, place)
        return Match(module.module_id, relevance, prior, len(place), always, active, reason)


def _rank(match: Match) -> tuple[bool, float, int]:
    return match.always, match.prior, match.depth


def _admits(files: FilesystemPrior, relative: str) -> bool:
    if files.exclude and compiled(files.exclude)(relative):
        return False
    return files.include in ((), ("**",)) or compiled(files.include)(relative)


def _is_always(patterns: tuple[str, ...], location: str, place: str) -> bool:
    """Only a pattern that starts with / or ~ sees the folders above the watched one."""
    whole = tuple(os.path.expanduser(pattern) for pattern in patterns if pattern.startswith(("/", "~")))
    return compiled(patterns)(location[len(place) :]) or compiled(whole)(location)


def _file_relevance(files: FilesystemPrior, path: str) -> tuple[Relevance, str]:
    name = path[path.rfind(os.sep) + 1 :].lower()
    dot = name.find(".")
    while dot >= 0:  # longest first: .tar.gz before .gz
        if (extension := name[dot:]) in files.relevant_extensions:
            return "relevant", f"{extension} is a relevant extension"
        if extension in files.irrelevant_extensions:
            return "irrelevant", f"{extension} is an irrelevant extension"
        dot = name.find(".", dot + 1)
    if files.relevant_extensions:
        return "unlisted", "its extension is not listed"
    return "relevant", "it is in a watched folder"


def _key_relevance(memory: MemoryPrior, key: str) -> tuple[Relevance, str]:
    if not memory.high_relevance_keys:
        return "relevant", "it is in a watched namespace"
    if key in memory.high_relevance_keys:
        return "relevant", "it is a high-relevance key"
    return "unlisted", "its key is not listed"


def _tick_relevance(module: Fingerprint, time: TimePrior, event: SignalEvent, active: bool) -> tuple[Relevance, str]:
    minutes = event.features.get("minutes_since_last_activation", 0)
    if isinstance(by_module := event.features.get("minutes_by_module"), dict):
        minutes = by_module.get(module.module_id, 0)
    if module.wakes_when_overdue and active and minutes >= time.typical_interval_hours * 60:
        return "relevant", "the module is overdue"
    return "irrelevant", "nothing is due"
