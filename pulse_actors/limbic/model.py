"""Scores a cluster's windows: the log-odds of the prior, plus the weights times the change's features."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.encoding import LSTM_ENCODING, encoding_of
from pulse_actors.limbic.features import Description, describe, name_in, names_of
from pulse_actors.limbic.prior import Appraiser, sigmoid
from pulse_actors.messages import Factor, Match, RelevanceScore, Window
from pulse_actors.store.training import TrainingStore

if TYPE_CHECKING:
    from pulse_actors.limbic.lstm import Lstm
    from pulse_actors.limbic.weights import Correction, Weights

WOKEN_AGAIN = "you asked to be woken for this kind again"


class ClusterModel:
    """Until there are weights the score is the prior, and numpy isn't even imported.

    Scoring changes nothing, so any process can load one. Use it from one thread.
    """

    def __init__(
        self, cluster: Cluster, weights: "Weights | None" = None, lstm: "Lstm | None" = None, woken: Iterable[str] = ()
    ) -> None:
        """`woken` are the kinds of change that labels may not hold back."""
        self._cluster, self._weights, self._lstm = cluster, weights, lstm
        self._appraiser = Appraiser(cluster)
        self._woken = {name_in(kind, cluster.language) for kind in woken}
        self._thresholds = {module.module_id: cluster.threshold_of(module) for module in cluster.modules}

    @classmethod
    def load(cls, cluster: Cluster, training: TrainingStore) -> Self:
        if not (stored := training.weights(cluster.name, encoding_of(cluster))):
            return cls(cluster)
        from pulse_actors.limbic.weights import Weights

        return cls(
            cluster, Weights.from_bytes(stored), load_lstm(cluster, training), training.woken_kinds(cluster.name)
        )

    def score(
        self, windows: Sequence[Window], *, explain: bool = False, event_ids: Sequence[int | None] = ()
    ) -> list[RelevanceScore]:
        """Judge the last event of each window. `event_ids`, if given, are passed on in the scores.

        With an encoder, this waits for its child process.
        """
        weights, ids = self._weights, event_ids or [None] * len(windows)
        events = [window[-1] for window in windows]
        vectors = self._appraiser.vectors(events)
        appraisals = [
            self._appraiser.appraise(event, vector, with_wording=bool(weights))
            for event, vector in zip(events, vectors, strict=True)
        ]
        matches = [appraisal.matches for appraisal in appraisals]
        labels = len(weights.memory.labels) if weights else 0
        scores = [
            RelevanceScore(self._cluster.name, found[0].prior if found else 0.0, window, found, (), labels, number)
            for window, found, number in zip(windows, matches, ids, strict=True)
        ]
        if not (weights and windows):
            return scores

        described = [describe(*each, self._cluster) for each in zip(windows, appraisals, vectors, strict=True)]
        outputs = self._lstm.outputs(windows, matches) if self._lstm else [0.0] * len(windows)
        corrections = weights.corrections(described, outputs)
        return [
            self._corrected(score, description, correction, weights, explain) if score.matches else score
            for score, description, correction in zip(scores, described, corrections, strict=True)
        ]

    def lessons(self, limit: int) -> list[Factor]:
        """The strongest things that it has learned."""
        return self._weights.lessons(limit) if self._weights else []

    def _corrected(
        self, prior: RelevanceScore, change: Description, correction: "Correction", weights: "Weights", explain: bool
    ) -> RelevanceScore:
        push, factors = correction.total, weights.factors(correction) if explain else ()
        if push < 0 and self._woken and self._woken & names_of(change.features):
            factors = (Factor(WOKEN_AGAIN, -push), *factors) if explain else ()
            push = 0.0
        score = sigmoid(change.prior + push) if push else prior.score
        is_held_back = not prior.event.quiet and self._is_held_back(score, prior.matches)
        kind = weights.blamed(correction) if is_held_back else None
        return RelevanceScore(
            prior.cluster, score, prior.window, prior.matches, factors, prior.labels, prior.event_id, kind
        )

    def _is_held_back(self, score: float, matches: tuple[Match, ...]) -> bool:
        """This is only for the record that `status` shows. It decides nothing."""
        threshold = min(self._thresholds[match.module_id] for match in matches)
        return score < threshold <= matches[0].prior and not matches[0].ruled


def load_lstm(cluster: Cluster, training: TrainingStore) -> "Lstm | None":
    from pulse_actors.limbic.lstm import Lstm

    network = training.network(cluster.name, LSTM_ENCODING)
    return Lstm(cluster, network.weights) if network else None
