"""What a label does to the next change like the one that it was given to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pulse_actors.client.access import Access
from pulse_actors.client.forecast import forecast
from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import SignalEvent
from pulse_actors.store.audit import Fate
from pulse_actors.store.labels import Key
from pulse_actors.text import printable

_COURSES: dict[Fate, str] = {
    "at_once": "wake the agent at once",
    "roundup": "wait for a roundup",
    "due": "wait until it is due",
    "ignored": "be ignored",
}
_IGNORED = "a rule decides before learning, so such a change won't reach the agent until you edit it"


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What one cluster would make of a like change, once it has learned every label so far."""

    cluster: str
    location: str
    """Of the change that was labelled, or the first of several."""
    score: float
    threshold: float
    fate: Fate
    rule: str | None
    """What the config says of such a change, if that decides it whatever the score."""
    learns: bool
    caveat: str | None = None
    """Why the label may not do what its giver expects."""

    @property
    def would_wake(self) -> bool:
        """Whether it would wake the agent at once."""
        return self.fate == "at_once"

    @property
    def summary(self) -> str:
        """A whole sentence."""
        course = _COURSES.get(self.fate, "not wake the agent")
        if self.rule:
            return printable(f"In {self.cluster}, a rule decides such a change, so it would {course}: {self.rule}.")
        scoring = f"score {self.score:.2f} (it needs {self.threshold:g}) and {course}"
        if self.learns:
            return f"In {self.cluster}, a like change would now {scoring}."
        return f"Learning is off for {self.cluster}, so a like change would still {scoring}."


Effects = dict[str, Effect]
"""By cluster."""


def effects_of(access: Access, keys: Iterable[Key]) -> Effects:
    """The effect on each cluster that the config still has, shown on the first of its changes."""
    clusters = {cluster.name: cluster for cluster in access.whole_plan().clusters}
    effects: Effects = {}
    for event_id, name in keys:
        if name in clusters and name not in effects and (event := access.store.journal.event(event_id)):
            effects[name] = _effect(access, clusters[name], event)
    return effects


def _effect(access: Access, cluster: Cluster, event: SignalEvent) -> Effect:
    from pulse_actors.learning.learner import model_after_labels

    like = replace(event, timestamp=access.now(), quiet=False)
    window = access.store.journal.window(cluster.name, cluster.window_for(like), like)
    (found,) = forecast(cluster, model_after_labels(cluster, access.store, access.training), [window])
    return Effect(
        cluster=cluster.name,
        location=event.location,
        score=found.score.score,
        threshold=found.judgement.threshold,
        fate=found.fate,
        rule=found.judgement.reason if found.is_ruled else None,
        learns=cluster.learn,
        caveat=_IGNORED if found.fate == "ignored" else None,
    )
