"""Actors that users supply: finding the class that a table's `type` names, and checking its options."""

import contextlib
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

from pydantic import SecretStr, create_model

from pulse_actors.actors.actor import Actor
from pulse_actors.errors import ConfigError, RetryLater, SecretError, SourceError
from pulse_actors.options import M, parse
from pulse_actors.options import Options as BaseOptions
from pulse_actors.secrets import Secrets, Supplier
from pulse_actors.text import describe, printable, suggestion

O = TypeVar("O", covariant=True)  # noqa: E741, PLC0105


class _HasOptions(Protocol[O]):
    @property
    def Options(self) -> type[O]: ...  # noqa: N802


class Pluggable(Actor):
    """What sinks and sources have in common."""

    class Options(BaseOptions):
        """The keys of the actor's table in pulse.toml."""

    entry_point_group: ClassVar[str]
    required_method: ClassVar[str | None] = None

    name: str

    if TYPE_CHECKING:

        @property
        def options(self: "_HasOptions[O]") -> "O":
            """The checked keys of its table, as an instance of its own class's `Options`."""

    @cached_property
    def stopping(self) -> threading.Event:
        """Set when the actor is asked to stop. Work that waits long should watch it."""
        return self.actor_context.stopping if hasattr(self, "actor_context") else threading.Event()

    def open(self) -> Any:
        """Connect. It runs on the actor's thread, and is tried again later if it raises."""

    def close(self) -> Any:
        """Release what `open` took."""


_PYKKA_HOOKS = ("on_start", "on_receive", "on_stop", "on_failure", "on_begin", "on_mail", "on_end")

_installed = cache(importlib.metadata.entry_points)
"""Each look reads every installed package."""

P = TypeVar("P", bound=Pluggable)


@dataclass(frozen=True)
class _Supplied:
    """What it takes to check a plugin's options again with new secrets."""

    table: dict[str, Any]
    base: Path
    suppliers: Mapping[str, Supplier]


@dataclass(frozen=True)
class Plugin(Generic[P]):
    name: str
    actor: type[P]
    options: Pluggable.Options
    """A secret that a program supplies stands in them as `${NAME}`, until `current` has filled it in."""
    secrets: Secrets = field(compare=False)
    supplied: "_Supplied | None" = None
    """Set if it uses such a secret."""

    def equip(self, actor: P) -> None:
        vars(actor).update(name=self.name, options=self.options)

    def current(self, now: float | None = None, abort: threading.Event | None = None) -> Self:
        """The plugin with the present values of its supplied secrets. It may run their programs. Raises SecretError."""
        if not self.supplied:
            return self
        table = self.secrets.expand(self.supplied.table, now, abort)
        try:
            options = parse(self.actor.Options, table, base=self.supplied.base)
        except ConfigError as error:
            self.refused()
            programs = " or ".join(f"secrets.{name}" for name in self.supplied.suppliers)
            problems = self.secrets.hide("; ".join(error.problems))
            raise SecretError(f"what {programs} printed is not usable: {problems}") from None
        return replace(self, options=options)

    def refused(self) -> None:
        """Have its supplied secrets fetched anew when they are next needed."""
        if self.supplied:
            self.secrets.refused(self.supplied.table)

    @contextlib.contextmanager
    def supplying(self, actor: P, close: Callable[[], object]) -> Iterator[None]:
        """A block of the actor's work, in which its options hold the present values of its supplied secrets.

        If they have changed, `close` is called first, so that the actor opens again. Any failure in the block may be
        a refusal, since a user's class needn't say so.
        """
        if self.supplied:
            current = self.current(actor.actor_context.clock.now(), actor.stopping)
            if current.options != actor.options:
                close()
                current.equip(actor)
        try:
            yield
        except Exception as error:
            is_only_busy = isinstance(error, RetryLater) and error.after > 0
            if not is_only_busy:
                self.refused()
            raise

    def explain(self, error: BaseException) -> str:
        """The error as a line that is safe to show and store."""
        try:
            text = str(error)
        except Exception:
            text = ""
        line = text if isinstance(error, SourceError) else f"{type(error).__name__}: {text}".removesuffix(": ")
        return printable(self.secrets.hide(line), 500)

    @property
    def files(self) -> list[Path]:
        """The files that its options name. A sink's own output must not look like a change."""
        return [value for _, value in self.options if isinstance(value, Path)]


def load(
    kind: type[P], name: str, table: Mapping[str, Any], *, where: str, base: Path, secrets: Secrets | None = None
) -> Plugin[P]:
    """The plugin that a table describes. Its `type` is a class, an entry point or `module:Class`.

    `secrets` are those of the whole config. No supplier's program is run.
    """
    written = dict(table)
    try:
        actor = find(kind, written.pop("type", None), base)
    except ValueError as error:
        raise ConfigError([printable(f"{where}.type: {error}")]) from None
    own = Secrets()
    own.include(secrets or own)
    checked = _checked_options(actor.Options, written, own, where, base)
    for key, value in checked:
        if isinstance(value, SecretStr) and not own.supplied_in(written.get(key)):
            own.add(value.get_secret_value())
    suppliers = own.supplied_in(written)
    return Plugin(name, actor, checked, own, _Supplied(written, base, suppliers) if suppliers else None)


def _checked_options(model: type[M], written: dict[str, Any], secrets: Secrets, where: str, base: Path) -> M:
    given, unset = dict(written), {}
    for key, value in written.items():
        try:
            if (expanded := secrets.expand_environment(value)) != value:
                given[key] = expanded
        except SecretError as error:
            unset[key] = f"{where}.{key}: {error}"
    supplied = {key for key in written.keys() & model.model_fields.keys() if secrets.supplied_in(written[key])}
    without_value = tuple(f"{where}.{key}{end}" for key in (*unset, *supplied) for end in ":.[")
    checked, problems = None, list(unset.values())
    try:
        checked = parse(model, given, where=where, base=base)
    except ConfigError as error:
        problems += [secrets.hide(problem) for problem in error.problems if not problem.startswith(without_value)]
    if problems:
        raise ConfigError(problems)
    return checked or _partly_checked(model, given, supplied, base)


def _partly_checked(model: type[M], given: dict[str, Any], unchecked: set[str], base: Path) -> M:
    """Options whose `unchecked` keys stay as written, since `${NAME}` is no URL or number until it has a value."""
    fields: dict[str, Any] = {
        key: (info.annotation, info) for key, info in model.model_fields.items() if key not in unchecked
    }
    others = create_model(model.__name__, __config__=model.model_config | {"extra": "allow"}, **fields)
    return model.model_construct(**dict(parse(others, given, base=base)))


def find(kind: type[P], named: object, base: Path) -> type[P]:
    if not isinstance(named, str | type):
        raise ValueError('is required: the name of a type, or "my_module:MyClass"')
    found = _import(named, kind.entry_point_group, base) if isinstance(named, str) else named
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise ValueError(f"{named!r} is not a subclass of {kind.__name__}")
    if not issubclass(found.Options, kind.Options):
        raise ValueError(f"{found.__name__}.Options should inherit from {kind.__name__}.Options")
    if taken := next((hook for hook in _PYKKA_HOOKS if getattr(found, hook) is not getattr(kind, hook)), None):
        raise ValueError(f"{found.__name__} overrides {taken}, which its supervision needs; write open or close")
    if (method := found.required_method) and getattr(found, method) is getattr(kind, method):
        raise ValueError(f"{found.__name__} has no {method} method")
    return found


def _import(named: str, group: str, base: Path) -> object:
    module, colon, attribute = named.strip().partition(":")
    point = None if colon else _entry_point(module, group)
    try:
        if point:
            return point.load()
        return getattr(_beside(module, base) or importlib.import_module(module), attribute)
    except (Exception, SystemExit) as error:
        raise ValueError(f"can't load {named!r}: {describe(error)}") from None


def _entry_point(name: str, group: str) -> importlib.metadata.EntryPoint:
    points = {point.name: point for point in _installed().select(group=group)}
    if name not in points:  # It may have been installed since the last look.
        _installed.cache_clear()
        points = {point.name: point for point in _installed().select(group=group)}
    if name not in points:
        raise ValueError(f"unknown type {name!r}{suggestion(name, points)}")
    return points[name]


def _beside(name: str, base: Path) -> ModuleType | None:
    """The module of that name in the config's folder. It never displaces another that is already imported."""
    top, dot, rest = name.partition(".")
    importlib.invalidate_caches()
    spec = importlib.machinery.PathFinder.find_spec(top, [str(base)])
    if not spec or (not spec.origin and not dot):
        return None
    if spec.origin and getattr(sys.modules.get(top), "__file__", spec.origin) != spec.origin:
        top = f"{top}_{zlib.crc32(bytes(base)):x}"
        spec = importlib.util.spec_from_file_location(top, spec.origin)
    sys.path.insert(0, str(base))  # for its own imports
    try:
        if top not in sys.modules and spec and spec.origin and spec.loader:
            module = sys.modules[top] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[top]
                raise
        return importlib.import_module(top + dot + rest)
    finally:
        sys.path.remove(str(base))
