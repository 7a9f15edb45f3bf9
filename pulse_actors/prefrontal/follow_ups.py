"""Keeps each item's due date in step with its changes and with the rules, and turns it into a change when it comes."""

from dataclasses import replace

from pulse_actors.fingerprints import Cluster, Fingerprint
from pulse_actors.messages import Change, Match, SignalEvent
from pulse_actors.messages.events import FOLLOW_UP
from pulse_actors.prefrontal import questions, roundups
from pulse_actors.prefrontal.layer import PrefrontalLayer
from pulse_actors.prefrontal.likeness import follow_up_repeat
from pulse_actors.store import Store
from pulse_actors.store.decisions import ENDINGS, Batch, Decision, Lane
from pulse_actors.store.follow_ups import Followed, Scheduled
from pulse_actors.store.journal import Observation

LATE = 5.0
"""A follow-up that is this many seconds overdue fell due during a stop or a sleep."""
LONGEST_CATCHING_UP = 60.0
"""Such a one waits this long at most for its source to look, since the item may have been dealt with meanwhile."""

_LANES: dict[str, Lane] = {"wake": "change", "urgent": "urgent", "later": "roundup"}
_RULES_MARK = "dated_rules"


class DueDates:
    """Use it inside a transaction."""

    def __init__(self, store: Store, layer: PrefrontalLayer) -> None:
        self._store, self._layer = store, layer
        self._cluster_of = {
            module.module_id: cluster
            for cluster in layer.clusters.values()
            for module in cluster.modules
            if module.follows_up
        }
        self._following = {cluster.name for cluster in self._cluster_of.values()}
        self._catching_up_since: float | None = None

    @property
    def is_empty(self) -> bool:
        return not self._cluster_of

    def note(self, cluster: str, event_id: int, subject: bytes | None, event: SignalEvent) -> None:
        """An item has appeared, changed or gone."""
        if cluster in self._following:
            matches = self._matches(cluster, event)
            for module in self._layer.clusters[cluster].modules:
                followed = Followed.of(event, subject, module.module_id)
                self._reschedule(followed, cluster, event_id, matches.get(module.module_id))

    def follow_rules(self) -> None:
        """After a module was edited, work out the dates of its items again."""
        marks, follow_ups = self._store.marks, self._store.follow_ups
        modules = {m.module_id: m for cluster in self._layer.clusters.values() for m in cluster.modules}
        before = marks.all(_RULES_MARK)
        for name in before.keys() - modules.keys() - marks.all("module").keys():
            follow_ups.drop_module(name)
            marks.drop(_RULES_MARK, name)
        for name, module in modules.items():
            written = module.model_dump_json(include={"rules", "signal_priors", "sources", "tables"})
            if (module.follows_up or name in before) and before.get(name) != written:
                self._schedule_afresh(module)
                marks.put(_RULES_MARK, name, written)
        follow_ups.end_undated_decisions("no rule gives it a date any more")

    def fire(self, now: float) -> tuple[list[Batch], bool]:
        """The batches that have gained a follow-up, and whether another is due but waits for news of its item."""
        due = self._store.follow_ups.upcoming(self._cluster_of, now)
        since = now if self._catching_up_since is None else self._catching_up_since
        is_patient = 0 <= now - since < LONGEST_CATCHING_UP
        ready = [each for each in due if not (is_patient and self._awaits_news(each, now))]
        self._catching_up_since = since if len(ready) < len(due) else None
        return list(dict.fromkeys(self._fire(each, now) for each in ready)), len(ready) < len(due)

    def next_due(self, now: float) -> float | None:
        return self._store.follow_ups.next_due(self._cluster_of, now)

    def _matches(self, cluster: str, event: SignalEvent) -> dict[str, Match]:
        return {match.module_id: match for match in self._layer.matchers[cluster].matches(event)}

    def _schedule_afresh(self, module: Fingerprint) -> None:
        """An item that hasn't changed since its follow-up gets no second one."""
        follow_ups, name, cluster = self._store.follow_ups, module.module_id, module.cluster_name
        follow_ups.drop_upcoming(name)
        for source in module.event_sources:
            for event_id, subject, event in follow_ups.latest_events(source):
                followed = Followed.of(event, subject, name)
                fired = follow_ups.get(followed)
                if not fired or fired.event_id < event_id:
                    self._reschedule(followed, cluster, event_id, self._matches(cluster, event).get(name))

    def _reschedule(self, followed: Followed, cluster: str, event_id: int, match: Match | None) -> None:
        store, follow_up = self._store, match and match.follow_up
        before = store.follow_ups.get(followed)
        if before and before.has_fired:
            if follow_up and follow_up.due == before.follow_up.due:
                return
            store.waiting.cancel([(before.event_id, cluster)])
            store.decisions.close([(before.event_id, cluster)], "gone", ENDINGS["gone"])
        elif before and before.event_id != event_id and follow_up:
            store.follow_ups.end_decision((before.event_id, cluster), "merged", "a later change has set its date")
        elif before and not follow_up:
            store.follow_ups.end_decision((before.event_id, cluster), "gone", "it changed or went before it was due")
        if match and follow_up:
            store.follow_ups.put(followed, event_id, follow_up, match.reason)
        elif before:
            store.follow_ups.drop(followed)

    def _awaits_news(self, scheduled: Scheduled, now: float) -> bool:
        due, look = scheduled.follow_up.due or 0, self._store.sightings.look(scheduled.followed.source)
        is_unchecked = look is not None and look.at < due < now - LATE
        return is_unchecked or self._store.follow_ups.has_undecided_news(scheduled)

    def _fire(self, scheduled: Scheduled, now: float) -> Batch:
        """The follow-up is journaled as a change of its own, so that all that holds for changes holds for it."""
        store, follow_up, modules = self._store, scheduled.follow_up, (scheduled.followed.module,)
        cluster: Cluster = self._cluster_of[scheduled.followed.module]
        event = replace(scheduled.event, quiet=False, features=scheduled.event.features | {FOLLOW_UP: follow_up.words})
        (event_id,) = store.journal.append([Observation(event, subject=scheduled.subject)], now)
        store.journal.route([Change(event_id, event, (cluster.name,))], now)
        lane = _LANES[follow_up.then]
        decision = Decision(
            *(event_id, cluster.name, "batching", modules),
            score=1.0,
            reason=scheduled.reason,
            question=questions.follow_up(cluster, scheduled.followed.module, event, follow_up.words),
            lane=lane,
            due=now + roundups.within(cluster, modules) if lane == "roundup" else None,
            repeat=follow_up_repeat(event.location, follow_up.due),
        )
        store.decisions.record([decision], now)
        store.follow_ups.end_decision((scheduled.event_id, cluster.name), "merged", "it fell due, and was followed up")
        store.follow_ups.put(scheduled.followed, event_id, follow_up, scheduled.reason, has_fired=True)
        return Batch(cluster.name, modules, event.source, lane)
