"""Folders and pages under `[sources]`. Each such table compiles to the prior that `signal_priors` would give."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from pulse_actors.errors import ConfigError
from pulse_actors.options import Folder, Many, parse
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.sources.web.prior import Endpoint, NetworkPrior

TablePrior = FilesystemPrior | NetworkPrior


class FolderTable(FilesystemPrior):
    """`type = "filesystem"`."""

    watch_directories: SkipJsonSchema[Many[Folder]] = ()
    paths: Annotated[Many[Folder], Field(min_length=1)]


TABLES: dict[str, type[FolderTable | Endpoint]] = {"filesystem": FolderTable, "network": Endpoint}


def is_compiled(table: Mapping[str, Any]) -> bool:
    """Whether the table is for a source that all modules share, and so needs no actor of its own."""
    return isinstance(table.get("type"), str) and table["type"] in TABLES


def compiled(table: Mapping[str, Any], *, where: str, base: Path) -> TablePrior:
    """Raises ConfigError."""
    keys = dict(table)
    if keys["type"] == "filesystem" and "watch_directories" in keys:
        if "paths" in keys:
            raise ConfigError([f"{where}: give paths or watch_directories, not both"])
        keys["paths"] = keys.pop("watch_directories")
    checked = parse(TABLES[keys.pop("type")], keys, where=where, base=base)
    if isinstance(checked, Endpoint):
        return NetworkPrior(endpoints=(checked,))
    return FilesystemPrior.model_validate(checked.model_dump(exclude={"paths"}) | {"watch_directories": checked.paths})
