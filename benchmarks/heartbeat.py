"""What examples/heartbeat costs to leave running, with all its sources in one daemon. It needs Linux and Dovecot.

python -m benchmarks.heartbeat
"""

import os
import tempfile
import time
from pathlib import Path

from benchmarks import rig
from pulse_actors import PulseClient
from tests.sources import dovecot
from tests.support import Home
from tests.test_heartbeat import World
from tests.transport.server import serving

MESSAGES = 5000
IDLE = 300


def report(state: str, pulse: rig.Watcher) -> None:
    print(f"  {state}: {pulse.memory():.0f} MB, {pulse.process.num_threads()} threads", flush=True)


def main() -> None:
    with dovecot.Dovecot() as mail, serving() as web, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(MAIL_PASSWORD=dovecot.PASSWORD, CALENDAR_URL=web.url("/diary.ics"))
        world = World(Home(folder), mail, web)
        world.mailbox.fill(MESSAGES)
        with rig.Watcher("pulse", folder) as pulse, PulseClient.from_toml(folder / "pulse.toml") as client:
            print(f"  ready in {pulse.startup:.1f} s; with the first looks, {pulse.await_rest():.1f} CPU s")
            report("before any label", pulse)
            world.mailbox.deliver(dovecot.message("URGENT: the lease", "Please sign by noon."))
            world.append("app/web.log", "ERROR the database refused the connection")
            rig.until(lambda: len(client.wakes()) == 2)
            for wake in client.wakes():
                client.record_feedback(wake["id"], useful=True)
            before = pulse.await_rest()
            time.sleep(IDLE)
            share = (pulse.cpu() - before) / IDLE
            report(f"after two rated wakes, {share:.2%} of a core", pulse)


if __name__ == "__main__":
    main()
