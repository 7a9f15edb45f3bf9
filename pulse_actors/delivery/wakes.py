"""Forms the next wake for a sink in the store."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pulse_actors.delivery import repeats, roundup
from pulse_actors.delivery.allowance import Allowance
from pulse_actors.delivery.choosing import Choice, choose
from pulse_actors.delivery.compose import Composition, Member, compose, is_unsettled
from pulse_actors.delivery.drafts import Draft, Drafter
from pulse_actors.delivery.policy import Policy
from pulse_actors.limits import Hold
from pulse_actors.messages import WakeKind
from pulse_actors.prefrontal.routes import modules_beyond
from pulse_actors.store import Store
from pulse_actors.store.decisions import ENDINGS, Batch, Lane, State
from pulse_actors.store.waiting import Waiter


class Unsettled(Exception):
    """News of the next wake's oldest change is on its way. Ask again in a moment."""


class WakeWriter:
    """Works for one sink at one moment, inside the caller's transaction."""

    def __init__(self, store: Store, sink: str, policy: Policy, now: float) -> None:
        self._store, self._sink, self._policy, self._now = store, sink, policy, now
        self._allowance, self._drafter = Allowance(store, sink, policy, now), Drafter(store, policy, now)
        self.holds: list[Hold] = []
        """What has kept a batch from going, though others could."""

    def write(self, *, only_urgent: bool = False) -> int | None:
        """Freeze a wake for the batch that is due longest and may go, and return its number. Raises Unsettled."""
        batches, is_any_unsettled = self._store.waiting.batches(self._sink, self._now), False
        for batch, was_held in batches.items():
            if only_urgent and batch.lane != "urgent":
                break
            if hold := self._allowance.hold(batch.lane, batch.modules):
                self.holds.append(hold)
                continue
            try:
                wake = (
                    self._write_roundup(batches) if self._is_for_roundup(batch) else self._write_batch(batch, batches)
                )
            except Unsettled:
                if was_held:  # It has waited for its place under a cap, which a later batch must not take.
                    raise
                is_any_unsettled = True
                continue
            if wake:
                return wake
        if is_any_unsettled:
            raise Unsettled
        return None

    def prepare_retry(self, wake: int) -> bool:
        """Whether a wake that has yet to get through is still worth sending as it is. Raises Unsettled.

        An earlier try may have arrived after all, so the wake can't change. What has moved since it was written goes
        back to waiting, to be told under its new name.
        """
        waiters = self._store.waiting.in_wake(self._sink, wake)
        if any(is_unsettled(waiter, self._now) for waiter in waiters):
            raise Unsettled
        told = {(each.event, each.cluster): each.location for each in self._store.outbox.members(wake)}
        standing = [
            member
            for member in roundup.folded(self._compose(waiters).members, keep=told)
            if told.get(member.waiter.key) == member.waiter.location
        ]
        kept = {waiter.key for member in standing for waiter in member.waiters}
        self._store.waiting.assign(self._sink, (waiter.key for waiter in waiters if waiter.key not in kept), wake=0)
        return bool(standing) or not waiters

    def _is_for_roundup(self, batch: Batch) -> bool:
        """A module with `every` gets one wake for all that has waited, so that is a roundup if any line has."""
        if batch.lane == "change" and self._allowance.is_paced(batch.modules):
            return self._store.waiting.has_lines(self._sink, batch.modules)
        return batch.lane == "roundup"

    def _write_batch(self, batch: Batch, batches: Mapping[Batch, bool]) -> int | None:
        waiting, sink = self._store.waiting, self._sink
        kind: WakeKind = "pulse" if batch.lane == "pulse" else "change"
        scope = [batch]
        if batch.lane == "change" and batches[batch]:
            kind = "digest"
            scope = [b for b in self._free(batches) if b.cluster == batch.cluster and not self._is_for_roundup(b)]
        elif batch.lane == "change" and self._allowance.is_paced(batch.modules):
            scope = [b for b in self._free(batches) if (b.cluster, b.modules) == (batch.cluster, batch.modules)]
        while waiters := waiting.due_in(sink, scope, self._now):
            if is_unsettled(waiters[0], self._now):
                raise Unsettled
            waiters = sorted(waiters + waiting.beside(sink, waiters), key=lambda waiter: waiter.event)
            if members := self._standing(waiters, batch.lane):
                choice = choose(members)
                return self._freeze(self._drafter.wake(kind, choice, urgent=batch.lane == "urgent"), choice, batch.lane)
        return None

    def _free(self, batches: Iterable[Batch]) -> list[Batch]:
        """The batches of ordinary changes that no `every` keeps back."""
        return [batch for batch in batches if batch.lane == "change" and not self._allowance.rest(batch.modules)]

    def _write_roundup(self, batches: Iterable[Batch]) -> int | None:
        waiting, sink = self._store.waiting, self._sink
        joining = waiting.due_in(sink, filter(self._is_for_roundup, self._free(batches)), self._now)
        waiting.move_to_roundup(sink, (waiter.key for waiter in joining))
        waiters = [waiter for waiter in waiting.for_roundup(sink) if not self._allowance.rest(waiter.modules)]
        due = [waiter for waiter in waiters if waiter.due <= self._now]
        members = roundup.folded(self._standing(waiters, "roundup"))
        if any(waiter.due <= self._now for member in members for waiter in member.waiters):
            choice = choose(members, is_roundup=True)
            return self._freeze(self._drafter.roundup(choice), choice, "roundup")
        if any(is_unsettled(waiter, self._now) for waiter in due):
            raise Unsettled
        return None

    def _standing(self, waiters: Iterable[Waiter], lane: Lane) -> list[Member]:
        """What there is to tell of the changes that have settled. Those that have come to nothing end here."""
        composition = self._compose([waiter for waiter in waiters if not is_unsettled(waiter, self._now)])
        for state, dropped in composition.dropped.items():
            self._end(dropped, state, ENDINGS[state])
        self._store.decisions.mark_untold(waiter.key for waiter in composition.dropped["gone"])
        members: list[Member] = []
        first_source: dict[object, str] = {}
        for member in composition.members:
            waiter = member.waiter
            item = waiter.key if waiter.repeat is None else (member.modules, waiter.location, waiter.repeat)
            if first_source.setdefault(item, waiter.source) != waiter.source or self._was_told(member, lane):
                self._end(member.waiters, "merged", "the agent has had it from another source, or for another module")
            else:
                members.append(member)
        return members

    def _was_told(self, member: Member, lane: Lane) -> bool:
        """Another cluster's wake does for a line, which asks no question of its own."""
        waiting, sink = self._store.waiting, self._sink
        if lane == "roundup" and all(waiting.was_shown_for_another_cluster(sink, each) for each in member.waiters):
            return True
        return member.waiter.repeat is not None and waiting.was_told_by_another_source(sink, member.waiter, lane)

    def _end(self, waiters: Iterable[Waiter], state: State, reason: str) -> None:
        keys = [waiter.key for waiter in waiters]
        self._store.waiting.remove(self._sink, keys)
        self._store.decisions.close(keys, state, reason, sink=self._sink)

    def _compose(self, waiters: Sequence[Waiter]) -> Composition:
        by_cluster: dict[str, list[Waiter]] = defaultdict(list)
        for waiter in waiters:
            by_cluster[waiter.cluster].append(waiter)
        load, elsewhere = self._store.journal.load, modules_beyond([self._sink], self._store.marks)
        whole = Composition()
        for cluster, part in by_cluster.items():
            matcher = self._policy.matchers.get(cluster)
            compose(
                part, load, matcher or self._policy.matcher, whole, is_configured=bool(matcher), elsewhere=elsewhere
            )
        whole.members.sort(key=lambda member: member.waiter.event)
        return whole

    def _freeze(self, draft: Draft, choice: Choice, lane: Lane) -> int:
        store, sink, now = self._store, self._sink, self._now
        members = choice.shown + choice.counted
        covered = [waiter.key for member in members for waiter in member.waiters if waiter is not member.waiter]
        wake = self._twin(draft) or store.outbox.add(draft.question, draft.lines, now)
        store.outbox.address(wake, sink)
        store.waiting.assign(sink, [*(member.waiter.key for member in members), *covered], wake)
        store.decisions.close(covered, "merged", ENDINGS["merged"], sink=sink)
        store.decisions.covered(covered, wake, lane)
        store.decisions.woke(wake, lane)
        if lane != "urgent":
            store.pacing.note_wake(sink, draft.question.candidates, now)
        if lane != "roundup":
            self._slow_down([member.waiter for member in members])
            for module in draft.question.candidates:
                store.marks.put("activation", module, now)
        return wake

    def _slow_down(self, told: list[Waiter]) -> None:
        """Start the cooldowns, and lengthen the wait for a message that keeps coming."""
        pacing, sink, cooldown = self._store.pacing, self._sink, self._policy.limits.options.cooldown
        traits = self._policy.matcher.traits_of
        told = [waiter for waiter in told if not traits(waiter.source).momentary]
        pacing.start_cooldowns(sink, told, self._now + cooldown)
        for (cluster, repeat), waiter in {(waiter.cluster, waiter.repeat): waiter for waiter in told}.items():
            if repeat is None:
                continue
            declared = traits(waiter.source)
            if not (declared.alarm and declared.is_alarm(self._store.journal.load(waiter.event))):
                streak = repeats.after_report(pacing.streak(sink, cluster, repeat), self._now, cooldown)
                pacing.put_streak(sink, cluster, repeat, streak)

    def _twin(self, draft: Draft) -> int | None:
        """A wake that another sink was given and that says the same. The two sinks then share it and its id."""
        outbox, question = self._store.outbox, draft.question
        lines = {(line.event, line.cluster) for line in draft.lines}
        for wake in outbox.carrying(draft.lines[0].event, question.cluster, not_for=self._sink):
            twin = dataclasses.replace(question, id=wake.question.id, created_at=wake.question.created_at)
            if twin == wake.question and {(each.event, each.cluster) for each in outbox.members(wake.seq)} == lines:
                return wake.seq
        return None
