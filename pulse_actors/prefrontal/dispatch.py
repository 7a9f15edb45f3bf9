"""Forms wakes out of waiting changes, as far as the caps and quiet hours allow."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pulse_actors.fingerprints import Cluster
from pulse_actors.limits import DAY, Hold, Limits
from pulse_actors.messages import ScopedQuestion, WakeKind
from pulse_actors.prefrontal import questions
from pulse_actors.store import Store
from pulse_actors.store.decisions import Group, State

PULSES = ""
"""The cluster under which pulses wait."""
CHANGES_SHOWN = 100
EXPLORED_A_DAY = 2


@dataclass(frozen=True)
class Rules:
    clusters: tuple[Cluster, ...]
    limits: Limits
    sinks: tuple[str, ...] = ()
    """Where a wake goes if its cluster or pulse names no sinks."""
    listeners: tuple[str, ...] = ()
    """Sinks that get every wake."""


class Released(NamedTuple):
    wakes: list[ScopedQuestion]
    next_due: float | None
    """When something that still waits can go."""


class Dispatcher:
    def __init__(self, store: Store, rules: Rules) -> None:
        self._store = store
        self._rules = rules
        self._routes = {cluster.name: cluster.sinks for cluster in rules.clusters}

    def release(self, batches: Iterable[Group], now: float) -> Released:
        """Send what was held back, oldest first, then the `batches` that are complete. Hold what can't go."""
        decisions, wakes = self._store.decisions, []
        with self._store.transaction(durable=True):
            cooled = decisions.end_cooldowns(now)
            held = dict.fromkeys(g if g.cluster == PULSES else Group(g.cluster) for g in decisions.groups("held"))
            hold = self._hold(now)
            for group in held:
                if not hold:
                    wakes += self.wake("pulse" if group.cluster == PULSES else "digest", "held", group, now)
                    hold = self._hold(now)
            for group in dict.fromkeys((*cooled, *batches)):
                if hold:
                    decisions.hold(group, hold.reason)
                else:
                    wakes += self.wake("pulse" if group.cluster == PULSES else "change", "batching", group, now)
                    hold = self._hold(now)
            dues = [decisions.next_cooldown(), hold and hold.until]
        return Released(wakes, min(filter(None, dues), default=None))

    def may_explore(self, cluster: str, now: float) -> bool:
        return self._store.outbox.explored(cluster, now - DAY) < EXPLORED_A_DAY and not self._hold(now)

    def wake(self, kind: WakeKind, state: State, group: Group, now: float) -> list[ScopedQuestion]:
        """One wake for the group's changes, with its outbox rows; none if they have all been withdrawn."""
        contents = self._store.decisions.contents(state, group, CHANGES_SHOWN)
        if not contents:
            return []
        names = tuple(dict.fromkeys("\n".join(contents.questions).split("\n")))
        pulse = kind == "pulse"
        if pulse:
            text, route = questions.for_pulse(contents), self._store.marks.get("route", names[0])
        else:
            text = questions.for_digest(group.cluster, contents) if kind == "digest" else questions.for_batch(contents)
            route = self._routes.get(group.cluster)
        question = ScopedQuestion(
            id=uuid.uuid4().hex[:16],
            kind=kind,
            question=text,
            cluster=None if pulse else group.cluster,
            module_id=None if pulse else names[0],
            candidates=() if pulse else names,
            pulse_id=names[0] if pulse else None,
            confidence=contents.confidence,
            created_at=datetime.fromtimestamp(int(now), UTC),
            change_count=contents.size,
            changes=tuple(contents.first),
        )
        sinks = {*(self._rules.sinks if route is None else route), *self._rules.listeners}
        seq = self._store.outbox.add(question, sinks if sinks or route is not None else None, now)
        self._store.decisions.assign(state, group, seq, now)
        for module in question.candidates:
            self._store.marks.put("activation", module, now)
        return [question]

    def _hold(self, now: float) -> Hold | None:
        return self._rules.limits.hold(now, self._store.outbox.times(now - DAY))
