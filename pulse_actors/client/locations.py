"""From a location that a person typed to the event that they mean."""

import contextlib
import os

from pulse_actors.client.access import Access
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent, file_event, memory_event
from pulse_actors.plan import Plan
from pulse_actors.retina import disk
from pulse_actors.retina.ignore import Ignore, is_under
from pulse_actors.retina.ticks import tick_at


def subject(
    access: Access, plan: Plan, location: str | os.PathLike[str], *, to_teach: bool = False
) -> tuple[int | None, SignalEvent]:
    """The last change at a location with its journal id; if there was none, the change that could come now.

    What is meant `to_teach` is the tick of this moment, and not a deletion unless a module asks for that.
    """
    given, now, journal = os.fspath(location), access.now(), access.store.journal
    if not given or "\0" in given:
        raise InputError("a location should be a path, a memory key, a URL or the word tick")
    if given == "tick":
        last = None if to_teach else journal.latest_at(given)
        return last or (None, tick_at(now, plan.zone, access.store.marks.all("activation")))
    path = plan.locate(given)
    if last := journal.latest_at(given) or journal.latest_at(path):
        unasked = last[1].delta_type == "deleted" and all(
            m.relevance == "irrelevant" for m in plan.matcher.best(last[1])
        )
        return (to_teach and unasked and journal.latest_at(last[1].location, deletions=False)) or last
    if given.startswith(("http://", "https://", "${")):
        return None, SignalEvent("network", given, "modified", 1.0, now)
    namespace, _, key = given.rpartition("/")
    if plan.matcher.clusters(written := memory_event(namespace, key, "created", 0, now)):
        return None, written
    size = 0
    with contextlib.suppress(OSError):
        size = (disk.stat_of(path) or (0,))[0]
    return None, file_event(path, "created", size, now)


def stopped_at_retina(plan: Plan, event: SignalEvent) -> str | None:
    """Why the change reaches no cluster, if it doesn't."""
    if event.source == "filesystem":
        root = max((root for root in plan.roots if is_under(event.location, root)), key=len, default=None)
        if not root:
            return "it is in no watched folder or namespace"
        if os.path.islink(event.location) or os.path.isdir(event.location):
            return "it is a folder or a symlink, and only files count"
        if Ignore(root, plan.retina.ignore, {plan.locate(plan.state_dir)}).file(event.location):
            return "it is ignored, as a temporary or tool's file or by [retina] ignore"
        if not plan.matcher.clusters(event):
            return "the modules on its folder leave it out, by include or exclude"
    elif event.source != "pulse" and not plan.matcher.clusters(event):
        return "no module watches it"
    return None
