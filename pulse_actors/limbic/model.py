"""Scores windows with numpy."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.weights import ENCODING, buckets
from pulse_actors.messages import Factor, RelevanceScore, Window
from pulse_actors.store.training import TrainingStore


class ClusterModel:
    def __init__(self, cluster: Cluster, linear: NDArray[np.float32] | None, labels: int) -> None:
        self._cluster, self._matcher, self._linear, self._labels = cluster, cluster.matcher(), linear, labels

    @classmethod
    def load(cls, cluster: Cluster, training: TrainingStore) -> Self:
        stored = training.weights(cluster.name, ENCODING)
        return cls(cluster, load(stored)["linear"] if stored else None, training.label_count(cluster.name))

    def score(
        self, windows: Sequence[Window], *, explain: bool = False, event_ids: Sequence[int | None] = ()
    ) -> list[RelevanceScore]:
        scores = []
        for window, number in zip(windows, event_ids or [None] * len(windows), strict=True):
            matches = self._matcher.best(window[-1])
            score = matches[0].prior if matches else 0.0
            factors: tuple[Factor, ...] = ()
            if matches and self._linear is not None:
                factors = tuple(Factor(phrase, float(self._linear[at])) for phrase, at in buckets(window[-1]).items())
                score = 1 / (1 + (1 - score) / score * math.exp(-sum(factor.push for factor in factors)))
            factors = factors if explain else ()
            scores.append(RelevanceScore(self._cluster.name, score, window, matches, factors, self._labels, number))
        return scores

    def lessons(self, limit: int) -> list[Factor]:
        return []
