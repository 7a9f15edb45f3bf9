"""pulse.json: read at any time, and replaced whole under a lock."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from pulse_actors.errors import StoreError
from pulse_actors.text import printable

Record = dict[str, Any]
"""One item of `instructions`, with any keys that Pulse doesn't know. It is replaced, never changed in place."""

BUSY_TIMEOUT = 10.0

_encode = json.JSONEncoder(ensure_ascii=False).encode


class PulseFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "pulse.json"
        self.edited_stamp: object = None
        """The file's stamp as this object's last edit left it."""

    def stamp(self) -> object:
        """Changes whenever the file does. None if there is no file."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def read(self) -> dict[str, Record]:
        """The pulses by id. Raises StoreError."""
        return self._load()[1]

    @contextlib.contextmanager
    def edit(self, timeout: float = BUSY_TIMEOUT) -> Iterator[dict[str, Record]]:
        """The pulses by id, which are written back if they were changed and nothing was raised."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with filelock.FileLock(f"{self.path}.lock").acquire(timeout, poll_interval=0.005):
                stamp = self.stamp()
                others, before = self._load()
                records = dict(before)
                yield records
                if records != before:
                    self._write(others, records)
                    stamp = self.stamp()
                self.edited_stamp = stamp
        except filelock.Timeout:
            raise StoreError(f"another process keeps {self.path} locked") from None
        except OSError as error:
            raise StoreError(f"can't write {self.path}: {error.strerror}") from error

    def _load(self) -> tuple[dict[str, Any], dict[str, Record]]:
        try:
            document = json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {}, {}
        except OSError as error:
            raise StoreError(f"can't read {self.path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise self._damaged(str(error)) from None
        if not isinstance(document, dict) or not isinstance(items := document.pop("instructions", []), list):
            raise self._damaged('it should be an object with a list named "instructions"')
        records: dict[str, Record] = {}
        for number, item in enumerate(items, 1):
            if not isinstance(item, dict) or not isinstance(item.get("id"), str):
                raise self._damaged(f"instruction {number} has no id")
            if records.setdefault(item["id"], item) is not item:
                raise self._damaged(f"two instructions have the id {item['id']!r}")
        return document, records

    def _write(self, others: dict[str, Any], records: dict[str, Record]) -> None:
        members = [f"  {_encode(key)}: {_encode(value)}" for key, value in others.items()]
        members.append('  "instructions": [' + ",".join(f"\n    {_encode(r)}" for r in records.values()) + "\n  ]")
        target = os.path.realpath(self.path)
        draft = f"{target}.tmp"
        try:
            with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(("{\n" + ",\n".join(members) + "\n}\n").encode("utf-8", "backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def _damaged(self, detail: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged ({printable(detail, 200)}) and was left as it is; "
            "mend it, or move it away to start afresh"
        )
