"""The Prometheus exposition. Whatever pruning can lower is a gauge, and no label holds a path or an id."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pulse_actors.errors import StoreError
from pulse_actors.store.history import Ratings
from pulse_actors.text import printable
from pulse_actors.web.visit import Visit

_FATES = ("stopped_at_retina", "stopped_at_limbic", "stopped_at_prefrontal", "waiting", "due", "counted", "woke")
_FATES_HELP = (
    "Changes in the history, by what became of them: stopped_at_retina (no module asked), stopped_at_limbic (under "
    "the threshold, and in no roundup), stopped_at_prefrontal (ignored, repeated or gone), waiting, due, counted or "
    "woke (at once or in a roundup)."
)


def exposition(visit: Visit) -> bytes:
    return generate_latest(_Metrics(visit))


@dataclass
class _Metrics(Collector):
    visit: Visit

    def collect(self) -> Iterator[Metric]:
        visit, machinery = self.visit, self.visit.machinery
        yield GaugeMetricFamily("pulse_running", "Whether the daemon is running.", visit.running)
        yield CounterMetricFamily("pulse_changes", "Changes seen, and alerts of pulses.", visit.changes.ever())
        yield CounterMetricFamily("pulse_wakes", "Wakes formed.", visit.wakes.ever())

        funnel = visit.changes.funnel()
        fates = {fate: funnel[fate] for fate in _FATES}
        yield _gauge("pulse_retained_changes", _FATES_HELP, "fate", fates)
        wakes, useful, useless = Ratings.total(visit.wakes.ratings(0).values())
        ratings = {"useful": useful, "useless": useless, "none": wakes - useful - useless}
        yield _gauge("pulse_retained_wakes", "Wakes in the history, by their rating.", "rating", ratings)

        for figure in ("waiting", "refused"):
            sinks = {sink["name"]: sink[figure] for sink in machinery.sinks}
            yield _gauge(f"pulse_sink_{figure}_wakes", f"Undelivered wakes that are {figure}.", "sink", sinks)
        parts = Counter(dict.fromkeys(("ok", "degraded", "down", "stopped"), 0))
        parts.update(part["state"] for part in (*machinery.parts, *machinery.sinks))
        yield _gauge("pulse_parts", "Actors, roots, sinks and other parts, by their health.", "state", parts)

        with contextlib.suppress(StoreError):  # a damaged pulse.json shows as a degraded part
            awaiting = sum(pulse["awaiting_approval"] for pulse in self.visit.client.list_pulses())
            yield GaugeMetricFamily("pulse_awaiting_approval", "Pulses that wait for approval.", awaiting)


def _gauge(name: str, description: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([printable(key)], value)
    return family
