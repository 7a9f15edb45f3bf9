"""Which sinks the changes of a cluster, a module or a pulse go to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pulse_actors.fingerprints import Cluster
from pulse_actors.limits import Limits
from pulse_actors.store.decisions import PULSES, Modules
from pulse_actors.store.marks import Marks
from pulse_actors.store.waiting import NoSink


@dataclass(frozen=True)
class Routes:
    clusters: tuple[Cluster, ...]
    limits: Limits
    sinks: tuple[str, ...] = ()
    """Where a change goes if its module, cluster or pulse names no sinks."""
    listeners: tuple[str, ...] = ()
    """The sinks that get every change."""

    def resolve(self, route: Iterable[str] | None) -> set[str]:
        if route is None:
            return {*self.sinks, *self.listeners} or {NoSink.YET}
        return {*route, *self.listeners} or {NoSink.WANTED}

    def publish(self, marks: Marks) -> None:
        """Write the routes and limits to the store, where clients read them and a route outlives its module."""
        reached = {}
        for cluster in self.clusters:
            routes = {module.module_id: self.resolve(cluster.sinks_of(module)) for module in cluster.modules}
            reached[cluster.name] = sorted(set().union(*routes.values()))
            marks.put("cluster_route", cluster.name, cluster.sinks)
            is_divided = any(module.sinks is not None for module in cluster.modules)
            for module_id, route in routes.items():
                if is_divided:
                    marks.put("module_route", module_id, sorted(route))
                else:
                    marks.drop("module_route", module_id)
        marks.put("routes", "", reached)
        marks.put(
            "limits", "", {"prefrontal": self.limits.options.model_dump(mode="json"), "zone": self.limits.zone_name}
        )

    def sinks_of(self, cluster: str, modules: Modules, marks: Marks) -> set[str]:
        """A change for which modules tie goes to the sinks of each."""
        if cluster == PULSES:
            return self.resolve(marks.get("pulse_route", modules[0]))
        shared = self.resolve(marks.get("cluster_route", cluster))
        return {sink for module in modules for sink in marks.get("module_route", module) or shared}


def modules_beyond(sinks: Collection[str], marks: Marks) -> set[str]:
    """The modules that reach none of these sinks, in the clusters whose modules have sinks of their own."""
    return {module for module, route in marks.all("module_route").items() if {*route}.isdisjoint(sinks)}
