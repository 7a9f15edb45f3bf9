"""The LSTM's inputs, and the LSTM in numpy."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulse_actors.limbic.cues import Facts, hashed
from pulse_actors.messages import FEATURE_DIM

INPUTS = 256
HIDDEN = 64
MASK = {"relevant": 2.0, "unlisted": 1.0, "irrelevant": 0.1}
"""Scales the input that names an event's extension, key or endpoint, which is the same as scaling its weights."""

Floats = NDArray[np.float32]

_MATCH_SLOTS = {relevance: FEATURE_DIM + 4 + place for place, relevance in enumerate(MASK)}
_MARKS, _FOLDERS, _WORDS = range(24, 152), range(152, 184), range(184, INPUTS)
_CHUNK = 128  # windows at a time, which keeps the work in the processor's cache


def encode(events: Sequence[Facts]) -> Floats:
    """A row for each event: its feature vector, the clock, how it matches the fingerprints, and hashed tokens.

    Ticks never come here, so the slots that only they fill stay empty.
    """
    rows = np.zeros((len(events), INPUTS), np.float32)
    for row, (event, matches, local, folder, _, mark, words) in zip(rows, events, strict=True):
        relevance = matches[0].relevance if matches else "irrelevant"
        row[:FEATURE_DIM] = event.to_feature_vector()
        row[FEATURE_DIM : FEATURE_DIM + 4] = _clock(local.weekday(), local.hour)
        row[_MATCH_SLOTS[relevance]] = 1
        row[_slot(mark, _MARKS)] = MASK[relevance]
        row[_slot(folder, _FOLDERS)] = 0.3
        for word in words:
            row[_slot(word, _WORDS)] = 0.3
    return rows


@lru_cache(maxsize=7 * 24)
def _clock(weekday: int, hour: int) -> Floats:
    angles = math.tau * hour / 24, math.tau * weekday / 7
    return np.array([0.3 * wave(angle) for angle in angles for wave in (math.sin, math.cos)], np.float32)


def _slot(text: str, slots: range) -> int:
    return slots[hashed(text) % len(slots)]


class Lstm:
    """torch's LSTM and the head on it, from their trained weights."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        # sigmoid(x) is (1 + tanh(x / 2)) / 2, so with three of the gates halved one tanh serves all four.
        order = np.r_[: 2 * HIDDEN, 3 * HIDDEN : 4 * HIDDEN, 2 * HIDDEN : 3 * HIDDEN]
        halves = np.repeat(np.array([0.5, 0.5, 0.5, 1], np.float32), HIDDEN)[:, None]
        self._input = weights["lstm.weight_ih_l0"][order] * halves
        self._hidden = weights["lstm.weight_hh_l0"][order] * halves
        self._bias = (weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"])[order] * halves[:, 0]
        self._head = weights["head"].copy()
        self.padding: Floats = self._bias
        """The projection of an empty row, which fills a short window from the left."""

    def project(self, rows: Floats) -> Floats:
        """The part of each gate that depends on the event alone, and so holds in every window."""
        projected: Floats = rows @ self._input.T + self._bias
        return projected

    def run(self, windows: Sequence[Sequence[Floats]]) -> list[float]:
        """The head's output for each window of projections. All are equally long."""
        outputs: list[float] = []
        for start in range(0, len(windows), _CHUNK):
            steps = np.array(windows[start : start + _CHUNK]).transpose(1, 2, 0)
            outputs += self._unroll(np.ascontiguousarray(steps)).tolist()
        return outputs

    def _unroll(self, steps: Floats) -> Floats:
        hidden = np.zeros((HIDDEN, steps.shape[2]), np.float32)
        cell, gates = hidden.copy(), np.empty_like(steps[0])
        admit, keep, show, fresh = gates.reshape(4, HIDDEN, -1)
        sigmoids, half = gates[: 3 * HIDDEN], np.array(0.5, np.float32)
        for step in steps:
            np.dot(self._hidden, hidden, gates)
            gates += step
            np.tanh(gates, gates)
            sigmoids *= half
            sigmoids += half
            cell *= keep
            fresh *= admit
            cell += fresh
            np.tanh(cell, hidden)
            hidden *= show
        output: Floats = self._head @ hidden
        return output
