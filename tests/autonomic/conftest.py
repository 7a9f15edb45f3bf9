import pytest

from tests.autonomic.books import SETTINGS, YEARLY


@pytest.fixture
def running(home, bench):
    """Call it with the pulses to set. A config needs a module or a pulse, so it declares one that is far off."""

    def start(*pulses, config=SETTINGS + YEARLY, **arguments):
        home.configure(config)
        started = bench(**arguments)
        for each in pulses:
            started.registry.set_pulse(**each)
        return started

    return start
