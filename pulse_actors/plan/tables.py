"""Folders and pages under `[sources]`. Each such table compiles to the prior that `signal_priors` would give."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pulse_actors.errors import ConfigError
from pulse_actors.options import Folder, Many, parse
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.sources.web.prior import Endpoint, NetworkPrior

TablePrior = FilesystemPrior | NetworkPrior


class FolderTable(FilesystemPrior):
    """`type = "filesystem"`."""

    paths: Many[Folder] = ()
    """The folders. `watch_directories` means the same."""


TABLES: dict[str, type[FolderTable | Endpoint]] = {"filesystem": FolderTable, "network": Endpoint}


def is_compiled(table: Mapping[str, Any]) -> bool:
    """Whether the table is for a source that all modules share, and so needs no actor of its own."""
    return isinstance(table.get("type"), str) and table["type"] in TABLES


def compiled(table: Mapping[str, Any], *, where: str, base: Path) -> TablePrior:
    """Raises ConfigError."""
    keys = dict(table)
    checked = parse(TABLES[keys.pop("type")], keys, where=where, base=base)
    if isinstance(checked, Endpoint):
        return NetworkPrior(endpoints=(checked,))
    if not (folders := (*checked.paths, *checked.watch_directories)):
        raise ConfigError([f"{where}.paths: is required, with at least one folder"])
    return FilesystemPrior.model_validate(checked.model_dump(exclude={"paths"}) | {"watch_directories": folders})
