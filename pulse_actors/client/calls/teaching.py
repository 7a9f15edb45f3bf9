"""Outcomes, ratings and misses."""

import os
from collections.abc import Iterable

from pulse_actors.client import outcomes, teaching
from pulse_actors.client.calls.connection import Connection, Location
from pulse_actors.client.effects import Effects, effects_of
from pulse_actors.errors import InputError
from pulse_actors.messages import Outcome
from pulse_actors.text import printable, suggestion

Names = Iterable[int | Location]
"""Some of a wake's changes, each by its number from 1 or by its location."""


class TeachingCalls(Connection):
    """Ratings, misses and `wake_again` return, by cluster, what a like change would now score.

    That takes a refit, which `predict=False` spares a caller who has many ratings to give.
    """

    def record_outcome(
        self,
        wake_id: str,
        acted: bool | None = None,
        wrote: Iterable[Location] = (),
        reply: str | None = None,
        cost_usd: float | None = None,
        *,
        mattered: Names | None = None,
        sink: str | None = None,
    ) -> None:
        """End the wake's turn, for `sink` only if one is named. `wrote` lists what must not wake the agent.

        `mattered` labels each change that was shown, and an empty list says that none did. Without it, `acted` is
        the label. An entry that is not in the wake raises InputError, once the rest has been recorded.
        """
        outcome = Outcome(acted, wrote, reply, cost_usd, mattered)  # type: ignore[arg-type]
        with self._writing() as access:
            problem = outcomes.record_outcome(access, wake_id, outcome, outcomes.checked_sink(access, wake_id, sink))
        if problem:
            raise InputError(problem)

    def record_feedback(self, wake_id: str, useful: bool, locations: Names = (), *, predict: bool = True) -> Effects:
        """A rating, which stands over the agent's outcome. `locations` narrows it to some of the wake's changes."""
        with self._writing() as access:
            rated = teaching.record_feedback(access, wake_id, useful, _names(locations))
        return effects_of(access, rated) if predict else {}

    def undo_feedback(self, wake_id: str, locations: Names = ()) -> Effects:
        """Take back the last rating in a wake, or of some of its changes, and restore what it replaced."""
        with self._writing() as access:
            return effects_of(access, teaching.undo_feedback(access, wake_id, _names(locations)))

    def clear_feedback(self, wake_id: str, locations: Names = ()) -> Effects:
        """Take back all ratings of a wake, or of some of its changes. The agent's outcome then counts again."""
        with self._writing() as access:
            return effects_of(access, teaching.clear_feedback(access, wake_id, _names(locations)))

    def rate_change(
        self, event_id: int, clusters: Iterable[str], verdict: teaching.Verdict, *, predict: bool = True
    ) -> Effects:
        """Rate one change for these clusters, whether or not it was in a wake."""
        with self._writing() as access:
            rated = teaching.rate_change(access, event_id, set(clusters), verdict)
        return effects_of(access, rated) if predict else {}

    def report_missed(self, location: Location, *, cluster: str | None = None) -> Effects:
        """The last change here should have woken the agent."""
        with self._writing() as access:
            return teaching.report_missed(access, location, cluster)

    def clear_missed(self, location: Location) -> Effects:
        """Take back the latest report of a miss here."""
        with self._writing() as access:
            return effects_of(access, teaching.clear_missed(access, location))

    def wake_again(self, cluster: str, kind: str, *, undo: bool = False) -> Effects:
        """Stop holding back a kind of change, as listed in `status()["held_back"]`. No label is lost."""
        with self._writing() as access:
            return effects_of(access, teaching.wake_again(access, cluster, kind, undo=undo))

    def reset_model(self, cluster: str) -> None:
        """Forget the cluster's labels and weights, which leaves its fingerprints."""
        with self._writing() as access:
            known = {each.name for each in access.whole_plan().clusters}
            if cluster not in known and not access.training.label_count(printable(cluster)):
                raise InputError(printable(f"there is no cluster {cluster!r}{suggestion(cluster, known)}"))
            access.store.requests.add("reset", access.now(), cluster=cluster)


def _names(given: Names) -> list[int | str]:
    several = [given] if isinstance(given, int | str | os.PathLike) else given or ()
    return [name if isinstance(name, int) else str(name) for name in several]
