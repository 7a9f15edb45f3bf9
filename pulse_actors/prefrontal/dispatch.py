"""Forms wakes out of waiting changes, as far as the caps and quiet hours allow."""

import logging
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pulse_actors.fingerprints import Cluster
from pulse_actors.limits import DAY, Hold, Limits
from pulse_actors.messages import ScopedQuestion, WakeKind
from pulse_actors.prefrontal import questions
from pulse_actors.store import Store
from pulse_actors.store.decisions import Group, State

log = logging.getLogger(__name__)

PULSES = ""
"""The cluster under which pulses wait."""
CHANGES_SHOWN = 100
EXPLORED_A_DAY = 2
LONGEST_LINE = 10
"""With this many wakes waiting at all of their sinks, changes gather in a digest instead of adding to the pile."""
LINE_CHECK = 10.0
LONGEST_PUT_OFF = 10.0


@dataclass(frozen=True)
class Rules:
    clusters: tuple[Cluster, ...]
    limits: Limits
    sinks: tuple[str, ...] = ()
    """Where a wake goes if its cluster or pulse names no sinks."""
    listeners: tuple[str, ...] = ()
    """Sinks that get every wake."""
    is_unsettled: Callable[[str], bool] = frozenset().__contains__
    """Whether the retina has yet to make up its mind about a path."""

    def sinks_on(self, route: Iterable[str] | None) -> set[str]:
        return {*(self.sinks if route is None else route), *self.listeners}


class Released(NamedTuple):
    wakes: list[ScopedQuestion]
    next_due: float | None
    """When something that still waits can go."""


class Dispatcher:
    def __init__(self, store: Store, rules: Rules) -> None:
        self._store = store
        self._rules = rules
        self.put_off: dict[tuple[State, Group], float] = {}
        """Groups that could have gone but for a file that is changing again, and since when. Call `release` soon."""

    def release(self, batches: Iterable[Group], now: float) -> Released:
        """Send what was held back, oldest first, then pulses and the complete `batches`. Hold what can't go."""
        decisions, wakes = self._store.decisions, []
        with self._store.transaction(durable=True):
            before, self.put_off = self.put_off, {}
            ready = [*(group for state, group in before if state == "batching"), *decisions.end_cooldowns(now)]
            held = dict.fromkeys(g if g.cluster == PULSES else Group(g.cluster) for g in decisions.groups("held"))
            holds = []
            for group in held:
                if hold := self._hold(group, now):
                    holds.append(hold.until)
                elif not self._puts_off("held", group, before, now):
                    wakes += self.wake("pulse" if group.cluster == PULSES else "digest", "held", group, now)
            for group in dict.fromkeys((*ready, *decisions.groups("batching", PULSES), *batches)):
                if hold := self._hold(group, now):
                    holds.append(hold.until)
                    decisions.hold(group, hold.reason)
                    if len(holds) == 1 and not self.put_off:
                        log.info("wakes are held back: %s", hold.reason)
                elif not self._puts_off("batching", group, before, now):
                    wakes += self.wake("pulse" if group.cluster == PULSES else "change", "batching", group, now)
            return Released(wakes, min(filter(None, (decisions.next_cooldown(), *holds)), default=None))

    def may_explore(self, cluster: str, now: float) -> bool:
        return self._store.outbox.explored(cluster, now - DAY) < EXPLORED_A_DAY and not self._hold(Group(cluster), now)

    def wake(self, kind: WakeKind, state: State, group: Group, now: float) -> list[ScopedQuestion]:
        """One wake for the group's changes, with its outbox rows; none if they have all been withdrawn."""
        contents = self._store.decisions.contents(state, group, CHANGES_SHOWN)
        if not contents:
            return []
        names = tuple(dict.fromkeys("\n".join(contents.questions).split("\n")))
        pulse = kind == "pulse"
        if pulse:
            text = questions.for_pulse(contents)
        else:
            text = questions.for_digest(group.cluster, contents) if kind == "digest" else questions.for_batch(contents)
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
        seq = self._store.outbox.add(question, self._sinks(group), now)
        self._store.decisions.assign(state, group, seq, now)
        for module in question.candidates:
            self._store.marks.put("activation", module, now)
        return [question]

    def _puts_off(self, state: State, group: Group, before: dict[tuple[State, Group], float], now: float) -> bool:
        """A wake must not name a file that has just been renamed, deleted or saved again, so it waits for the news."""
        since = before.get((state, group), now)
        if not 0 <= now - since < LONGEST_PUT_OFF:
            return False
        files = self._store.decisions.files_in(state, group, CHANGES_SHOWN)
        if waits := any(is_pending or self._rules.is_unsettled(path) for path, is_pending in files):
            self.put_off[state, group] = since
        return waits

    def _sinks(self, group: Group) -> set[str] | None:
        """None if it would go to every sink, and there is none yet. A route outlives its cluster or pulse."""
        marks, pulse = self._store.marks, group.cluster == PULSES and group.modules
        route = marks.get("pulse_route", pulse) if pulse else marks.get("cluster_route", group.cluster)
        return self._rules.sinks_on(route) or (None if route is None else set())

    def _hold(self, group: Group, now: float) -> Hold | None:
        limits, outbox = self._rules.limits, self._store.outbox
        kept_places = [now] * len(self.put_off)
        if hold := limits.hold(now, outbox.times(now - DAY) + kept_places):
            return hold
        hold = limits.hold_pulses(now, outbox.times(now - DAY, "pulse")) if group.cluster == PULSES else None
        if hold and outbox.has_pulsed(group.modules, now - DAY):  # one fast pulse mustn't shut out the others either
            return hold
        if outbox.shortest_line(self._sinks(group) or ()) >= LONGEST_LINE:
            return Hold(now + LINE_CHECK, f"{LONGEST_LINE} wakes are waiting for each of its sinks")
        return None
