"""The user's ratings and reported misses. Most calls return the changes whose labels they concern."""

import os
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import Literal

from pulse_actors.client.access import Access
from pulse_actors.client.effects import Effects, effects_of
from pulse_actors.client.labelling import Name, keys_of, not_in_wake, rate_wake, select
from pulse_actors.client.locations import event_at, why_unwatched
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.plan import Plan
from pulse_actors.store.history import DecisionRecord
from pulse_actors.store.journal import Observation
from pulse_actors.store.labels import Basis, Key, Label
from pulse_actors.store.outbox import Told, Wake
from pulse_actors.text import printable, suggestion

Verdict = Literal["useful", "useless", "missed", "undo"]


def record_feedback(access: Access, wake_id: str, useful: bool, names: Sequence[Name]) -> list[Key]:
    if not isinstance(useful, bool):
        raise InputError("useful should be true or false")
    store, wake = access.store, access.wake(wake_id)
    if names:
        return _rate(access, keys_of(_named(access, wake, names)), "rating", useful)
    with store.transaction(durable=True):
        return keys_of(rate_wake(store, wake, useful, access.now()))


def clear_feedback(access: Access, wake_id: str, names: Sequence[Name]) -> list[Key]:
    keys = keys_of(_named(access, access.wake(wake_id), names))
    with access.store.transaction(durable=True):
        access.store.labels.take_back(keys, "user", access.now())
    return keys


def undo_feedback(access: Access, wake_id: str, names: Sequence[Name]) -> list[Key]:
    return _undo(access, keys_of(_named(access, access.wake(wake_id), names)))


def rate_change(access: Access, event_id: int, clusters: Set[str], verdict: Verdict) -> list[Key]:
    judges = {record.cluster for record in access.store.history.verdicts_on(event_id)}
    if not clusters <= judges:
        raise InputError("that change is no longer on record")
    keys = [(event_id, cluster) for cluster in sorted(clusters)]
    if verdict == "undo":
        return _undo(access, keys)
    return _rate(access, keys, "miss" if verdict == "missed" else "rating", useful=verdict != "useless")


def _rate(access: Access, keys: list[Key], basis: Basis, useful: bool) -> list[Key]:
    with access.store.transaction(durable=True):
        access.store.labels.give(keys, Label(basis, useful, 1.0, access.now()))
    return keys


def _undo(access: Access, keys: Collection[Key]) -> list[Key]:
    """Take back the user's last word on any of these changes, and restore what it replaced."""
    with access.store.transaction(durable=True):
        undone = access.store.labels.undo(keys, access.now())
    if not undone:
        raise InputError("there is no rating to undo")
    return undone


def _named(access: Access, wake: Wake, names: Sequence[Name]) -> list[Told]:
    """No names stand for all of the wake's changes."""
    changes = access.store.outbox.members(wake.seq)
    if not names:
        return changes
    named, unknown = select(changes, names, access.plan.locate)
    if unknown:
        raise InputError(not_in_wake(unknown, wake))
    return named


def report_missed(access: Access, location: str | os.PathLike[str], only: str | None = None) -> Effects:
    """It teaches the cluster `only`, or those that watch the location and didn't wake, or else all that watch it."""
    store, plan, now = access.store, access.whole_plan(), access.now()
    event_id, event = _last_news(access, plan, location)
    watching = _watching(plan, event, only)
    verdicts = store.history.verdicts_on(event_id) if event_id else []
    woke = {verdict.cluster: verdict.wake_id for verdict in verdicts if _woke_at_once(verdict)}
    clusters = [cluster for cluster in watching if cluster not in woke] or watching
    is_unseen = (event_id is None or event.quiet) and not plan.matcher.traits(event).momentary
    with store.transaction(durable=True):
        if event_id is None:  # A label needs a change to belong to, and a quiet one wakes nobody.
            (event_id,) = store.journal.append([Observation(replace(event, quiet=True))], now)
        keys = [(event_id, cluster) for cluster in clusters]
        store.labels.give(keys, Label("miss", True, 1.0, now))
    effects = effects_of(access, keys)
    for cluster, effect in effects.items():
        if cluster in woke:
            caveat = f"its last change was not missed by {cluster}: it is in wake {woke[cluster]}"
            effects[cluster] = replace(effect, caveat=caveat)
        elif is_unseen and not event.text:
            caveat = f"no change has been seen at {event.location}, so only its name is learned from"
            effects[cluster] = replace(effect, caveat=printable(caveat))
    return effects


def clear_missed(access: Access, location: str | os.PathLike[str]) -> list[Key]:
    """Undo the latest report of a miss at the location, also if it has changed again since."""
    _, event = event_at(access, access.whole_plan(), location)
    if not (keys := access.store.labels.misses_at(event.location)):
        raise InputError(printable(f"no change at {event.location} has been reported as missed"))
    return _undo(access, keys)


def _woke_at_once(verdict: DecisionRecord) -> bool:
    return verdict.state == "woke" and verdict.lane != "roundup"


def _last_news(access: Access, plan: Plan, location: str | os.PathLike[str]) -> tuple[int | None, SignalEvent]:
    """A quiet update, such as a mail being read, is not the change that was missed."""
    journal = access.store.journal
    event_id, event = event_at(access, plan, location, to_teach=True)
    if event.quiet and (news := journal.latest_news(event.source, event.location)):
        return news, journal.load(news)
    return event_id, event


def _watching(plan: Plan, event: SignalEvent, only: str | None) -> list[str]:
    if (stopped := why_unwatched(plan, event)) or not (watching := plan.matcher.clusters(event)):
        cause = "give a module a time prior" if stopped and plan.matcher.traits(event).momentary else stopped
        cause = cause or "it is a pulse"
        raise InputError(printable(f"no module watches {event.location}, so there is nothing to teach: {cause}"))
    if only is not None and only not in watching:
        raise InputError(printable(f"no cluster {only!r} watches {event.location}{suggestion(only, watching)}"))
    return list(watching) if only is None else [only]


def wake_again(access: Access, cluster: str, kind: str, *, undo: bool = False) -> list[Key]:
    from pulse_actors.limbic import held_back

    held = access.store.held_back.of(cluster).get(kind)
    if not (held or undo):
        raise InputError(printable(f"cluster {cluster!r} holds back no {kind!r}; `pulse-actors status` lists what is"))
    held_back.wake_again(access.store, cluster, kind, access.now(), undo=undo)
    return [(held.last_event_id, cluster)] if held else []
