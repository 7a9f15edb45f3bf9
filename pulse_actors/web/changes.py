"""The views of single changes, whether or not they woke the agent."""

import re
from typing import Any

from pulse_actors.client.browsing import Browser
from pulse_actors.client.browsing.changes import Found
from pulse_actors.client.explaining import plainly
from pulse_actors.store.audit import FATES, ChangeFilter, Fate
from pulse_actors.web.background import Background, Computed
from pulse_actors.web.excerpts import sought_words
from pulse_actors.web.locations import search_terms
from pulse_actors.web.visit import LISTED, Slice, Visit

Json = dict[str, Any]

ROWS = 50
FATE_NAMES: dict[Fate, str] = {
    "at_once": "at once",
    "roundup": "in a roundup",
    "waiting": "waiting",
    "due": "due later",
    "counted": "only counted",
    "merged": "superseded",
    "ignored": "ignored",
    "left_out": "left out",
}
_START_OF_ID = re.compile("[0-9a-f]{4,}")
_WAKES_FOUND = 5


def listing(visit: Visit) -> Json:
    """Later pages end at the moment `until` at which the first was shown, so that new changes don't shift them."""
    chosen = {name: visit.given(name, "") or None for name in ("period", "day", "module", "fate", "label")}
    offset, until = visit.number("offset"), visit.number("until", int(visit.now) + 1)
    start, end = visit.times()
    fates: dict[str, Fate | None] = {"": None, **{fate: fate for fate in FATES}}
    wanted = ChangeFilter(
        start=start,
        end=min(end, until) if offset else end,
        module=chosen["module"],
        fate=visit.choice("fate", fates, ""),
        useful=visit.choice("label", {"": None, "useful": True, "useless": False}, ""),
    )
    return {
        "page": Slice.of(visit.changes.rows(wanted, offset, ROWS + 1), offset, ROWS),
        "until": until,
        "chosen": chosen,
        "modules": sorted(module.module_id for module in visit.plan.modules),
    }


class Search:
    def __init__(self) -> None:
        self._searches: Background[Found] = Background()

    def view(self, visit: Visit) -> Json:
        typed, before = visit.given("q", "").strip(), visit.number("before")
        terms = search_terms(typed)

        def search(browser: Browser) -> Found:
            return browser.changes.search(terms, before, LISTED + 1)

        result = Computed(Found([], []), is_current=True)
        if terms:
            result = self._searches.result(visit, (typed, before), visit.changes.search_version(), search)
        events, files = result.value or Found([], [])
        stories = filter(None, map(visit.changes.story, events[:LISTED]))
        is_id = _START_OF_ID.fullmatch(typed.lower()) and not before
        wakes = visit.wakes.starting(typed.lower(), _WAKES_FOUND) if is_id else []
        return {
            "query": typed,
            "sought": sought_words(spelling for term in terms for spelling in term),
            "is_searching": result.value is None,
            "wakes": [visit.wakes.card(seq, 1) for seq in wakes],
            "found": list({story["event_id"]: story for story in stories}.values()),
            "files": files,
            "is_latest": not before,
            "older": events[LISTED - 1] if len(events) > LISTED else None,
        }


def why(visit: Visit) -> Json:
    report = visit.client.why(visit.given("location"))
    story = visit.changes.story_at(report["location"]) if report["change"] else None
    return report | {
        "note": plainly(report["note"] or ""),
        "story": story,
        "is_reported": visit.changes.is_reported_missed(report["location"]),
    }
