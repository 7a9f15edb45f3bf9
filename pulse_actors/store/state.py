"""The state folder: its lock, and the tables of state.db."""

import contextlib
import fcntl
import shutil
from pathlib import Path

import filelock

from pulse_actors.errors import DiskFull, StoreError
from pulse_actors.store.audit import Audit
from pulse_actors.store.database import Database
from pulse_actors.store.decisions import Decisions
from pulse_actors.store.files import FileIndex
from pulse_actors.store.follow_ups import FollowUps
from pulse_actors.store.held_back import HeldBack
from pulse_actors.store.history import History
from pulse_actors.store.journal import Journal
from pulse_actors.store.labels import Labels
from pulse_actors.store.marks import Marks, Requests
from pulse_actors.store.outbox import Outbox
from pulse_actors.store.own_writes import OwnWrites
from pulse_actors.store.pacing import Pacing
from pulse_actors.store.schema import MIGRATIONS
from pulse_actors.store.seen import Seen
from pulse_actors.store.sightings import Sightings
from pulse_actors.store.snapshots import Snapshots
from pulse_actors.store.spending import Spending
from pulse_actors.store.uptime import Uptime
from pulse_actors.store.waiting import Waiting

TRAINING_FILE = "training_data.db"
ROOM = 2**20
"""The disk counts as full while the store can't write this many bytes."""


class Store:
    """With no folder, it lives in memory. The `owner` holds the folder's lock until `close`."""

    def __init__(self, folder: Path | None, *, owner: bool = False) -> None:
        with contextlib.ExitStack() as stack:
            if folder:
                _make(folder)
            if folder and owner:
                stack.callback(_lock(folder).release)
            self.db = Database(folder / "state.db" if folder else None, MIGRATIONS, owner=owner)
            stack.callback(self.db.close)
            self.close = stack.pop_all().close
        self.transaction = self.db.transaction
        self.files = FileIndex(self.db)
        self.snapshots = Snapshots(self.db)
        self.journal = Journal(self.db)
        self.seen = Seen(self.db)
        self.decisions = Decisions(self.db)
        self.waiting = Waiting(self.db)
        self.pacing = Pacing(self.db)
        self.follow_ups = FollowUps(self.db)
        self.outbox = Outbox(self.db)
        self.own_writes = OwnWrites(self.db)
        self.requests = Requests(self.db)
        self.labels = Labels(self.db, self.requests)
        self.marks = Marks(self.db)
        self.spending = Spending(self.db, self.marks)
        self.held_back = HeldBack(self.marks)
        self.history = History(self.db)
        self.audit = Audit(self.db)
        self.sightings = Sightings(self.marks)
        self.uptime = Uptime(self.marks)

    def follow_clock(self, jump: float, now: float) -> None:
        """The clock was set back. Without this, whatever waits would wait that much longer."""
        since = min(now, now - jump - 86_400)  # the caps look a day back
        with self.transaction():
            self.outbox.shift(jump, since)
            self.waiting.shift(jump)
            self.pacing.shift(jump)
            self.spending.shift(jump, since)
            for module, at in self.marks.all("activation").items():
                if at > now:
                    self.marks.put("activation", module, at + jump)
            self.marks.put("clock", "", now)

    def has_room(self) -> bool:
        """Try a write, since a quota or a limit on file size doesn't show in the disk's free space."""
        try:
            self.marks.put("room", "", " " * ROOM)
            self.marks.drop("room", "")
        except DiskFull:
            return False
        return True

    def outside_version(self) -> int:
        """A number that changes when another connection writes."""
        return int(self.db.value("PRAGMA data_version"))


def is_locked(folder: Path) -> bool:
    """Whether a topology runs on the folder, in this process or another."""
    try:
        with (folder / "lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # shared, so that another process's look is no obstacle
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def note_full(folder: Path, is_full: bool) -> None:
    """Tell other processes through an empty file, for which even a full disk has room."""
    with contextlib.suppress(OSError):
        if is_full:
            (folder / "disk-full").touch()
        else:
            (folder / "disk-full").unlink()


def looks_full(folder: Path, *, running: bool) -> bool:
    """Whether the disk has no room left, or the running topology can't write to it."""
    try:
        return (running and (folder / "disk-full").exists()) or shutil.disk_usage(folder).free < ROOM
    except OSError:
        return False


def _make(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"can't create the state folder {folder}: {error.strerror}") from error


def _lock(folder: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(0.5, poll_interval=0.01)
    except filelock.Timeout:
        raise StoreError(f"another pulse-actors is running on {folder}; stop it, or choose another state_dir") from None
    except OSError as error:
        raise StoreError(f"can't lock the state folder {folder}: {error.strerror}") from error
    return lock
