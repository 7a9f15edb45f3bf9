"""What every call of a client works through: the config, and the state folder that it names."""

import contextlib
import os
import threading
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any, Self

from pulse_actors import plan
from pulse_actors.actors import Clock
from pulse_actors.client.access import Access
from pulse_actors.errors import ConfigError, StoreError
from pulse_actors.plan import Plan
from pulse_actors.plan.model import Stamps, stamp

Location = str | os.PathLike[str]
Json = dict[str, Any]


class Connection:
    def __init__(self, loaded: Plan) -> None:
        self._plan = loaded
        self._clock: Clock | None = None
        self._seen = loaded.stamps
        self._problems: tuple[Stamps, list[str]] = {}, []
        self._opened: Access | None = None
        self._opening = threading.RLock()

    @classmethod
    def from_toml(cls, path: Location = "pulse.toml") -> Self:
        return cls(plan.load(path))

    def close(self) -> None:
        """Let go of the store. The next call opens it again."""
        with self._opening:
            if self._opened:
                self._opened.close()
            self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def config(self) -> Plan:
        """The checked config, with the modules that only the running topology knows."""
        return self._access.whole_plan()

    @property
    def zone(self) -> tzinfo:
        """The config's time zone."""
        return self._plan.zone

    def config_problems(self) -> list[str]:
        """What is wrong with the config file as it is now. The client goes on with the last version that was sound."""
        stamps, problems = self._problems
        if self._plan.path and (not stamps or stamps != {path: stamp(path) for path in stamps}):
            edited, problems = plan.read(self._plan.path)
            self._problems = edited.stamps, problems
        return problems

    def is_running(self) -> bool:
        """Whether a topology runs on the state folder, in this process or another."""
        return self._access.is_running()

    @property
    def _access(self) -> Access:
        with self._opening:
            self._follow_file()
            try:
                if self._opened:
                    self._opened.check_present()
            except StoreError:
                self._opened = None  # it closes once no other thread uses it
            self._opened = self._opened or Access(self._plan, self._clock)
            self._opened.plan = self._plan
            return self._opened

    def _follow_file(self) -> None:
        """A long-lived client keeps up with edits, except broken ones and a change of state_dir."""
        stamps = {path: stamp(path) for path in self._seen}
        if self._plan.path and stamps != self._seen:
            self._seen = stamps
            with contextlib.suppress(ConfigError):
                if (edited := plan.load(self._plan.path)).state_dir == self._plan.state_dir:
                    self._plan, self._seen = edited, edited.stamps

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Access]:
        yield self._access
