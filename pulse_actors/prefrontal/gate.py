"""Records what is decided on each scored change, in the light of what the store remembers."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from pulse_actors.fingerprints import Cluster
from pulse_actors.limits import HOUR
from pulse_actors.messages import Change, RelevanceScore
from pulse_actors.prefrontal import roundups
from pulse_actors.prefrontal.decide import Course, Judgement
from pulse_actors.prefrontal.follow_ups import DueDates
from pulse_actors.prefrontal.layer import PrefrontalLayer
from pulse_actors.prefrontal.likeness import Likeness, likeness_of
from pulse_actors.prefrontal.routes import Routes
from pulse_actors.store import Store
from pulse_actors.store.decisions import ENDINGS, Batch, Decision, Lane, Pending, State
from pulse_actors.store.journal import Observation

OCCASION_GAP = 3 * HOUR
"""Moments that score high count as one occasion until there has been none for this long."""

Rejections = list[tuple[RelevanceScore, Judgement]]
"""The changes that get no wake of their own."""

_LANES: dict[Course, Lane] = {"urgent": "urgent", "change": "change", "roundup": "roundup", "explore": "roundup"}
_STOPS: dict[Course, State] = {"due": "due", "ignored": "ignored", "below": "below", "no_question": "no_question"}


class Gate:
    def __init__(self, store: Store, routes: Routes, layer: PrefrontalLayer, due_dates: DueDates) -> None:
        self._store, self._routes, self._layer, self._due_dates = store, routes, layer, due_dates

    def judge(self, scores: Iterable[RelevanceScore], now: float) -> tuple[list[Batch], Rejections]:
        """The batches that have gained a change, and the changes that get no wake now.

        A change that is decided already is passed over, so feeding one in twice does no harm.
        """
        self._batches: dict[Batch, None] = {}
        self._rejections: Rejections = []
        self._unsaved: list[Decision] = []
        self._now = now
        with self._store.transaction():
            for name, group in groupby(scores, lambda score: score.cluster):
                if cluster := self._layer.clusters.get(name):
                    self._judge_all(cluster, list(group))
        return list(self._batches), self._rejections

    def _judge_all(self, cluster: Cluster, scores: list[RelevanceScore]) -> None:
        ids = [score.event_id for score in scores if score.event_id]
        pending = self._store.decisions.pending(cluster.name, min(ids), max(ids)) if ids else {}
        for score in scores:
            if not (score.matches and all(cluster.module(match.module_id) for match in score.matches)):
                continue  # It was scored across an edit. It stays undecided, and is fed in again.
            if score.event_id is None:
                self._judge_tick(cluster, score)
            elif stored := pending.pop(score.event_id, None):
                self._judge_change(cluster, score, score.event_id, stored)
        self._save()

    def _judge_tick(self, cluster: Cluster, score: RelevanceScore) -> None:
        """A tick is journaled only if it gets a wake."""
        judgement = self._once_an_occasion(score, self._layer.judge(score))
        if not judgement.question:
            self._rejections.append((score, judgement))
            return
        (event_id,) = self._store.journal.append([Observation(score.event)], self._now)
        self._store.journal.route([Change(event_id, score.event, (cluster.name,))], self._now)
        self._record(cluster, score, event_id, judgement)

    def _judge_change(self, cluster: Cluster, score: RelevanceScore, event_id: int, stored: Pending) -> None:
        if not self._due_dates.is_empty:
            self._save()  # A new date may end a decision that was made just now.
            self._due_dates.note(cluster.name, event_id, stored.subject, score.event)
        score, is_own = self._without_writer(cluster, score, stored)
        judgement = self._layer.judge(score)
        if judgement.course == "due" and not self._store.follow_ups.is_scheduled(event_id):
            judgement = judgement._replace(course="ignored", reason="its date has had its follow-up")
        if score.event.quiet and judgement.course != "due":
            self._store.decisions.discard(event_id, cluster.name)
            return
        if cluster.traits_of(score.event).momentary:
            judgement = self._once_an_occasion(score, judgement)
        ending: State | None = None
        if judgement.course in _LANES:
            ending = "own_write" if is_own else "moved" if self._has_only_moved(cluster, judgement, stored) else None
        if ending:
            judgement = judgement._replace(question=None, reason=ENDINGS[ending])
        if not (judgement.question or score.event.quiet):
            self._rejections.append((score, judgement))
        self._record(cluster, score, event_id, judgement, ending)

    def _record(
        self, cluster: Cluster, score: RelevanceScore, event_id: int, judgement: Judgement, ending: State | None = None
    ) -> None:
        event, traits = score.event, cluster.traits_of(score.event)
        state = ending or _STOPS.get(judgement.course, "batching")
        figures = judgement.modules, score.score, judgement.threshold, judgement.reason, score.factors
        decision = Decision(event_id, cluster.name, state, *figures, judgement.question, momentary=traits.momentary)
        if state == "batching":
            lane, likeness = _LANES[judgement.course], likeness_of(event, traits)
            due = self._now + self._roundup_wait(cluster, score, judgement, likeness) if lane == "roundup" else None
            decision = decision._replace(lane=lane, due=due, kind=likeness.kind, repeat=likeness.repeat)
            self._batches[Batch(cluster.name, judgement.modules, event.source, lane)] = None
        self._unsaved.append(decision)
        if traits.momentary:
            self._save()  # What is decided next may depend on it.

    def _save(self) -> None:
        if self._unsaved:
            self._store.decisions.record(self._unsaved, self._now)
        self._unsaved = []

    def _roundup_wait(self, cluster: Cluster, score: RelevanceScore, judgement: Judgement, likeness: Likeness) -> float:
        if judgement.course == "explore":
            return math.inf
        decisions, usual = self._store.decisions, roundups.within(cluster, judgement.modules)
        is_scored_low = score.score < judgement.threshold and not score.matches[0].ruled
        patience = roundups.patience(score.score, judgement.threshold) if is_scored_low else 1
        if patience < 1 and not decisions.has_told_repeat(cluster.name, *likeness, since=self._now - usual):
            usual *= patience
        reception = decisions.reception(cluster.name, likeness.kind)
        return roundups.wait_for(usual, reception, is_alarm=cluster.traits_of(score.event).is_alarm(score.event))

    def _without_writer(self, cluster: Cluster, score: RelevanceScore, stored: Pending) -> tuple[RelevanceScore, bool]:
        """The score without the modules whose agent made the change itself, and whether there are only such."""
        others = None
        if stored.is_reported:
            by_content = cluster.traits_of(score.event).paths
            others = self._store.own_writes.others(cluster.name, score.event, stored.digest, by_content=by_content)
        if others is None:
            others = stored.others
        if others is None:
            return score, False
        rest = tuple(match for match in score.matches if match.module_id in others)
        return (replace(score, matches=rest), False) if rest else (score, True)

    def _has_only_moved(self, cluster: Cluster, judgement: Judgement, stored: Pending) -> bool:
        """Whether each sink has had this content under an earlier name, or will. If it waits, it goes no later."""
        if not stored.origin:
            return False
        self._save()
        store, lane = self._store, _LANES[judgement.course]
        told = store.decisions.accepted_for(cluster.name, stored.origin, stored.digest)
        wanted, reached = (
            self._routes.sinks_of(cluster.name, names, store.marks) for names in (judgement.modules, told)
        )
        if not (told and wanted <= reached):
            return False
        if lane != "roundup":
            self._batches |= dict.fromkeys(store.waiting.hasten(cluster.name, stored.origin, lane, self._now))
        return True

    def _once_an_occasion(self, score: RelevanceScore, judgement: Judgement) -> Judgement:
        if judgement.question and self._is_same_occasion(score, judgement):
            return judgement._replace(course="below", question=None, reason="this occasion has had its wake")
        return judgement

    def _is_same_occasion(self, score: RelevanceScore, judgement: Judgement) -> bool:
        marks, at = self._store.marks, score.event.timestamp
        last_high = marks.get("tick", score.cluster)
        marks.put("tick", score.cluster, at)
        if self._store.decisions.is_waiting_at(score.cluster, score.event):
            return True
        if score.matches[0].relevance == "relevant":  # The module is overdue, unless it has woken since that moment.
            return bool(at <= (marks.get("activation", judgement.modules[0]) or 0))
        return last_high is not None and abs(at - last_high) < OCCASION_GAP
