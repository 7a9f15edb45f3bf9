"""What a label does to the next change like the one that it was given to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pulse_actors.client.access import Access
from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import SignalEvent
from pulse_actors.prefrontal import PrefrontalLayer
from pulse_actors.store.labels import Key
from pulse_actors.text import printable

_IGNORED = "a rule decides before learning, so such a change won't reach the agent until you edit it"


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What one cluster would make of a like change, once it has learned every label so far."""

    cluster: str
    location: str
    """Of the change that was labelled, or the first of several."""
    score: float
    threshold: float | None
    would_wake: bool
    """Whether it would wake the agent at once."""
    rule: str | None
    """What the config says of such a change, if that decides it whatever the score."""
    learns: bool
    caveat: str | None = None
    """Why the label may not do what its giver expects."""

    @property
    def summary(self) -> str:
        """One or two whole sentences."""
        if self.rule:
            return printable(f"In {self.cluster}, a rule decides such a change whatever it scores: {self.rule}.")
        fate = "wake the agent at once" if self.would_wake else "not wake the agent at once"
        needs = "" if self.threshold is None else f" (it needs {self.threshold:g})"
        scoring = f"a like change would now score {self.score:.2f}{needs} and {fate}."
        if self.learns:
            return f"In {self.cluster}, {scoring}"
        return f"Learning is off for {self.cluster} (learn = false), so {scoring.replace('now', 'still')}"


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
    (score,) = model_after_labels(cluster, access.store, access.training).score([window])
    judgement = PrefrontalLayer([cluster]).judge(score)
    is_ignored = any(match.ruled == "ignore" for match in score.matches)
    return Effect(
        cluster=cluster.name,
        location=event.location,
        score=score.score,
        threshold=judgement.threshold,
        would_wake=judgement.question is not None,
        rule=judgement.reason if any(match.ruled or match.always for match in score.matches) else None,
        learns=cluster.learn,
        caveat=_IGNORED if is_ignored else None,
    )
