"""Which sources, folders and pages a plan watches, and who is told when one of them falls silent."""

from collections import defaultdict
from collections.abc import Sequence

from pulse_actors.fingerprints import Fingerprint
from pulse_actors.plan.model import Plan
from pulse_actors.retina.silence import Expectation, Route, Watched
from pulse_actors.sources.time import TimePrior
from pulse_actors.sources.web.prior import page_name


def watched(plan: Plan) -> dict[str, Watched]:
    """Every source under `[sources]` or in a module, and every folder and page, by name."""
    modules: dict[tuple[str, str], list[Fingerprint]] = defaultdict(list)
    modules.update({("source", name): [] for name in (*plan.sources, *plan.source_priors, *plan.traits)})
    for module in plan.modules:
        for name in _sources_of(module):
            modules["source", name].append(module)
        for folder in module.folders:
            modules["folder", folder].append(module)
        for endpoint in module.endpoints:
            modules["page", page_name(endpoint)].append(module)
    modules.pop(("source", "network"), None)
    return {name: Watched(kind, _route(plan, watchers)) for (kind, name), watchers in modules.items()}


def expectations(plan: Plan) -> list[Expectation]:
    return [
        Expectation(module.module_id, source, module.expect_every, _route(plan, [module]), _schedule(module), plan.zone)
        for module in plan.modules
        for source in _sources_of(module)
        if module.expect_every
    ]


def names(plan: Plan) -> set[str]:
    """The names under which the store keeps looks and expectations."""
    return {*watched(plan), *(expected.name for expected in expectations(plan))}


def _sources_of(module: Fingerprint) -> list[str]:
    return [name for name, prior in module.priors.items() if not prior.traits.momentary]


def _schedule(module: Fingerprint) -> TimePrior | None:
    prior = module.priors.get("time")
    return prior if isinstance(prior, TimePrior) else None


def _route(plan: Plan, modules: Sequence[Fingerprint]) -> Route:
    """The sinks that get these modules' wakes."""
    clusters = plan.policy.clusters
    routes = [clusters[module.cluster_name].sinks_of(module) for module in modules]
    if not routes or None in routes:
        return None
    return tuple(sorted({sink for route in routes for sink in route or ()}))
