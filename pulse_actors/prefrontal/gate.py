"""Gives each scored change its verdict: stopped with a reason, or waiting for a wake."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby

from pulse_actors.limits import HOUR
from pulse_actors.messages import Change, EscalationDecision, RelevanceScore, ScopedQuestion
from pulse_actors.prefrontal.dispatch import Dispatcher, Rules
from pulse_actors.prefrontal.explore import explores, is_explorable
from pulse_actors.prefrontal.layer import Judgement, PrefrontalLayer
from pulse_actors.store import Store
from pulse_actors.store.decisions import Earlier, Group, Pending, State, Told, Verdict, Waiter
from pulse_actors.store.journal import Sighting
from pulse_actors.store.own_writes import OWN_WRITE

TICK_GAP = 3 * HOUR
"""Ticks that score high count as one occasion until there has been none for this long."""
MOVES_FOLLOWED = 8
LONGEST_SILENCE = 60

_GONE = "it was deleted or moved before the agent heard of it"
_ONLY_MOVED = "it has only moved between watched folders"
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
        self._matcher = cache(lambda cluster: self._layer.clusters[cluster].matcher())
        self._silence: dict[str, int] = defaultdict(int, store.marks.all("silence"))
        """By cluster: the changes in a row that fell below the threshold, of those that could have been explored."""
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
        known, silence = self._layer.clusters[cluster].module, self._silence[cluster]
        for score in scores:
            if not (score.matches and all(known(match.module_id) for match in score.matches)):
                continue  # scored across an edit; it stays undecided, and is fed in again
            if score.event_id is None:
                self._judge_tick(score, now, verdicts)
            elif score.event_id in pending:
                self._judge_change(score.event_id, score, pending.pop(score.event_id), now, verdicts)
        if self._silence[cluster] != silence:
            self._store.marks.put("silence", cluster, self._silence[cluster])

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
        left_behind = self._close_departed(score)
        judgement = self._layer.judge(score)
        if left_behind and not judgement.passed:
            score = self._as_an_edit(score, left_behind)
            judgement = self._layer.judge(score)
        if event.source == "time" and judgement.question and self._is_repeat(score, judgement):
            judgement = judgement._replace(question=None, passed=False, reason="this occasion has had its wake")
        rate = 0 if judgement.passed or not cluster.learn else cluster.explore
        exploring = explores(score, judgement.threshold, rate, self._silence[cluster.name])
        own = self._store.own_writes.covers(cluster.name, event, known.digest) or known.own
        if not (judgement.question or exploring):
            self._record(event_id, score, judgement, "no_question" if judgement.passed else "below", now, verdicts)
        elif own or self._has_only_moved(score, known.digest):
            judgement = judgement._replace(question=None, reason=OWN_WRITE if own else _ONLY_MOVED)
            self._record(event_id, score, judgement, "own_write" if own else "moved", now, verdicts)
        else:
            earlier = self._store.decisions.earlier(cluster.name, event)
            due = self._cooldown_end(earlier, now)
            if judgement.question:
                first_seen = self._take_over(score, judgement) if earlier else None
                self._record(
                    event_id, score, judgement, "cooling" if due else "batching", now, verdicts, due, first_seen
                )
            elif due or not self._explore(event_id, score, now, verdicts):
                self._record(event_id, score, judgement, "below", now, verdicts)

    def _close_departed(self, score: RelevanceScore) -> list[Waiter]:
        """A change that waits at a path is over once its file has left. If it moved, its arrival takes its place."""
        event = score.event
        left = event.location if event.delta_type == "deleted" else event.features.get("moved_from")
        if not (left and event.source == "filesystem"):
            return []
        if waiters := self._store.decisions.waiting_at(score.cluster, event.source, left):
            self._store.decisions.close([(waiter.event, score.cluster) for waiter in waiters], "gone", _GONE)
        return waiters

    def _as_an_edit(self, score: RelevanceScore, left_behind: list[Waiter]) -> RelevanceScore:
        """A moved file arrives as created. If its edit was waiting, a module that asks only for edits still gets it."""
        matches = self._matcher(score.cluster).best(replace(score.event, delta_type="modified"))
        is_wanted = matches and matches[0].relevance == "relevant" and score.matches[0].relevance != "relevant"
        if score.event.delta_type == "deleted" or not is_wanted:
            return score
        return replace(score, score=max(waiter.score for waiter in left_behind), matches=matches, factors=())

    def _has_only_moved(self, score: RelevanceScore, digest: bytes | None) -> bool:
        """Whether this is one end of a move, within the cluster's folders, that tells the agent nothing new."""
        event, decisions, outbox = score.event, self._store.decisions, self._store.outbox
        if event.source != "filesystem":
            return False
        if target := event.features.get("moved_to"):
            there = self._matcher(score.cluster).best(replace(event, location=target))
            return bool(there) and there[0].prior >= score.matches[0].prior
        if not (told := self._told_before(score.cluster, event.features.get("moved_from"), digest)):
            return False
        if not (told.wake and outbox.is_untaken(told.wake)):
            return True
        if decisions.is_alone_in(told.wake):
            outbox.withdraw(told.wake, "gone", _GONE)
        return False

    def _told_before(self, cluster: str, source: str | None, digest: bytes | None) -> Told | None:
        """The cluster's wake for this content, at the path that it came from or at one before that."""
        for _ in range(MOVES_FOLLOWED):
            if not source:
                break
            if (told := self._store.decisions.last_told(cluster, source)) and told.digest == digest:
                return told
            source = self._store.journal.moved_from(source, digest)
        return None

    def _take_over(self, score: RelevanceScore, judgement: Judgement) -> float | None:
        """Stand in for what waits at the same place for the same modules, and return when that was first seen."""
        event, decisions = score.event, self._store.decisions
        if event.source not in _STATEFUL:
            return None
        same = "\n".join(judgement.modules), event.features.get("view")
        waiters = decisions.waiting_at(score.cluster, event.source, event.location)
        waiters = [waiter for waiter in waiters if (waiter.modules, waiter.view) == same]
        reason = "a later change at the same place took over its wake"
        decisions.close([(waiter.event, score.cluster) for waiter in waiters], "merged", reason)
        return min((waiter.first_seen for waiter in waiters), default=None)

    def _cooldown_end(self, earlier: Earlier | None, now: float) -> float | None:
        if not earlier:
            return None
        due = min(earlier.at, now) + self._rules.limits.options.cooldown if earlier.state == "woke" else earlier.due
        return due if due and due > now else None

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
        first_seen: float | None = None,
    ) -> None:
        modules = "\n".join(judgement.modules)
        figures = score.score, judgement.threshold, judgement.reason, score.factors
        verdict = Verdict(event_id, score.cluster, state, modules, *figures, judgement.question, due, first_seen)
        self._store.decisions.record(verdict, now)
        if judgement.question:
            self._silence[score.cluster] = 0
        elif state == "below" and is_explorable(score):
            self._silence[score.cluster] = min(self._silence[score.cluster] + 1, LONGEST_SILENCE)
        if judgement.question is None:
            verdicts.rejected.append((score, judgement))
        elif state == "batching":
            verdicts.batches[Group(score.cluster, modules, score.event.source)] = None
        elif due:
            verdicts.next_cooldown = min(verdicts.next_cooldown or due, due)
