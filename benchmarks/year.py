"""A year of use in virtual time: 50 files a day, a label on every wake, a tick every ten minutes, and a pulse."""

import random
import threading

import psutil

from benchmarks import rig
from pulse_actors import Outcome, PulseRegistry, SinkActor
from pulse_actors.testing import VirtualClock, drain

WORDS = ("invoice", "hw", "lecture", "scan", "ticket", "essay", "receipt", "slides")
EXTENSIONS = (".pdf", ".pdf", ".jpg", ".zip", ".odt")


class Agent(SinkActor):
    def deliver(self, question):
        return Outcome(acted=any(word in question.question for word in ("/hw", "/lecture", "/essay")))


def main() -> None:
    chance, clock = random.Random(1), VirtualClock()
    with rig.workplace(rig.module("m", ["inbox"]) + "signal_priors.time = {}", retina="tick = 600") as folder:
        registry = PulseRegistry.from_toml(folder / "pulse.toml", clock=clock)
        registry.add_sink("agent", Agent)
        with registry:
            registry.set_pulse(id="load", type="alert", condition="load > 1000", instruction="Busy.", interval=3600)
            for day in range(1, 366):
                for old in (folder / "inbox").glob(f"*_{day - 7}_*"):
                    old.unlink()
                for number in range(50):
                    name = f"{chance.choice(WORDS)}_{day}_{number}{chance.choice(EXTENSIONS)}"
                    (folder / "inbox" / name).write_text(name)
                    if number % 2:
                        drain(registry, 600)
                clock.advance("1d")
                if day % 73 == 0:
                    stored = sum(f.stat().st_size for f in (folder / "state").rglob("*") if f.is_file()) / 2**20
                    memory = psutil.Process().memory_info().rss / 2**20
                    print(f"  day {day}: {memory:.0f} MB, {threading.active_count()} threads, store {stored:.1f} MB")


if __name__ == "__main__":
    main()
