"""Checking and copying the state folder."""

import shutil
from pathlib import Path

from pulse_actors.client.calls.connection import Connection
from pulse_actors.store.state import TRAINING_FILE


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
