"""What a view has to work with."""

from collections.abc import Mapping
from typing import TypeVar

from pulse_actors.client import PulseClient
from pulse_actors.client.api import access_of
from pulse_actors.errors import InputError
from pulse_actors.text import printable, suggestion

T = TypeVar("T")


class Visit:
    """One request's parameters, and the store as of one moment. A bad parameter raises InputError."""

    def __init__(self, client: PulseClient, parameters: Mapping[str, str]) -> None:
        self.client = client
        self.access = access_of(client)
        self.history = self.access.store.history
        self.now = self.access.now()
        self.running = self.access.is_running()
        self._parameters = parameters

    def given(self, name: str, default: str | None = None) -> str:
        if (value := self._parameters.get(name, default)) is None:
            raise InputError(f"the address has no {name}")
        return value

    def choice(self, name: str, choices: Mapping[str, T], default: str | None = None) -> T:
        if (value := self.given(name, default)) not in choices:
            raise InputError(printable(f"there is no {name} {value!r}{suggestion(value, choices)}"))
        return choices[value]
