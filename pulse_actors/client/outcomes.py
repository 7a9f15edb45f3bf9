"""What an agent reports after its turn."""

import os
from collections.abc import Iterable, Mapping
from operator import itemgetter

from pulse_actors.client.access import Access
from pulse_actors.client.labelling import label_outcome, not_in_wake
from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome
from pulse_actors.notify import replies
from pulse_actors.paths import is_under
from pulse_actors.plan import Plan
from pulse_actors.prefrontal.routes import modules_beyond
from pulse_actors.sources.files import digests, disk
from pulse_actors.store.outbox import Wake
from pulse_actors.store.own_writes import Written
from pulse_actors.text import count, printable, printable_lines, suggestion

MAX_REPLY = 8000


def record_outcome(access: Access, wake_id: str, outcome: Outcome, sink: str | None = None) -> str | None:
    """`sink` is the one that the outcome came through, where that is known.

    Returns what is wrong with `mattered`, if anything. The rest of the outcome is recorded all the same.
    """
    store, now, wake = access.store, access.now(), access.wake(wake_id)
    writes = _writes(access, outcome.wrote) if outcome.wrote else []
    reply = printable_lines(outcome.reply, MAX_REPLY) if outcome.reply else None
    with store.transaction(durable=True):
        takers = store.outbox.takers(wake.seq, sink)
        if access.plan.notify.urls:
            acted = True if outcome.acted is None and outcome.mattered else outcome.acted
            replies.pass_on(store, wake.seq, acted, reply, now)
        store.outbox.answer(wake.seq, takers, now, outcome.acted, reply)
        if outcome.cost_usd is not None:
            # A cost that names no sink is that of a turn which has none yet, or else corrects the latest.
            turns = takers if sink else store.outbox.turn_to_bill(wake.seq) or takers
            taker, started = max(turns.items(), key=itemgetter(1), default=("", wake.at))
            store.spending.add_cost(wake.seq, taker, started, outcome.cost_usd, now)
        access.log(f"outcome of wake {wake.question.id}: {_in_words(outcome)}")
        if writes:
            _note_own_writes(access, wake, takers, writes)
        if not (unknown := label_outcome(store, wake, outcome, now, access.plan.locate)):
            return None
        problem = not_in_wake(unknown, wake) + "; the rest of the outcome is recorded"
        access.log(problem)
        return problem


def _note_own_writes(access: Access, wake: Wake, takers: Mapping[str, float], writes: list[Written]) -> None:
    """Another agent, behind sinks of its own, may well be watching for what this one writes."""
    store = access.store
    others = modules_beyond(takers, store.marks) - {*wake.question.candidates}
    members = {c.name: {m.module_id for m in c.modules} for c in access.whole_plan().clusters}
    askers = {change.cluster for change in store.outbox.members(wake.seq)}
    clusters = {
        name: others & members.get(name, set())
        for name, sinks in (store.marks.get("routes") or {}).items()
        if name in askers or takers.keys() & sinks
    }
    store.own_writes.report(writes, clusters, wake.seq, max(takers.values(), default=wake.at), access.now())


def checked_sink(access: Access, wake_id: str, sink: str | None) -> str | None:
    """A sink that a caller names must have had the wake, or no turn would end."""
    wake = access.wake(wake_id)
    if sink is not None and not access.store.outbox.takers(wake.seq, printable(sink)):
        takers = [each.sink for each in access.store.history.deliveries(wake.question.id) if each.attempts]
        raise InputError(printable(f"no sink {sink!r} has had wake {wake.question.id}{suggestion(sink, takers)}"))
    return sink


def _in_words(outcome: Outcome) -> str:
    facts = []
    if outcome.acted is not None:
        facts.append("the agent acted" if outcome.acted else "the agent did nothing")
    if outcome.mattered is not None:
        facts.append(f"it named {len(outcome.mattered)} in `mattered`")
    facts = facts or ["done, with no label"]
    if outcome.wrote:
        facts.append(f"wrote {count(len(outcome.wrote), 'location')}")
    if outcome.cost_usd is not None:
        facts.append(f"cost ${outcome.cost_usd:.4f}")
    return ", ".join(facts)


def _writes(access: Access, wrote: Iterable[str | os.PathLike[str]]) -> list[Written]:
    plan, journal, writes = access.whole_plan(), access.store.journal, []
    for location in map(str, wrote):
        try:
            writes += _versions(access, plan, location)
        except (OSError, ValueError):  # no file that the retina could have seen
            continue
    # Where the agent moved a file away, whatever is at its old name now is someone else's.
    arrivals = (journal.latest_at(write.location) for write in writes)
    vacated = {arrival[1].features.get("moved_from") for arrival in arrivals if arrival}
    return [write for write in writes if not (write.digest and write.location in vacated)]


def _versions(access: Access, plan: Plan, location: str) -> list[Written]:
    """A folder stands for the files that are or were in it, but a watched folder is too wide a claim."""
    path = plan.locate(location)
    if path in plan.roots or not any(is_under(path, root) for root in plan.roots):
        return [Written(location, None, True)]  # a memory key, or some other source's location
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    stats = {file: disk.stat_of(file) for file in {path, *inside, *access.store.files.paths_under(path)}}
    return [
        Written(file, stat and (digests.digest_of(file, stat) or digests.stand_in(stat)), file == path)
        for file, stat in stats.items()
    ]
