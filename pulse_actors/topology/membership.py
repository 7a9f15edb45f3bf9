"""Modules come and go. This keeps the store in step, so that one that returns misses nothing."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from pulse_actors.actors.plugins import Plugin
from pulse_actors.fingerprints import Fingerprint, Matcher
from pulse_actors.messages import Change
from pulse_actors.plan import Plan
from pulse_actors.sources.base import SourceActor, setup_of
from pulse_actors.sources.progress import follow_rename
from pulse_actors.store import Store
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import count

log = logging.getLogger(__name__)


def enrol(store: Store, plan: Plan, in_code: Collection[str], now: float) -> list[Fingerprint]:
    """Record the plan's modules, and return those that a host may still register again.

    A module that was registered in code and is absent now is dormant: its mark holds `left_at`, the last journal
    row that it saw, and it is given the later ones when it returns. One dropped from the file is forgotten.
    """
    dormant = []
    with store.transaction():
        known = store.marks.all("module")
        for module in plan.modules:
            before = known.pop(module.module_id, None)
            mark = {
                "fingerprint": module.model_dump(mode="json"),
                "in_code": module.module_id in in_code,
                "left_at": None,
            }
            if mark != before:
                store.marks.put("module", module.module_id, mark)
            if not before:
                store.marks.put("activation", module.module_id, now)
            elif before["left_at"] is not None:
                _catch_up(store, Matcher([module], plan.zone), before["left_at"], now)
        for module_id, mark in known.items():
            if not mark["in_code"]:
                forget(store, module_id)
                continue
            if mark["left_at"] is None:
                store.marks.put("module", module_id, mark | {"left_at": store.journal.last_judged_id()})
            dormant.append(Fingerprint.model_validate(mark["fingerprint"]))
    return dormant


def follow_renames(store: Store, training: TrainingStore, plan: Plan) -> None:
    """A cluster takes over from one whose last modules have left for it, and its learning too if it has none.

    Call it before `enrol`. It can be repeated after a crash.
    """
    before, declared = defaultdict(set), set()
    for module_id, mark in store.marks.all("module").items():
        before[name := mark["fingerprint"]["cluster"] or module_id].add(module_id)
        declared |= set() if mark["in_code"] else {name}
    names = {cluster.name for cluster in plan.clusters}
    for cluster in plan.clusters:
        members = {module.module_id for module in cluster.modules}
        former = [name for name, modules in before.items() if modules <= members and name not in names]
        for old in sorted(former, key=training.label_count, reverse=True):
            training.rename(old, cluster.name)
            store.decisions.rename_cluster(old, cluster.name)
            store.requests.rename_cluster(old, cluster.name)
    for name in declared - names:
        if labels := training.label_count(name):
            log.warning("cluster %s is gone; its %s will apply again if it returns", name, count(labels, "label"))


def follow_source_renames(store: Store, training: TrainingStore, sources: Mapping[str, Plugin[SourceActor]]) -> None:
    """A source that has taken another's place under a new name carries on from where that one had got.

    Call it before the names of these sources are published.
    """
    before = set(store.marks.get("traits") or ())
    for name in sorted(sources.keys() - before):
        if former := follow_rename(store, before - sources.keys(), name, setup_of(sources[name])):
            training.rename_source(former, name)
            log.info("source %s carries on from %s", name, former)


def forget(store: Store, module_id: str) -> None:
    store.marks.drop("module", module_id)
    store.marks.drop("activation", module_id)


def reroute(store: Store, plan: Plan, dormant: Iterable[Fingerprint], now: float) -> None:
    """Hand an undecided change that its cluster no longer watches to the clusters that do.

    If there is none it ends, unless a dormant module may come back for it.
    """
    absent = Matcher(dormant, plan.zone)
    for page in store.journal.undecided():
        for change in page:
            cluster, clusters = change.clusters[0], plan.matcher.audience(change.event).clusters
            if cluster not in clusters and (clusters or not absent.clusters(change.event)):
                store.journal.route([Change(change.id, change.event, clusters)], now)
                store.decisions.discard(change.id, cluster)


def _catch_up(store: Store, matcher: Matcher, after: int, now: float) -> None:
    """The other modules of its cluster may have turned some of these down without it."""
    for page in store.journal.after(after):
        events = ((id_, event) for id_, event in page if not matcher.traits(event).momentary)
        changes = [Change(id_, event, matcher.audience(event).clusters) for id_, event in events]
        store.journal.route(changes, now)
        store.decisions.reopen((change.id, cluster) for change in changes for cluster in change.clusters)
