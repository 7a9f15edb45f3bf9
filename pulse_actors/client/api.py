"""PulseClient."""

from pulse_actors.client.access import Access
from pulse_actors.client.browsing import Browser
from pulse_actors.client.calls.delivery import DeliveryCalls
from pulse_actors.client.calls.pulses import PulseCalls
from pulse_actors.client.calls.reports import ReportCalls
from pulse_actors.client.calls.signals import SignalCalls, checked_event
from pulse_actors.client.calls.teaching import TeachingCalls
from pulse_actors.client.calls.upkeep import UpkeepCalls

__all__ = ["PulseClient", "access_of", "checked_event"]


class PulseClient(SignalCalls, TeachingCalls, DeliveryCalls, ReportCalls, PulseCalls, UpkeepCalls):
    """Reads the store and leaves requests in it, which a running topology acts on within a second.

    It works while the daemon is down, and needs none of its secrets or plugins. Any thread may use it.
    A bad argument raises InputError, and a state folder that can't be used StoreError.
    """

    def browse(self) -> Browser:
        """The history and the machinery as the dashboard shows them."""
        return Browser(self._access)


def access_of(client: PulseClient) -> Access:
    """For the package's own front ends, which show more than the public methods return."""
    return client._access
