"""Keeps the record of what learning holds back against the config, and logs each kind as that begins."""

import logging
from collections.abc import Sequence

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limits import DAY
from pulse_actors.messages import RelevanceScore
from pulse_actors.store import Store
from pulse_actors.store.held_back import HeldKind
from pulse_actors.text import printable

log = logging.getLogger(__name__)

MAX_KINDS = 30
"""For each cluster. The kind that has not been seen for longest makes room."""
LOGGED_A_DAY = 10


def note(store: Store, cluster: Cluster, scores: Sequence[RelevanceScore], now: float) -> None:
    if not (held := [score for score in scores if score.held_back]):
        return
    kinds = store.held_back.of(cluster.name)
    for score in held:
        if not (score.held_back and score.event_id):
            continue
        kind, module_id = score.held_back, score.matches[0].module_id
        if kind not in kinds and sum(now - known.since < DAY for known in kinds.values()) < LOGGED_A_DAY:
            log.warning(
                "%s: labels now hold back changes that its config calls relevant (%s), such as %s; "
                "`pulse-actors missed LOCATION` says that one should have woken the agent",
                *(module_id, kind, printable(score.event.location)),
            )
        before = kinds.pop(kind, None) or HeldKind(kind, module_id, 0, now, now, 0)
        changes = before.changes + (score.event_id > before.last_event_id)
        kinds[kind] = HeldKind(kind, module_id, changes, before.since, now, score.event_id)
    store.held_back.put(cluster.name, list(kinds.values())[-MAX_KINDS:])


def wake_again(store: Store, cluster: str, kind: str, now: float, *, undo: bool = False) -> None:
    """From now on, labels don't lower the score of this kind, until the user rates such a change useless."""
    with store.transaction(durable=True):
        store.held_back.put(cluster, [held for held in store.held_back.of(cluster).values() if held.kind != kind])
        store.requests.add("wake_again", now, cluster=cluster, held=kind, undo=undo)


def review(store: Store, cluster: Cluster, model: ClusterModel) -> None:
    """Forget each kind whose last change has left the journal or would now get through. Name the others afresh."""
    kinds, kept = list(store.held_back.of(cluster.name).values()), []
    for kind in kinds:
        if event := store.journal.event(kind.last_event_id):
            window = store.journal.window(cluster.name, cluster.window_for(event), event, kind.last_event_id)
            if name := model.score([window])[0].held_back:
                kept.append(kind._replace(kind=name))
    if kept != kinds:
        store.held_back.put(cluster.name, kept)
