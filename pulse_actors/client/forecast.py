"""What would become of a change that came now. `why`, `preview`, the teaching calls and the dashboard all ask here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import RelevanceScore, Window
from pulse_actors.prefrontal.decide import Course, Judgement, judge
from pulse_actors.store.audit import Fate

if TYPE_CHECKING:
    from pulse_actors.limbic.model import ClusterModel

_FATES: dict[Course, Fate] = {
    "urgent": "at_once",
    "change": "at_once",
    "roundup": "roundup",
    "due": "due",
    "ignored": "ignored",
}


class Forecast(NamedTuple):
    score: RelevanceScore
    judgement: Judgement

    @property
    def fate(self) -> Fate:
        """Whether an unlisted change is explored is a matter of chance, so it counts as left out."""
        return _FATES.get(self.judgement.course, "left_out")

    @property
    def is_ruled(self) -> bool:
        """Whether a rule decides, so that the score makes no difference."""
        return any(match.ruled or match.always for match in self.score.matches)

    def to_dict(self) -> dict[str, Any]:
        score, judgement = self
        return {
            "cluster": score.cluster,
            "module_id": next(iter(judgement.modules), None),
            "modules": list(judgement.modules),
            "score": score.score,
            "threshold": judgement.threshold,
            "would_wake": self.fate == "at_once",
            "fate": self.fate,
            "due": judgement.due,
            "urgent": judgement.course == "urgent",
            "ruled": self.is_ruled,
            "question": judgement.question,
            "reason": judgement.reason,
            "factors": list(map(str, score.factors)),
        }


def forecast(cluster: Cluster, model: "ClusterModel", windows: Sequence[Window]) -> list[Forecast]:
    """For the last event of each window, by itself. It changes nothing, and limits play no part."""
    matcher = cluster.matcher()
    return [Forecast(score, judge(cluster, matcher, score)) for score in model.score(windows, explain=True)]
