"""Writes the state folder that stands for this release's formats, with a bit of everything in it.

    python -m tests.store.write_released tests/store/released/VERSION

It must be able to create ROOT, which keeps the paths in the fixture free of any one machine's.
"""

import contextlib
import json
import shutil
import sqlite3
import sys
from pathlib import Path

from pulse_actors import Outcome, PulseRegistry, Refused, SignalEvent, SinkActor
from pulse_actors.testing import VirtualClock, drain

ROOT = Path("/srv/pulse-fixture")
LSTM_LABELS = 100
TO_COME = ["errand/in a roundup", "errand/followed up"]
"""These are still waiting, for days, when the folder is written."""
CONFIG = f"""state_dir = "state"
timezone = "UTC"
retina.tick = "1h"
prefrontal.quiet_hours = ["20:00", "07:00"]
clusters.homework.explore = 0
clusters.desk.explore = 0
sinks.queue.type = "queue"
sources.check = {{ type = "command", command = ["echo", "The disk is full."], interval = "1h" }}

[[modules]]
module_id = "homework"
question_template = "Is {{location}} homework?"
signal_priors.filesystem = {{ watch_directories = ["{ROOT}/inbox"], relevant_extensions = [".pdf"] }}
signal_priors.memory.watch_namespaces = ["/mem/"]

[[modules]]
module_id = "desk"
sources = ["desk", "check"]
about = "Printers and disks"
rules = [{{ then = "urgent", contains = "on fire" }}]

[[modules]]
module_id = "errands"
sources = ["errands"]
within = "2d"
rules = [{{ then = "wake", contains = "answer", after = "3d" }}, {{ then = "later" }}]
"""


class Picky(SinkActor):
    def deliver(self, question):
        if "refuse" in question.question:
            raise Refused("not this one")
        useful = [change.location for change in question.changes if "invoice" not in change.location]
        mattered = useful if question.kind == "roundup" else None
        return Outcome(acted=bool(useful), reply="Done.", cost_usd=0.02, mattered=mattered)


def contents(client):
    """All that a user can read from the folder."""
    return {
        "wakes": [client.wake(wake["id"]) for wake in client.wakes(100)],
        "trace": list(client.export()),
        "pulses": client.list_pulses(),
        "verdicts": [client.why(line["location"])["verdicts"] for line in client.export()],
    }


def live_a_day(registry, clock):
    registry.set_pulse(id="review", type="cron", cron_expression="0 13 * * *", instruction="Review the morning.")
    registry.call_tool("set_pulse", {"id": "tidy", "type": "script", "instruction": "true", "interval": 3600})
    for name in ("invoice_1.pdf", "hw1.pdf", "invoice_2.pdf", "refuse.pdf", "essay.odt", "caf\udce9.pdf"):
        (ROOT / "inbox" / name).write_bytes(ascii(name).encode())
        drain(registry)
        clock.advance("20m")
    registry.record_feedback(registry.wakes()[-1]["id"], useful=False)
    registry.report_missed(ROOT / "inbox/essay.odt")
    teach_the_lstm(registry, clock)
    clock.advance("7h")
    registry.memory_written("/mem/", "held", "until the morning")
    registry.emit({"source": "errands", "location": TO_COME[0], "title": "Buy stamps"})
    registry.emit({"source": "errands", "location": TO_COME[1], "title": "Wait for an answer"})
    drain(registry)


def teach_the_lstm(registry, clock):
    """It is trained only once there are enough labels."""
    for number, text in enumerate(["The printer is on fire.", "Lunch is at noon."]):
        registry.emit(SignalEvent("desk", f"ticket/{number}", "created", 1.0, clock.now(), title="Help", text=text))
    drain(registry)
    registry.report_missed("ticket/1")
    for number in range(LSTM_LABELS):
        registry.report_missed(ROOT / f"inbox/essay_{number}.odt")
    drain(registry)


def main(target):
    (ROOT / "inbox").mkdir(parents=True)
    try:
        (ROOT / "pulse.toml").write_text(CONFIG)
        (ROOT / "inbox/old.pdf").write_text("there from the start")
        clock = VirtualClock()
        registry = PulseRegistry.from_toml(ROOT / "pulse.toml", clock=clock)
        registry.add_sink("picky", Picky)
        with registry:
            live_a_day(registry, clock)
        registry.memory_written("/mem/", "requested", "while it was stopped")
        expected = contents(registry) | {"now": clock.now(), "to_come": TO_COME}
        registry.close()
        (target / "state").mkdir(parents=True)
        for name in ("pulse.toml", "state/pulse.json", "state/state.db", "state/training_data.db"):
            if name.endswith(".db"):
                with contextlib.closing(sqlite3.connect(ROOT / name)) as connection:
                    connection.execute("VACUUM")
            shutil.copy(ROOT / name, target / name)
        (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
