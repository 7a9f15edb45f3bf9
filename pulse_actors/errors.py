"""Errors. The type says whose fault it is."""

from collections.abc import Iterable

NO_WINDOWS = "pulse-actors needs Linux or macOS; on Windows, run `wsl --install` and install it in WSL"


class PulseError(Exception):
    """Anything that Pulse reports with a message instead of a traceback."""


class InputError(PulseError, ValueError):
    """The caller gave something unusable: an unknown id, a bad trace line, a bad pulse."""


class ConfigError(InputError):
    """The configuration is unusable. `problems` has one line for each fault."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(self.problems))


class collected:  # noqa: N801
    """A block that a ConfigError ends quietly, after its problems have been added to a list."""

    def __init__(self, problems: list[str]) -> None:
        self._problems = problems

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, ConfigError):
            self._problems += error.problems
        return isinstance(error, ConfigError)


class StoreError(PulseError):
    """The state folder can't be used: it is full, damaged, locked or in a newer format."""


class SourceError(PulseError):
    """A source can't see what it watches. The message names the cause in words that a user can act on."""


class SecretError(SourceError, ValueError):
    """A secret can't be had: its variable is not set, or the program that supplies it has failed."""


class DiskFull(StoreError):
    """A write to the store failed. That is no fault of the actor that tried it, and it ends when there is room."""


class Refused(Exception):
    """Raised by a sink's `deliver`: trying again won't help. The wake is kept for `pulse-actors retry`."""

    def __init__(self, reason: str = "refused") -> None:
        self.reason = reason
        super().__init__(reason)


class RetryLater(Exception):
    """Raised by a sink's `deliver`: send this sink nothing for `after` seconds, then this wake again."""

    def __init__(self, after: float, reason: str = "") -> None:
        self.after = float(after)
        super().__init__(reason or f"asked to wait {self.after:g} s")
