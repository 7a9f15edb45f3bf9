"""What the tests of roundups, follow-ups and fairness share."""

import pytest

from pulse_actors import SignalEvent
from pulse_actors.limits import DAY

CALM = 'timezone = "UTC"\nretina.tick = "1d"\n'
"""Days of virtual time pass quickly without ticks."""


@pytest.fixture(autouse=True)
def few_timers(monkeypatch):
    """Import it to stop the timers that note uptime and look for outages, which ring 1,700 times in a virtual day."""
    monkeypatch.setattr("pulse_actors.topology.housekeeper.NOTE_PERIOD", DAY)
    monkeypatch.setattr("pulse_actors.retina.silence.SilenceActor.on_begin", lambda self, spec: None)


def reader(name="mail", *lines, about="Invoices and deadlines"):
    """A module that watches the source of its own name."""
    keys = [f'module_id = "{name}"', f'sources = ["{name}"]', *([f'about = "{about}"'] if about else []), *lines]
    return "\n[[modules]]\n" + "\n".join(keys) + "\n"


def send(bench, title, text=None, *, source="mail", location=None, delta_type="created", quiet=False, **features):
    location = location or f"{source}:{title}"
    event = SignalEvent(source, location, delta_type, 1.0, bench.clock.now(), features, title, text, quiet=quiet)
    bench.registry.emit(event)
    return location


def titles(wakes):
    return [[change.title for change in wake.changes] for wake in wakes]


def fates(bench, **filters):
    return {change["title"]: change["fate"] for change in bench.registry.list_changes("30d", **filters)}
