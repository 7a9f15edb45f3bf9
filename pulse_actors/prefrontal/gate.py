"""Gives each scored change its verdict: stopped with a reason, or waiting for a wake."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from pulse_actors.limits import HOUR
from pulse_actors.messages import Change, EscalationDecision, PulseAlert, RelevanceScore, ScopedQuestion, SignalEvent
from pulse_actors.prefrontal.dispatch import PULSES, Dispatcher, Rules
from pulse_actors.prefrontal.explore import explores
from pulse_actors.prefrontal.layer import Judgement, PrefrontalLayer
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.decisions import OWN_WRITE, Earlier, Group, Pending, State, Verdict
from pulse_actors.store.journal import Sighting
from pulse_actors.text import printable

TICK_GAP = 3 * HOUR
"""Ticks that score high count as one occasion until there has been none for this long."""

_STATEFUL = ("filesystem", "memory", "network")
"""Sources where a later change at a location says all that an earlier one did."""


@dataclass
class Verdicts:
    batches: dict[Group, None] = field(default_factory=dict)
    """Batches that have gained a change."""
    rejected: list[tuple[RelevanceScore, Judgement]] = field(default_factory=list)
    explored: list[ScopedQuestion] = field(default_factory=list)
    next_cooldown: float | None = None

    def rejections(self) -> Iterator[EscalationDecision]:
        return (judgement.decision(score) for score, judgement in self.rejected)


class Gate:
    def __init__(self, store: Store, rules: Rules) -> None:
        self._store = store
        self._rules = rules
        self._layer = PrefrontalLayer(rules.clusters)
        self.dispatcher = Dispatcher(store, rules)

    def judge(self, scores: Iterable[RelevanceScore], now: float) -> Verdicts:
        """A change that has its verdict already is passed over, so feeding one in twice does no harm."""
        verdicts = Verdicts()
        with self._store.transaction():
            for cluster, group in groupby(scores, lambda score: score.cluster):
                if cluster in self._layer.clusters:
                    self._judge_all(cluster, list(group), now, verdicts)
        return verdicts

    def _judge_all(self, cluster: str, scores: list[RelevanceScore], now: float, verdicts: Verdicts) -> None:
        ids = [score.event_id for score in scores if score.event_id]
        pending = self._store.decisions.pending(cluster, min(ids), max(ids)) if ids else {}
        for score in scores:
            if score.event_id is None:
                self._judge_tick(score, now, verdicts)
            elif score.event_id in pending:
                self._judge_change(score.event_id, score, pending.pop(score.event_id), now, verdicts)

    def _judge_tick(self, score: RelevanceScore, now: float, verdicts: Verdicts) -> None:
        judgement = self._layer.judge(score)
        if judgement.question is None or self._is_repeat(score, judgement):
            verdicts.rejected.append((score, judgement._replace(question=None)))
            return
        (event_id,) = self._store.journal.append([Sighting(score.event)], now)
        self._store.journal.route([Change(event_id, score.event, (score.cluster,))], now)
        self._record(event_id, score, judgement, "batching", now, verdicts)

    def _is_repeat(self, score: RelevanceScore, judgement: Judgement) -> bool:
        marks, at, module = self._store.marks, score.event.timestamp, judgement.modules[0]
        last_high = marks.get("tick", score.cluster)
        marks.put("tick", score.cluster, at)
        earlier = self._store.decisions.earlier(score.cluster, score.event)
        if earlier and earlier.state != "woke":
            return True
        if score.matches[0].relevance == "relevant":  # overdue, unless it has woken since the tick was made
            return bool(at <= (marks.get("activation", module) or 0))
        return last_high is not None and abs(at - last_high) < TICK_GAP

    def _judge_change(
        self, event_id: int, score: RelevanceScore, known: Pending, now: float, verdicts: Verdicts
    ) -> None:
        event, cluster = score.event, self._layer.clusters[score.cluster]
        judgement = self._layer.judge(score)
        if event.source == "time" and judgement.question and self._is_repeat(score, judgement):
            judgement = judgement._replace(question=None, passed=False, reason="this occasion has had its wake")
        exploring = not judgement.passed and cluster.learn and explores(score, judgement.threshold, cluster.explore)
        deleted = event.delta_type == "deleted" and event.source == "filesystem"
        relevant = judgement.question or exploring or deleted
        earlier = self._store.decisions.earlier(cluster.name, event) if relevant else None
        due = self._cooldown_end(earlier, now)
        state: State = "cooling" if due else "batching"
        if deleted:
            self._replace(earlier, cluster.name, "gone", "it was deleted or moved before its wake")
        if (judgement.question or exploring) and (excuse := self._excuse(score, known)):
            state, judgement = excuse[0], judgement._replace(question=None, reason=excuse[1])
        elif exploring and not due and self._explore(event_id, score, now, verdicts):
            return
        elif judgement.question is None:
            state = "no_question" if judgement.passed else "below"
        elif event.source in _STATEFUL:
            self._replace(earlier, cluster.name, "merged", "a later change at the same place took over its wake")
        self._record(event_id, score, judgement, state, now, verdicts, due)

    def _excuse(self, score: RelevanceScore, known: Pending) -> tuple[State, str] | None:
        if known.own:
            return "own_write", OWN_WRITE
        source = score.event.features.get("moved_from")
        if source and self._store.decisions.woke_for(score.cluster, source, known.digest):
            return "moved", f"it has only moved from {printable(source)}, and has had its wake"
        return None

    def _cooldown_end(self, earlier: Earlier | None, now: float) -> float | None:
        if not earlier:
            return None
        due = min(earlier.at, now) + self._rules.limits.options.cooldown if earlier.state == "woke" else earlier.due
        return due if due and due > now else None

    def _replace(self, earlier: Earlier | None, cluster: str, state: State, reason: str) -> None:
        if earlier:
            self._store.decisions.close([(earlier.event, cluster)], state, reason)

    def _explore(self, event_id: int, score: RelevanceScore, now: float, verdicts: Verdicts) -> bool:
        judgement = self._layer.judge(score, exploring=True)
        if judgement.question is None or not self.dispatcher.may_explore(score.cluster, now):
            return False
        judgement = judgement._replace(reason="a near miss, picked so that the model can learn from it")
        self._record(event_id, score, judgement, "exploring", now, Verdicts())
        verdicts.explored += self.dispatcher.wake("explore", "exploring", Group(score.cluster), now)
        return True

    def _record(
        self,
        event_id: int,
        score: RelevanceScore,
        judgement: Judgement,
        state: State,
        now: float,
        verdicts: Verdicts,
        due: float | None = None,
    ) -> None:
        modules = "\n".join(judgement.modules)
        figures = score.score, judgement.threshold, judgement.reason, score.factors
        verdict = Verdict(event_id, score.cluster, state, modules, *figures, judgement.question, due)
        self._store.decisions.record(verdict, now)
        if judgement.question is None:
            verdicts.rejected.append((score, judgement))
        elif state == "batching":
            verdicts.batches[Group(score.cluster, modules, score.event.source)] = None
        elif due:
            verdicts.next_cooldown = min(verdicts.next_cooldown or due, due)


def record_alert(store: Store, alert: PulseAlert, now: float) -> None:
    """Put a pulse's result in line for a wake. It skips the model, and is on disk once this returns."""
    event = SignalEvent("pulse", alert.pulse_id, "tick", 1.0, now, alert.details)
    with store.transaction(durable=True):
        if not store.journal.has(alert.pulse_id, pack(alert.run)):
            (event_id,) = store.journal.append([Sighting(event, pack(alert.run))], now)
            store.journal.route([Change(event_id, event, (PULSES,))], now)
            store.marks.put("route", alert.pulse_id, alert.sinks)
            verdict = Verdict(event_id, PULSES, "batching", alert.pulse_id, 1.0, question=alert.question)
            store.decisions.record(verdict._replace(reason="a pulse fired"), now)
