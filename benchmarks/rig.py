"""Folders, processes and gauges for the benchmarks."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks import releases

PULSES = ("pulse", *releases.COMMITS)
"""This release and the earlier ones."""
UNCAPPED = "max_wakes_per_hour = 1000000\nmax_wakes_per_day = 1000000\n"


def module(name: str, folders: list[str]) -> str:
    return f"""
[[modules]]
module_id = "{name}"
question_template = "A new file appeared at {{location}}. Is it homework?"
signal_priors.filesystem = {{ watch_directories = {json.dumps(folders)}, relevant_extensions = [".pdf"] }}
"""


@contextlib.contextmanager
def workplace(modules: str = module("m", ["inbox"]), retina: str = "", prefrontal: str = "") -> Iterator[Path]:
    """A folder with an inbox and a pulse.toml. The settings are the defaults, but for the caps."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "inbox").mkdir()
        config = f'state_dir = "state"\n[retina]\n{retina}\n[prefrontal]\n{prefrontal}\n{UNCAPPED}{modules}'
        Path(name, "pulse.toml").write_text(config)
        yield Path(name)


def write_files(inbox: Path, count: int, per_folder: int = 1000) -> None:
    for number in range(count):
        if number % per_folder == 0:
            (inbox / str(number // per_folder)).mkdir(exist_ok=True)
        with open(f"{inbox}/{number // per_folder}/report_{number}.pdf", "w") as file:
            file.write(f"file {number}\n" * 50)


def until(condition: Callable[[], object], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("Pulse did not catch up")
        time.sleep(0.5)


def wakes_in(path: Path) -> list[dict[str, Any]]:
    """What a `jsonl` sink has finished writing."""
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []


class Watcher:
    """Pulse, an earlier release or a peer, on a workplace. `done` is set when it has reported `count` files."""

    def __init__(self, kind: str, folder: Path, count: int = 0) -> None:
        command = ["pulse_actors", "run", "-c", folder / "pulse.toml"]
        if kind not in PULSES:
            command = ["benchmarks.peers", kind, folder / "inbox", str(count)]
        code = releases.checkout(kind)
        began = time.perf_counter()
        self._child = subprocess.Popen(
            [sys.executable, "-m", *command], cwd=code, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        if not any("ready" in line for line in self._child.stderr):
            raise RuntimeError(f"{kind} did not start")
        self.startup = time.perf_counter() - began
        self.process = psutil.Process(self._child.pid)
        self.count, self.reported, self.done = count, 0, threading.Event()
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._child.stderr.read, daemon=True).start()  # A full pipe would stop it.

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._child.terminate()
        self._child.wait()

    def cpu(self) -> float:
        """Seconds so far, with those of child processes that have ended."""
        return sum(self.process.cpu_times()[:4])

    def await_rest(self) -> float:
        """Wait for three seconds in which it does next to nothing, and return its CPU seconds so far."""
        before = -1.0
        while (now := self.cpu()) - before > 0.03:
            before = now
            time.sleep(3)
        return now

    def memory(self) -> float:
        """Resident megabytes, with any child process."""
        return sum(each.memory_info().rss for each in (self.process, *self.process.children(recursive=True))) / 2**20

    def peak_memory(self) -> float:
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def _read(self) -> None:
        for line in self._child.stdout:
            if batch := re.search(r"(?:for all|one of) ([\d,]+) changes", line):
                self.reported += int(batch[1].replace(",", "")) - 1
            self.reported += self.count if line == "done\n" else line.endswith("Is it homework?\n")
            if self.reported >= self.count:
                self.done.set()
