"""Outcomes, ratings and misses."""

import os
from collections.abc import Iterable

from pulse_actors.client import teaching
from pulse_actors.client.calls.connection import Connection, Location
from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome
from pulse_actors.text import printable, suggestion


class TeachingCalls(Connection):
    def record_outcome(
        self,
        wake_id: str,
        acted: bool | None = None,
        wrote: Iterable[Location] = (),
        reply: str | None = None,
        cost_usd: float | None = None,
        *,
        mattered: Iterable[int | Location] | None = None,
        sink: str | None = None,
    ) -> None:
        """End the wake's turn. `acted` is an implicit label, and `wrote` lists what must not wake the agent."""
        outcome = Outcome(acted, _many(wrote), reply, cost_usd, mattered)  # type: ignore[arg-type]
        with self._writing() as access:
            teaching.record_outcome(access, wake_id, outcome, sink)

    def record_feedback(self, wake_id: str, useful: bool, locations: Iterable[Location] = ()) -> None:
        """An explicit label, which beats an implicit one. `locations` narrows it to some of the wake's changes."""
        with self._writing() as access:
            teaching.record_feedback(access, wake_id, useful, _many(locations))

    def clear_feedback(self, wake_id: str, locations: Iterable[Location] = ()) -> None:
        """Take back the feedback on a wake, or on some of its changes. The agent's outcome then counts again."""
        with self._writing() as access:
            teaching.clear_feedback(access, wake_id, _many(locations))

    def report_missed(self, location: Location, *, cluster: str | None = None) -> list[str]:
        """The last change here should have woken the agent. Returns the clusters that will learn from it."""
        with self._writing() as access:
            return teaching.report_missed(access, location, cluster)

    def wake_again(self, cluster: str, kind: str) -> None:
        """Undo the labels that hold back a kind of change, as listed in `status()["held_back"]`."""
        with self._writing() as access:
            teaching.wake_again(access, cluster, kind)

    def reset_model(self, cluster: str) -> None:
        """Forget the cluster's labels and weights, which leaves its fingerprints."""
        with self._writing() as access:
            known = {each.name for each in access.whole_plan().clusters}
            if cluster not in known and not access.training.label_count(printable(cluster)):
                raise InputError(printable(f"there is no cluster {cluster!r}{suggestion(cluster, known)}"))
            access.store.requests.add("reset", access.now(), cluster=cluster)


def _many(locations: Iterable[Location]) -> tuple[Location, ...]:
    return (locations,) if isinstance(locations, str | os.PathLike) else tuple(locations or ())
