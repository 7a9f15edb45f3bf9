"""The wakes that sinks have failed to take."""

from typing import NamedTuple

from pulse_actors.store.database import Database


class FailedRun(NamedTuple):
    """The failed deliveries of one sink with no success between them."""

    sink: str
    after: int | None
    """The wake that got through before them, which tells this run from any other."""
    since: float
    error: str
    has_refusal: bool
    is_failing: bool
    """One of them has failed since that success, and waits for another try."""


def failed_runs(db: Database) -> list[FailedRun]:
    return db.rows(
        """SELECT d.sink, good.wake, min(w.at), max(d.error), max(d.state = 'refused'),
                  max(d.state = 'pending' AND coalesce(d.started >= good.finished, 1))
           FROM deliveries d CROSS JOIN wakes w ON w.seq = d.wake
           LEFT JOIN deliveries good ON good.sink = d.sink AND good.wake = (
               SELECT max(wake) FROM deliveries WHERE wake < d.wake AND sink = d.sink AND finished IS NOT NULL)
           WHERE d.state IN ('pending', 'sending', 'refused') AND d.error IS NOT NULL GROUP BY 1, 2""",
        shape=FailedRun._make,
    )
