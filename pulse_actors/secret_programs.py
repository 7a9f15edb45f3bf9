"""`[secrets.NAME]`: a secret that a program prints, and that expires."""

import threading
import weakref
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from pulse_actors.errors import SecretError
from pulse_actors.options import Options, Period
from pulse_actors.secrets import Secrets, variables_in
from pulse_actors.text import printable
from pulse_actors.transport import process

MAX_BYTES = 65_536
REMEMBERED = 200
"""How many of a secret's values stay hidden. Older ones have long expired, and each slows the hiding down."""


def _variable_name(name: str) -> str:
    if [*variables_in(f"${{{name}}}")] != [name]:
        raise ValueError("its name should have only letters, digits and _, so that it can stand in ${...}")
    return name


SecretName = Annotated[str, AfterValidator(_variable_name)]


class SecretOptions(Options):
    """A table under `[secrets]`."""

    command: process.Command
    """The program that prints the secret, and its arguments. No shell is involved."""
    lasts: Period = 1800
    """How long a value is used before the program is run again."""
    timeout: Period = 30


class SecretProgram:
    """Runs the program when a value is needed, and keeps its values in memory only. Any thread may use it."""

    def __init__(self, name: str, options: SecretOptions, base: Path) -> None:
        self._name, self._options, self._base = name, options, base
        self.variables = frozenset(variables_in(list(options.command)))
        """The environment variables that its command names."""
        self.values: tuple[str, ...] = ()
        self._running = threading.Lock()
        self._fetched_at: float | None = None
        self._latest: str | SecretError = ""

    def value(self, now: float, abort: threading.Event | None = None) -> str:
        """Those who ask while the program runs share its result, a failure too. Raises SecretError."""
        before = self._latest
        while not self._running.acquire(timeout=0.1):
            if abort and abort.is_set():
                raise self._error("the wait for its program was aborted")
        try:
            has_just_failed = isinstance(self._latest, SecretError) and self._latest is not before
            if not (has_just_failed or self._is_fresh(now)):
                self._fetch(now, abort)
            if isinstance(self._latest, SecretError):
                raise SecretError(str(self._latest))
            return self._latest
        finally:
            self._running.release()

    def expire(self) -> None:
        self._fetched_at = None

    def _is_fresh(self, now: float) -> bool:
        fetched_at = self._fetched_at
        return fetched_at is not None and abs(now - fetched_at) < self._options.lasts  # a clock may be set back

    def _fetch(self, now: float, abort: threading.Event | None) -> None:
        try:
            self._latest, self._fetched_at = self._run(abort), now
        except SecretError as error:
            self._latest, self._fetched_at = error, None
        else:
            older = (value for value in self.values if value != self._latest)
            self.values = (*older, self._latest)[-REMEMBERED:]

    def _run(self, abort: threading.Event | None) -> str:
        secrets, timeout = Secrets(), self._options.timeout
        try:
            argv = secrets.expand(list(self._options.command))
            if obstacle := process.obstacle(argv):
                raise SecretError(str(obstacle))
            finished = process.run(
                argv, timeout=timeout, cwd=self._base, max_bytes=MAX_BYTES, end_past_max=True, abort=abort
            )
        except (SecretError, process.ProcessError) as error:
            raise self._error(secrets.hide(str(error))) from None
        program = self._options.command[0]
        lines = finished.stdout.removeprefix("\ufeff").strip().splitlines()
        if finished.cut_short == "timed out":
            raise self._error(f"{program} had not ended after {timeout:g} s; it may be waiting for a login or a prompt")
        if finished.truncated:
            raise self._error(f"{program} printed more than {MAX_BYTES:,} bytes")
        if not finished.ok:
            for secret in (*self.values, *lines):
                secrets.add(secret)
            last_words = secrets.hide(finished.stderr).strip().splitlines()[-1:]
            raise self._error(": ".join([f"{program} {finished.summary}", *last_words]))
        if len(lines) != 1:
            printed = f"{len(lines)} lines" if lines else "nothing"
            raise self._error(f"{program} printed {printed}; it should print the secret alone, on one line")
        return lines[0]

    def _error(self, cause: str) -> SecretError:
        return SecretError(printable(f"secrets.{self._name}: {cause}", 400))


_in_use = weakref.WeakValueDictionary[tuple[str, SecretOptions, Path], SecretProgram]()


def secret_program(name: str, options: SecretOptions, base: Path) -> SecretProgram:
    """The same table gives the same program, so an edit elsewhere in the config neither runs it nor unhides a value."""
    return _in_use.setdefault((name, options, base), SecretProgram(name, options, base))
