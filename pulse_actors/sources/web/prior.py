"""The pages that a module watches."""

import hashlib
import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, field_serializer, model_validator

from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Many, Options, Period, Pointer, is_url
from pulse_actors.sources.prior import Prior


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


class Endpoint(Options):
    url: Annotated[str, AfterValidator(_url)]
    interval: Period = 300
    timeout: Period = 30
    headers: dict[str, str] = Field(default_factory=dict)
    select: str | None = None
    json_pointer: Pointer | None = None
    strip: Many[Annotated[str, AfterValidator(_regex)]] = ()
    status: bool = False
    """Watch only whether it is up, and not what it says."""

    @model_validator(mode="after")
    def _narrowed_once(self) -> Self:
        if self.select is not None and self.json_pointer is not None:
            raise ValueError("give select or json_pointer, not both")
        if self.status and self.is_narrowed:
            raise ValueError(
                "status = true leaves the content aside, so list the url again for select, json_pointer or strip"
            )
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
    def is_narrowed(self) -> bool:
        return self.select is not None or self.json_pointer is not None or bool(self.strip)

    @property
    def view(self) -> str:
        """The part of the page that is watched, and a hash of the headers. It tells endpoints with one URL apart."""
        asked_as = "headers:" + _sealed(repr(self._sealed_headers(self.headers)))[-8:] if self.headers else ""
        status = "up or down" if self.status else ""
        return " ".join(filter(None, (self.select, self.json_pointer, *self.strip, status, asked_as)))


class NetworkPrior(Prior):
    source: ClassVar[str] = "network"
    traits: ClassVar[Traits] = Traits(noun="page", stateful=True, read_only=True, few_locations=True, alarm="up")

    endpoints: Many[Endpoint]

    def admits(self, event: SignalEvent, place: str) -> bool:
        return any(e.url == event.location and event.features.get("view", e.view) == e.view for e in self.endpoints)

    def question(self, event: SignalEvent, module_id: str) -> str | None:
        if "up" not in event.features:
            return None
        state = "up again" if event.features["up"] else "down"
        return f"The service at {{location}} is {state}. Does that need any action?"


def page_name(endpoint: Endpoint) -> str:
    shown = re.sub(r"(?<=://)([^/:@]*):[^/]+@", r"\1:***@", endpoint.url, count=1)
    return f"{shown} ({endpoint.view})" if endpoint.view else shown
