"""The list of all changes, the figures on roundups, and the follow-ups that are to come, as plain JSON."""

import math
from typing import Any

from pulse_actors.client.access import Access
from pulse_actors.delivery.allowance import Allowance
from pulse_actors.errors import InputError
from pulse_actors.messages.events import sender_of
from pulse_actors.plan import Plan
from pulse_actors.store import Store
from pulse_actors.store.audit import FATES, Audited, ChangeFilter
from pulse_actors.store.follow_ups import Scheduled
from pulse_actors.store.history import DecisionRecord
from pulse_actors.text import printable, suggestion

Json = dict[str, Any]

FOLLOW_UPS_LISTED = 10


def changes(access: Access, since: float, module: str | None, fate: str | None, limit: int | None) -> list[Json]:
    """`since` is a time. A module that is gone can still be named, as long as its changes are kept."""
    spelled = fate and fate.lower().replace("-", "_").replace(" ", "_")
    chosen = next((each for each in FATES if each == spelled), None)
    if spelled is not None and not chosen:
        raise InputError(printable(f"there is no fate {fate!r}{suggestion(spelled, FATES)}"))
    audit, plan = access.store.audit, access.whole_plan()
    known = {each.module_id for each in plan.modules}
    if module is not None and module not in known and not audit.count(ChangeFilter(module=module)):
        raise InputError(printable(f"there is no module {module!r}{suggestion(module, known)}"))
    wanted = ChangeFilter(start=since, module=module, fate=chosen)
    return [_change(access, plan, audited) for audited in audit.changes(wanted, -1 if limit is None else limit)]


def roundup_deadline(access: Access, plan: Plan, record: DecisionRecord) -> float | None:
    """When a waiting line goes at the latest, as `every` and the limits now stand. None if there is no such time."""
    store, times = access.store, [math.inf]
    for sink, due in store.waiting.sinks_of(record.event_id, record.cluster).items():
        if due < math.inf:
            rest = Allowance(store, sink, plan.policy, due).rest(record.modules)
            rested = rest.until if rest else due
            hold = plan.limits.hold_at(store.spending, sink, max(rested, access.now()))
            times.append(hold.until if hold else rested)
    return min(times) if min(times) < math.inf else None


def _change(access: Access, plan: Plan, audited: Audited) -> Json:
    record = audited.record
    is_waiting_line = audited.due is not None and audited.fate == "roundup"
    return record.event.to_dict() | {
        "sender": sender_of(record.event),
        "seen_at": audited.seen_at,
        "cluster": record.cluster,
        "modules": list(record.modules),
        "score": record.score,
        "threshold": record.threshold,
        "fate": audited.fate,
        "state": record.state,
        "reason": record.reason,
        "wake_id": record.wake_id,
        "reached": None if audited.reached_at is None else max(audited.reached_at - audited.seen_at, 0),
        "due": roundup_deadline(access, plan, record) if is_waiting_line else audited.due,
        "useful": audited.useful,
    }


def follow_ups(access: Access) -> Json:
    store, modules = access.store, [module.module_id for module in access.whole_plan().modules]
    return {
        "count": store.follow_ups.count(),
        "next": list(map(follow_up, store.follow_ups.upcoming(modules, math.inf, FOLLOW_UPS_LISTED))),
    }


def follow_up(scheduled: Scheduled) -> Json:
    return {
        "module_id": scheduled.followed.module,
        "source": scheduled.event.source,
        "location": scheduled.event.location,
        "title": scheduled.event.title,
        "due": scheduled.follow_up.due,
        "reason": scheduled.reason,
    }


def unreadable_dates(store: Store) -> list[dict[str, str]]:
    """A part of `health` for each module with an item that gets no follow-up, because of how its date is written."""
    latest = {each.followed.module: each for each in reversed(store.follow_ups.undated(100))}
    return [
        {
            "kind": "follow-up",
            "name": module,
            "state": "degraded",
            "detail": printable(f"{each.event.location} gets no follow-up, since {each.follow_up.words}"),
        }
        for module, each in latest.items()
    ]
