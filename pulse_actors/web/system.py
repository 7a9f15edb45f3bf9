"""The views of the machinery: what waits for each sink, the pulses, and the health of every part."""

from collections.abc import Sequence
from typing import Any

from pulse_actors.autonomic import Pulse
from pulse_actors.errors import StoreError
from pulse_actors.web import frame
from pulse_actors.web.visit import LISTED, Slice, Visit

Json = dict[str, Any]

_SOURCES = ("endpoint", "root", "source")


def waiting(visit: Visit) -> Json:
    """Every list is paged together, so that one link leads on."""
    machinery, offset = visit.machinery, visit.number("offset")
    pages: list[Slice[Any]] = []

    def paged(found: list[Any]) -> Sequence[Any]:
        pages.append(Slice.of(found, offset, LISTED))
        return pages[-1].items

    sinks = []
    for sink in machinery.sinks:
        wakes = map(visit.wakes.card, paged(machinery.undelivered(sink["name"], offset, LISTED + 1)))
        changes = paged(machinery.waiting_changes(sink["name"], offset, LISTED + 1))
        sinks.append(sink | {"wakes": list(wakes), "changes": changes})
    return {
        "sinks": sinks,
        "follow_ups": paged(machinery.follow_ups(offset, LISTED + 1)),
        "page": max(pages, key=lambda page: page.next is not None),
        "limits": machinery.limits(),
    }


def pulses(visit: Visit) -> Json:
    """Those that need approval come first, newest first. Giving it moves none of them."""
    try:
        listed = visit.client.list_pulses()
    except StoreError as error:
        return {"pulses": [], "problem": str(error)}
    for pulse in listed:
        pulse["time_limit"] = None if pulse.get("problem") else Pulse.model_construct(**pulse).time_limit
    free = visit.plan.autonomic.agent_may
    vetted = [pulse for pulse in listed if pulse["origin"] == "agent" and pulse["type"] not in free]
    return {"pulses": [*reversed(vetted), *(pulse for pulse in listed if pulse not in vetted)], "problem": None}


def health(visit: Visit) -> Json:
    parts = sorted(frame.parts(visit), key=lambda part: (part["state"] == "ok", part["name"]))
    live = {part["name"]: part for part in parts if part["kind"] in _SOURCES}
    sources = [_source(source, live.pop(source["name"], None), visit) for source in visit.machinery.sources()]
    return {
        "sources": sorted(sources, key=lambda source: source["state"] == "ok"),
        "sinks": visit.machinery.sinks,
        "inner": [*live.values(), *(part for part in parts if part["kind"] not in _SOURCES)],
        "state_dir": str(visit.plan.state_dir),
        "requests_waiting": visit.machinery.requests_waiting(),
    }


def _source(source: Json, live: Json | None, visit: Visit) -> Json:
    """A source or a page, with its health. One that only `emit` feeds has no part that could fail."""
    state = live["state"] if live else "ok" if visit.running else "stopped"
    return source | {"state": state, "detail": (live and live["detail"]) or source["problem"]}
