"""A plan with its plugins loaded and its routes checked: all that a topology needs."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pulse_actors.actors import plugins
from pulse_actors.actors.plugins import P, Plugin
from pulse_actors.content.documents import MEDIA_TYPES, MISSING_EXTRA, can_read_documents
from pulse_actors.errors import ConfigError, SecretError, collected
from pulse_actors.fingerprints import PRIORS, Fingerprint
from pulse_actors.notify.options import missing_extra
from pulse_actors.plan.model import Plan
from pulse_actors.plan.tables import TablePrior
from pulse_actors.sinks import SinkActor
from pulse_actors.sources.base import SourceActor, traits_of
from pulse_actors.text import suggestion


@dataclass(frozen=True)
class Additions:
    """What a host has added in code. It outlasts any edit of the file."""

    modules: Mapping[str, Fingerprint] = field(default_factory=dict)
    sinks: Mapping[str, Plugin[SinkActor]] = field(default_factory=dict)
    listeners: Mapping[str, Plugin[SinkActor]] = field(default_factory=dict)
    """Sinks that get every wake, whatever the routing."""
    sources: Mapping[str, Plugin[SourceActor]] = field(default_factory=dict)
    source_priors: Mapping[str, TablePrior] = field(default_factory=dict)
    unwatched: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Wiring:
    plan: Plan
    sinks: Mapping[str, Plugin[SinkActor]]
    sources: Mapping[str, Plugin[SourceActor]]
    added: Additions

    def warnings(self) -> Iterator[str]:
        """What is allowed, but is unlikely to do what its author wants."""
        yield from self.plan.prefrontal.warnings()
        plan = self.plan
        if not plan.modules and not plan.pulses:
            yield "there is no module and no pulse, so nothing is watched"
        if (quiet := plan.prefrontal.quiet_hours) and quiet[0] == quiet[1]:
            yield "quiet_hours last all day, so every change waits until they are edited"
        for cluster in plan.clusters:
            for module in cluster.modules:
                if (threshold := cluster.threshold_of(module)) > PRIORS["relevant"]:
                    yield (
                        f"module {module.module_id}: its threshold of {threshold:g} is above the "
                        f"{PRIORS['relevant']:g} that a relevant change scores, so it never wakes until it is taught to"
                    )
        read = (files for module in plan.modules if module.reads for files in module.file_priors)
        if any(MEDIA_TYPES.keys() & files.relevant_extensions for files in read) and not can_read_documents():
            yield MISSING_EXTRA
        for module in plan.modules:
            if last := next((number for number, rule in enumerate(module.rules[:-1], 1) if rule.takes_all), 0):
                yield f"module {module.module_id}: rule {last} has no conditions, so the rules after it never apply"
            if module.rules_read and not module.reads:
                yield f"module {module.module_id}: a rule needs the text of what it watches, but read is false"
        names = {cluster.name for cluster in plan.clusters}
        for name in sorted(plan.cluster_options.keys() - names):
            yield f"clusters.{name}: no module is in this cluster{suggestion(name, names)}"
        yield from self._unlisted_sources()
        yield from self._misspelled_sources()
        yield from self._misspelled_features()

    def _unlisted_sources(self) -> Iterator[str]:
        listed = {name for module in self.plan.modules for name in module.listed_sources}
        for name in (*self.sources, *self.plan.source_priors):
            # A user's own class may give its events any source, so it needn't be listed under its table's name.
            is_users = name in self.sources and not self.sources[name].actor.__module__.startswith("pulse_actors.")
            if name not in listed and not (is_users and listed):
                yield f"sources.{name}: no module lists it under sources"

    def _misspelled_sources(self) -> Iterator[str]:
        """A name without a table is valid, since `emit` may report under it."""
        declared = {*self.sources, *self.plan.source_priors}
        for module in self.plan.modules:
            for name in sorted({*module.listed_sources} - declared):
                for near in difflib.get_close_matches(name, declared, n=1):
                    yield f"module {module.module_id}: no table declares the source {name!r}; did you mean {near!r}?"

    def _misspelled_features(self) -> Iterator[str]:
        """A rule with such a feature never matches. Items have other features besides those that a table picks."""
        for module in self.plan.modules:
            tables = (self.plan.sources.get(name, {}) for name in module.listed_sources)
            picked = {name for table in tables if isinstance(table.get("features"), dict) for name in table["features"]}
            for number, rule in enumerate(module.rules, 1):
                for name in sorted(rule.tested_features - picked):
                    for near in difflib.get_close_matches(name, picked, n=1):
                        tests = f"module {module.module_id}: rule {number} tests the feature {name!r}"
                        yield f"{tests}, which its source doesn't pick; did you mean {near!r}?"


def wire(plan: Plan, added: Additions | None = None) -> Wiring:
    """Raises one ConfigError for every plugin that can't load and every route to no sink."""
    added = added or Additions()
    problems: list[str] = []
    tables = plan.sinks
    if plan.path and not (tables or added.sinks or added.listeners):
        tables = {"console": {"type": "console"}}
    sinks = _load(SinkActor, "sinks", tables, added.sinks, plan, problems)
    problems += [
        f"{plan.where}sources.{name}.type: set this up under a module's signal_priors.{table['type']}"
        for name, table in plan.sources.items()
        if table.get("type") in ("memory", "time")
    ]
    configured = {
        name: table
        for name, table in plan.sources.items()
        if table.get("type") not in ("memory", "time") and name not in added.source_priors
    }
    source_priors = {name: prior for name, prior in plan.source_priors.items() if name not in added.sources}
    sources = _load(SourceActor, "sources", configured, added.sources, plan, problems)
    known = {*tables, *added.sinks}
    routes = {f"clusters.{name}": options.sinks for name, options in plan.cluster_options.items()}
    routes |= {f"modules.{m.module_id}": m.sinks for m in plan.with_modules(added.modules.values()).declared}
    routes |= {f"pulses.{pulse.id}": pulse.sinks for pulse in plan.pulses}
    for key, route in routes.items():
        problems += [
            f"{plan.where}{key}.sinks: there is no sink {name!r}{suggestion(name, known)}"
            for name in route or ()
            if name not in known
        ]
    problems += [f"{plan.where}sinks.{name}: this name is reserved" for name in known & added.listeners.keys()]
    problems += _unset_variables(plan)
    problems += [f"{plan.where}notify.urls: {problem}" for problem in missing_extra(plan.notify)]
    whole = replace(
        plan.with_modules(added.modules.values()),
        source_priors=source_priors | dict(added.source_priors),
        traits={name: traits_of(source) for name, source in sources.items()},
        own_files=(*added.unwatched, *(path for sink in sinks.values() for path in sink.files)),
    )
    if whole.locate(plan.state_dir) in whole.roots:
        problems.append(f"{plan.where}state_dir: it is also a watched folder; choose a folder inside it, or elsewhere")
    if problems:
        raise ConfigError(problems)
    # What a program prints, or a server answers, can hold any other part's secret.
    secrets = [sink.secrets for sink in sinks.values()] + [source.secrets for source in sources.values()]
    for own in secrets:
        whole.secrets.include(own)
    for own in secrets:
        own.include(whole.secrets)
    return Wiring(whole, sinks, sources, added)


def _unset_variables(plan: Plan) -> Iterator[str]:
    """In the addresses that no plugin holds."""
    urls = [(f"pulses.{pulse.id}.instruction", pulse.instruction) for pulse in plan.pulses if pulse.type == "webhook"]
    urls += [("notify.urls", url) for url in plan.notify.urls]
    for key, url in urls:
        try:
            plan.secrets.expand_environment(url)
        except SecretError as error:
            yield f"{plan.where}{key}: {error}"


def _load(
    kind: type[P],
    key: str,
    tables: Mapping[str, Mapping[str, Any]],
    added: Mapping[str, Plugin[P]],
    plan: Plan,
    problems: list[str],
) -> dict[str, Plugin[P]]:
    """One added in code takes the place of a table with its name."""
    loaded = {}
    for name, table in tables.items():
        if name not in added:
            with collected(problems):
                where = f"{plan.where}{key}.{name}"
                loaded[name] = plugins.load(kind, name, table, where=where, base=plan.base, secrets=plan.secrets)
    return loaded | dict(added)
