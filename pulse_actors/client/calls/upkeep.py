"""Checking and copying the state folder, and testing a sink."""

import shutil
from pathlib import Path

from pulse_actors.client import reports
from pulse_actors.client.calls.connection import Connection, Json
from pulse_actors.errors import InputError
from pulse_actors.plan import wire
from pulse_actors.sinks.trial import send_test_wake
from pulse_actors.store.state import TRAINING_FILE
from pulse_actors.text import count, printable, suggestion


class UpkeepCalls(Connection):
    def check_present(self) -> None:
        """Raises StoreError if the state folder's files were deleted or replaced under the running topology."""
        self._access.check_present()

    def check_store(self) -> None:
        """Read both databases whole. Raises StoreError if one is damaged."""
        access = self._access
        access.store.db.check()
        if access.training_path.exists():
            access.training.check()

    def copy_state(self, folder: Path) -> None:
        """Write a consistent copy of the state into an existing folder, also while the daemon runs."""
        access = self._access
        pulses = access.plan.state_dir / "pulse.json"
        # Work moves from each of these files to the next, so in this order some may be repeated and none is lost.
        if pulses.exists():
            shutil.copy(pulses, folder)
        access.store.db.run("VACUUM INTO ?", str(folder / "state.db"))
        if access.training_path.exists():
            access.training.copy_to(folder / TRAINING_FILE)

    def test_sink(self, name: str) -> Json:
        """Send one test wake, for which the agent really runs. Unlike other calls, it needs the sink's secrets."""
        access = self._access
        plan, sinks = access.plan, wire(access.plan).sinks
        if name not in sinks:
            raise InputError(printable(f"there is no sink {name!r}{suggestion(name, sinks)}"))
        if sinks[name].actor.required_method:
            with self._writing():
                return send_test_wake(sinks[name], access.store, plan.policy, plan.state_dir, plan.roots)
        states = reports.sink_states(access, access.is_running())
        waiting = sum(sink["waiting"] for sink in states if sink["name"] == name)
        summary = (
            f"Sink {name} is a queue, so there is nowhere to send a test wake. It holds {count(waiting, 'wake')}, "
            "which an agent claims through `pulse-actors next`, `pulse-actors mcp` or PulseClient.claim()."
        )
        return {"ok": True, "summary": summary, "outcome": None}
