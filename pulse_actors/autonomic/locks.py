"""Locks that tell processes who is running what. The system lets go of one when its last holder dies."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

ENGINE = "engine"
"""Shared by whoever runs the schedule."""


def script_lock(pulse_id: str) -> str:
    return hashlib.sha256(pulse_id.encode()).hexdigest()[:32]


@contextlib.contextmanager
def holding(state_dir: Path, name: str, *, shared: bool = False) -> Iterator[int | None]:
    """The lock's descriptor, or None if someone else has it. A shared lock is waited for. Raises OSError.

    A child that inherits the descriptor keeps the lock if this process is killed, but not beyond the block.
    """
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder := state_dir / "pulse-locks").mkdir(exist_ok=True)
    descriptor = os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
            taken = True
        except BlockingIOError:
            taken = False
        yield descriptor if taken else None
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
