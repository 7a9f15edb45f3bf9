"""Pulse books and configs for tests."""

import json
from datetime import UTC, datetime

from pulse_actors.autonomic import AutonomicOptions, Pulse, PulseBook
from pulse_actors.options import parse
from pulse_actors.secrets import Secrets

START = datetime(2026, 1, 5, 12, tzinfo=UTC).timestamp()  # a Monday


def make_book(folder, *declared, now=lambda: START, zone=UTC, **options):
    return PulseBook(
        folder / "state",
        declared=tuple(parse(Pulse, pulse) for pulse in declared),
        options=AutonomicOptions(**options),
        zone=zone,
        base=folder,
        now=now,
        sinks=lambda: ("agent", "phone"),
        secrets=Secrets(),
        record=id,
        cancel=id,
    )


def pulse(kind="script", instruction="true", **more):
    schedule = {} if "cron_expression" in more else {"interval": 60}
    return {"id": "p", "type": kind, "instruction": instruction} | schedule | more


def stored(folder):
    return json.loads((folder / "state/pulse.json").read_text())


def store(folder, document):
    (folder / "state").mkdir(exist_ok=True)
    (folder / "state/draft").write_text(document if isinstance(document, str) else json.dumps(document))
    (folder / "state/draft").replace(folder / "state/pulse.json")


SETTINGS = '[retina]\ntick = "1d"\nrescan = "1d"\n[prefrontal]\nmax_wakes_per_hour = 10000\nmax_wakes_per_day = 10000\n'


def table(parameters):
    return "[[pulses]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in parameters.items())


YEARLY = table(pulse("cron", id="yearly", cron_expression="@yearly"))


def listed(bench, id_="p"):
    return next((each for each in bench.registry.list_pulses() if each["id"] == id_), None)


def lines(path):
    return len(path.read_text().splitlines()) if path.exists() else 0


def trouble(bench):
    bench.settle()
    return {part["name"]: part["detail"] for part in bench.registry.status()["health"] if part["state"] != "ok"}
