"""From a location that a person typed to the event that they mean."""

import os

from pulse_actors.client.access import Access
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.plan import Plan
from pulse_actors.sources.intake import item_key


def event_at(
    access: Access, plan: Plan, location: str | os.PathLike[str], *, to_teach: bool = False
) -> tuple[int | None, SignalEvent]:
    """The last change at a location with its journal id, or else the change that could come now.

    What is meant `to_teach` is this moment rather than an earlier one, and no deletion unless a module asks for those.
    """
    given, journal = os.fspath(location), access.store.journal
    if not given or "\0" in given:
        raise InputError("a location should be a path, a memory key, a URL or the word tick")
    example = _example(access, plan, given)
    if not (last := journal.latest_at(given) or journal.latest_at(example.location)):
        return None, example
    if to_teach and plan.matcher.traits(example).momentary:
        return None, example
    unasked = last[1].delta_type == "deleted" and all(m.relevance == "irrelevant" for m in plan.matcher.best(last[1]))
    return (to_teach and unasked and journal.latest_at(last[1].location, deletions=False)) or last


def why_unwatched(plan: Plan, event: SignalEvent) -> str | None:
    """Why such a change reaches no cluster, if it doesn't."""
    source = plan.built_in_sources.get(event.source)
    if source and (blind_spot := source.actor.blind_spot(source.options, event)):
        return blind_spot
    traits = plan.matcher.traits(event)
    if plan.matcher.clusters(event) or (traits.momentary and not source):  # A pulse needs no module.
        return None
    return "the modules on its folder leave it out, by include or exclude" if traits.paths else "no module watches it"


def why_unseen(access: Access, plan: Plan, location: str | os.PathLike[str]) -> str | None:
    """What to say of a location with no event in the journal, if it is or may be an item of a listed source."""
    given = os.fspath(location)
    if source := access.store.seen.source_of(item_key(given)):
        return f"{source} knows it already, so it is no news"
    sources = sorted({name for module in plan.modules for name in module.custom_sources})
    is_path = os.path.isabs(given) or os.path.lexists(given)
    if not sources or is_path or plan.matcher.clusters(_example(access, plan, given)):
        return None
    either = " or ".join(sources)
    return f"no change has been seen here; if it is an item of {either}, it was skipped as known or is yet to be listed"


def _example(access: Access, plan: Plan, given: str) -> SignalEvent:
    """Ask each built-in source whether the location is one of its own. The last takes anything, as a path."""
    for source in plan.built_in_sources.values():
        spelled = plan.locate(given) if source.actor.traits.paths else given
        if event := source.actor.example(source.options, access.store, spelled, access.now()):
            return event
    raise InputError(f"no source has a location such as {given}")
