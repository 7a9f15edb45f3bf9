"""From a location that a person typed to the event that they mean."""

import contextlib
import os

from pulse_actors.client.access import Access
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent, file_event, memory_event
from pulse_actors.plan import Plan
from pulse_actors.retina import disk
from pulse_actors.retina.ticks import tick_at


def subject(
    access: Access, plan: Plan, location: str | os.PathLike[str], *, fresh_tick: bool = False
) -> tuple[int | None, SignalEvent]:
    """The last change at a location with its journal id; if there was none, the change that could come now."""
    given, now, journal = os.fspath(location), access.now(), access.store.journal
    if not given or "\0" in given:
        raise InputError("a location should be a path, a memory key, a URL or the word tick")
    if given == "tick":
        last = None if fresh_tick else journal.latest_at(given)
        return last or (None, tick_at(now, plan.zone, access.store.marks.all("activation")))
    path = plan.locate(given)
    if last := journal.latest_at(given) or journal.latest_at(path):
        return last
    if given.startswith(("http://", "https://", "${")):
        return None, SignalEvent("network", given, "modified", 1.0, now)
    namespace, _, key = given.rpartition("/")
    if plan.matcher.clusters(written := memory_event(namespace, key, "created", 0, now)):
        return None, written
    size = 0
    with contextlib.suppress(OSError):
        size = (disk.stat_of(path) or (0,))[0]
    return None, file_event(path, "created", size, now)
