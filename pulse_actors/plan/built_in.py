"""The options of the sources that all modules share, worked out from what the modules watch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pulse_actors.fingerprints import Fingerprint
from pulse_actors.fingerprints.rules import Rule, is_at
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.sources.memory import MemoryPrior
from pulse_actors.sources.prior import Prior
from pulse_actors.sources.web.prior import Endpoint, NetworkPrior


class Watch(NamedTuple):
    """One thing that a module watches, and its name for it."""

    module: Fingerprint
    name: str
    prior: Prior


def file_options(watches: Sequence[Watch]) -> dict[str, Any]:
    files = [(module, prior) for module, _, prior in watches if isinstance(prior, FilesystemPrior)]
    return {
        "roots": frozenset(folder for _, prior in files for folder in prior.watch_directories),
        "read": tuple(prior for module, prior in files if module.reads),
        "followed": tuple(prior for module, prior in files if module.follows_up),
    }


def memory_options(watches: Sequence[Watch]) -> dict[str, Any]:
    spaces = [(m, space) for m, _, prior in watches if isinstance(prior, MemoryPrior) for space in prior.places()]
    return {
        "namespaces": tuple(space for _, space in spaces),
        "read": tuple(space for module, space in spaces if module.reads),
    }


def page_options(watches: Sequence[Watch]) -> dict[str, Any]:
    endpoints, read, wanted = [], [], []
    for module, name, prior in watches:
        for endpoint in prior.endpoints if isinstance(prior, NetworkPrior) else ():
            endpoints.append(endpoint)
            if module.reads:
                read.append((endpoint, module.lines))
                rules = _rules_on_value(module, name, endpoint)
                wanted += [(endpoint, rule.above.get("value"), rule.below.get("value")) for rule in rules]
    return {"endpoints": endpoints, "read": read, "wanted": wanted}


def _rules_on_value(module: Fingerprint, name: str, endpoint: Endpoint) -> Iterator[Rule]:
    """The rules that would tell the agent of this page's number."""
    for rule in module.rules:
        is_here = rule.applies_to(name) and (not rule.location or is_at(rule.location, endpoint.url, ""))
        if is_here and "value" in rule.numbers and rule.then != "ignore":
            yield rule
