"""Kill the daemon at random moments while files arrive, then audit its wakes.

python -m benchmarks.chaos [KILLS] [SEED]
"""

import itertools
import json
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from pulse_actors import PulseClient

CLUSTERS = ("first", "second")
CONFIG = """
state_dir = "state"
retina.debounce = "100ms"
prefrontal = { batch = "20ms", max_wakes_per_hour = 1000000, max_wakes_per_day = 1000000 }
sinks.file = { type = "jsonl", path = "wakes.jsonl" }
""" + "".join(
    f"""
[[modules]]
module_id = "{cluster}"
question_template = "{{location}}"
signal_priors.filesystem = {{ watch_directories = ["inbox"], relevant_extensions = [".pdf"] }}
"""
    for cluster in CLUSTERS
)


class Audit(NamedTuple):
    files: int
    wakes: int
    lost: int
    doubled: int
    unwanted: int


def start(folder: Path) -> subprocess.Popen[str]:
    """The daemon on the folder's pulse.toml, once it is ready."""
    daemon = subprocess.Popen([sys.executable, "-m", "pulse_actors"], cwd=folder, stderr=subprocess.PIPE, text=True)
    if not any("ready" in line for line in daemon.stderr):
        raise RuntimeError("the daemon did not start")
    return daemon


def write_files(inbox: Path, wanted: set[str], done: threading.Event) -> None:
    for number in itertools.count():
        folder = inbox / str(number // 50)
        folder.mkdir(exist_ok=True)
        partial = folder / f"{number}.{'part' if number % 3 else 'pdf'}"
        partial.write_text(str(number))
        path = partial.rename(folder / f"{number}.{'mp3' if number % 3 == 1 else 'pdf'}")
        if path.suffix == ".pdf":
            wanted.add(str(path))
        if done.wait(0.005):
            return


def audit(folder: Path, wanted: set[str]) -> Audit:
    """Wait for the running daemon to deliver everything. A torn line in the sink's file raises."""
    deadline = time.monotonic() + 120
    with PulseClient.from_toml(folder / "pulse.toml") as client:
        while time.monotonic() < deadline:
            status = client.status()
            if status["funnel"]["woke"] >= len(CLUSTERS) * len(wanted) and not status["sinks"][0]["waiting"]:
                break
            time.sleep(0.2)
        wakes = {wake["id"]: wake for wake in map(json.loads, (folder / "wakes.jsonl").read_text().splitlines())}
        carried = defaultdict(list)
        for wake in wakes.values():
            for change in client.changes(wake["id"]):
                carried[wake["cluster"], change.location].append(wake["id"])
    expected = set(itertools.product(CLUSTERS, wanted))
    doubled = sum(len(ids) > 1 for ids in carried.values())
    return Audit(len(wanted), len(wakes), len(expected - carried.keys()), doubled, len(carried.keys() - expected))


def prepare(folder: Path) -> Path:
    (folder / "pulse.toml").write_text(CONFIG)
    (folder / "inbox").mkdir(exist_ok=True)
    return folder / "inbox"


def kills(folder: Path, count: int, seed: int) -> Audit:
    chance, wanted, done = random.Random(seed), set(), threading.Event()
    writer = threading.Thread(target=write_files, args=(prepare(folder), wanted, done))
    try:
        for number in range(count):
            with start(folder) as daemon:
                if number == 0:
                    writer.start()
                time.sleep(chance.uniform(0, 0.8))
                daemon.kill()
    finally:
        done.set()
    writer.join()
    with start(folder) as daemon:
        try:
            return audit(folder, wanted)
        finally:
            daemon.terminate()


def overflow(folder: Path, count: int) -> Audit:
    """Files created while the daemon is frozen overflow the kernel's queue of events."""
    inbox = prepare(folder)
    wanted = {str(inbox / f"{number}.pdf") for number in range(count)}
    with start(folder) as daemon:
        try:
            daemon.send_signal(signal.SIGSTOP)
            for path in wanted:
                Path(path).write_text(path)
            daemon.send_signal(signal.SIGCONT)
            return audit(folder, wanted)
        finally:
            daemon.kill()


def main(count: int = 50, seed: int = 1) -> int:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        audits = {f"{count} kills": kills(Path(one), count, seed), "overflow": overflow(Path(other), 50_000)}
    for name, result in audits.items():
        print(f"{name}: {result}")
    return any(any(result[2:]) for result in audits.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
