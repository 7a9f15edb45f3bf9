"""What a sink says about its own set-up, for `check`, `doctor` and the daemon's log."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

Severity = Literal["ok", "warning", "problem"]


class Finding(NamedTuple):
    state: Severity
    """A problem would stop it working; a warning would not."""
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.detail}; {self.fix}" if self.fix else self.detail


class Surroundings(NamedTuple):
    """What the rest of the config means for a sink."""

    watched: Collection[str]
    """The watched folders."""
    secret_names: Collection[str]
    """The environment variables that the config uses as secrets."""


def nearest_existing(path: Path) -> Path:
    """The path itself if it exists, or else the closest one above it that does."""
    return next(each for each in (path, *path.parents) if os.path.exists(each))


def can_write_in(folder: Path) -> bool:
    """Whether files can be made in a folder, which may have to be made first."""
    found = nearest_existing(folder)
    return found.is_dir() and os.access(found, os.W_OK)
