"""The figures that conditions compare, read from the system."""

import contextlib
import fnmatch
import math
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pulse_actors.autonomic.conditions import Figure
from pulse_actors.errors import PulseError
from pulse_actors.options import absolute

CPU_SAMPLE = 0.25
CPU_FRESH = 2.0
"""Seconds for which one sample serves every pulse that asks."""

_WILDCARD = re.compile(r"[*?[]")


class Unmeasurable(PulseError):
    """A figure can't be read on this machine just now."""


class Gauges:
    """Any thread may read them."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._cpu_lock = threading.Lock()
        self._cpu = 0.0
        self._cpu_at = -math.inf

    def read(self, figure: Figure, now: float, give_up: Callable[[], bool]) -> float:
        """Raises Unmeasurable. `give_up` ends a search for files."""
        try:
            if figure.name == "age":
                return self._age(figure.path or "", now, give_up)
            return float(self._system(figure))
        except OSError as error:
            raise Unmeasurable(f"can't read {figure.name} at {error.filename}: {error.strerror}") from None

    def _age(self, pattern: str, now: float, give_up: Callable[[], bool]) -> float:
        start = os.path.expanduser("~") if pattern.startswith("~/") else os.sep if pattern[0] == os.sep else self._base
        parts = [part for part in pattern.removeprefix("~/").split(os.sep) if part]
        if pattern.endswith((os.sep, "**")):
            parts.append("*")
        return max(now - max(_change_times(str(start), parts, give_up), default=-math.inf), 0)

    def _system(self, figure: Figure) -> float:
        import psutil

        match figure.name:
            case "cpu":
                with self._cpu_lock:
                    if time.monotonic() - self._cpu_at > CPU_FRESH:
                        self._cpu, self._cpu_at = psutil.cpu_percent(CPU_SAMPLE), time.monotonic()
                    return self._cpu
            case "memory":
                return psutil.virtual_memory().percent
            case "swap":
                return psutil.swap_memory().percent
            case "disk":
                return psutil.disk_usage(absolute(figure.path or "", self._base)).percent
            case "battery":
                if battery := psutil.sensors_battery():
                    return battery.percent
                raise Unmeasurable("this machine has no battery")
            case "processes":
                return len(psutil.pids())
            case "uptime":
                return time.time() - psutil.boot_time()
        return psutil.getloadavg()[("load", "load5", "load15").index(figure.name)]


def _change_times(path: str, parts: list[str], give_up: Callable[[], bool]) -> Iterator[float]:
    """When each match was modified. Unlike `glob`, this can be stopped, and `**` follows no link into a loop."""
    if give_up():
        raise Unmeasurable("the search for files took too long; narrow the pattern")
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if not parts:
            if not stat.S_ISDIR((status := os.stat(path)).st_mode):
                yield status.st_mtime
            return
        part, rest = parts[0], parts[1:]
        if not _WILDCARD.search(part):
            yield from _change_times(os.path.join(path, part), rest, give_up)
            return
        with os.scandir(path) as listing:
            entries = [entry for entry in listing if part.startswith(".") or not entry.name.startswith(".")]
        if part == "**":
            yield from _change_times(path, rest, give_up)
            below, rest = [entry for entry in entries if entry.is_dir(follow_symlinks=False)], parts
        else:
            below = [entry for entry in entries if fnmatch.fnmatchcase(entry.name, part)]
        for entry in below:
            with contextlib.suppress(OSError):  # one closed folder among many is no reason to fail
                yield from _change_times(entry.path, rest, give_up)
