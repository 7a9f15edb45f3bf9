"""Outcomes, feedback and misses: noted at once, and left as requests for the topology to learn from."""

import os
from collections.abc import Iterable, Iterator

from pulse_actors.client.access import Access
from pulse_actors.client.locations import subject
from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome
from pulse_actors.retina import disk
from pulse_actors.retina.ignore import is_under
from pulse_actors.text import printable, printable_lines

MAX_REPLY = 8000


def record_outcome(access: Access, wake_id: str, outcome: Outcome) -> None:
    store, now, wake = access.store, access.now(), access.wake(wake_id)
    versions = dict(_versions(access, outcome.wrote)) if outcome.wrote else {}
    reply = printable_lines(outcome.reply, MAX_REPLY) if outcome.reply else None
    with store.transaction(durable=True):
        if versions:
            store.journal.mark_own(versions, wake.seq, store.outbox.turn_began(wake), now)
        store.outbox.answer(wake.seq, now, outcome.acted, reply)
        if versions:
            store.decisions.close_own()
            store.outbox.withdraw_own()
        if outcome.acted is not None and wake.question.kind in ("change", "explore"):
            store.requests.add("verdict", now, wake=wake_id, useful=outcome.acted, explicit=False, named=[])


def record_feedback(access: Access, wake_id: str, useful: bool, locations: Iterable[str | os.PathLike[str]]) -> None:
    if not isinstance(useful, bool):
        raise InputError("useful should be true or false")
    store, wake = access.store, access.wake(wake_id)
    changes = store.decisions.scores_in(wake.seq)
    present = {location for _, location, _ in changes}
    named = {place if place in present else access.plan.locate(place) for place in map(str, locations)}
    for stranger in sorted(named - present):
        raise InputError(
            printable(f"{stranger} is not in wake {wake_id}; `pulse-actors wakes {wake_id}` lists what is")
        )
    with store.transaction(durable=True):
        store.outbox.judge(wake.seq, useful)
        store.journal.label((id_ for id_, location, _ in changes if not named or location in named), useful=useful)
        if wake.question.kind != "pulse":
            store.requests.add("verdict", access.now(), wake=wake_id, useful=useful, explicit=True, named=sorted(named))


def report_missed(access: Access, location: str | os.PathLike[str]) -> list[str]:
    """The clusters that will learn from it: those that watch it and didn't wake, or else all that watch it."""
    store, plan = access.store, access.whole_plan()
    event_id, event = subject(access, plan, location, fresh_tick=True)
    if not (watching := plan.matcher.clusters(event)):
        fix = "give a module a time prior" if event.source == "time" else "`pulse-actors why` says more"
        raise InputError(printable(f"no module watches {event.location}, so there is nothing to teach; {fix}"))
    woke = {v.cluster for v in store.history.verdicts_on(event_id) if v.state == "woke"} if event_id else set()
    clusters = [cluster for cluster in watching if cluster not in woke] or list(watching)
    with store.transaction(durable=True):
        store.journal.label([event_id] if event_id else [], useful=True, missed=True)
        store.requests.add("missed", access.now(), event=event.to_dict(), event_id=event_id, clusters=clusters)
    return clusters


def _versions(access: Access, wrote: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[str, bytes | None]]:
    """Each location with the digest that it has now. A folder stands for the files that are or were in it."""
    plan = access.whole_plan()
    for written in map(str, wrote):
        path = plan.locate(written)
        if not any(is_under(path, root) for root in plan.roots):
            yield written, None  # a memory key, or some other source's location
            continue
        inside = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
        for file in {path, *inside, *access.store.files.paths_under(path)}:
            try:
                stat = disk.stat_of(file)
            except OSError:
                continue
            yield file, stat and (disk.digest_of(file, stat) or disk.stand_in(stat))
