"""The prefrontal layer as the specification shows it."""

from collections.abc import Iterable

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import EscalationDecision, RelevanceScore
from pulse_actors.prefrontal.decide import Judgement, judge


class PrefrontalLayer:
    def __init__(self, clusters: Iterable[Cluster]) -> None:
        self.clusters = {cluster.name: cluster for cluster in clusters}
        self.matchers = {name: cluster.matcher() for name, cluster in self.clusters.items()}

    def evaluate(self, score: RelevanceScore) -> EscalationDecision:
        """Whether the change gets a wake of its own now."""
        return self.judge(score).decision(score)

    def judge(self, score: RelevanceScore) -> Judgement:
        return judge(self.clusters[score.cluster], self.matchers[score.cluster], score)
