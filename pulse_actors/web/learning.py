"""The view of how each cluster is doing, and what it has learned."""

from datetime import date, datetime, timedelta
from typing import Any

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import Factor
from pulse_actors.store.history import Ratings
from pulse_actors.web import charts
from pulse_actors.web.background import Background
from pulse_actors.web.visit import Visit, bounds

Json = dict[str, Any]

DAYS = 30
LESSONS = 10


class Learning:
    def __init__(self) -> None:
        self._lessons: Background[list[Factor]] = Background()

    def view(self, visit: Visit) -> Json:
        days, clusters = _days(visit), visit.plan.clusters
        shown = [_summary(visit, cluster, days) for cluster in clusters]
        for summary, cluster in zip(shown, clusters, strict=True):  # Last, since these wait as long as the page may.
            summary["lessons"] = self._lessons_of(visit, cluster)
        return {
            "clusters": shown,
            "days": DAYS,
            "held_back": visit.learning.held_back(),
            "not_learning": {cluster.name for cluster in clusters if not cluster.learn},
        }

    def _lessons_of(self, visit: Visit, cluster: Cluster) -> list[Factor] | None:
        version = cluster, visit.learning.version(cluster), visit.learning.is_behind(cluster)
        return self._lessons.result(
            visit, cluster.name, version, lambda browser: browser.learning.lessons(cluster, LESSONS)
        ).value


def _summary(visit: Visit, cluster: Cluster, days: dict[date, dict[str | None, Ratings]]) -> Json:
    trend = charts.trend({day: ratings.get(cluster.name, Ratings()) for day, ratings in days.items()})
    return {
        "cluster": cluster,
        "trend": trend,
        "ratings": Ratings.total(bar.ratings for bar in trend.bars),
        "labels": visit.learning.label_count(cluster),
        "behind": visit.learning.is_behind(cluster),
        "woken_kinds": visit.learning.woken_kinds(cluster),
    }


def _days(visit: Visit) -> dict[date, dict[str | None, Ratings]]:
    zone = visit.plan.zone
    today = datetime.fromtimestamp(visit.now, zone).date()
    days = (today - timedelta(back) for back in reversed(range(DAYS + charts.SMOOTHING - 1)))
    return {day: visit.wakes.ratings(*bounds(day, zone)) for day in days}
