"""What the buttons do. Each returns what it did in words, or raises InputError if it finds nothing to do."""

from collections.abc import Callable

from pulse_actors.client.effects import Effects
from pulse_actors.client.teaching import Verdict
from pulse_actors.errors import InputError
from pulse_actors.text import count
from pulse_actors.web.visit import Visit

_UNDER_WAY = "A delivery that is under way runs until it ends or its sink's timeout passes."
_DONE: dict[Verdict, str] = {
    "useful": "Marked as useful.",
    "useless": "Marked as useless.",
    "missed": "Noted as a miss.",
    "undo": "The rating was undone.",
}


def _with_effects(deed: str, effects: Effects) -> str:
    return " ".join([deed, *(effect.summary for effect in effects.values())])


def _is_last(visit: Visit) -> bool:
    """A page that has further ratings to send says so, and then has no use for the effect of this one."""
    return not visit.optional("more")


def _rate_wake(visit: Visit) -> str:
    wake, verdict = visit.given("wake"), visit.choice("verdict", {each: each for each in _DONE if each != "missed"})
    if verdict == "undo":
        effects = visit.client.undo_feedback(wake)
    else:
        effects = visit.client.record_feedback(wake, verdict == "useful", predict=_is_last(visit))
    return _with_effects(_DONE[verdict], effects)


def _rate_change(visit: Visit) -> str:
    event_id, clusters = visit.number("event"), visit.given("clusters").split("\n")
    verdict = visit.choice("verdict", {each: each for each in _DONE})
    return _with_effects(_DONE[verdict], visit.client.rate_change(event_id, clusters, verdict, predict=_is_last(visit)))


def _missed(visit: Visit) -> str:
    return _with_effects("Noted as a miss.", visit.client.report_missed(visit.given("location")))


def _clear_missed(visit: Visit) -> str:
    return _with_effects("The miss was taken back.", visit.client.clear_missed(visit.given("location")))


def _wake_again(visit: Visit) -> str:
    undo = bool(visit.optional("undo"))
    effects = visit.client.wake_again(visit.given("cluster"), visit.given("kind"), undo=undo)
    deed = "Labels count for this kind again." if undo else "Labels no longer hold this kind back. None was deleted."
    return _with_effects(deed, effects)


def _approve(visit: Visit) -> str:
    visit.client.approve_pulse(visit.given("pulse"), visit.given("version"))
    return "Approved."


def _reject(visit: Visit) -> str:
    visit.client.reject_pulse(visit.given("pulse"))
    return "Rejected. It won't run."


def _remove(visit: Visit) -> str:
    return "Removed." if visit.client.remove_pulse(visit.given("pulse")) else "It was removed already."


def _retry(visit: Visit) -> str:
    if not (retried := visit.client.retry(visit.optional("wake"), sink=visit.optional("sink"))):
        raise InputError(f"No wake has failed, so there is none to try again. {_UNDER_WAY}")
    return f"{count(retried, 'wake')} will be tried again."


def _discard(visit: Visit) -> str:
    """With `only`, it is the sink's failed wakes, or the changes that wait for a wake of their own."""
    client, sink = visit.client, visit.optional("sink")
    if visit.optional("only") == "changes":
        discarded, noun = client.discard_changes(sink or ""), "change"
    else:
        only_failed = visit.choice("only", {"": False, "failed": True}, "")
        discarded, noun = client.discard(visit.optional("wake"), sink=sink, only_failed=only_failed), "wake"
    if not discarded:
        raise InputError(f"Nothing of that kind waits, so nothing was discarded. {_UNDER_WAY}")
    return f"Discarded {count(discarded, noun)}."


def _pause(visit: Visit) -> str:
    visit.client.pause(visit.optional("duration"))
    return "Wakes are paused."


def _resume(visit: Visit) -> str:
    visit.client.resume()
    return "Wakes are no longer paused."


ACTIONS: dict[str, Callable[[Visit], str]] = {
    "/feedback": _rate_wake,
    "/rate": _rate_change,
    "/missed": _missed,
    "/clear-missed": _clear_missed,
    "/wake-again": _wake_again,
    "/approve": _approve,
    "/reject": _reject,
    "/remove": _remove,
    "/retry": _retry,
    "/discard": _discard,
    "/pause": _pause,
    "/resume": _resume,
}
