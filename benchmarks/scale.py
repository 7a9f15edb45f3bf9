"""Whether time and memory grow faster than the work. It needs Linux, and Dovecot for the mailbox.

python -m benchmarks.scale [PART]...
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import rig
from benchmarks.rig import Watcher
from pulse_actors import PulseClient
from tests.sources import dovecot

SINK = '[sinks.file]\ntype = "jsonl"\npath = "wakes.jsonl"\n'


class Cost(NamedTuple):
    items: int
    cpu: float
    """Seconds, beyond those of the start."""
    memory: float
    """Megabytes at the peak."""


def mailbox() -> Iterator[Cost]:
    """The first look at a mailbox, through IMAP"""
    for count in (5000, 50_000):
        with dovecot.Dovecot() as server:
            server.maildir().fill(count)
            keys = {"type": "imap", "host": "127.0.0.1", "port": server.port, "tls": "none"}
            keys |= {"user": dovecot.USER, "password": dovecot.PASSWORD}
            table = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
            config = f'[sources.mail]\n{table}[[modules]]\nmodule_id = "m"\nsources = ["mail"]\n'
            with rig.workplace(config) as folder, Watcher("pulse", folder) as pulse:
                before = pulse.cpu()
                yield Cost(count, pulse.await_rest() - before, pulse.peak_memory())


def roundup() -> Iterator[Cost]:
    """Items that all differ, from their arrival until roundups have listed or counted each"""
    for count in (100, 1000, 10_000):
        yield _until_told(count, 'within = "10s"\nrules = [{ then = "later" }]')


def follow_ups() -> Iterator[Cost]:
    """Items that each get a follow-up, from their arrival until wakes have told of each"""
    for count in (100, 1000, 10_000):
        yield _until_told(count, 'rules = [{ then = "wake", after = "10s" }]')


def _until_told(count: int, treatment: str) -> Cost:
    config = f'[[modules]]\nmodule_id = "m"\nsources = ["tickets"]\n{treatment}\n{SINK}'
    with rig.workplace(config) as folder, Watcher("pulse", folder) as pulse:
        before = pulse.cpu()
        with PulseClient.from_toml(folder / "pulse.toml") as client:
            for number in range(count):
                word = "".join(chr(ord("k") + int(digit)) for digit in str(number))  # Numbers alone make one kind.
                words = {"title": f"About {word}", "text": f"Please see to {word}. " * 20}
                client.emit({"source": "tickets", "location": f"ticket:{word}", **words})
        rig.until(lambda: _told(folder / "wakes.jsonl") >= count)
        return Cost(count, pulse.cpu() - before, pulse.peak_memory())


def _told(path: Path) -> int:
    return sum(wake["change_count"] for wake in rig.wakes_in(path))


PARTS = {part.__name__: part for part in (mailbox, roundup, follow_ups)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        for cost in PARTS[name]():
            print(f"  {cost.items:,}: {cost.cpu:.2f} CPU s, peak {cost.memory:.0f} MB", flush=True)
