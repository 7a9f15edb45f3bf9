"""The plan: a topology as data."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pulse_actors.actors.plugins import Plugin
from pulse_actors.autonomic import AutonomicOptions, Pulse
from pulse_actors.content.options import ContentOptions
from pulse_actors.delivery.policy import Policy
from pulse_actors.fingerprints import Cluster, ClusterOptions, Fingerprint, Matcher
from pulse_actors.fingerprints.cluster import zone_named
from pulse_actors.limits import DAY, Limits, PrefrontalOptions
from pulse_actors.messages import Traits
from pulse_actors.notify.options import NotifyOptions
from pulse_actors.options import absolute
from pulse_actors.paths import is_under
from pulse_actors.plan.built_in import Watch, file_options, memory_options, page_options
from pulse_actors.plan.tables import TablePrior
from pulse_actors.retina.options import RetinaOptions
from pulse_actors.retina.standalone import built_in_source
from pulse_actors.secret_programs import SecretOptions, SecretProgram, secret_program
from pulse_actors.secrets import Secrets, variables_in
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.web.prior import NetworkPrior
from pulse_actors.spelling import real_path

DEFAULT_STATE_DIR = "~/.macroa/pulse"
BUILT_IN = ("time", "network", "memory", "filesystem")
"""The sources that all modules share, in the order in which they are asked about a location."""

Stamps = dict[Path, tuple[int, int, int] | None]


def stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ino


@dataclass(frozen=True, kw_only=True)
class Plan:
    state_dir: Path
    base: Path
    """What relative paths are resolved against."""
    path: Path | None = None
    stamps: Stamps = field(default_factory=dict, compare=False)
    """The files that it was read from, as they were just before."""
    state_dir_is_default: bool = False
    retention: float = 90 * DAY
    timezone: str | None = None
    retina: RetinaOptions = field(default_factory=RetinaOptions)
    content: ContentOptions = field(default_factory=ContentOptions)
    prefrontal: PrefrontalOptions = field(default_factory=PrefrontalOptions)
    autonomic: AutonomicOptions = field(default_factory=AutonomicOptions)
    notify: NotifyOptions = field(default_factory=NotifyOptions)
    secret_options: Mapping[str, SecretOptions] = field(default_factory=dict)
    cluster_options: Mapping[str, ClusterOptions] = field(default_factory=dict)
    declared: tuple[Fingerprint, ...] = ()
    pulses: tuple[Pulse, ...] = ()
    sinks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Tables as written, so that a client needs neither the daemon's plugins nor its secrets."""
    sources: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    source_priors: Mapping[str, TablePrior] = field(default_factory=dict)
    """The folders and pages under `[sources]`, compiled. `modules` has each in the modules that list it."""
    traits: Mapping[str, Traits] = field(default_factory=dict)
    """Those of the sources, once their classes have been loaded."""
    own_files: tuple[Path, ...] = ()
    """What Pulse writes outside its state folder, which must not look like a change."""
    dormant_roots: frozenset[str] = frozenset()
    """The folders of modules that a host may register again."""

    def with_modules(self, modules: Iterable[Fingerprint]) -> Self:
        """A module with the id of a declared one takes its place."""
        return replace(self, declared=tuple({m.module_id: m for m in (*self.declared, *modules)}.values()))

    @property
    def where(self) -> str:
        """The start of a message about one of its keys."""
        return f"{self.path}: " if self.path else ""

    @cached_property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone)

    @cached_property
    def secret_programs(self) -> dict[str, SecretProgram]:
        return {name: secret_program(name, options, self.base) for name, options in self.secret_options.items()}

    @cached_property
    def variables(self) -> frozenset[str]:
        """The environment variables that it names as secrets."""
        parts: list[object] = [self.sinks, self.sources, *self.notify.urls]
        parts += (pulse.instruction for pulse in self.pulses if pulse.type == "webhook")
        endpoints = [endpoint for module in self.declared for endpoint in module.endpoints]
        for prior in self.source_priors.values():
            endpoints += prior.endpoints if isinstance(prior, NetworkPrior) else ()
        parts += (part for endpoint in endpoints for part in (endpoint.url, endpoint.headers))
        names = {name for part in parts for name in variables_in(part)}
        names.update(*(program.variables for program in self.secret_programs.values()))
        return frozenset(names - self.secret_options.keys())

    @cached_property
    def secrets(self) -> Secrets:
        """Any program's output, and any server's answer, may hold any of them."""
        return Secrets(self.variables, self.secret_programs)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.prefrontal, self.zone)

    @cached_property
    def modules(self) -> tuple[Fingerprint, ...]:
        """The declared modules with their sources' priors, and one name for a folder that symlinks give several."""

        def renamed(folders: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(self._rename, folders)))

        return tuple(module.with_folders(renamed) for module in self._bound)

    @cached_property
    def _bound(self) -> tuple[Fingerprint, ...]:
        return tuple(module.with_tables(self.source_priors) for module in self.declared)

    @cached_property
    def clusters(self) -> tuple[Cluster, ...]:
        members = defaultdict(list)
        for module in self.modules:
            members[module.cluster_name].append(module)
        return tuple(
            Cluster(
                name=name,
                modules=tuple(modules),
                timezone=self.timezone,
                encoder=self.content.encoder,
                language=self.content.language,
                traits={s: self.traits[s] for m in modules for s in m.custom_sources if s in self.traits},
                **dict(self.cluster_options.get(name, ())),
            )
            for name, modules in members.items()
        )

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.modules, self.zone, self.traits)

    @cached_property
    def policy(self) -> Policy:
        return Policy(self.limits, {cluster.name: cluster for cluster in self.clusters}, self.matcher)

    @cached_property
    def built_in_sources(self) -> dict[str, Plugin[SourceActor]]:
        return {source: self.built_in(source) for source in BUILT_IN}

    def built_in(self, source: str) -> Plugin[SourceActor]:
        """One of the sources that all modules share, set up for all that they watch."""
        return self._built_in(source, self._watches)

    @cached_property
    def _watches(self) -> list[Watch]:
        return [Watch(module, name, prior) for module in self.modules for name, prior in module.priors.items()]

    def built_in_for(self, name: str) -> Plugin[SourceActor] | None:
        """A built-in source that looks only at what the modules watch under this name, if that is one of theirs."""
        watches = [watch for watch in self._watches if watch.name == name]
        source = watches[0].prior.source if watches else None
        return replace(self._built_in(source, watches), name=name) if source else None

    def _built_in(self, source: str, watches: Sequence[Watch]) -> Plugin[SourceActor]:
        load = partial(built_in_source, source, self.secrets)
        if source == "network":
            return load(**page_options(watches))
        if source == "memory":
            return load(**memory_options(watches))
        if source == "filesystem":
            own = frozenset(map(self.locate, (self.state_dir, *self.own_files)))
            return load(settings=self.retina, own=own, dormant=self.dormant_roots, **file_options(watches))
        return load(tick=self.retina.tick, zone=self.zone)

    @cached_property
    def read_namespaces(self) -> tuple[str, ...]:
        """The memory namespaces whose values are read."""
        return tuple(memory_options(self._watches)["read"])

    @cached_property
    def roots(self) -> frozenset[str]:
        return frozenset(folder for module in self.modules for folder in module.folders)

    def locate(self, path: str | os.PathLike[str], base: str | os.PathLike[str] = "") -> str:
        """A path as the retina would report it: absolute, and under the configured name of its watched folder."""
        return self._rename(absolute(path, base))

    @cached_property
    def _names(self) -> dict[str, str]:
        """The real path of each outermost watched folder, and the name that it goes by."""
        names: dict[str, str] = {}
        folders = {folder: real_path(folder) for module in self._bound for folder in module.folders}
        for folder, real in sorted(folders.items(), key=lambda pair: (len(pair[1]), pair[0])):
            if not any(is_under(real, outer) for outer in names):
                names[real] = folder
        return names

    def _rename(self, path: str) -> str:
        real = top = real_path(path)
        while top not in self._names and top != (parent := os.path.dirname(top)):
            top = parent
        return (
            os.path.normpath(os.path.join(self._names[top], os.path.relpath(real, top))) if top in self._names else path
        )
