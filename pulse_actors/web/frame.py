"""What every page says about the state of things."""

from typing import Any

from pulse_actors.web.visit import Visit

Json = dict[str, Any]


def frame(visit: Visit) -> Json:
    sinks = visit.machinery.sinks
    failing = [sink for sink in sinks if sink["state"] == "degraded"]
    held = [sink for sink in sinks if sink["hold"] and _is_due(sink, visit.now)]
    faults = [part for part in parts(visit) if part["state"] != "ok"]
    paused_until = visit.machinery.paused_until()
    return {
        "running": visit.running,
        "awaiting": len(_awaiting(visit)),
        "troubles": len(failing) + len(faults),
        "faults": sorted(faults, key=lambda part: part["kind"] != "config"),
        "failing_sinks": failing,
        "paused_until": paused_until if paused_until > visit.now else None,
        "hold": max((sink["hold"] for sink in held), default=None),
        "held_changes": max((sink["backlog"].changes + sink["backlog"].for_roundup for sink in held), default=0),
        "now": visit.now,
        "zone": visit.plan.zone,
    }


def parts(visit: Visit) -> list[Json]:
    """The health of all but the sinks. A pulse that awaits approval is no fault, and has a notice of its own."""
    awaiting = _awaiting(visit)
    found = [part for part in visit.machinery.parts if part["kind"] != "pulse" or part["name"] not in awaiting]
    is_reported = any(part["kind"] == "config" and part["state"] != "ok" for part in found)
    if not is_reported and (problems := visit.client.config_problems()):
        found = [part for part in found if part["kind"] != "config"]
        found.append({"kind": "config", "name": str(visit.plan.path), "state": "down", "detail": "; ".join(problems)})
    return found


def _awaiting(visit: Visit) -> set[str]:
    return {pulse["id"] for pulse in visit.pulses or () if pulse["awaiting_approval"]}


def _is_due(sink: Json, now: float) -> bool:
    """Whether anything would go to the sink now, but for a limit."""
    backlog = sink["backlog"]
    return bool(backlog.wakes or backlog.changes or (backlog.for_roundup and backlog.roundup_due <= now))
