"""What the commands share: their options, their client, and safe printing."""

import contextlib
import dataclasses
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import click

from pulse_actors import plan
from pulse_actors.client import PulseClient
from pulse_actors.errors import ConfigError, StoreError
from pulse_actors.store import Store
from pulse_actors.store.state import is_locked
from pulse_actors.text import printable, printable_lines

config_option = click.option(
    "-c",
    "--config",
    type=click.Path(path_type=Path),
    default="pulse.toml",
    metavar="FILE",
    help="The config. Default: ./pulse.toml.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def connect(config: Path | plan.Plan) -> PulseClient:
    """A client that closes with the command."""
    loaded = usable_plan(config) if isinstance(config, Path) else config
    context = click.get_current_context()
    context.meta["zone"] = loaded.zone  # the one in which times are shown
    return context.with_resource(PulseClient(loaded))


def usable_plan(config: Path) -> plan.Plan:
    """A broken edit is no obstacle while the daemon runs on the old version."""
    loaded, problems = plan.read(config)
    if problems:
        if not (config.is_file() and (folder := _state_dir_in_use(loaded))):
            raise ConfigError(problems)
        if folder != loaded.state_dir:
            loaded = dataclasses.replace(loaded, state_dir=folder, state_dir_is_default=False)
        for problem in problems:
            warn(problem)
    return loaded


def _state_dir_in_use(broken: plan.Plan) -> Path | None:
    """The edit may have lost the `state_dir` line. A daemon beside the file then shows itself by complaining of it."""
    for lock in broken.base.glob("*/lock") if broken.state_dir_is_default else ():
        if (lock.parent / "state.db").exists() and is_locked(lock.parent):
            with contextlib.suppress(StoreError), contextlib.closing(Store(lock.parent)) as store:
                if any(part[:2] == ["config", str(broken.path)] for part in store.marks.get("health") or ()):
                    return lock.parent
    return broken.state_dir if is_locked(broken.state_dir) else None


def advice_on_file(watched: str) -> str | None:
    """What to write instead, if something under `watch_directories` is a file."""
    path = Path(watched)
    return f'to watch one file, name its folder and add include = "/{path.name}"' if os.path.isfile(path) else None


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may come from outside, with nothing in it that a terminal would act on."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(printable_lines(text, 10**7).encode(encoding, "backslashreplace").decode(encoding), err=err)


def warn(text: str) -> None:
    say(f"warning: {text}", err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_table(rows: Iterable[Sequence[object]]) -> None:
    """Columns that line up. Nothing is cut or wrapped, so ids and paths can be copied."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def when(moment: str | float) -> str:
    """An ISO time or a timestamp, in the config's time zone."""
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    return f"{parsed.astimezone(click.get_current_context().meta['zone']):%Y-%m-%d %H:%M:%S}"


@contextlib.contextmanager
def sources_unlogged() -> Iterator[None]:
    """For a command that tries sources and reports their problems itself, which their log would only repeat."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def log_to_stderr() -> "LogFormatter":
    """Returns the formatter, which has yet to be told the config's time zone."""
    handler, formatter = logging.StreamHandler(), LogFormatter()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("pulse_actors").setLevel(logging.INFO)
    return formatter


class LogFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(message)s")
        self.zone: Callable[[], tzinfo | None] = lambda: None
        """It is asked for each line, since an edit may change it. None is the machine's."""

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:  # noqa: N802
        return f"{datetime.fromtimestamp(record.created, self.zone()):%H:%M:%S}"

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        record.message = level + printable(record.message, 10_000)
        return super().formatMessage(record)
