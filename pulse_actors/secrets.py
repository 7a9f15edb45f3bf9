"""`${NAME}` in the config: filling it in, and keeping its value out of all that is shown or stored."""

import base64
import functools
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol
from urllib.parse import quote, quote_plus

from pulse_actors.errors import SecretError

SHORTEST = 4
"""Hiding a shorter secret would blot out ordinary words."""
_BASIC = re.compile(r"(?<=Basic )[A-Za-z0-9+/]+=*")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SESSION_VARIABLES = frozenset({"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"})
"""A config may name these, but they are no secrets: every program needs them, and they stand in ordinary paths."""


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
    def values(self) -> tuple[str, ...]:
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
        self.withheld: frozenset[str] = frozenset()
        """The variables that are secrets, which an agent doesn't inherit."""
        self._values: frozenset[str] = frozenset()
        for name in (*variables, *(self.suppliers.keys() & os.environ.keys())):
            self._note_variable(name)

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

    def environment_without(self) -> dict[str, str]:
        """This process's environment less the secrets, for an agent, which reads strangers' text."""
        return {name: value for name, value in os.environ.items() if name not in self.withheld}

    def add(self, secret: str) -> None:
        """Hide `secret` too."""
        self._values |= {secret}

    def include(self, other: "Secrets") -> None:
        self._values |= other._values
        self.withheld |= other.withheld
        self.suppliers = other.suppliers | self.suppliers

    def hide(self, text: str) -> str:
        forms = _forms(self._values, *(supplier.values for supplier in self.suppliers.values()))
        for form in forms:
            text = text.replace(form, "***")
        return _BASIC.sub(lambda found: "***" if _encodes_any(found[0], forms) else found[0], text)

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
        self._note_variable(name)
        return secret

    def _note_variable(self, name: str) -> None:
        if name not in _SESSION_VARIABLES:
            self.withheld |= {name}
            self.add(os.environ.get(name, ""))


def _filled(value: Any, read: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: read(found[1]), value)
    if isinstance(value, dict):
        return {key: _filled(item, read) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, read) if _may_expand(item) else item for item in value]
    return value


@functools.lru_cache(maxsize=64)
def _forms(*groups: frozenset[str] | tuple[str, ...]) -> list[str]:
    """The forms in which these secrets, or the password inside one that is a URL, may come back. Longest first."""
    secrets = [secret for group in groups for secret in group]
    passwords = [password for secret in secrets for password in re.findall(r"://[^/:@]*:([^/]+)@", secret)]
    forms: set[str] = set()
    for secret in secrets + passwords:
        raw = os.fsencode(secret)
        forms.update((secret, repr(secret)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)))
    return sorted((form for form in forms if len(form) >= SHORTEST), key=len, reverse=True)


def _encodes_any(encoded: str, secrets: Iterable[str]) -> bool:
    try:
        plain = base64.b64decode(encoded).decode()
    except ValueError:
        return False
    return any(secret in plain for secret in secrets)
