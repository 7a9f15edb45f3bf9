"""`run`."""

import contextlib
import logging
import os
import shlex
import signal
import time
from pathlib import Path

import click

from pulse_actors import plan
from pulse_actors.cli.common import config_option, log_to_stderr
from pulse_actors.paths import is_under
from pulse_actors.plan import Plan, Wiring
from pulse_actors.plan.wiring import Additions
from pulse_actors.registry import PulseRegistry
from pulse_actors.text import count
from pulse_actors.topology.dry import dry_run

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@click.command()
@config_option
@click.option(
    "--dry-run", "dry", is_flag=True, help="Print the wakes. Run no sink or pulse, and leave the state alone."
)
def run(config: Path, dry: bool) -> None:
    """Watch and wake, until SIGINT or SIGTERM."""
    formatter = log_to_stderr()
    for number in _SIGNALS:
        signal.signal(number, _interrupt)
    with contextlib.suppress(KeyboardInterrupt):
        wiring = None if dry else plan.verify(config)
        loaded = wiring.plan if wiring else plan.load(config)
        formatter.zone = lambda: loaded.zone
        for warning in (wiring or Wiring(loaded, {}, {}, Additions())).warnings():
            log.warning("%s", warning)
        # The log may be going to a file in a watched folder.
        logs = tuple(Path(os.path.realpath(f"/dev/fd/{stream}")) for stream in (1, 2))
        with dry_run(loaded, logs) if dry else PulseRegistry(_plan=loaded, _unwatched=logs) as registry:
            if registry:
                formatter.zone = lambda: registry.zone
            _greet(loaded, ", ".join(wiring.sinks) if wiring else "the console only, in this dry run")
            while True:
                time.sleep(2)
                if registry:
                    registry.check_present()


def _interrupt(*_: object) -> None:
    for number in _SIGNALS:  # a second one must not cut the clean-up short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _greet(loaded: Plan, sinks: str) -> None:
    folders = sorted(filter(os.path.isdir, loaded.roots), key=lambda path: (not is_under(path, str(loaded.base)), path))
    places = folders if len(folders) <= 5 else [count(len(folders), "folder")]
    others = {"source": len(loaded.sources), "page": len({end.url for m in loaded.modules for end in m.endpoints})}
    watching = ", ".join([*places, *(count(number, noun) for noun, number in others.items() if number)]) or "0 folders"
    log.info("ready: watching %s for %s; wakes go to %s", watching, count(len(loaded.modules), "module"), sinks)
    for module in loaded.modules if folders else ():
        files = next((prior for prior in module.file_priors if folders[0] in prior.watch_directories), None)
        if files and not (module.about or module.rules):  # or it might not wake
            example = os.path.join(folders[0], "example" + (files.relevant_extensions or (".txt",))[0])
            log.info("to see a wake, drop a file into %s, for one: echo hello > %s", folders[0], shlex.quote(example))
            return
