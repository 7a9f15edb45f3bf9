"""A module's fingerprint, as written in pulse.toml or in a JSON file."""

import hashlib
import re
import string
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_serializer, model_validator

from pulse_actors.fingerprints.patterns import Pattern
from pulse_actors.options import Folder, Many, Options, Period, Share, is_url
from pulse_actors.text import printable

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
BUILT_IN_SOURCES = ("filesystem", "memory", "network", "time", "pulse")


def _name(name: str) -> str:
    if printable(name) != name:
        raise ValueError(f"{name!r} holds a control character")
    return name


def _extension(written: str) -> str:
    extension = written.strip().lower().removeprefix("*").removeprefix(".")
    if not re.fullmatch(r"[^\s*?/\\,;]+", extension):
        raise ValueError(f'{written!r} is not one extension; write a list such as [".pdf", ".tar.gz"]')
    return f".{extension}"


def _day(day: object) -> object:
    if isinstance(day, str) and len(name := day.strip().lower()) >= 2:
        day = next((number for number, full in enumerate(DAYS) if full.startswith(name)), day)
    if isinstance(day, bool) or day not in range(7):
        raise ValueError(f"{day!r} is not a day; write its name, or a number from 0 (Monday) to 6")
    return day


def _hour(hour: object) -> object:
    if isinstance(hour, str) and (found := re.fullmatch(r"(\d\d?):([0-5]\d)", hour.strip())):
        return int(found[1]) + int(found[2]) / 60
    return hour


def _template(template: str) -> str:
    if not template.strip():
        raise ValueError("is empty, so the module could never wake")
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", template):
        raise ValueError(f"holds the control character {control[0]!r}")
    try:
        parts = list(string.Formatter().parse(template))
    except ValueError:
        raise ValueError("has a lone brace; write {{ or }} for a literal one") from None
    for _, name, style, conversion in parts:
        if name is not None and (name != "location" or style or conversion):
            written = name + (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")
            raise ValueError(f"unknown placeholder {{{written}}}; the only one is {{location}}")
    return template


def _custom_source(source: str) -> str:
    if source in BUILT_IN_SOURCES:
        raise ValueError(f"{source!r} is a built-in source; choose another name")
    return source


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _url(url: str) -> str:
    if not is_url(url):
        raise ValueError("should start with http:// or https://")
    return url.strip()


def _sealed(value: str) -> str:
    """Sealing it again changes nothing."""
    is_sealed = re.fullmatch("sha256:[0-9a-f]{64}", value)
    return value if is_sealed else "sha256:" + hashlib.sha256(ascii(value).encode()).hexdigest()


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_name)]
SourceName = Annotated[Name, AfterValidator(_custom_source)]
Template = Annotated[str, Field(max_length=20_000), AfterValidator(_template)]
_Extensions = Many[Annotated[str, AfterValidator(_extension)]]
_DeltaTypes = Many[Literal["created", "modified", "deleted"]]
_Hour = Annotated[float, Field(ge=0, le=24), BeforeValidator(_hour)]


class FilesystemPrior(Options):
    watch_directories: Many[Folder] = ()
    relevant_extensions: _Extensions = ()
    irrelevant_extensions: _Extensions = ()
    delta_types: _DeltaTypes = ("created", "modified")
    include: Many[Pattern] = ("**",)
    exclude: Many[Pattern] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := set(self.relevant_extensions) & set(self.irrelevant_extensions):
            raise ValueError(f"{', '.join(sorted(both))} is listed as both relevant and irrelevant")
        return self


class MemoryPrior(Options):
    watch_namespaces: Many[Annotated[Name, AfterValidator(lambda name: name.rstrip("/") + "/")]]
    high_relevance_keys: Many[str] = ()
    delta_types: _DeltaTypes = ("created", "modified")


class TimePrior(Options):
    active_hours: tuple[_Hour, _Hour] | None = None
    active_days: Many[Annotated[int, BeforeValidator(_day)]] = ()
    typical_interval_hours: Annotated[float, Field(gt=0)] = 24
    wake_when_overdue: bool | None = None

    def is_active(self, local: datetime) -> bool:
        """Hours that cross midnight belong to the day on which they began."""
        start, end = self.active_hours or (0, 24)
        hour = local.hour + local.minute / 60
        day = (local.weekday() - (hour < end < start)) % 7
        in_hours = start <= hour < end if start < end else not end <= hour < start
        return in_hours and (not self.active_days or day in self.active_days)


class Endpoint(Options):
    url: Annotated[str, AfterValidator(_url)]
    interval: Period = 300
    timeout: Period = 30
    headers: dict[str, str] = Field(default_factory=dict)
    select: str | None = None
    json_pointer: str | None = None
    strip: Many[Annotated[str, AfterValidator(_regex)]] = ()

    @model_validator(mode="after")
    def _narrowed_once(self) -> Self:
        if self.select is not None and self.json_pointer is not None:
            raise ValueError("give select or json_pointer, not both")
        if self.json_pointer and not self.json_pointer.startswith("/"):
            raise ValueError(f'json_pointer should start with a slash: "/{self.json_pointer}"')
        if self.select is not None:
            from selectolax.lexbor import LexborHTMLParser, SelectolaxError

            try:
                LexborHTMLParser("").css(self.select)
            except SelectolaxError:
                raise ValueError(f"select: {self.select!r} is not a CSS selector") from None
        return self

    @field_serializer("headers")
    def _sealed_headers(self, headers: dict[str, str]) -> dict[str, str]:
        """A fingerprint is stored, and a header may be a credential."""
        return {name: _sealed(value) for name, value in sorted(headers.items())}

    @property
    def view(self) -> str:
        """The part of the page that is watched, and a hash of the headers. It tells endpoints with one URL apart."""
        asked_as = "headers:" + _sealed(repr(self._sealed_headers(self.headers)))[-8:] if self.headers else ""
        return " ".join(filter(None, (self.select, self.json_pointer, *self.strip, asked_as)))


class NetworkPrior(Options):
    endpoints: Many[Endpoint]


class CustomPrior(Options):
    sources: Many[SourceName]


class SignalPriors(Options):
    filesystem: FilesystemPrior | None = None
    memory: MemoryPrior | None = None
    network: NetworkPrior | None = None
    custom: CustomPrior | None = None
    time: TimePrior | None = None

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
        if not self.kinds:
            raise ValueError("needs at least one of filesystem, memory, network, custom and time")
        return self

    @property
    def kinds(self) -> list[str]:
        """The priors that are present. The first is the one that `question_template` is written for."""
        return [kind for kind in type(self).model_fields if getattr(self, kind) is not None]


class Fingerprint(Options):
    module_id: Name
    cluster: Name | None = None
    version: Annotated[str, Field(coerce_numbers_to_str=True)] = "1.0"
    default_threshold: Share = 0.65
    question_template: Template
    question_templates: dict[str, Template] = Field(default_factory=dict)
    always: Many[Pattern] = ()
    signal_priors: SignalPriors

    @property
    def cluster_name(self) -> str:
        return self.cluster or self.module_id

    @property
    def folders(self) -> tuple[str, ...]:
        return self.signal_priors.filesystem.watch_directories if self.signal_priors.filesystem else ()

    @property
    def endpoints(self) -> tuple[Endpoint, ...]:
        return self.signal_priors.network.endpoints if self.signal_priors.network else ()

    @property
    def custom_sources(self) -> tuple[str, ...]:
        return self.signal_priors.custom.sources if self.signal_priors.custom else ()

    @property
    def wakes_when_overdue(self) -> bool:
        asked = self.signal_priors.time and self.signal_priors.time.wake_when_overdue
        return self.signal_priors.kinds == ["time"] if asked is None else bool(asked)

    def template_for(self, source: str) -> str | None:
        """The module's own template for events from `source`, if it has one."""
        kind = source if source in BUILT_IN_SOURCES else "custom"
        main = self.question_template if kind == self.signal_priors.kinds[0] else None
        return self.question_templates.get(source, self.question_templates.get(kind, main))

    def with_folders(self, folders: tuple[str, ...]) -> Self:
        if not (files := self.signal_priors.filesystem):
            return self
        files = files.model_copy(update={"watch_directories": folders})
        return self.model_copy(update={"signal_priors": self.signal_priors.model_copy(update={"filesystem": files})})
