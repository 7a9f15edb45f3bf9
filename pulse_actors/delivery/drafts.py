"""Words a wake for the changes that have been chosen."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pulse_actors.delivery import roundup
from pulse_actors.delivery.choosing import Choice
from pulse_actors.delivery.compose import Member
from pulse_actors.delivery.policy import Policy
from pulse_actors.delivery.wording import NAMED, worded
from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import ScopedQuestion, WakeKind
from pulse_actors.messages.events import EXCERPT, FOLLOW_UP, excerpted
from pulse_actors.messages.wakes import RoundupLine
from pulse_actors.prefrontal import questions
from pulse_actors.store import Store
from pulse_actors.store.outbox import WakeChange


class Draft(NamedTuple):
    question: ScopedQuestion
    lines: list[WakeChange]


class Drafter:
    def __init__(self, store: Store, policy: Policy, now: float) -> None:
        self._store, self._load, self._policy, self._now = store, store.journal.load, policy, now

    def wake(self, kind: WakeKind, choice: Choice, *, urgent: bool) -> Draft:
        """A wake for changes of one cluster, which stand in the order in which they came."""
        shown, counted = (sorted(part, key=lambda member: member.waiter.event) for part in choice[:2])
        latest = {member.modules: member for member in sorted(shown + counted, key=lambda member: member.waiter.event)}
        names = tuple(dict.fromkeys(name for modules in latest for name in modules))
        cluster, size, is_pulse = shown[0].waiter.cluster, len(shown) + len(counted), kind == "pulse"
        events = [member.event(self._load) for member in shown[:NAMED]]
        phrases = [questions.phrase(event, self._policy.matcher.traits(event)) for event in events]
        question = self._question(
            shown,
            kind=kind,
            urgent=urgent,
            question=worded(
                kind, cluster, list(map(self._asked, latest.values())), phrases, size, len(choice.deferred)
            ),
            cluster=None if is_pulse else cluster,
            module_id=None if is_pulse else names[0],
            candidates=() if is_pulse else names,
            pulse_id=names[0] if is_pulse else None,
            confidence=max(member.score for member in (*shown, *counted)),
            change_count=size,
        )
        lines = [_line(member, number) for number, member in enumerate(shown, 1)]
        return Draft(question, lines + [_line(member, None) for member in counted])

    def roundup(self, choice: Choice) -> Draft:
        """The highest score comes first. A change that several clusters watch is one line."""
        by_event: dict[int, list[Member]] = defaultdict(list)
        for member in sorted(choice.shown, key=lambda member: (-member.score, member.waiter.event)):
            by_event[member.waiter.event].append(member)
        shown, lines, headings = [], [], []
        for number, (first, *others) in enumerate(by_event.values(), 1):
            member, times = roundup.with_count(first, self._load, self._policy.matcher)
            modules = tuple(name for each in (member, *others) for name in each.modules)
            shown.append(member._replace(modules=modules))
            lines += [
                _line(member, number),
                *(_line(other._replace(revised=member.revised), number) for other in others),
            ]
            headings.append(RoundupLine(modules, times))
        names = tuple(dict.fromkeys(name for member in shown for name in member.modules))
        question = self._question(
            shown,
            kind="roundup",
            question=roundup.question(choice._replace(shown=shown), self._policy.modules),
            cluster=None,
            module_id=names[0],
            candidates=names,
            pulse_id=None,
            confidence=shown[0].score,
            change_count=len({member.waiter.event for member in (*shown, *choice.counted)}),
            lines=tuple(headings),
        )
        return Draft(question, lines + [_line(member, None) for member in choice.counted])

    def _question(self, shown: Sequence[Member], **fields: Any) -> ScopedQuestion:
        return ScopedQuestion(
            id=uuid.uuid4().hex[:16],
            created_at=datetime.fromtimestamp(int(self._now), UTC),
            changes=tuple(excerpted(member.event(self._load), EXCERPT) for member in shown),
            **fields,
        )

    def _asked(self, member: Member) -> str:
        """The question as it was decided, unless the change has been revised since."""
        event, cluster = member.event(self._load), member.waiter.cluster
        decided = self._store.decisions.question(member.waiter.event, cluster, member.modules)
        if decided and (not member.revised or (FOLLOW_UP in event.features and not member.waiter.has_moved)):
            return decided
        return questions.ask(
            self._policy.clusters.get(cluster) or Cluster(name=cluster, modules=()), member.modules, event
        )


def _line(member: Member, number: int | None) -> WakeChange:
    return WakeChange(member.waiter.event, member.waiter.cluster, number, member.revised)
