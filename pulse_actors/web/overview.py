"""The first page: the audit of a day or a week, and how to begin if there has been no wake yet."""

from typing import Any

from pulse_actors.client.reports import HEARTBEAT
from pulse_actors.store.audit import ChangeFilter
from pulse_actors.store.browsing import WakeFilter
from pulse_actors.store.history import Ratings
from pulse_actors.web import charts, wakes
from pulse_actors.web.visit import LAST, PERIODS, Visit
from pulse_actors.web.welcome import first_step

Json = dict[str, Any]

WAKES = 3
ROWS = 5


def view(visit: Visit) -> Json:
    length = visit.choice("period", PERIODS, "day")
    since, is_new = visit.now - length, not visit.wakes.ever()
    remembered = max(since, visit.now - visit.plan.retention)  # Before that, the wakes may have been pruned.
    watched = visit.machinery.seconds_watched(remembered)
    fates = visit.changes.fates(since)
    return {
        "period": visit.given("period", "day"),
        "roundups": visit.changes.roundups(since),
        "fates": fates,
        "bands": charts.bands(fates),
        "ratings": Ratings.total(visit.wakes.ratings(since).values()),
        "watched": watched,
        "coverage": watched / length,
        "heartbeats": int(watched // HEARTBEAT),
        "money": visit.machinery.money(),
        "wakes": wakes.as_cards(visit, visit.wakes.passing(WakeFilter(), LAST, WAKES), 1),
        "rows": visit.changes.rows(ChangeFilter(start=since, fate="roundup"), 0, ROWS),
        "is_new": is_new,
        "modules": visit.plan.modules,
        "first_step": first_step(visit.plan) if is_new else None,
    }
