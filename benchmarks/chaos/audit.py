"""Compares what arrived at each source with what each sink was told."""

import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.chaos.traffic import Traffic
from benchmarks.chaos.witness import SINKS, Change, Try, record_of, witnessed
from pulse_actors import PulseClient

CARRIED = 100
"""A wake carries this many of its changes. An agent asks the store for the rest."""
NOTICE = 0.5
"""A file that left less than this many seconds before a wake was handed over may still be named in it."""
PATIENCE = 150
"""An item that has not come this many seconds after the last start is lost."""

COUNTS = {
    "items": "arrived",
    "wakes": "reached the sink",
    "repeats": "tries of a wake after its first, with the same id and body; allowed after a kill",
    "followed": "files told again under a new name, because they moved after a kill had cut their wake short",
}
FAULTS = {
    "lost": "never told in a try that the sink finished",
    "doubled": "told again under another wake id",
    "unwanted": "told, though no such item was relevant",
    "gone": "named after they had been moved or deleted",
    "irregular": "repeats with another body, or with no kill before them",
}


class Finding(NamedTuple):
    source: str
    sink: str
    what: str
    """A key of COUNTS or FAULTS."""
    number: int
    detail: str


class Delivery(NamedTuple):
    """A wake that reached a sink, or the part of a roundup that is for one cluster."""

    wake_id: str
    cluster: str
    changes: list[Change]
    tries: list[Try]
    is_finished: bool
    """Whether the sink got to the end of a try."""
    attempts: int
    """By the daemon's count, which includes those that a kill ended before the sink saw them."""
    was_cut_short: bool


def faults(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.what in FAULTS]


def audit_when_idle(folder: Path, traffic: Sequence[Traffic]) -> list[Finding]:
    """Wait for the running daemon to deliver everything, and then audit."""
    deadline = time.monotonic() + PATIENCE
    with PulseClient.from_toml(folder / "pulse.toml") as client:
        while time.monotonic() < deadline:
            if _is_idle(client):
                findings = audit(folder, traffic)
                if all(finding.what != "lost" for finding in findings) and _is_idle(client):
                    return findings
            time.sleep(0.25)
    return audit(folder, traffic)


def _is_idle(client: PulseClient) -> bool:
    status = client.status()
    waiting = status["requests_waiting"], status["funnel"]["waiting"], status["follow_ups"]["count"]
    return not any((*waiting, *(sink["waiting"] for sink in status["sinks"])))


def audit(folder: Path, traffic: Sequence[Traffic]) -> list[Finding]:
    findings = []
    for sink, deliveries in _deliveries(folder).items():
        for source in traffic:
            own = [delivery for delivery in deliveries if delivery.cluster in source.clusters]
            found = itertools.chain(_check_items(source, own), _check_wakes(source, own))
            findings += (Finding(source.name, sink, what, number, detail) for what, number, detail in found if number)
        known = {cluster for source in traffic for cluster in source.clusters}
        strays = (delivery for delivery in deliveries if delivery.cluster not in known)
        findings += (Finding("no source", sink, "unwanted", 1, f"wake {stray.wake_id}") for stray in strays)
    return findings


def _deliveries(folder: Path) -> dict[str, list[Delivery]]:
    """A sink's own record says what reached it. The store adds the changes that a large wake does not carry."""
    seen = {sink: witnessed(record_of(folder, sink)) for sink in SINKS}
    deliveries: dict[str, list[Delivery]] = {sink: [] for sink in SINKS}
    with PulseClient.from_toml(folder / "pulse.toml") as client:
        stored = {wake["id"]: wake for wake in client.wakes(10**9)}
        for sink in SINKS:
            for wake_id, wake in seen[sink].items():
                record, changes = stored[wake_id], wake.changes
                if record["change_count"] > CARRIED:
                    changes += map(Change.of, client.changes(wake_id)[CARRIED:])
                (own,) = (each for each in record["deliveries"] if each["sink"] == sink)
                was_cut_short = own["attempts"] > 1 or own["state"] == "withdrawn"
                deliveries[sink] += (
                    Delivery(wake_id, cluster, part, wake.tries, wake.is_finished, own["attempts"], was_cut_short)
                    for cluster, part in _by_cluster(record["cluster"], changes).items()
                )
    return deliveries


def _by_cluster(cluster: str | None, changes: list[Change]) -> dict[str | None, list[Change]]:
    """A roundup spans clusters, each of which is named after its one module."""
    parts = defaultdict(list)
    for change in changes:
        for name in change.modules or [cluster]:
            parts[name].append(change)
    return parts


def _check_items(source: Traffic, deliveries: list[Delivery]) -> Iterator[tuple[str, int, str]]:
    """A try that a kill cut short can double an item, but only a finished one saves it from being lost."""
    yield "items", source.sent.total(), ""
    told: dict[tuple[str, str | None], list[tuple[Delivery, Change]]] = defaultdict(list)
    for delivery in deliveries:
        for change in delivery.changes:
            told[delivery.cluster, source.key(change)].append((delivery, change))
    for cluster, key in dict.fromkeys([*itertools.product(source.clusters, source.sent), *told]):
        tellings = told[cluster, key]
        surplus = sum(change.count for _, change in tellings) - source.sent[key]
        detail = f"{key} for {cluster}, in the wakes {[delivery.wake_id for delivery, _ in tellings]}"
        if key not in source.sent:
            yield "unwanted", surplus, detail
        elif surplus > 0:
            yield "followed" if _is_followed(source, tellings) else "doubled", surplus, detail
        if key not in source.deleted:
            finished = sum(change.count for delivery, change in tellings if delivery.is_finished)
            yield "lost", max(source.sent[key] - finished, 0), detail


def _is_followed(source: Traffic, tellings: list[tuple[Delivery, Change]]) -> bool:
    if len(tellings) != 2:
        return False
    (delivery, first), (_, second) = tellings
    return delivery.was_cut_short and first.location in source.left_at and second.location != first.location


def _check_wakes(source: Traffic, deliveries: list[Delivery]) -> Iterator[tuple[str, int, str]]:
    yield "wakes", len(deliveries), ""
    for delivery in deliveries:
        for before, after in itertools.pairwise(delivery.tries):
            is_regular = after.body_hash == before.body_hash and after.process != before.process
            yield "repeats" if is_regular else "irregular", 1, f"wake {delivery.wake_id}"
        if len(delivery.tries) == delivery.attempts:  # Otherwise the time of the first try is not known.
            for change in delivery.changes:
                if source.left_at.get(change.location, math.inf) < delivery.tries[0].at - NOTICE:
                    yield "gone", 1, f"{change.location} in wake {delivery.wake_id}"


def totals(findings: Sequence[Finding]) -> dict[tuple[str, str], Counter[str]]:
    """The sums for each source and sink."""
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for finding in findings:
        sums[finding.source, finding.sink][finding.what] += finding.number
    return sums
