"""Reads pulse.toml a part at a time, so that every problem is found in one go."""

import contextlib
import difflib
import os
import re
import time
import zoneinfo
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli
from pydantic import AfterValidator, Field

from pulse_actors.autonomic import AutonomicOptions, Pulse
from pulse_actors.content.options import ContentOptions
from pulse_actors.errors import ConfigError, collected
from pulse_actors.fingerprints import ClusterOptions, Fingerprint
from pulse_actors.fingerprints.schema import SourceName
from pulse_actors.limits import DAY, PrefrontalOptions
from pulse_actors.notify.options import NotifyOptions
from pulse_actors.options import MAX_PROBLEMS, FilePath, Many, Name, Options, Period, absolute, parse
from pulse_actors.plan.files import read_table, read_text
from pulse_actors.plan.model import DEFAULT_STATE_DIR, Plan, Stamps, stamp
from pulse_actors.plan.tables import TablePrior, compiled, is_compiled
from pulse_actors.plan.wiring import Wiring, wire
from pulse_actors.retina.options import RetinaOptions
from pulse_actors.secret_programs import SecretName, SecretOptions
from pulse_actors.text import suggestion

Part = TypeVar("Part", bound=Options)
_Table = dict[str, Any]

MAX_MODULES = 1000


def _zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        for nearest in difflib.get_close_matches(name.lower(), known, n=1):
            raise ValueError(f"unknown time zone {name!r}; did you mean {known[nearest]!r}?") from None
        raise ValueError(f'unknown time zone {name!r}; write it as "Europe/Berlin"') from None
    return name


def _not_too_many(modules: tuple[_Table, ...]) -> tuple[_Table, ...]:
    if len(modules) > MAX_MODULES:
        raise ValueError(f"should have at most {MAX_MODULES} items")
    return modules


class _File(Options):
    """The outline. Its tables are checked one by one afterwards."""

    state_dir: FilePath | None = None
    retention: Period = 90 * DAY
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    retina: _Table = Field(default_factory=dict)
    content: _Table = Field(default_factory=dict)
    prefrontal: _Table = Field(default_factory=dict)
    autonomic: _Table = Field(default_factory=dict)
    notify: _Table = Field(default_factory=dict)
    secrets: dict[SecretName, _Table] = Field(default_factory=dict, max_length=100)
    clusters: dict[Name, _Table] = Field(default_factory=dict, max_length=MAX_MODULES)
    modules: Annotated[Many[_Table], AfterValidator(_not_too_many)] = ()
    pulses: Many[_Table] = ()
    sinks: dict[Name, _Table] = Field(default_factory=dict, max_length=100)
    sources: dict[SourceName, _Table] = Field(default_factory=dict, max_length=1000)


class _Reference(Options):
    file: FilePath


def load(path: str | os.PathLike[str]) -> Plan:
    """The plan, without loading a plugin or reading a secret. Raises ConfigError."""
    plan, problems = read(path)
    if problems:
        raise ConfigError(problems)
    return plan


def verify(path: str | os.PathLike[str]) -> Wiring:
    """The plan with its plugins loaded and its routes resolved. Raises one ConfigError for all that is wrong."""
    plan, problems = read(path)
    with collected(problems):
        wiring = wire(plan)
    if problems:
        raise ConfigError(problems)
    return wiring


def read(path: str | os.PathLike[str]) -> tuple[Plan, list[str]]:
    """As much of the plan as is sound, and the problems with the rest."""
    reader = _Reader(Path(absolute(path)))
    return reader.plan(), reader.problems


def checked_fingerprint(data: object, *, where: str, base: Path, folders: tuple[str, ...] = ()) -> Fingerprint:
    """`folders` serve a filesystem prior that names none."""
    start, problems = where if where.endswith(" ") else f"{where}.", []
    if isinstance(data, Mapping) and "tables" in data:
        raise ConfigError([f"{start}tables: unknown key"])
    module = parse(Fingerprint, data, where=where, base=base)
    if module.signal_priors.filesystem and not module.folders:
        module = module.with_folders(lambda _: folders)
        if not folders:
            problems.append(f"{start}signal_priors.filesystem.watch_directories: needs at least one folder")
    sources = {"filesystem", "memory", "network", "time", "custom", *module.listed_sources}
    problems += [
        f"{start}question_templates: unknown source {key!r}{suggestion(key, sources)}"
        for key in module.question_templates.keys() - sources
    ]
    if problems:
        raise ConfigError(problems)
    return module


class _Reader:
    def __init__(self, path: Path) -> None:
        self.problems: list[str] = []
        self._path = path
        self._stamps: Stamps = {path: stamp(path)}

    def plan(self) -> Plan:
        file = self._sound_part(_File, self._table(), "")
        modules = [*self._modules(file.modules)]
        pulses = [*self._pulses(file.pulses)]
        for what, ids in (("modules", [m.module_id for m in modules]), ("pulses", [pulse.id for pulse in pulses])):
            self.problems += [
                f"{self._path}: {what}: the id {id_!r} is used {times} times"
                for id_, times in Counter(ids).items()
                if times > 1
            ]
        return Plan(
            path=self._path,
            base=self._path.parent,
            stamps=self._stamps,
            state_dir=file.state_dir or Path(absolute(DEFAULT_STATE_DIR)),
            state_dir_is_default=file.state_dir is None,
            retention=file.retention,
            timezone=file.timezone or self._system_zone(),
            retina=self._sound_part(RetinaOptions, file.retina, "retina"),
            content=self._sound_part(ContentOptions, file.content, "content"),
            prefrontal=self._sound_part(PrefrontalOptions, file.prefrontal, "prefrontal"),
            autonomic=self._sound_part(AutonomicOptions, file.autonomic, "autonomic"),
            notify=self._sound_part(NotifyOptions, file.notify, "notify"),
            secret_options=self._sound_tables(SecretOptions, file.secrets, "secrets"),
            cluster_options={
                name: self._sound_part(ClusterOptions, table, f"clusters.{name}")
                for name, table in file.clusters.items()
            },
            declared=tuple(modules),
            pulses=tuple(pulses),
            sinks=file.sinks,
            sources={name: table for name, table in file.sources.items() if not is_compiled(table)},
            source_priors=self._source_priors(file.sources),
        )

    def _source_priors(self, tables: Mapping[str, _Table]) -> dict[str, TablePrior]:
        priors = {}
        for name, table in tables.items():
            if is_compiled(table):
                with collected(self.problems):
                    priors[name] = compiled(table, where=f"{self._path}: sources.{name}", base=self._path.parent)
        return priors

    def _system_zone(self) -> str | None:
        """Its name now. The file that sets it counts as part of the config, so that a change to it is followed."""
        import tzlocal

        named = os.environ.get("TZ", "").removeprefix(":")
        path = Path(named if os.path.isabs(named) else "/etc/localtime")
        self._stamps[path] = stamp(path)
        time.tzset()
        with contextlib.suppress(LookupError, ValueError):  # which `Plan.zone` reports
            tzlocal.reload_localzone()
            return tzlocal.get_localzone_name()
        return None

    def _table(self) -> _Table:
        with collected(self.problems):
            return read_table(self._path)
        # The state folder is still worth finding: a daemon may be running on the last good version.
        with contextlib.suppress(ConfigError, ValueError, RecursionError):
            return tomli.loads("".join(re.findall(r"(?m)^ *state_dir *=.{,5000}", read_text(self._path))[:1]))
        return {}

    def _sound_part(self, model: type[Part], table: Mapping[str, Any], key: str) -> Part:
        """The table without its faulty keys, which are noted."""
        with collected(self.problems):
            return parse(model, table, where=f"{self._path}: {key}", base=self._path.parent)
        sound = {}
        for name in table.keys() & model.model_fields.keys():
            with contextlib.suppress(ConfigError):
                sound[name] = getattr(parse(model, {name: table[name]}, base=self._path.parent), name)
        return model.model_construct(**sound)

    def _sound_tables(self, model: type[Part], tables: Mapping[str, _Table], key: str) -> dict[str, Part]:
        """The tables that have no fault. The faults of the others are noted."""
        sound = {}
        for name, table in tables.items():
            with collected(self.problems):
                sound[name] = parse(model, table, where=f"{self._path}: {key}.{name}", base=self._path.parent)
        return sound

    def _until_too_many_problems(self, tables: tuple[_Table, ...]) -> Iterator[tuple[int, _Table]]:
        for number, table in enumerate(tables):
            if len(self.problems) >= MAX_PROBLEMS:
                self.problems.append(f"{self._path}: there are too many problems to check the rest")
                return
            yield number, table

    def _modules(self, tables: tuple[_Table, ...]) -> Iterator[Fingerprint]:
        for number, table in self._until_too_many_problems(tables):
            where, data = f"{self._path}: modules[{number}]", table
            with collected(self.problems):
                if "file" in table:
                    file = parse(_Reference, table, where=where, base=self._path.parent).file
                    self._stamps[file] = stamp(file)
                    where, data = f"{file}: ", read_table(file, as_json=True)
                yield checked_fingerprint(data, where=where, base=self._path.parent)

    def _pulses(self, tables: tuple[_Table, ...]) -> Iterator[Pulse]:
        for number, table in self._until_too_many_problems(tables):
            with collected(self.problems):
                pulse = parse(Pulse, table, where=(where := f"{self._path}: pulses[{number}]"), base=self._path.parent)
                if pulse.at and "-" not in pulse.at:
                    raise ConfigError([f'{where}.at: needs a date here, as in "2026-04-08T15:00"'])
                yield pulse
