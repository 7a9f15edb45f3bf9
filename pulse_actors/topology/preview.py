"""What the sources hold now, judged as the daemon would judge it. Nothing is stored, and no input is used up."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pulse_actors.actors.plugins import Plugin
from pulse_actors.client.access import Access
from pulse_actors.client.forecast import forecast
from pulse_actors.errors import InputError, SecretError
from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.messages import SignalEvent
from pulse_actors.plan import Plan, wire
from pulse_actors.plan.wiring import Additions
from pulse_actors.retina.standalone import run_sources
from pulse_actors.sources.base import Sampling, SourceActor, traits_of
from pulse_actors.sources.intake import with_words_masked
from pulse_actors.store import Store
from pulse_actors.store.audit import FATES
from pulse_actors.store.state import TRAINING_FILE
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import printable, suggestion
from pulse_actors.topology.dry import sink_files, without_sinks

Row = dict[str, Any]

_NO_NEWS = {"would_wake": False, "urgent": False, "question": None, "fate": "left_out", "reason": "it is no news"}


@dataclass
class Preview:
    rows: list[Row] = field(default_factory=list)
    """An item has a row for the cluster that takes it furthest, and for any other where it wakes or is due."""
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The errors of the sources and pages that could not be read. The daemon would count each as an outage."""


def preview(plan: Plan, only: str | None, size: int) -> Preview:
    """The newest `size` items of each source, or of just one, newest first."""
    names = list(
        dict.fromkeys(
            [*(name for module in plan.modules for name in module.priors), *plan.sources, *plan.source_priors]
        )
    )
    if only and only not in names:
        module = next((module for module in plan.modules if module.module_id == only), None)
        hint = f"; that module watches {', '.join(module.priors)}" if module else suggestion(only, names)
        raise InputError(printable(f"there is no source {only!r} in this config{hint}"))
    names = [only] if only else names
    wanted = replace(without_sinks(plan), sources={name: plan.sources[name] for name in names if name in plan.sources})
    wiring = wire(wanted, Additions(unwatched=sink_files(plan)))
    plan = wiring.plan
    result, events = Preview(), list[SignalEvent]()
    with _state(plan) as (store, training), contextlib.closing(Store(None)) as scratch:
        for name in names:
            if not any(name in module.priors for module in plan.modules):
                result.warnings.append(f"{name} is left out: no module lists it under sources")
                continue
            if plan.matcher.traits_of(name).momentary:
                if only:
                    result.warnings.append(f"{name} is left out: its events are moments, which can't be looked at")
                continue
            if (source := plan.built_in_for(name) or wiring.sources.get(name)) and _can_be_looked_at(source):
                found = _sample(plan, source, size + 1, result, scratch)
            else:
                found = store.journal.latest_of(name, size + 1)
                instead = "these are the items that it has reported" if found else "it has reported nothing yet"
                result.warnings.append(f"{name} can't be looked at beforehand, and {instead}")
            if len(found) > size:
                result.warnings.append(f"{name} has more; these are its newest {size:,}, and -n shows more")
            events += reversed(found[-size:])
        result.rows += _judged(plan, events, store, training, scratch)
    result.warnings += _absent_features(plan, events)
    return result


def _can_be_looked_at(source: Plugin[SourceActor]) -> bool:
    """A look must not run a program, open a port or use up input. Of memory, Pulse only hears the writes."""
    return traits_of(source).read_only and source.name != "memory"


def _absent_features(plan: Plan, events: list[SignalEvent]) -> Iterator[str]:
    """A rule with a misspelled feature is valid, and never matches. Only the items can show that."""
    present: dict[str, set[str]] = {}
    for event in events:
        present.setdefault(event.source, set()).update(event.features)
    for module in plan.modules:
        for number, rule in enumerate(module.rules, 1):
            sources = [prior.source or name for name, prior in module.priors.items() if rule.applies_to(name)]
            if not present.keys() >= {*sources}:  # A source that has shown no item may well have the feature.
                continue
            known = {name for source in sources for name in present[source]}
            for name in sorted(rule.tested_features - known):
                lacking = f"rule {number} of {module.module_id} tests the feature {name!r}, which no item here has"
                yield lacking + suggestion(name, known)


def _sample(plan: Plan, source: Plugin[SourceActor], size: int, result: Preview, scratch: Store) -> list[SignalEvent]:
    """The source's newest items, oldest first. What goes wrong is noted in `result`."""

    def warn(problem: str) -> None:
        result.warnings.append(f"{source.name}: {source.secrets.hide(problem)}")

    def fail(problem: str) -> None:
        result.failures.append(f"{source.name}: {source.secrets.hide(problem)}")

    def is_watched(event: SignalEvent) -> bool:
        return bool(plan.matcher.clusters(event))

    sampling = Sampling(size, time.time(), is_watched, warn, fail, threading.Event(), source.secrets)
    newest: deque[SignalEvent] = deque(maxlen=size)
    try:
        if (listed := source.actor.sample_items(source.current().options, sampling)) is not None:
            newest.extend(listed)
            return [with_words_masked(event, source.secrets) for event in newest]
    except SecretError as error:
        fail(str(error))
        return []
    finally:
        sampling.stopping.set()
    from_the_start = replace(source, options=source.options.model_copy(update={"backfill": True}))
    supervisor = run_sources([from_the_start], scratch, newest.append, sample=size, matcher=plan.matcher)
    try:
        for kind, name, state, detail in supervisor.runtime.health.snapshot():
            if state != "ok":
                (fail if kind == "actor" or name in scratch.sightings.failing() else warn)(detail)
    finally:
        supervisor.stop()
    # Where items change and go, the journal says how each stands at the end of the poll.
    return scratch.journal.latest_of(source.name, size) if traits_of(source).stateful else list(newest)


def _judged(
    plan: Plan, events: list[SignalEvent], store: Store, training: TrainingStore, scratch: Store
) -> Iterator[Row]:
    rows: list[list[Row]] = [[] for _ in events]
    watching = [plan.matcher.clusters(event) for event in events]
    for cluster in plan.clusters:
        if not (numbers := [number for number, names in enumerate(watching) if cluster.name in names]):
            continue
        recent = store.journal.recent(cluster.name, cluster.window - 1)
        forecasts = forecast(cluster, _model(cluster, training, scratch), [(*recent, events[n]) for n in numbers])
        for number, each in zip(numbers, forecasts, strict=True):
            is_old = events[number].quiet and each.fate != "due"
            rows[number].append(events[number].to_dict() | each.to_dict() | (_NO_NEWS if is_old else {}))
    for verdicts in rows:
        yield from _telling(verdicts)


def _model(cluster: Cluster, training: TrainingStore, scratch: Store) -> ClusterModel:
    """Before the first start, it has learned what a source has just taught it, as it would at that start."""
    if scratch.requests.oldest("labels") and not training.label_count(cluster.name):
        from pulse_actors.learning.learner import model_after_labels

        return model_after_labels(cluster, scratch, training)
    return ClusterModel.load(cluster, training)


def _telling(verdicts: list[Row]) -> Iterable[Row]:
    ranked = sorted(verdicts, key=lambda row: (FATES.index(row["fate"]), -row["score"]))
    return [row for place, row in enumerate(ranked) if place == 0 or row["fate"] in ("at_once", "due")]


@contextlib.contextmanager
def _state(plan: Plan) -> Iterator[tuple[Store, TrainingStore]]:
    """The history and what was learned. If the daemon has never run, they are empty, and no folder is made."""
    if (plan.state_dir / TRAINING_FILE).exists():
        with contextlib.closing(Access(plan)) as access:
            yield access.store, access.training
    else:
        with contextlib.closing(Store(None)) as store, contextlib.closing(TrainingStore(None)) as training:
            yield store, training
