"""The views of the machinery: pulses, the topology, and what every page says of them."""

import contextlib
from typing import Any

from pulse_actors.errors import StoreError
from pulse_actors.plan import Plan
from pulse_actors.web.visit import Visit

Json = dict[str, Any]

_LAYERS = {"retina": "retina", "source": "retina", "cluster": "limbic", "prefrontal": "prefrontal", "sink": "sinks"}
"""By the first word of an actor's name."""
_WATCHED = ("root", "endpoint", "source")


def frame(visit: Visit) -> Json:
    awaiting = 0
    with contextlib.suppress(StoreError):  # the page of pulses reports it
        awaiting = sum(pulse["awaiting_approval"] for pulse in visit.client.list_pulses())
    health = visit.access.store.marks.get("health") if visit.running else None
    return {
        "running": visit.running,
        "awaiting": awaiting,
        "troubles": sum(state != "ok" for _, _, state, _ in health or ()),
        "now": visit.now,
        "zone": visit.access.plan.zone,
    }


def pulses(visit: Visit) -> Json:
    try:
        listed = visit.client.list_pulses()
    except StoreError as error:
        return {"pulses": [], "problem": str(error)}
    return {"pulses": sorted(listed, key=lambda pulse: not pulse["awaiting_approval"]), "problem": None}


def topology(visit: Visit) -> Json:
    status = visit.client.status()
    parts = status["health"] if status["running"] else _stopped(visit.access.plan)
    groups: dict[str, list[Json]] = {name: [] for name in ("watched", *_LAYERS.values(), "others")}
    sinks = {f"sink/{sink['name']}": sink | {"kind": "sink"} for sink in status["sinks"]}
    for part in sorted(parts, key=lambda part: (part["state"] == "ok", part["name"])):
        if part["kind"] != "actor":
            groups["watched" if part["kind"] in _WATCHED else "others"].append(part)
        elif part["name"] not in sinks or part["state"] != "ok":  # a sink's own entry stands for its healthy actor
            groups[_LAYERS.get(part["name"].partition("/")[0], "others")].append(part)
    groups["sinks"] += sinks.values()
    return {"groups": groups, "state_dir": status["state_dir"], "requests_waiting": status["requests_waiting"]}


def _stopped(plan: Plan) -> list[Json]:
    actors = ("retina", *(f"cluster/{cluster.name}" for cluster in plan.clusters), "prefrontal")
    parts = [*(("root", root) for root in plan.roots), *(("actor", name) for name in actors)]
    return [{"kind": kind, "name": name, "state": "stopped", "detail": ""} for kind, name in parts]
