"""PulseClient."""

from pulse_actors.client.browsing import Browser
from pulse_actors.client.calls.delivery import DeliveryCalls
from pulse_actors.client.calls.pulses import PulseCalls
from pulse_actors.client.calls.reports import ReportCalls
from pulse_actors.client.calls.signals import SignalCalls
from pulse_actors.client.calls.teaching import TeachingCalls
from pulse_actors.client.calls.upkeep import UpkeepCalls


class PulseClient(SignalCalls, TeachingCalls, DeliveryCalls, ReportCalls, PulseCalls, UpkeepCalls):
    """Reads the store and leaves requests in it, which a running topology acts on within a second.

    It works while the daemon is down, and needs none of its secrets or plugins. Any thread may use it.
    A bad argument raises InputError, and a state folder that can't be used StoreError.
    """

    def browse(self) -> Browser:
        """The history and the machinery as the dashboard shows them."""
        return Browser(self._access)
