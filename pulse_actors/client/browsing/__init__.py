"""Looking through the history and the machinery, a page at a time. It changes nothing."""

from pulse_actors.client.access import Access
from pulse_actors.client.browsing.changes import ChangeViews
from pulse_actors.client.browsing.learning import LearningViews
from pulse_actors.client.browsing.machinery import MachineryViews
from pulse_actors.client.browsing.wakes import WakeViews


class Browser:
    """What the dashboard shows, as of one moment. Unlike the client's own methods, its shapes may change."""

    def __init__(self, access: Access) -> None:
        self.plan = access.whole_plan()
        self.now = access.now()
        self.running = access.is_running()
        self.changes = ChangeViews(access, self.plan)
        self.wakes = WakeViews(access, self.changes)
        self.machinery = MachineryViews(access, self.plan, self.changes, running=self.running)
        self.learning = LearningViews(access)
