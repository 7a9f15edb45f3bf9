"""Tries another `about` or threshold on a module's recent changes. It changes nothing."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pulse_actors.client.browsing import Browser
from pulse_actors.errors import ConfigError, InputError
from pulse_actors.fingerprints import Cluster, Fingerprint
from pulse_actors.options import parse
from pulse_actors.text import printable
from pulse_actors.web import edits
from pulse_actors.web.background import Background
from pulse_actors.web.visit import LISTED, Slice, Visit

Json = dict[str, Any]

RECENT = 500
"""How many of a cluster's latest changes are scored."""
GROUPS = {(False, True): "gained", (True, False): "lost", (True, True): "kept", (False, False): "quiet"}
"""By whether a change would wake the agent at once with the present settings, and with those on trial."""
PREVIEW = 10


class SideBySide(NamedTuple):
    groups: dict[str, list[Json]]
    """Newest first, except that of the quiet ones the highest score leads."""
    since: float | None
    without_text: int


class Trial:
    def __init__(self) -> None:
        self._comparisons: Background[SideBySide] = Background()

    def view(self, visit: Visit) -> Json:
        homes = {module.module_id: (module, cluster) for cluster in visit.plan.clusters for module in cluster.modules}
        if not homes:
            return {"module": None}
        module, cluster = visit.choice("module", homes, next(iter(homes)))
        typed = module.about if visit.optional("about") is None else visit.optional("about")
        about = " ".join(map(printable, (typed or "").split()))
        threshold = visit.given("threshold", f"{cluster.threshold_of(module):g}")
        others = [each.module_id for each in cluster.modules if each != module]
        shown = {
            "module": module,
            "modules": list(homes),
            "about": about,
            "threshold": threshold,
            "sharers": [] if cluster.threshold is None else others,
            "cluster": cluster.name,
        }
        try:
            edited = _edited(module, about, threshold)
        except InputError as error:
            return shown | {"problem": str(error)}
        tried = _with_module(cluster, edited)
        affected = [module.module_id, *(others if tried.threshold != cluster.threshold else ())]
        version = visit.learning.last_judged(), visit.learning.version(cluster)
        key = module.module_id, repr(cluster), repr(tried)
        comparison, is_current = self._comparisons.result(
            visit, key, version, partial(_compare, affected, cluster, tried)
        )
        values = _changed_values(module, edited, cluster)
        return shown | {
            "problem": None,
            "comparison": comparison,
            "is_current": is_current,
            "pages": _pages(visit, comparison) if comparison else {},
            "values": values,
            "edits": _edits(visit.plan.path, module, cluster, values) if visit.plan.path and values else None,
        }


def _edited(module: Fingerprint, about: str, threshold: str) -> Fingerprint:
    """The module as it would be read from pulse.toml with these two values."""
    try:
        number = float(threshold)
    except ValueError:
        raise InputError("the threshold should be a number from 0 to 1") from None
    return parse(Fingerprint, module.model_dump() | {"about": about or None, "default_threshold": number})


def _with_module(cluster: Cluster, edited: Fingerprint) -> Cluster:
    modules = tuple(edited if each.module_id == edited.module_id else each for each in cluster.modules)
    threshold = None if cluster.threshold is None else edited.default_threshold
    return cluster.model_copy(update={"modules": modules, "threshold": threshold})


def _changed_values(module: Fingerprint, edited: Fingerprint, cluster: Cluster) -> dict[str, str | float | None]:
    """By key. `threshold` is the cluster's, which overrides those of its modules."""
    values: dict[str, str | float | None] = {}
    if (edited.about or "").split() != (module.about or "").split():
        values["about"] = edited.about
    if edited.default_threshold != cluster.threshold_of(module):
        values["default_threshold" if cluster.threshold is None else "threshold"] = edited.default_threshold
    return values


def _edits(
    config: Path, module: Fingerprint, cluster: Cluster, values: dict[str, str | float | None]
) -> list[edits.Edit] | None:
    """None if the module is registered in code, or the config can't be read just now."""
    own = {key: value for key, value in values.items() if key != "threshold"}
    try:
        settings = edits.module_settings(config, module.module_id, own)
        if settings is None:
            return None
        if "threshold" in values:
            table = "clusters", cluster.name
            settings.append(edits.Setting(config, table, "threshold", "threshold", values["threshold"]))
        return edits.edits_for(config, settings)
    except ConfigError:
        return None


def _pages(visit: Visit, comparison: SideBySide) -> dict[str, Slice[Json]]:
    """The beginning of every group, or a page of the one that was asked for."""
    if chosen := visit.choice("group", {name: name for name in ("", *GROUPS.values())}, ""):
        offset = visit.number("offset")
        return {chosen: Slice.of(comparison.groups[chosen][offset:], offset, LISTED)}
    return {name: Slice.of(changes, 0, PREVIEW) for name, changes in comparison.groups.items()}


def _compare(modules: list[str], cluster: Cluster, tried: Cluster, browser: Browser) -> SideBySide:
    """A wake counts whichever module of the cluster it is for, since the agent is woken all the same."""
    windows = browser.learning.recent_windows(cluster, modules, RECENT)
    present = browser.learning.forecasts(cluster, windows)
    on_trial = present if tried == cluster else browser.learning.forecasts(tried, windows)
    groups: dict[str, list[Json]] = {name: [] for name in GROUPS.values()}
    for before, after in zip(present, on_trial, strict=True):
        groups[GROUPS[before["would_wake"], after["would_wake"]]].append(after)
    groups["quiet"].sort(key=lambda change: -change["score"])
    return SideBySide(
        groups,
        since=windows[-1][-1].timestamp if windows else None,
        without_text=sum(not (window[-1].text or window[-1].title) for window in windows),
    )
