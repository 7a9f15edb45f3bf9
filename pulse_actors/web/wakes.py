"""The views of what woke the agent."""

import contextlib
from typing import Any

from pulse_actors.errors import InputError
from pulse_actors.store.browsing import Verdict, WakeFilter
from pulse_actors.web.locations import search_terms
from pulse_actors.web.visit import LAST, LISTED, Slice, Visit

Json = dict[str, Any]

VERDICTS: dict[str, Verdict | None] = {"": None, "none": "unrated", "useful": "useful", "useless": "useless"}
CHANGES_IN_A_CARD = 3
CHANGES_IN_A_PAGE = 50


def listing(visit: Visit) -> Json:
    chosen = {name: visit.given(name, "") or None for name in ("period", "day", "module", "source", "rating")}
    wanted = WakeFilter(chosen["module"], chosen["source"], visit.choice("rating", VERDICTS, ""), *visit.times())
    before = visit.number("before", LAST)
    found = visit.wakes.passing(wanted, before, LISTED + 1)
    pulses = visit.pulses or ()
    return {
        "wakes": as_cards(visit, found[:LISTED], CHANGES_IN_A_CARD),
        "chosen": chosen,
        "modules": sorted({*(m.module_id for m in visit.plan.modules), *(str(pulse["id"]) for pulse in pulses)}),
        "sources": sorted({"pulse", *visit.client.watched_sources()}),
        "is_latest": before == LAST,
        "older": found[LISTED - 1] if len(found) > LISTED else None,
    }


def one(visit: Visit) -> Json:
    seq, typed = visit.wakes.number_of(visit.given("id")), visit.given("find", "")
    only, offset = visit.number("change") or None, visit.number("offset")
    found = visit.wakes.lines(seq, search_terms(typed), only=only, offset=offset, limit=CHANGES_IN_A_PAGE + 1)
    return {
        "wake": visit.wakes.card(seq),
        "page": Slice.of(found, offset, CHANGES_IN_A_PAGE),
        "typed": typed,
        "is_narrowed": bool(only or typed),
    }


def as_cards(visit: Visit, seqs: list[int], changes: int) -> list[Json]:
    """These wakes and those that the reader is using, newest first."""
    shown = set(seqs)
    for wake_id in visit.kept("wake"):
        with contextlib.suppress(InputError):  # It has been pruned.
            shown.add(visit.wakes.number_of(wake_id))
    return [visit.wakes.card(seq, changes) for seq in sorted(shown, reverse=True)]
