"""What delivery needs to know of the plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pulse_actors.fingerprints import Cluster, Fingerprint, Matcher
from pulse_actors.limits import Limits


@dataclass(frozen=True)
class Policy:
    limits: Limits
    clusters: Mapping[str, Cluster]
    matcher: Matcher

    @cached_property
    def matchers(self) -> dict[str, Matcher]:
        return {name: cluster.matcher() for name, cluster in self.clusters.items()}

    @cached_property
    def modules(self) -> dict[str, Fingerprint]:
        return {module.module_id: module for cluster in self.clusters.values() for module in cluster.modules}

    def modules_for(self, sink: str) -> list[Fingerprint]:
        """The modules whose wakes go to the sink. One that no route names, such as a host's listener, gets all."""
        routes = [(m, cluster.sinks_of(m)) for cluster in self.clusters.values() for m in cluster.modules]
        is_named = any(sink in route for _, route in routes if route)
        return [module for module, route in routes if route is None or sink in route or not is_named]
