"""When a scored change reaches the agent, and for which modules. It has no memory.

The score decides between a wake now and a line in a roundup. Only the config leaves a change out.
"""

import hashlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pulse_actors.fingerprints import Cluster, Fingerprint, Matcher
from pulse_actors.messages import EscalationDecision, Match, RelevanceScore
from pulse_actors.prefrontal import questions
from pulse_actors.store.decisions import Modules
from pulse_actors.text import describe

Course = Literal[
    "urgent",
    "change",  # It gets a wake now.
    "roundup",
    "explore",  # The config doesn't list it, but it joins a roundup that goes anyway, so that it can earn a label.
    "due",
    "ignored",
    "below",
    "no_question",
]


class Judgement(NamedTuple):
    course: Course
    modules: Modules
    threshold: float
    reason: str
    question: str | None = None
    """Set for a change that gets a wake now."""
    due: float | None = None
    """When a rule makes it due."""

    def decision(self, score: RelevanceScore) -> EscalationDecision:
        module_id = self.modules[0] if self.modules else score.cluster
        question, window = self.question, list(score.window)
        return EscalationDecision(module_id, question is not None, question, score.score, window, None, self.reason)


def judge(cluster: Cluster, matcher: Matcher, score: RelevanceScore) -> Judgement:
    """`matcher` has the cluster's modules."""
    modules = _modules(cluster, score.matches)
    if not modules:
        return Judgement("below", (), 1.0, "no module watches it any more")
    best, threshold = score.matches[0], min(map(cluster.threshold_of, modules))
    if best.always:
        return _at_once(cluster, score, modules, threshold)
    if score.score >= threshold and not best.ruled:
        # Of modules that tie, one whose own threshold wasn't met is no candidate.
        passed = [module for module in modules if score.score >= cluster.threshold_of(module)]
        return _at_once(cluster, score, passed, threshold)
    if keepers := _kept_for_roundup(cluster, matcher, score):
        return Judgement("roundup", tuple(match.module_id for match in keepers), threshold, keepers[0].reason)
    names = tuple(module.module_id for module in modules)
    if best.follow_up:
        return Judgement("due", names, threshold, best.reason, due=best.follow_up.due)
    if best.ruled:
        return Judgement("ignored", names, threshold, best.reason)
    if best.relevance == "unlisted" and modules[0].within and _is_explored(cluster, score):
        return Judgement("explore", names, threshold, f"{best.reason}, but it is shown so that the model can learn")
    return Judgement("below", names, threshold, best.reason)


def _modules(cluster: Cluster, matches: Sequence[Match]) -> list[Fingerprint]:
    return [module for match in matches if (module := cluster.module(match.module_id))]


def _at_once(cluster: Cluster, score: RelevanceScore, modules: list[Fingerprint], threshold: float) -> Judgement:
    names = tuple(module.module_id for module in modules)
    if len(modules) == 1 and not (modules[0].question_template or "").strip():
        return Judgement("no_question", names, threshold, "the question template is missing or empty")
    try:
        question = questions.ask(cluster, names, score.event)
    except Exception as error:
        return Judgement("no_question", names, threshold, f"the question template failed: {describe(error)}")
    if not question.strip():
        return Judgement("no_question", names, threshold, "the question template gave an empty question")
    rulings = "; ".join(dict.fromkeys(match.reason for match in score.matches if match.ruled))
    reason = rulings or score.matches[0].reason
    return Judgement("urgent" if score.is_urgent else "change", names, threshold, reason, question)


def _kept_for_roundup(cluster: Cluster, matcher: Matcher, score: RelevanceScore) -> list[Match]:
    """The modules that fit best, if they ask for the change. Otherwise it is any others of the cluster that do."""

    def asks_for_it(match: Match) -> bool:
        if match.ruled:
            return match.ruled == "later"
        module = cluster.module(match.module_id)
        return match.relevance == "relevant" and bool(module and module.within)

    if cluster.traits_of(score.event).momentary:
        return []
    if keepers := list(filter(asks_for_it, score.matches)):
        return keepers
    others = matcher.matches(score.event) if len(cluster.modules) > 1 else []
    return list({match.module_id: match for match in others if asks_for_it(match)}.values())


def _is_explored(cluster: Cluster, score: RelevanceScore) -> bool:
    """The draw depends on the change alone, so that deciding it again after a crash gives the same answer."""
    seed = ascii((cluster.name, score.event.location, float(score.event.timestamp))).encode()
    draw = int.from_bytes(hashlib.blake2b(seed, digest_size=6).digest()) / 2**48
    return cluster.learn and score.labels > 0 and draw < cluster.explore
