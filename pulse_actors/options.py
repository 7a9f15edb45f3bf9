"""What components build their options from: durations, paths, lists, and readable errors."""

import math
import os
import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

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

from pulse_actors.errors import ConfigError
from pulse_actors.text import printable, suggestion

T = TypeVar("T")

MAX_ITEMS = 10_000
MAX_PROBLEMS = 100
MAX_SECONDS = 100 * 365 * 86400

_TOP_LEVEL = ("state_dir", "retention", "timezone")
"""TOML gives a key to the table above it, which surprises whoever adds one of these at the end of the file."""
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


def _pointer(pointer: str) -> str:
    if pointer and not pointer.startswith("/"):
        raise ValueError(f'should be a JSON pointer, which starts with a slash: "/{pointer.replace(".", "/")}"')
    return pointer


def is_url(text: str) -> bool:
    """An HTTP URL, or one that starts with a variable."""
    return bool(re.fullmatch(r"https?://[^\s/]\S*|\$\{\w+\}\S*", text.strip()))


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_name)]
Duration = Annotated[float, BeforeValidator(seconds)]
Period = Annotated[Duration, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_not_boolean)]
Port = Annotated[int, Field(ge=1, le=65_535), BeforeValidator(_not_boolean)]
Pointer = Annotated[str, AfterValidator(_pointer)]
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
        case "extra_forbidden" if fault["loc"][-1] in _TOP_LEVEL:
            message = "unknown key here; in pulse.toml it belongs at the top, above the first [table]"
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
