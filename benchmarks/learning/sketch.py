"""A quick stand-in for `replay`, for comparing constants. It uses the real features and the real fit.

It has no store, no LSTM and no limits, and fits only once the labels have grown by a few percent.
"""

import heapq
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.fit import fit
from pulse_actors.limbic import settings
from pulse_actors.limbic.features import Description, describe
from pulse_actors.limbic.inputs import Changes
from pulse_actors.limbic.memory import Memory
from pulse_actors.limbic.prior import Appraiser, logit
from pulse_actors.limbic.weights import Weights
from pulse_actors.limits import DAY, HOUR
from pulse_actors.plan import load
from pulse_actors.store.labels import Basis, Label
from pulse_actors.topology.replay import LABEL_DELAY
from pulse_actors.topology.trace import Line, read_trace

WITHIN = 4 * HOUR


class Figures(NamedTuple):
    f1: float
    at_once: float
    """The share of the useful items that got a wake of their own."""
    turns_a_day: float
    delay: float
    """The mean for the useful items, in minutes."""


class Stream:
    """A trace under the config beside it. One with text is scored whole, with no miss reported, and others by half."""

    def __init__(self, path: Path) -> None:
        self.name, self.lines = path.stem, read_trace(path)
        self.has_text = any(line.event.text for line in self.lines)
        self.cluster: Cluster = load(path.with_suffix(".toml")).clusters[0]
        self.describe(Appraiser(self.cluster))

    def describe(self, appraiser: Appraiser) -> None:
        """Call it again after changing a constant of the prior."""
        events = [line.event for line in self.lines]
        self.described: list[Description] = []
        self.is_listed: list[bool] = []
        for end, vector in enumerate(appraiser.vectors(events), 1):
            window = tuple(events[max(end - self.cluster.window, 0) : end])
            appraisal = appraiser.appraise(window[-1], vector)
            self.described.append(describe(window, appraisal, vector, self.cluster))
            self.is_listed.append(any(match.relevance == "relevant" for match in appraisal.matches))


class Sketch:
    def __init__(self, stream: Stream) -> None:
        self._stream, self._memory = stream, Memory()
        self._weights: Weights | None = None
        self._coming: list[tuple[float, int, Basis]] = []
        self._labels = self._fitted = self._turns = 0
        self._waiting: list[int] = []
        self._woke: list[bool] = []
        self._delays: list[float] = []

    def run(self) -> Figures:
        stream = self._stream
        threshold = logit(stream.cluster.threshold_of(stream.cluster.modules[0]))
        while (start := len(self._woke)) < len(stream.lines):
            self._send_roundup(stream.described[start].timestamp)
            self._learn(stream.described[start].timestamp)
            # The rates of recent labels matter little to texts, so those are scored several at a time.
            count = 1 + min(self._labels // 30, 24) if stream.has_text else 1
            for number, log_odds in enumerate(self._log_odds(stream.described[start : start + count]), start):
                self._decide(number, stream.lines[number], log_odds >= threshold)
        self._send_roundup(float("inf"))

        first = 0 if stream.has_text else len(stream.lines) // 2
        useful, woke = np.array([bool(line.useful) for line in stream.lines[first:]]), np.array(self._woke[first:])
        right, days = (useful & woke).sum(), len({change.timestamp // DAY for change in stream.described})
        f1 = 2 * right / (useful.sum() + woke.sum())
        return Figures(f1, right / useful.sum(), self._turns / days, fmean(self._delays) / 60)

    def _log_odds(self, described: Sequence[Description]) -> list[float]:
        changes = Changes.of(described, [0] * len(described), self._memory.vocabulary.column_of)
        pushes = self._memory.inputs(changes).times(self._weights.values) if self._weights else 0
        return list(changes.prior + pushes)

    def _decide(self, number: int, line: Line, wakes: bool) -> None:
        now = line.event.timestamp
        self._send_roundup(now)
        self._woke.append(wakes)
        if wakes:
            self._turns += 1
            self._delays += [0] if line.useful else []
            heapq.heappush(self._coming, (now + LABEL_DELAY, number, "outcome"))
        elif line.useful and line.report_if_missed and not self._stream.has_text:
            heapq.heappush(self._coming, (now + LABEL_DELAY, number, "miss"))
        elif self._stream.is_listed[number]:
            self._waiting.append(number)

    def _send_roundup(self, now: float) -> None:
        lines = self._stream.lines
        if not self._waiting or (due := lines[self._waiting[0]].event.timestamp + WITHIN) > now:
            return
        self._turns += 1
        for number in self._waiting:
            self._delays += [due - lines[number].event.timestamp] if lines[number].useful else []
            heapq.heappush(self._coming, (due + LABEL_DELAY, number, "line"))
        self._waiting = []

    def _learn(self, now: float) -> None:
        labels: dict[int, Label] = {}
        while self._coming and self._coming[0][0] <= now:
            at, number, basis = heapq.heappop(self._coming)
            labels[number] = Label(basis, bool(self._stream.lines[number].useful), 1.0, at)
        if not labels:
            return
        self._labels += len(labels)
        memory = self._memory.with_more(labels, [self._stream.described[n] for n in labels], [0] * len(labels))
        if self._weights and self._labels < min(1.06 * self._fitted, self._fitted + 60):
            self._memory, self._weights = memory, self._weights.carried_over(memory)
        else:
            self._memory = memory.only(np.arange(len(memory.labels))[::-1] < settings.MEMORY)
            self._weights, self._fitted = fit(self._memory, self._weights), self._labels
