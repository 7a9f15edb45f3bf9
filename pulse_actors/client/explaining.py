"""What became of a change, and why."""

import contextlib
import dataclasses
import os
from datetime import datetime
from typing import Any

from pulse_actors.client import auditing, reports
from pulse_actors.client.access import Access
from pulse_actors.client.forecast import forecast
from pulse_actors.client.locations import event_at, why_unseen, why_unwatched
from pulse_actors.delivery.allowance import Allowance
from pulse_actors.errors import StoreError
from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import SignalEvent
from pulse_actors.plan import Plan
from pulse_actors.store.decisions import State
from pulse_actors.store.history import DecisionRecord

LAYERS: dict[State, str] = {"pending": "limbic", "below": "limbic", "failed": "limbic", "woke": "sinks"}
"""Where a change in each state has got to. In all other states it is at the prefrontal layer."""
_SUMMARIES: dict[State, str] = {
    "pending": "waits to be scored",
    "below": "stopped at the limbic layer, below the threshold",
    "due": "waits for its follow-up",
    "ignored": "was ignored by a rule",
    "failed": "was set aside; `pulse-actors retry` tries it again",
}
_PLAIN = {
    "stops at the retina": "a change here is not scored",
    "stopped at the limbic layer, below": "did not wake the agent, since it scored below",
    "stopped at the prefrontal layer": "was left out",
}
_WAYS_OUT = {"change": ", and will go out in a digest", "roundup": ", and will go out in a roundup"}
_SNAGS = {
    "unrouted": "there is none yet",
    "pending": "it waits for {}",
    "refused": "{} refused it",
    "withdrawn": "it went out of date before {} took it",
    "discarded": "it was discarded for {}",
}


def plainly(text: str) -> str:
    """A `summary` or a `note` for people. The JSON keeps the layers' names, since programs may match on them."""
    for inner, plain in _PLAIN.items():
        if text.startswith(inner):
            return plain + text.removeprefix(inner)
    return text


def why(access: Access, location: str | os.PathLike[str]) -> dict[str, Any]:
    plan = access.whole_plan()
    event_id, event = event_at(access, plan, location)
    past = _verdicts(access, event_id, event)
    again = event if event_id is None else _as_if_now(access, plan, event)
    stopped = why_unwatched(plan, event) or _written_by_pulse(access, plan, event.location)
    unseen = None if event_id else why_unseen(access, plan, location)
    watching = () if stopped or unseen else plan.matcher.clusters(again)
    note = unseen or (stopped and f"stops at the retina: {stopped}")
    if source := plan.built_in_sources.get(event.source):
        note = note or source.actor.remark(source.options, access.store, event, seen=bool(event_id))
    if not (note or past):
        note = "no module watched it at the time" if event_id else "no change has been seen here"
        if event_id and event.quiet:
            note = "it has gone" if event.delta_type == "deleted" else "its source knew it already, so it was no news"
    return {
        "location": os.fspath(location) if unseen else event.location,
        "change": event.to_dict() if event_id else None,
        "note": note,
        "verdicts": [describe(verdict, access) for verdict in past],
        "follow_ups": list(map(auditing.follow_up, access.store.follow_ups.at(event.location))),
        "forecast": [_forecast(access, cluster, again) for cluster in plan.clusters if cluster.name in watching],
    }


def _verdicts(access: Access, event_id: int | None, event: SignalEvent) -> list[DecisionRecord]:
    """A quiet event has none of its own, unless it set a date. Those on the item's last news then stand."""
    history = access.store.history
    verdicts = history.verdicts_on(event_id) if event_id else []
    if event.quiet and not verdicts and (news := access.store.journal.latest_news(event.source, event.location)):
        return history.verdicts_on(news)
    return verdicts


def describe(verdict: DecisionRecord, access: Access) -> dict[str, Any]:
    """One cluster's verdict on a change, with a `summary` in words."""
    state, summary, reason = _progress(verdict, access)
    return verdict.event.to_dict() | {
        "cluster": verdict.cluster or None,
        "modules": list(verdict.modules),
        "state": state,
        "in_roundup": verdict.lane == "roundup",
        "layer": LAYERS.get(verdict.state, "prefrontal"),
        "summary": summary,
        "score": verdict.score,
        "threshold": verdict.threshold,
        "reason": reason,
        "factors": list(map(str, verdict.factors)),
        "wake_id": verdict.wake_id,
    }


def _progress(verdict: DecisionRecord, access: Access) -> tuple[str, str, str]:
    """The change's state, a summary in words, and the reason. What delays an accepted change is worked out now."""
    sinks, reason = access.store.waiting.sinks_of(verdict.event_id, verdict.cluster), verdict.reason
    if verdict.state == "woke":
        rest = f"; it still waits for {', '.join(sinks)}" if sinks else ""
        return "woke", _fate_of_wake(verdict, access) + rest, reason
    if verdict.state == "counted":
        return "counted", f"was only counted in wake {verdict.wake_id}, which had no room to show it", reason
    if verdict.state == "moved" and verdict.wake_id:
        return "moved", f"has a new name; it {_fate_of_wake(verdict, access)}", reason
    if verdict.state == "merged" and verdict.wake_id:
        return "merged", f"is covered by a later change, which {_fate_of_wake(verdict, access)}", reason
    if verdict.state in ("batching", "waiting"):
        return _delay(verdict, sinks, access)
    return verdict.state, _SUMMARIES.get(verdict.state, "stopped at the prefrontal layer"), reason


def _delay(verdict: DecisionRecord, sinks: dict[str, float], access: Access) -> tuple[str, str, str]:
    store, plan, now, reason = access.store, access.whole_plan(), access.now(), verdict.reason
    due = min(sinks.values(), default=0)
    if verdict.lane == "roundup" and (due > now or not sinks):
        deadline = auditing.roundup_deadline(access, plan, verdict)
        when = f", which comes by {_clock(deadline, access)}" if deadline else ""
        return "waiting", f"waits for the next roundup{when}", reason
    if due > now:
        return "cooling", f"waits until {_clock(due, access)}, when its cooldown ends", reason
    shares = (Allowance(store, sink, plan.policy, now).hold(verdict.lane, verdict.modules) for sink in sinks)
    limit = reports.hold(access, sinks or access.sink_names(), urgent=verdict.lane == "urgent")
    if not limit and (share := max(filter(None, shares), default=None)):
        return "held", f"is held back until {_clock(share.until, access)}", share.reason
    if limit:
        return "held", "is held back" + _WAYS_OUT.get(verdict.lane, ""), limit.reason
    return verdict.state, f"waits until {' or '.join(sinks)} is free" if sinks else "is about to wake the agent", reason


def _clock(moment: float, access: Access) -> str:
    """The time of day, with its date unless that is today's."""
    then, now = (datetime.fromtimestamp(at, access.plan.zone) for at in (moment, access.now()))
    return f"{then:%H:%M:%S}" if then.date() == now.date() else f"{then:%Y-%m-%d %H:%M}"


def _written_by_pulse(access: Access, plan: Plan, location: str) -> str | None:
    with contextlib.suppress(StoreError):  # which `status` reports
        for pulse in (book := access.book()).list():
            is_log = pulse["type"] == "log" and pulse["state"] != "invalid" and pulse["origin"] != "agent"
            if is_log and plan.locate(book.runner.logs.path_for(pulse["instruction"], by_agent=False)) == location:
                return f"the pulse {pulse['id']} writes to it"
    return None


def _fate_of_wake(verdict: DecisionRecord, access: Access) -> str:
    wake_id = verdict.wake_id
    deliveries = access.store.history.deliveries(wake_id)
    snags = "; ".join(_SNAGS[each.state].format(each.sink) for each in deliveries if each.state in _SNAGS)
    if wake_id and all(each.state in _SNAGS for each in deliveries):
        return f"is in wake {wake_id}, which no sink has taken: {snags or 'its route names none'}"
    deed = "reached the agent in a roundup" if verdict.lane == "roundup" else "woke the agent"
    return f"{deed} (wake {wake_id})" + (snags and f", but {snags}")


def _as_if_now(access: Access, plan: Plan, event: SignalEvent) -> SignalEvent:
    if plan.matcher.traits(event).momentary:
        return event_at(access, plan, event.location, to_teach=True)[1]
    return dataclasses.replace(event, timestamp=access.now(), quiet=False)


def _forecast(access: Access, cluster: Cluster, event: SignalEvent) -> dict[str, Any]:
    from pulse_actors.limbic.model import ClusterModel

    window = access.store.journal.window(cluster.name, cluster.window_for(event), event)
    return forecast(cluster, ClusterModel.load(cluster, access.training), [window])[0].to_dict()
