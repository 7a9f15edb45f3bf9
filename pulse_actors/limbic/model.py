"""Scores a cluster's windows: the fingerprint's prior, corrected by what has been learned."""

import math
from collections.abc import Sequence
from typing import Self

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.weights import ENCODING, Weights
from pulse_actors.messages import Factor, RelevanceScore, Window
from pulse_actors.store.training import TrainingStore


class ClusterModel:
    """Until there are weights the score is the prior, and numpy isn't even imported. Use it from one thread."""

    def __init__(self, cluster: Cluster, training: TrainingStore, weights: Weights | None) -> None:
        self._cluster, self._training = cluster, training
        self._matcher = cluster.matcher()
        self._correction = None
        if weights:
            from pulse_actors.limbic.correction import Correction

            self._correction = Correction(cluster, weights)
        self._labels = int(weights["labels"][0]) if weights else 0

    @classmethod
    def load(cls, cluster: Cluster, training: TrainingStore) -> Self:
        if not (stored := training.weights(cluster.name, ENCODING)):
            return cls(cluster, training, None)
        from safetensors.numpy import load

        return cls(cluster, training, load(stored))

    def score(
        self, windows: Sequence[Window], *, explain: bool = False, event_ids: Sequence[int | None] = ()
    ) -> list[RelevanceScore]:
        """Judge the last event of each window. `event_ids`, if given, are passed on in the scores."""
        name, ids = self._cluster.name, event_ids or [None] * len(windows)
        if not self._correction:
            return [
                RelevanceScore(name, found[0].prior if found else 0.0, window, found, (), 0, number)
                for window, number in zip(windows, ids, strict=True)
                for found in [self._matcher.best(window[-1])]
            ]
        scores = []
        known, outputs = self._correction.reader.read(windows)
        for window, facts, number, output in zip(windows, known, ids, outputs, strict=True):
            score, matches = 0.0, facts[-1].matches
            factors: tuple[Factor, ...] = ()
            if matches:
                push, factors = self._correction.judge(facts, output, explain)
                prior = matches[0].prior
                score = prior / (prior + (1 - prior) * math.exp(min(-push, 50)))
            scores.append(RelevanceScore(name, score, window, matches, factors, self._labels, number))
        return scores

    def lessons(self, limit: int) -> list[Factor]:
        """The strongest things that it has learned. This reads the stored examples, to put words to the weights."""
        if not self._correction:
            return []
        examples = self._training.examples(self._cluster.name).values()
        return self._correction.lessons([example.window for example in examples], limit)
