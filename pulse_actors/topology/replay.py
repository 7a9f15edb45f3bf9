"""A trace through the real scoring, deciding and delivery, in virtual time, on state that lives in memory."""

import contextlib
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from reactivex import Subject
from reactivex.abc import DisposableBase
from reactivex.scheduler import HistoricalScheduler

from pulse_actors.actors.operators import sliding
from pulse_actors.client.labelling import label_outcome
from pulse_actors.delivery.dispatcher import Dispatcher, Taken
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.learner import Learner
from pulse_actors.messages import Change, Outcome, RelevanceScore, ScopedQuestion, SignalEvent, Window
from pulse_actors.plan import Plan
from pulse_actors.prefrontal import PrefrontalLayer
from pulse_actors.prefrontal.flow import Flow
from pulse_actors.prefrontal.routes import Routes
from pulse_actors.retina.recorder import Recorder
from pulse_actors.store import Store
from pulse_actors.store.labels import Label
from pulse_actors.store.training import TrainingStore
from pulse_actors.topology.baselines import CHARACTERS_A_TOKEN, TOKENS_A_TURN, Hearing
from pulse_actors.topology.trace import Line

LABEL_DELAY = 300.0
_SINK = "replay"


@dataclass
class LineResult:
    """What became of one line. Where clusters differ, the highest score and the first wake count."""

    score: float = 0.0
    woke: bool = False
    """Whether it went at once, and not in a roundup."""
    reached: float | None = None
    """The seconds until the agent saw it."""
    wake: str | None = None
    fingerprint_passes: bool = False


class Replayed(NamedTuple):
    results: list[LineResult]
    """One for each line."""
    turns: int
    tokens: int

    @property
    def hearing(self) -> Hearing:
        return Hearing(self.turns, self.tokens, [result.reached for result in self.results])


def replay(plan: Plan, lines: Iterable[Line], *, learning: bool = True, overlooks: float = 0) -> Replayed:
    """The model gets only the labels that it would get in life, five minutes late.

    The agent names the useful changes of each wake, except for the share of a roundup's lines that it `overlooks`.
    """
    with contextlib.closing(Store(None)) as store, contextlib.closing(TrainingStore(None)) as training:
        run = _Run(plan, store, training, learning, overlooks)
        for line in lines:
            run.feed(line)
        return run.finish()


class _Run:
    def __init__(self, plan: Plan, store: Store, training: TrainingStore, learning: bool, overlooks: float) -> None:
        self._results: list[LineResult] = []
        self._lines: list[Line] = []
        self._turns = self._tokens = 0
        self._store, self._learning, self._overlooks = store, learning, overlooks
        self._chance = random.Random(0)
        self._time = HistoricalScheduler()
        self._reminders: set[tuple[float, Callable[[], None]]] = set()
        self._recorder = Recorder(store, self.now)
        self._recorder.changes.subscribe(self._recorded)
        self._recorder.matcher = plan.matcher
        self._line_of: dict[int | None, int] = {}
        self._last_line_at: dict[str, int] = {}
        self._event_id: int | None = None
        self._learner = Learner(plan.clusters, store, training)
        self._layer = PrefrontalLayer(plan.clusters)
        self._flow = Flow(store, Routes(plan.clusters, plan.limits, (_SINK,)), self._time, self.now)
        self._flow.out.subscribe(lambda rejections: self._deliver() if rejections is None else None)
        self._dispatcher, self._policy = Dispatcher(store, _SINK, self), plan.policy
        self._inputs = {cluster.name: self._input(cluster) for cluster in plan.clusters}

    def feed(self, line: Line) -> None:
        if line.event.timestamp > self.now():
            self._time.advance_to(self._time.to_datetime(line.event.timestamp))
        self._lines.append(line)
        self._results.append(LineResult())
        self._recorder.record(line.event)

    def finish(self) -> Replayed:
        """Let whatever still waits go out."""
        self._learning = False
        self._time.start()
        return Replayed(self._results, self._turns, self._tokens)

    def _recorded(self, changes: list[Change]) -> None:
        (change,), line = changes, self._lines[-1]
        self._line_of[change.id] = self._last_line_at[line.event.location] = len(self._lines) - 1
        self._event_id = change.id
        for cluster in change.clusters:
            self._inputs[cluster].on_next([line.event])
        self._look_for_follow_ups()
        if self._learning and line.useful and line.report_if_missed:
            self.call_later(LABEL_DELAY, lambda: self._report_if_missed(change))

    def _input(self, cluster: Cluster) -> Subject[list[SignalEvent]]:
        def score(windows: list[Window]) -> None:
            scores = self._learner.model(cluster.name).score(windows, event_ids=[self._event_id])
            self._note(scores[0])
            self._flow.take(scores)

        events: Subject[list[SignalEvent]] = Subject()
        events.pipe(sliding(cluster.window, alone=cluster.sees_alone)).subscribe(score)
        return events

    def _note(self, score: RelevanceScore) -> None:
        result = self._results[-1]
        result.score = max(result.score, score.score)
        if score.matches:
            day_one = RelevanceScore(score.cluster, score.matches[0].prior, score.window, score.matches)
            result.fingerprint_passes |= self._layer.evaluate(day_one).should_escalate

    def _look_for_follow_ups(self) -> None:
        self._remind(self._flow.look().seconds, self._look_for_follow_ups)

    def _deliver(self) -> None:
        """The agent takes each wake at once."""
        while isinstance(taken := self._dispatcher.take(self._policy), Taken):
            self._on_wake(taken.delivery.wake, taken.question)
            self._dispatcher.delivered(taken.delivery)
        self._remind(taken.seconds, self._deliver)

    def _remind(self, delay: float | None, action: Callable[[], None]) -> None:
        if delay is not None and (reminder := (round(self.now() + delay, 3), action)) not in self._reminders:
            self._reminders.add(reminder)
            self.call_later(delay + 0.002, action)

    def _on_wake(self, seq: int, wake: ScopedQuestion) -> None:
        self._turns += 1
        self._tokens += TOKENS_A_TURN + len(wake.prompt) // CHARACTERS_A_TOKEN
        members = self._store.outbox.members(seq)
        for member in members:  # A follow-up is no line of the trace, and stands for the last one about its item.
            if member.event not in self._line_of:
                self._line_of[member.event] = self._last_line_at[member.location]
        shown = {member.event: member.line for member in members if member.line}
        overlooked = {event for event in shown if wake.kind == "roundup" and self._chance.random() < self._overlooks}
        unseen = overlooked | {member.event for member in members if not member.line}
        for event in {*self._store.waiting.events_in(_SINK, seq)} - unseen:
            self._reach(self._line_of.get(event), wake)
        labels = {event: self._lines[self._line_of[event]].useful for event in shown}
        if self._learning and {*labels.values()} != {None}:
            named = [shown[event] for event, useful in labels.items() if useful and event not in overlooked]
            is_lone = wake.change_count == 1 and wake.kind == "change"
            outcome = Outcome(bool(named), mattered=None if is_lone else named)
            unknown = [(member.event, member.cluster) for member in members if labels.get(member.event) is None]
            self.call_later(LABEL_DELAY, lambda: self._answer(seq, outcome, unknown))

    def _reach(self, number: int | None, wake: ScopedQuestion) -> None:
        if number is None:
            return
        result = self._results[number]
        result.woke |= wake.kind != "roundup"
        if result.reached is None:
            result.reached, result.wake = max(self.now() - self._lines[number].event.timestamp, 0), wake.id

    def _answer(self, seq: int, outcome: Outcome, unknown: list[tuple[int, str]]) -> None:
        """The trace says nothing of the `unknown` changes, so they teach nothing."""
        if self._learning:
            label_outcome(self._store, self._store.outbox.get(seq), outcome, self.now())
            self._store.labels.take_back(unknown, "agent", self.now())
            self._learner.catch_up()

    def _report_if_missed(self, change: Change) -> None:
        verdicts = self._store.history.verdicts_on(change.id or 0)
        if self._learning and all(verdict.state == "below" or verdict.lane == "roundup" for verdict in verdicts):
            keys = [(verdict.event_id, verdict.cluster) for verdict in verdicts]
            self._store.labels.give(keys, Label("miss", True, 1.0, self.now()))
            self._learner.catch_up()

    # The run is its own clock.

    def call_later(self, delay: float, action: Callable[[], None]) -> DisposableBase:
        return self._time.schedule_relative(delay, lambda *_: action())

    def now(self) -> float:
        return self._time.now.timestamp()

    monotonic = now
