"""Scores a cluster's windows with numpy: the fingerprint's prior, corrected by what has been learned."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Self

from safetensors.numpy import load

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.cues import Cue, Facts, name_cues, setting_cues, tokens_of
from pulse_actors.limbic.mood import Mood, Verdict
from pulse_actors.limbic.sequence import Floats, Lstm
from pulse_actors.limbic.weights import ENCODING, GATE, GATE_SCALE, MOOD, Weights
from pulse_actors.limbic.windows import WindowReader
from pulse_actors.messages import Factor, RelevanceScore, Window
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import printable

FACTORS = 4
"""The most that explain one score."""
FAINT = 0.1
"""A smaller push on the logit is not worth a mention."""


class ClusterModel:
    """Until there are weights the score is the prior, and the model holds no array. Use it from one thread."""

    def __init__(self, cluster: Cluster, training: TrainingStore, weights: Weights | None) -> None:
        self._cluster, self._training = cluster, training
        self._matcher = cluster.matcher()
        self._correction = _Correction(cluster, weights) if weights else None
        self._labels = int(weights["labels"][0]) if weights else 0

    @classmethod
    def load(cls, cluster: Cluster, training: TrainingStore) -> Self:
        stored = training.weights(cluster.name, ENCODING)
        return cls(cluster, training, load(stored) if stored else None)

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
        windows, _ = self._correction.reader.read([example.window for example in examples])
        cues = dict.fromkeys(cue for facts in windows for cue in (*name_cues(facts[-1]), *setting_cues(facts)))
        pushes: dict[str, float] = {}
        for cue in cues:
            for phrase, push in self._correction.phrases(cue):
                pushes[phrase] = max(push, pushes.get(phrase, 0.0), key=abs)
        return _strongest(pushes.items(), limit)


class _Correction:
    """What the weights add to the prior's logit."""

    def __init__(self, cluster: Cluster, weights: Weights) -> None:
        linear = weights["linear"]
        self.reader = WindowReader(cluster, Lstm(weights))
        self._gate = GATE_SCALE * float(linear[GATE])
        self._mood = Mood([Verdict(*row) for row in weights["verdicts"].tolist()])
        self._mood_weights: list[float] = linear[MOOD].tolist()
        self._worth = lru_cache(maxsize=512)(partial(_worth, linear))
        self.phrases = lru_cache(maxsize=128)(partial(_phrases, linear))

    def judge(self, window: list[Facts], output: float, explain: bool) -> tuple[float, tuple[Factor, ...]]:
        """The push on the window's logit, and its strongest causes. `output` is the LSTM's."""
        last = window[-1]
        cues = name_cues(last) + setting_cues(window)
        mood = pattern = 0.0
        if last.event.source != "time":
            mood = sum(map(operator.mul, self._mood_weights, self._mood.values(last)))
            pattern = self._gate * output
        push = sum(map(self._worth, cues)) + mood + pattern
        if not explain:
            return push, ()
        pushes = [pair for cue in cues for pair in self.phrases(cue)]
        pushes += ("how the latest wakes went", mood), ("the run of changes before it", pattern)
        return push, tuple(_strongest(pushes, FACTORS))


def _worth(linear: Floats, cue: Cue) -> float:
    return sum([linear.item(bucket) * value for _, bucket, value, _ in tokens_of(cue)])


def _phrases(linear: Floats, cue: Cue) -> list[tuple[str, float]]:
    pushes: dict[str, float] = defaultdict(float)
    for phrase, bucket, value, _ in tokens_of(cue):
        pushes[phrase] += linear.item(bucket) * value
    return [(phrase, push) for phrase, push in pushes.items() if abs(push) >= FAINT]


def _strongest(pushes: Iterable[tuple[str, float]], limit: int) -> list[Factor]:
    ranked = sorted((pair for pair in pushes if abs(pair[1]) >= FAINT), key=lambda pair: -abs(pair[1]))
    return [Factor(printable(phrase, 200), push) for phrase, push in ranked[:limit]]
