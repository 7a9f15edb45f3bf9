"""A plan together with its state folder, as any process can see them."""

import logging
import os
import threading
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from pulse_actors.actors import Clock, SystemClock
from pulse_actors.autonomic import PulseBook
from pulse_actors.errors import ConfigError, InputError
from pulse_actors.fingerprints import Fingerprint
from pulse_actors.limits import PrefrontalOptions
from pulse_actors.messages import PulseAlert, Traits
from pulse_actors.plan import Plan
from pulse_actors.prefrontal.alerts import cancel_alerts, record_alert
from pulse_actors.store import Store
from pulse_actors.store.outbox import Wake
from pulse_actors.store.state import TRAINING_FILE, is_locked
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import printable

log = logging.getLogger(__name__)


@cache
def _traits_by_name() -> TypeAdapter[dict[str, Traits]]:
    return TypeAdapter(dict[str, Traits])


class Access:
    """The `owner` is the one process that runs the topology. `plan` is swapped when the config changes."""

    def __init__(self, plan: Plan, clock: Clock | None = None, *, owner: bool = False) -> None:
        self.plan = plan
        self.clock = clock or SystemClock()
        self.now = self.clock.now
        self._owner = owner
        self._lock = threading.Lock()
        self._training: TrainingStore | None = None
        self._book: tuple[Plan, PulseBook] | None = None
        self.store = Store(plan.state_dir, owner=owner)
        try:
            self._claim_default_folder()
        except BaseException:
            self.close()
            raise

    @property
    def training_path(self) -> Path:
        return self.plan.state_dir / TRAINING_FILE

    @property
    def training(self) -> TrainingStore:
        with self._lock:
            self._training = self._training or TrainingStore(self.training_path, owner=self._owner)
            return self._training

    def close(self) -> None:
        if self._training:
            self._training.close()
        self.store.close()

    def check_present(self) -> None:
        """Raises StoreError unless the files that it has open are still the folder's."""
        self.store.db.check_present()
        if self._training:
            self._training.check_present()

    def log(self, line: str) -> None:
        """Have the line appear in the log of the running topology, whichever process that is."""
        if self._owner:
            log.info("%s", line)
        elif self.is_running():
            self.store.requests.add("log", self.now(), line=line)

    def is_running(self) -> bool:
        return self._owner or is_locked(self.plan.state_dir)

    def book(self) -> PulseBook:
        plan = self.plan
        if not self._book or self._book[0] is not plan:
            book = PulseBook(
                plan.state_dir,
                declared=plan.pulses,
                options=plan.autonomic,
                zone=plan.zone,
                base=plan.base,
                now=self.now,
                sinks=self.sink_names,
                secrets=plan.secrets,
                record=self.record_alert,
                cancel=partial(cancel_alerts, self.store),
            )
            self._book = plan, book
        return self._book[1]

    def record_alert(self, alert: PulseAlert) -> None:
        record_alert(self.store, alert, self.now())

    def sink_names(self) -> set[str]:
        """Those of the file, and those that the topology last ran with."""
        return {*self.plan.sinks, *(self.store.marks.get("sinks") or ())}

    def whole_plan(self) -> Plan:
        """The plan with what only the topology knows: a host's modules, and the modules and limits of a broken file."""
        if self._owner:
            return self.plan
        running = self.is_running()
        known = [
            Fingerprint.model_validate(mark["fingerprint"])
            for mark in self.store.marks.all("module").values()
            if (mark["left_at"] is None if running else mark["in_code"])
        ]
        traits = _traits_by_name().validate_python(self.store.marks.get("traits") or {})
        plan = replace(self.plan.with_modules(m for m in known if m not in self.plan.modules), traits=traits)
        if running and (limits := self.store.marks.get("limits")):
            plan = replace(plan, prefrontal=PrefrontalOptions(**limits["prefrontal"]), timezone=limits["zone"])
        return plan

    def wake(self, wake_id: str) -> Wake:
        if not isinstance(wake_id, str) or not (wake := self.store.outbox.find(printable(wake_id).strip())):
            raise InputError(printable(f"there is no wake {wake_id!r}; `pulse-actors wakes` lists them"))
        return wake

    def _claim_default_folder(self) -> None:
        """Two configs that shared the default would take each other's files for deleted, and mix their learning."""
        if not (self.plan.state_dir_is_default and self.plan.path):
            return
        mine = os.path.realpath(self.plan.path)
        with self.store.transaction():
            owner = self.store.marks.get("owner")
            if owner is None and self._owner:
                self.store.marks.put("owner", "", mine)
            elif owner not in (None, mine):
                problem = (
                    f"{self.plan.where}state_dir: the default, {self.plan.state_dir}, belongs to {owner}; add "
                    f'state_dir = ".pulse" to this file, or name that folder there if the file has only moved'
                )
                raise ConfigError([printable(problem)])
