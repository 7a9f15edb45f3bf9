"""Everything that a process does to the pulses, whether or not a daemon is running."""

from __future__ import annotations

import builtins
import itertools
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent import futures
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from pulse_actors.autonomic.entry import PulseEntry, defines, definition, describe_record, redefined
from pulse_actors.autonomic.file import PulseFile, Record
from pulse_actors.autonomic.locks import ENGINE, holding
from pulse_actors.autonomic.pulse import AutonomicOptions, Pulse
from pulse_actors.autonomic.runner import Runner, RunReport
from pulse_actors.autonomic.schedule import iso, moment_of
from pulse_actors.errors import ConfigError, InputError, PulseError, StoreError
from pulse_actors.messages import PulseAlert
from pulse_actors.options import MAX_ITEMS, parse
from pulse_actors.secrets import Secrets
from pulse_actors.text import printable, suggestion


class PulseBook:
    """The pulses of pulse.json, with those of pulse.toml laid over them.

    Bad input raises InputError, and a file that can't be used StoreError. Any thread may call any method.
    """

    def __init__(
        self,
        state_dir: Path,
        *,
        declared: tuple[Pulse, ...],
        options: AutonomicOptions,
        zone: tzinfo,
        base: Path,
        now: Callable[[], float],
        sinks: Callable[[], Collection[str]],
        secrets: Secrets,
        record: Callable[[PulseAlert], None],
        cancel: Callable[[str], None],
    ) -> None:
        """`record` puts an alert in line for a wake, and `cancel` takes a pulse's waiting alerts out again."""
        self.state_dir = state_dir
        self.zone = zone
        self.runner = Runner(state_dir, base, secrets)
        self._file = PulseFile(state_dir)
        self._pulses = declared
        self._options = options
        self._now = now
        self._sinks = sinks
        self._record, self._cancel = record, cancel

    def set(self, parameters: Mapping[str, Any], *, by_agent: bool = False) -> dict[str, Any]:
        """Create a pulse or replace its parameters. Returns it as `list` would."""
        pulse = parse(Pulse, parameters)
        self._refuse_declared(pulse.id)
        self._check(pulse, by_agent)
        now = self._now()
        if pulse.at:
            if (moment := moment_of(pulse.at, self.zone, now)) <= now:
                raise InputError(f"at: {pulse.at} has passed")
            pulse = pulse.model_copy(update={"at": iso(moment)})
        wanted = definition(pulse)
        with self._file.edit() as records:
            old = records.get(pulse.id)
            if not old and len(records) >= MAX_ITEMS:
                raise InputError(f"there are already {MAX_ITEMS:,} pulses; remove some first")
            if not (by_agent and old and self._is_same(old, wanted)):
                records[pulse.id] = redefined(old, wanted, "agent" if by_agent else "user", now)
                if old and self._describe(old, now)["state"] != "active":  # it missed nothing while it couldn't run
                    records[pulse.id]["lastDue"] = iso(now)
            return self._describe(records[pulse.id], now)

    def list(self) -> builtins.list[dict[str, Any]]:
        """Every pulse, with its `origin`, `state`, `next_run` and `last_result`."""
        now = self._now()
        described = (self._describe(record, now) for record in self.reconciled(self._file.read()).values())
        return [pulse for pulse in described if pulse["state"] != "expired" or pulse["origin"] == "config"]

    def remove(self, id: str, *, by_agent: bool = False) -> bool:  # noqa: A002
        """Whether there was such a pulse. A run in progress goes on to its end, and wakes nobody."""
        self._refuse_declared(id, advise=not by_agent)
        with self._file.edit() as records:
            existed = records.pop(id, None) is not None
        if existed:
            self._cancel(id)
        return existed

    def approve(self, id: str, token: str | None = None) -> dict[str, Any]:  # noqa: A002
        """Let an agent's pulse run. With a `token` from `list`, only if it is still the version that was shown."""
        with self._file.edit() as records:
            entry, now = self._find(records, id), self._now()
            if token is not None and token != entry.token:
                raise InputError(f"the pulse {id!r} has changed since it was shown; look at it again")
            if not entry.may_run:
                # A recurring pulse missed nothing while it couldn't run. One that runs once still owes its run.
                start = entry.anchor if entry.pulse.at else now
                update = entry.update(approved=entry.token, rejected=None, last_due=iso(start))
                records[id] = update.applied_to(entry.record)
            return self._describe(records.get(id, entry.record), now)

    def reject(self, id: str) -> dict[str, Any]:  # noqa: A002
        """Stop an agent's pulse, even in the middle of a run. It stays listed, for the agent to see."""
        with self._file.edit() as records:
            if (entry := self._find(records, id)).history.origin != "agent":
                raise InputError(f"the pulse {id!r} was not set by an agent; remove it instead")
            records[id] = entry.update(approved=None, rejected=entry.token).applied_to(entry.record)
            described = self._describe(records[id], self._now())
        self._cancel(id)
        return described

    def run(self, id: str) -> dict[str, Any]:  # noqa: A002
        """Run a pulse once and wait for it: in the daemon, or here if there is none. Returns it as `list` would.

        An alert from a run made here is kept for the daemon's next start.
        """
        if not self.is_served():
            return self._run_here(id)
        asked = self._request(id)
        deadline = time.monotonic() + 4 * asked.pulse.time_limit + 15  # a scheduled run may have to end first
        while time.monotonic() < deadline and self.is_served():
            time.sleep(0.05)
            entry = self._runnable(self._file.read(), id)
            if entry.history.runs_served >= asked.history.runs_requested:
                return entry.describe(self._now())
        raise PulseError(f"the daemon has stopped or is not answering; it will run {id!r} when it is back")

    def next_runs(self, id: str, after: datetime | float | None = None, count: int = 5) -> builtins.list[datetime]:  # noqa: A002
        """The coming times in the configured zone, which is also that of an `after` without one."""
        if isinstance(after, datetime):
            if not 1970 <= after.year < 3000:
                raise InputError("the time should be between the years 1970 and 2999")
            after = after.replace(tzinfo=after.tzinfo or self.zone).timestamp()
        times = self._find(self._file.read(), id).times_after(self._now() if after is None else after)
        return [datetime.fromtimestamp(round(moment, 3), self.zone) for moment in itertools.islice(times, count)]

    def is_served(self) -> bool:
        """Whether a daemon is running the schedule."""
        try:
            for _ in range(3):  # another process that only looks has the lock for an instant
                with holding(self.state_dir, ENGINE) as lock:
                    if lock is not None:
                        return False
                time.sleep(0.005)
        except OSError as error:
            raise StoreError(f"can't use the state folder {self.state_dir}: {error.strerror}") from error
        return True

    def entry(self, record: Record) -> PulseEntry:
        """Raises ConfigError for a record that can't be understood."""
        return PulseEntry.read(record, self._options, self.zone, self._now())

    def reconciled(self, records: Mapping[str, Record]) -> dict[str, Record]:
        """`records` with the pulses that pulse.toml declares now, and a start for any that has none."""
        now = self._now()
        result = {
            id_: record if record.get("createdAt") else record | {"createdAt": iso(now)}
            for id_, record in records.items()
            if id_ in self._declared or record.get("origin") != "config"
        }
        for id_, wanted in self._declared.items():
            old = result.get(id_)
            if not (old and old.get("origin") == "config" and defines(old, wanted)):
                result[id_] = redefined(old, wanted, "config", now)
        return result

    @cached_property
    def _declared(self) -> dict[str, Record]:
        return {pulse.id: definition(pulse) for pulse in self._pulses}

    def _refuse_declared(self, id_: str, *, advise: bool = True) -> None:
        if id_ in self._declared:
            who = "change it there" if advise else "only the user can remove it"
            raise InputError(f"the pulse {id_!r} is declared in pulse.toml; {who}")

    def _check(self, pulse: Pulse, by_agent: bool) -> None:
        for sink in pulse.sinks or ():
            if sink not in (known := self._sinks()):
                raise InputError(f"sinks: unknown sink {printable(sink, 200)!r}{suggestion(sink, known)}")
        if pulse.type == "log":
            self.runner.logs.path_for(pulse.instruction, by_agent=by_agent)
        if pulse.type == "webhook" and by_agent and "${" in pulse.instruction:
            raise InputError("an agent's webhook pulse can't read the environment; write the URL without ${…}")

    def _is_same(self, old: Record, wanted: Record) -> bool:
        """An agent that sets a pulse again as it stands changes nothing, and so loses no approval."""
        return defines(old, wanted) and not old.get("expiresAt") and old.get("origin") != "config"

    def _describe(self, record: Record, now: float) -> dict[str, Any]:
        try:
            return self.entry(record).describe(now)
        except ConfigError as error:
            return describe_record(record, "invalid", "; ".join(error.problems))

    def _find(self, records: Mapping[str, Record], id_: str) -> PulseEntry:
        known = self.reconciled(records)
        if id_ not in known:
            hint = printable(suggestion(id_, known), 300)
            raise InputError(f"there is no pulse {printable(id_, 200)!r}{hint}")
        try:
            entry = self.entry(known[id_])
        except ConfigError as error:
            raise InputError(f"the pulse {id_!r} in {self._file.path} is not valid: {error.problems[0]}") from None
        if entry.end <= self._now():
            raise InputError(f"the pulse {id_!r} has expired")
        return entry

    def _runnable(self, records: Mapping[str, Record], id_: str) -> PulseEntry:
        entry = self._find(records, id_)
        if entry.is_rejected:
            raise InputError(f"the pulse {id_!r} was rejected; `pulse-actors pulses approve` lets it run")
        if entry.awaits_approval:
            raise InputError(f"the pulse {id_!r} was set by an agent and awaits `pulse-actors pulses approve`")
        return entry

    def _request(self, id_: str) -> PulseEntry:
        with self._file.edit() as records:
            entry = self._runnable(records, id_)
            number = max(entry.history.runs_requested, entry.history.runs_served) + 1
            records[id_] = entry.update(runs_requested=number).applied_to(entry.record)
            return self.entry(records[id_])

    def _run_unless_rejected(self, entry: PulseEntry) -> RunReport:
        abort = threading.Event()
        with futures.ThreadPoolExecutor(1) as pool:
            run = pool.submit(self.runner.run, entry, self._now(), abort, by_hand=True)
            try:
                while not futures.wait([run], 0.25).done:
                    record = self._file.read().get(entry.pulse.id)
                    if record and self._describe(record, self._now())["state"] == "rejected":
                        raise PulseError(f"the pulse {entry.pulse.id!r} was rejected, which has stopped its run")
            finally:
                abort.set()
        return run.result()

    def _run_here(self, id_: str) -> dict[str, Any]:
        with self._file.edit() as records:
            entry = self._runnable(records, id_)
            records[id_] = entry.record
        update, alert, _ = self._run_unless_rejected(entry)
        if alert:
            self._record(alert)
        with self._file.edit() as records:
            if id_ in records:
                records[id_] = update.applied_to(records[id_])
        return self._describe(update.applied_to(entry.record), self._now())
