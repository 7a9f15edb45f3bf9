"""The doctor's checks. They start no agent, and use up no input, and contact only the addresses in the config."""

import contextlib
import getpass
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pulse_actors.actors import plugins
from pulse_actors.cli.common import advice_on_file, sources_unlogged
from pulse_actors.client import PulseClient
from pulse_actors.errors import ConfigError, PulseError, SecretError, StoreError
from pulse_actors.notify.options import missing_extra
from pulse_actors.notify.sending import NotSent, send
from pulse_actors.paths import is_under
from pulse_actors.plan import Plan, wire
from pulse_actors.retina.trial import try_source
from pulse_actors.sinks import SinkActor
from pulse_actors.sinks.findings import Severity, Surroundings, can_write_in, nearest_existing
from pulse_actors.sinks.trial import examine_sink
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.files import disk
from pulse_actors.sources.files.ignore import Ignore
from pulse_actors.store.database import check_sqlite
from pulse_actors.text import count

WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
SYSTEMD = Path("/run/systemd/system")
LINGERING = Path("/var/lib/systemd/linger")
SOURCES_AT_ONCE = 16
MIN_FREE = 50 * 2**20


class Diagnosis(NamedTuple):
    """A finding about one part of the set-up."""

    state: Severity
    subject: str
    detail: str
    fix: str = ""


def examine(plan: Plan) -> Iterator[Diagnosis]:
    yield from _config(plan)
    yield from _roots(plan)
    yield from _secret_programs(plan)
    yield from _sinks(plan)
    yield from _notify(plan)
    yield from (sources := list(_sources(plan)))
    said = {(finding.subject, finding.detail) for finding in sources}
    yield from (finding for finding in _store(plan) if (finding.subject, finding.detail) not in said)
    yield from _linger()


def _secret_programs(plan: Plan) -> Iterator[Diagnosis]:
    for name, program in plan.secrets.suppliers.items():
        try:
            program.value(time.time())
        except SecretError as error:
            yield Diagnosis("problem", "secret", str(error), "run its command in a terminal, and mend what it asks for")
        else:
            yield Diagnosis("ok", "secret", f"secrets.{name}: its program gave a value")


def _written_secrets(subject: str, table: Mapping[str, object]) -> Iterator[Diagnosis]:
    for key in sorted(table.keys() & {"password", "secret", "token"}):
        if "${" not in str(table[key]):
            fix = f'write {key} = "${{NAME}}" and set NAME in the environment'
            yield Diagnosis("warning", subject, f"its {key} is written in the config", fix)


def _sources(plan: Plan) -> Iterator[Diagnosis]:
    """They are tried side by side, since each may wait for a server."""
    sources = [plan.built_in_sources["network"]] if any(module.endpoints for module in plan.modules) else []
    for name, table in plan.sources.items():
        with contextlib.suppress(ConfigError):  # which is among the config's problems
            sources.append(plugins.load(SourceActor, name, table, where=name, base=plan.base, secrets=plan.secrets))
        yield from _written_secrets(f"source {name}", table)
    with sources_unlogged(), ThreadPoolExecutor(SOURCES_AT_ONCE) as pool:
        results = [result for tried in pool.map(try_source, sources) for result in tried]
    for state, subject, detail in results:
        if (state, subject) == ("ok", "source network"):  # Each of its pages has a finding of its own.
            continue
        fix = "" if state == "ok" else "correct its table in the config, or mend what it watches"
        yield Diagnosis(state, subject, detail, fix)


def _config(plan: Plan) -> Iterator[Diagnosis]:
    try:
        warnings = [*wire(plan).warnings()]
    except ConfigError as error:
        for problem in error.problems:
            fix = "install it" if "pip install" in problem else "correct the file"
            if problem.endswith("is not set"):
                fix = "export it; for a service, `pulse-actors service` says where it goes"
            yield Diagnosis("problem", "config", problem, fix)
        return
    yield Diagnosis("ok", "config", f"{plan.path} is valid")
    yield from (Diagnosis("warning", "config", warning, "edit the file, unless you mean it") for warning in warnings)


def _roots(plan: Plan) -> Iterator[Diagnosis]:
    watched: set[str] = set()
    guarded = [os.path.expanduser(f"~/{name}") for name in ("Desktop", "Documents", "Downloads")]
    for root in sorted(plan.roots):
        errors: list[OSError] = []
        folders = set(_folders(root, Ignore(root, plan.retina.ignore, {plan.locate(plan.state_dir)}), errors))
        polled = plan.retina.polls(root) or disk.is_remote(root)
        watched |= set() if polled else folders
        if not os.path.isdir(root) and not any(isinstance(error, PermissionError) for error in errors):
            fix = f"create it (mkdir -p {shlex.quote(root)}), mount it, or correct its path"
            yield Diagnosis("problem", "folder", f"{root} is not a folder", advice_on_file(root) or fix)
        elif errors:
            detail = f"{errors[0].filename} can't be read: {errors[0].strerror}"
            fix = "give this user access to it" + (", or list it under [retina] ignore" if folders else "")
            yield Diagnosis("warning" if folders else "problem", "folder", detail, fix)
        else:
            yield Diagnosis("ok", "folder", f"{root} is readable" + (", and is polled" if polled else ""))
        if sys.platform == "darwin" and any(is_under(root, folder) for folder in guarded):
            fix = f"give {os.path.realpath(sys.executable)} Full Disk Access in the system's privacy settings"
            yield Diagnosis("warning", "folder", f"under launchd, macOS may keep {root} from being read", fix)
    yield from _watch_limit(len(watched))


def _folders(root: str, ignore: Ignore, errors: list[OSError]) -> Iterator[str]:
    for folder, below, _ in os.walk(root, onerror=errors.append):
        below[:] = [name for name in below if not ignore.folder(os.path.join(folder, name))]
        yield folder


def _watch_limit(needed: int) -> Iterator[Diagnosis]:
    try:
        limit = int(WATCH_LIMIT.read_text())
    except (OSError, ValueError):  # only Linux has one
        return
    detail = f"{count(needed, 'folder')} to watch; all your programs share a limit of {limit:,}"
    if needed <= limit // 2:
        yield Diagnosis("ok", "watch limit", detail)
        return
    fix = f"sudo sysctl fs.inotify.max_user_watches={max(4 * needed, 524_288)}, or add to [retina] ignore"
    yield Diagnosis("warning", "watch limit", f"{detail}; past it, folders are polled, which is slower", fix)


def _sinks(plan: Plan) -> Iterator[Diagnosis]:
    surroundings = Surroundings(plan.roots, plan.secrets.withheld)
    for name, table in plan.sinks.items():
        with contextlib.suppress(ConfigError):  # which is among the config's problems
            plugin = plugins.load(SinkActor, name, table, where=name, base=plan.base, secrets=plan.secrets)
            for state, detail, fix in examine_sink(plugin, surroundings):
                yield Diagnosis(state, f"sink {name}", plugin.secrets.hide(detail), plugin.secrets.hide(fix))
        yield from _written_secrets(f"sink {name}", table)


def _notify(plan: Plan) -> Iterator[Diagnosis]:
    """Only the form of each address is checked, and nothing is sent."""
    if missing_extra(plan.notify):  # which is among the config's problems
        return
    for name, address in plan.notify.addresses.items():
        try:
            send(address, None, plan.secrets)
        except NotSent as error:
            yield Diagnosis("problem", f"notify {name}", str(error), "correct it under [notify]")
        else:
            yield Diagnosis("ok", f"notify {name}", "its form is right; `pulse-actors notify test` tries the rest")


def _store(plan: Plan) -> Iterator[Diagnosis]:
    folder = plan.state_dir
    try:
        check_sqlite()
    except StoreError as error:
        yield Diagnosis("problem", "store", *str(error).split("; "))
        return
    if not can_write_in(folder):
        yield Diagnosis("problem", "store", f"{folder} can't be written", "give this user access, or change state_dir")
        return
    if (free := shutil.disk_usage(nearest_existing(folder)).free) < MIN_FREE:
        yield Diagnosis("problem", "store", f"the disk of {folder} has {free // 2**20} MB left", "free some space")
    if disk.is_remote(str(folder)):
        detail = f"{folder} is on a network mount, where SQLite's locks are unreliable"
        yield Diagnosis("warning", "store", detail, "choose a state_dir on a local disk")
    if not any((folder / name).exists() for name in ("state.db", "pulse.json")):
        yield Diagnosis("ok", "store", f"it will be created in {folder}")
        return
    try:
        with PulseClient(plan) as client:
            client.check_store()
            status = client.status()
    except PulseError as error:
        detail, _, fix = str(error).rpartition("; ")
        yield Diagnosis("problem", "store", detail or fix, fix if detail else "check the folder's access and its disk")
        return
    yield Diagnosis("ok", "store", f"{folder} is sound, and the daemon is {'' if status['running'] else 'not '}running")
    for part in (*status["health"], *({"kind": "sink"} | sink for sink in status["sinks"])):
        if part["state"] in ("degraded", "down"):
            state: Severity = "problem" if part["state"] == "down" or part["kind"] == "pulses" else "warning"
            fix = "mend that; `pulse-actors sinks test` tries it" if part["kind"] == "sink" else "see the daemon's log"
            fix = "see `pulse-actors pulses list`" if part["kind"].startswith("pulse") else fix
            yield Diagnosis(state, f"{part['kind']} {part['name']}", part["detail"], fix)


def _linger() -> Iterator[Diagnosis]:
    if not SYSTEMD.is_dir():
        if sys.platform == "linux":
            yield Diagnosis("ok", "linger", "systemd is not running here, so it doesn't apply")
    elif (LINGERING / getpass.getuser()).exists():
        yield Diagnosis("ok", "linger", "a user service keeps running after you log out")
    else:
        yield Diagnosis("warning", "linger", "a user service would stop when you log out", "loginctl enable-linger")
