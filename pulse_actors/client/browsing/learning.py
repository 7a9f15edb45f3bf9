"""What each cluster has learned, and what it would make of its recent changes with other settings."""

from collections.abc import Collection, Hashable
from typing import Any

from pulse_actors.client import reports
from pulse_actors.client.access import Access
from pulse_actors.client.browsing.changes import as_json
from pulse_actors.client.forecast import forecast
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import is_behind
from pulse_actors.messages import Factor, Window

Json = dict[str, Any]


class LearningViews:
    def __init__(self, access: Access) -> None:
        self._access = access

    def label_count(self, cluster: Cluster) -> int:
        return self._access.training.label_count(cluster.name)

    def is_behind(self, cluster: Cluster) -> bool:
        """Whether the daemon has yet to learn some of its labels."""
        return cluster.learn and is_behind(cluster, self._access.training)

    def held_back(self) -> list[Json]:
        return reports.held_back(self._access)

    def woken_kinds(self, cluster: Cluster) -> dict[str, float]:
        """The kinds of change that the user has had wake again, and when."""
        return self._access.training.woken_kinds(cluster.name)

    def version(self, cluster: Cluster) -> Hashable:
        """It changes with any label, whether or not the daemon has learned it yet."""
        return self._access.training.revision(cluster.name), self._access.store.requests.count()

    def last_judged(self) -> int:
        """The id of the latest change that every cluster has judged."""
        return self._access.store.journal.last_judged_id()

    def lessons(self, cluster: Cluster, limit: int) -> list[Factor]:
        from pulse_actors.limbic.model import ClusterModel

        return ClusterModel.load(cluster, self._access.training).lessons(limit)

    def recent_windows(self, cluster: Cluster, modules: Collection[str], limit: int) -> list[Window]:
        """Of the cluster's last so many changes, those that any of the modules watches. Newest first."""
        events = self._access.store.journal.recent(cluster.name, limit + cluster.window - 1)
        chosen = tuple(module for module in cluster.modules if module.module_id in modules)
        matcher = cluster.model_copy(update={"modules": chosen}).matcher()
        ends = range(len(events), max(len(events) - limit, 0), -1)
        return [events[max(end - cluster.window, 0) : end] for end in ends if matcher.clusters(events[end - 1])]

    def forecasts(self, cluster: Cluster, windows: list[Window]) -> list[Json]:
        """The last change of each window, as this cluster would judge it with every label so far."""
        from pulse_actors.learning.learner import model_after_labels

        model = model_after_labels(cluster, self._access.store, self._access.training)
        return [
            as_json(each.score.event) | each.to_dict() | {"language": cluster.language}
            for each in forecast(cluster, model, windows)
        ]
