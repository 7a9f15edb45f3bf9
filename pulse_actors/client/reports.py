"""The state of things, as plain JSON."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from operator import itemgetter
from typing import Any

from pulse_actors.actors.health import DISK
from pulse_actors.client import auditing
from pulse_actors.client.access import Access
from pulse_actors.delivery.allowance import Allowance
from pulse_actors.errors import StoreError
from pulse_actors.limits import DAY, Hold
from pulse_actors.plan import watching
from pulse_actors.sources.web.prior import page_name
from pulse_actors.store import Store
from pulse_actors.store.history import WakeRecord
from pulse_actors.store.state import looks_full
from pulse_actors.store.waiting import NoSink
from pulse_actors.text import count, printable, span

HEARTBEAT = 30 * 60
_HANGING = 60.0


def status(access: Access) -> dict[str, Any]:
    store, running = access.store, access.is_running()
    sinks = sink_states(access, running)
    held = hold(access, [sink["name"] for sink in sinks])
    report = {
        "running": running,
        "state_dir": str(access.plan.state_dir),
        "health": health(access, running),
        "sinks": [sink | {"delayed": _delayed(access, sink["name"])} for sink in sinks],
        "sources": list(sources(access)),
        "funnel": funnel(store),
        "roundups": store.audit.roundups()._asdict(),
        "follow_ups": auditing.follow_ups(access),
        "held": held and {"until": held.until if held.until < math.inf else None, "reason": held.reason},
        "spending": spending(access),
        "held_back": held_back(access),
        "requests_waiting": store.requests.count(),
    }
    return report | {"problems": list(_problems(report, access))}


def _problems(report: dict[str, Any], access: Access) -> Iterator[str]:
    """All that is wrong, a line each. A pause, quiet hours and the hourly cap are Pulse at work."""
    if not report["running"]:
        yield "the daemon is not running"
    for part in (*report["health"], *({"kind": "sink"} | sink for sink in report["sinks"])):
        if part["state"] not in ("ok", "stopped"):
            yield f"{part['kind']} {part['name']}: {part['detail']}"
    strict = hold(access, [sink["name"] for sink in report["sinks"]], urgent=True)
    if strict and access.store.spending.paused_until() <= access.now():
        yield f"wakes are held back: {strict.reason}"


def health(access: Access, running: bool) -> list[dict[str, Any]]:
    """The state of every part but the sinks."""
    store = access.store
    parts = [
        dict(zip(("kind", "name", "state", "detail"), part, strict=True)) for part in store.marks.get("health") or ()
    ]
    parts = parts if running else list(_pulse_faults(access))
    if looks_full(access.plan.state_dir, running=running):  # The daemon can't save that in the store.
        detail = f"the disk of {access.plan.state_dir} is full or failing; work resumes when there is room"
        parts = [part for part in parts if (part["kind"], part["name"]) != DISK]
        parts.append({"kind": DISK[0], "name": DISK[1], "state": "degraded", "detail": printable(detail)})
    if not any(part["kind"] == "message" for part in parts) and (failed := store.history.set_aside()):
        detail = f"{count(failed, 'change')} crashed an actor; `pulse-actors retry` tries again"
        parts.append({"kind": "message", "name": "set aside", "state": "degraded", "detail": detail})
    return [part for part in parts if part["kind"] != "sink"] + auditing.unreadable_dates(store)


def held_back(access: Access) -> list[dict[str, Any]]:
    """The kinds of change that the config calls relevant and learning holds back. The last to be seen comes first."""
    kinds = [
        {"cluster": cluster.name, **held._asdict(), "location": event.location, "title": event.title}
        for cluster in access.whole_plan().clusters
        for held in access.store.held_back.of(cluster.name).values()
        if (event := access.store.journal.event(held.last_event_id))
    ]
    return sorted(kinds, key=itemgetter("last_event_id"), reverse=True)


def funnel(store: Store, since: float = 0) -> dict[str, int]:
    """Each change counts once, by the furthest that any cluster took it. Those that `woke` include roundups' lines."""
    fates, below = store.audit.fates(since), store.audit.count_below(since)
    lines_waiting = store.audit.count_lines_waiting(since)
    in_roundups = fates["roundup"] - lines_waiting
    unwatched = store.history.unwatched(since)
    return {
        "seen": unwatched + sum(fates.values()),
        "stopped_at_retina": unwatched,
        "stopped_at_limbic": below,
        "stopped_at_prefrontal": fates["left_out"] - below + fates["ignored"] + fates["merged"],
        "waiting": fates["waiting"] + lines_waiting,
        "due": fates["due"],
        "counted": fates["counted"],
        "at_once": fates["at_once"],
        "in_roundups": in_roundups,
        "woke": fates["at_once"] + in_roundups,
        "wakes": sum(store.history.wake_kinds(since).values()),
    }


def wake(record: WakeRecord) -> dict[str, Any]:
    """The wake's own JSON, and what became of it."""
    return record.question.to_dict() | {
        "withdrawn": record.withdrawn,
        "acted": record.acted,
        "useful": record.useful,
        "reply": record.reply,
        "deliveries": [asdict(delivery) for delivery in record.deliveries],
    }


def hold(access: Access, sinks: Iterable[str], *, urgent: bool = False) -> Hold | None:
    """The longest of the limits that a wake for any of these sinks would wait for now."""
    limits, spending = access.whole_plan().limits, access.store.spending
    holds = (limits.hold_at(spending, sink, access.now(), urgent=urgent) for sink in sinks or [NoSink.YET])
    return max(filter(None, holds), default=None)


def _delayed(access: Access, sink: str) -> list[dict[str, Any]]:
    """The modules whose changes are due, and wait for their `every` or for their share of a cap."""
    store, now = access.store, access.now()
    allowance = Allowance(store, sink, access.whole_plan().policy, now)
    holds = {batch.modules[0]: allowance.hold(batch.lane, batch.modules) for batch in store.waiting.batches(sink, now)}
    return [{"module_id": name, "until": each.until, "reason": each.reason} for name, each in holds.items() if each]


def spending(access: Access) -> dict[str, Any]:
    """What outcomes have reported in dollars, beside what a heartbeat would have cost while Pulse was running."""
    store, now, running = access.store, access.now(), access.is_running()
    plan = access.whole_plan()
    today = datetime.fromtimestamp(now, plan.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    measured = store.spending.spent(now - 31 * DAY)
    turn = measured.dollars / measured.runs if measured.runs else None
    report: dict[str, Any] = {"turn_usd": turn, "max_cost_per_day": plan.prefrontal.max_cost_per_day}
    for name, start in (("today", today.timestamp()), ("month", today.replace(day=1).timestamp())):
        beats = int(store.uptime.seconds(start, now, running=running) // HEARTBEAT)
        report[f"{name}_usd"] = round(store.spending.spent(start).dollars, 6)
        report[f"heartbeat_{name}_usd"] = None if turn is None else round(beats * turn, 6)
    return report


def sources(access: Access) -> Iterator[dict[str, Any]]:
    """Each source and watched page, with its times as seconds since 1970. They stay known while the daemon is down."""
    plan, store = access.whole_plan(), access.store
    urls = {page_name(endpoint): endpoint.url for module in plan.modules for endpoint in module.endpoints}
    for name, (kind, _) in sorted(watching.watched(plan).items()):
        look = store.sightings.look(name)
        change = store.journal.latest_at(urls[name]) if name in urls else None
        yield {
            "name": printable(name),
            "kind": kind,
            "last_look": look and look.at,
            "last_item": change[1].timestamp if change else store.sightings.last_item(name),
            "failing_since": look and look.failing_since,
            "problem": look and look.problem,
        }


def _pulse_faults(access: Access) -> Iterator[dict[str, str]]:
    """What the daemon would report, if it were running."""
    try:
        faults = [
            ("pulse", p["id"], f"is not valid: {p['problem']}") for p in access.book().list() if p["state"] == "invalid"
        ]
    except StoreError as error:
        faults = [("pulses", "pulse.json", str(error))]
    for kind, name, detail in faults:
        yield {"kind": kind, "name": printable(str(name)), "state": "degraded", "detail": printable(detail)}


def sink_states(access: Access, running: bool) -> list[dict[str, Any]]:
    parts = access.store.marks.get("health") if running else None
    live = {name: "" if state == "ok" else detail for kind, name, state, detail in parts or () if kind == "sink"}
    backlog = access.store.history.backlog()
    configured = set(live) if running else access.sink_names()
    sinks = []
    for name in sorted({*configured, *access.store.waiting.sinks(), *(row[0] for row in backlog)} - {NoSink.WANTED}):
        rows: dict[str, Any] = {row[1]: row[2:] for row in backlog if row[0] == name}
        waiting = sum(rows[state][0] for state in rows.keys() & {"unrouted", "pending", "sending", "claimed"})
        waiting += access.store.waiting.wakes_to_come(name, access.now())
        refused = rows["refused"][0] if "refused" in rows else 0
        troubles = [live[name]] if live.get(name) else []
        if running and not troubles and "pending" in rows and rows["pending"][1]:
            troubles.append(rows["pending"][1])
        if name == NoSink.YET:
            troubles.append("there is no sink yet; the first one will get these wakes")
        elif name not in configured:
            troubles.append("it is no longer configured; its wakes are kept until it is again or you `discard` them")
        if running and "sending" in rows and (busy := access.now() - rows["sending"][2]) > _HANGING:
            troubles.append(f"it has been delivering one wake for {span(busy)}")
        if refused:
            troubles = [trouble for trouble in troubles if trouble not in rows["refused"][1]]
            troubles.append(f"{count(refused, 'wake')} refused ({rows['refused'][1]}); `pulse-actors retry` resends")
        state = "degraded" if troubles else "ok" if running else "stopped"
        sinks.append(
            {"name": name, "state": state, "detail": "; ".join(troubles), "waiting": waiting, "refused": refused}
        )
    return sinks
