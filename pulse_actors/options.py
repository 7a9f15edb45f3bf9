"""What components build their options from: durations, paths, lists, secrets, and readable errors."""

import base64
import functools
import math
import os
import re
import threading
import time
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar
from urllib.parse import quote, quote_plus

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import ErrorDetails

from pulse_actors.errors import ConfigError, SecretError
from pulse_actors.text import printable, suggestion

T = TypeVar("T")

MAX_ITEMS = 10_000
MAX_PROBLEMS = 100
MAX_SECONDS = 100 * 365 * 86400

_UNITS = {
    spelling: size
    for size, spellings in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,9})?)\s*([a-z]*)\s*")
_BASIC = re.compile(r"(?<=Basic )[A-Za-z0-9+/]+=*")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SESSION_VARIABLES = frozenset({"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"})


class Options(BaseModel):
    """A table of pulse.toml: frozen, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def seconds(value: object) -> float:
    """A duration given as a number of seconds or as text such as `750ms` or `1h30m`."""
    amount = math.nan
    if isinstance(value, int | float) and not isinstance(value, bool):
        amount = min(value, MAX_SECONDS + 1)
    elif isinstance(value, str) and (text := value.strip().lower()) and not _AMOUNT.sub("", text):
        parts = _AMOUNT.findall(text)
        bare = "s" if len(parts) == 1 else ""
        amount = sum(float(number) * _UNITS.get(unit or bare, math.nan) for number, unit in parts)
    if not 0 <= amount <= MAX_SECONDS:
        raise ValueError(f'{value!r} is not a duration; write seconds or text such as "750ms", "5m" or "1h30m"')
    return float(amount)


def absolute(path: str | os.PathLike[str], base: str | os.PathLike[str] = "") -> str:
    """`path` with `~` expanded and resolved against `base`. Symlinks are kept as written."""
    return os.path.abspath(os.path.join(base, os.path.expanduser(path)))


def _located(value: object, info: ValidationInfo) -> str:
    if not isinstance(value, str | os.PathLike) or not (path := os.fsdecode(value)).strip():
        raise ValueError("should be a path")
    if re.search(r"[\x00-\x1f]", path):
        raise ValueError(f"{path!r} holds a control character; write a backslash twice, or use /")
    if path.startswith("$"):
        raise ValueError(f"{path!r}: variables are not expanded here; write ~ for the home folder")
    return absolute(path, (info.context or {}).get("base", ""))


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int | Mapping | os.PathLike) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _name(name: str) -> str:
    if printable(name) != name:
        raise ValueError(f"{name!r} holds a control character")
    return name


def is_url(text: str) -> bool:
    """An HTTP URL, or one that starts with a variable."""
    return bool(re.fullmatch(r"https?://[^\s/]\S*|\$\{\w+\}\S*", text.strip()))


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_name)]
Duration = Annotated[float, BeforeValidator(seconds)]
Period = Annotated[Duration, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_not_boolean)]
Port = Annotated[int, Field(ge=1, le=65_535), BeforeValidator(_not_boolean)]
Folder = Annotated[str, BeforeValidator(_located)]
FilePath = Annotated[Path, BeforeValidator(_located)]
Many = Annotated[tuple[T, ...], Field(max_length=MAX_ITEMS), BeforeValidator(_listed)]
"""A list, for which a single value will do."""

M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], data: object, *, where: str = "", base: str | os.PathLike[str] = "") -> M:
    """Check `data`, resolving paths against `base`. Raises a ConfigError with its faults, each after `where`."""
    try:
        return model.model_validate(data, context={"base": base})
    except ValidationError as error:
        faults = error.errors(include_url=False)
    problems = [_problem(model, fault, where) for fault in faults[:MAX_PROBLEMS]]
    if more := len(faults) - len(problems):
        problems.append(printable(f"{where.rstrip(': ')}: and {more:,} more problems".removeprefix(": ")))
    raise ConfigError(problems)


def _problem(model: type[BaseModel], fault: ErrorDetails, where: str) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"] if part != "[key]")
    match fault["type"]:
        case "extra_forbidden":
            message = "unknown key" + suggestion(str(fault["loc"][-1]), _keys_at(model, fault["loc"][:-1]))
        case "missing":
            message = "is required"
        case "model_type" | "dict_type":
            message = "should be a table"
        case "tuple_type":
            message = "should be a list"
        case _:
            message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not where or where.endswith(" "):
        key = key.removeprefix(".")
    place = f"{where}{key}".rstrip(": ")
    return printable(f"{place}: {message}" if place else message)


def _keys_at(model: type[BaseModel], path: Iterable[int | str]) -> Iterable[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = _table_in(field.annotation) or model
    return model.model_fields


def _table_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, typing.get_args(annotation))), None)


def variables_in(value: object) -> Iterator[str]:
    """The names that `Secrets.expand` would read."""
    if isinstance(value, str):
        yield from _VARIABLE.findall(value)
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else filter(_may_expand, value):
            yield from variables_in(item)


def _may_expand(item: object) -> bool:
    """In a list, such as a command for a shell with variables of its own, only an item that is one variable."""
    return not isinstance(item, str) or bool(_VARIABLE.fullmatch(item))


class Supplier(Protocol):
    """Where the values of a secret that expires come from."""

    @property
    def values(self) -> Iterable[str]:
        """Those that it has given."""

    def value(self, now: float, abort: threading.Event | None = None) -> str:
        """One that has not expired. It may block, and raises SecretError."""

    def expire(self) -> None:
        """Get a new value when one is next needed."""


class Secrets:
    """Fills in `${NAME}`, and keeps what it filled in out of any text shown later.

    A name is looked up among the `suppliers`, and then in the environment.
    """

    def __init__(self, variables: Iterable[str] = (), suppliers: Mapping[str, Supplier] | None = None) -> None:
        self.suppliers = dict(suppliers or {})
        self.names = frozenset(variables).union(self.suppliers)
        """The variables that it has filled in, or may be asked to."""
        self._values: set[str] = set()
        for name in self.names:
            self.add(os.environ.get(name, ""))

    def expand(self, value: Any, now: float | None = None, abort: threading.Event | None = None) -> Any:
        """`value` with its secrets filled in. It blocks while a supplier's program runs, and raises SecretError."""

        def read(name: str) -> str:
            if supplier := self.suppliers.get(name):
                return supplier.value(time.time() if now is None else now, abort)
            return self._from_environment(name)

        return _filled(value, read)

    def expand_environment(self, value: Any) -> Any:
        """Like `expand`, but it runs nothing, so a supplied secret stays as it is written."""
        return _filled(value, lambda name: f"${{{name}}}" if name in self.suppliers else self._from_environment(name))

    def supplied_in(self, value: object) -> dict[str, Supplier]:
        """The suppliers that `value` names."""
        return {name: self.suppliers[name] for name in variables_in(value) if name in self.suppliers}

    def refused(self, value: object) -> None:
        """What was expanded from `value` has been turned down, so its suppliers are asked anew next time."""
        for supplier in self.supplied_in(value).values():
            supplier.expire()

    @property
    def withheld(self) -> frozenset[str]:
        """The variables that an agent doesn't inherit. A config may also name those of the session, which it needs."""
        return self.names - _SESSION_VARIABLES

    def environment_without(self) -> dict[str, str]:
        """This process's environment less the secrets, for an agent, which reads strangers' text."""
        withheld = self.withheld
        return {name: value for name, value in os.environ.items() if name not in withheld}

    def add(self, secret: str) -> None:
        """Hide `secret` too."""
        self._values = self._values | _spellings(secret)  # a new set, since another thread may be reading the old

    def include(self, other: "Secrets") -> None:
        self._values = self._values | other._values
        self.names |= other.names
        self.suppliers = other.suppliers | self.suppliers

    def hide(self, text: str) -> str:
        supplied = (_spellings(value) for supplier in self.suppliers.values() for value in supplier.values)
        secrets = self._values.union(*supplied)
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return _BASIC.sub(lambda found: "***" if _encodes_any(found[0], secrets) else found[0], text)

    def hide_in(self, value: Any) -> Any:
        """A JSON value with the secrets hidden in all of its text."""
        if isinstance(value, dict):
            return {self.hide(key): self.hide_in(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.hide_in, value))
        return self.hide(value) if isinstance(value, str) else value

    def _from_environment(self, name: str) -> str:
        if not (secret := os.environ.get(name)):
            raise SecretError(f"the environment variable {name} is not set")
        self.add(secret)
        self.names |= {name}
        return secret


def _filled(value: Any, read: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: read(found[1]), value)
    if isinstance(value, dict):
        return {key: _filled(item, read) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, read) if _may_expand(item) else item for item in value]
    return value


@functools.lru_cache(maxsize=4096)
def _spellings(secret: str) -> frozenset[str]:
    """The forms in which a secret, or the password inside it if it is a URL, may come back."""
    forms: set[str] = set()
    for part in (secret, *re.findall(r"://[^/:@]*:([^/]+)@", secret)):
        raw = os.fsencode(part)
        forms.update((part, repr(part)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)))
    return frozenset(form for form in forms if len(form) >= 4)  # anything shorter would blot out ordinary words


def _encodes_any(encoded: str, secrets: Iterable[str]) -> bool:
    try:
        plain = base64.b64decode(encoded).decode()
    except ValueError:
        return False
    return any(secret in plain for secret in secrets)
