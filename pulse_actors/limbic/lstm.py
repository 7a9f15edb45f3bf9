"""The LSTM's inputs, and the LSTM in numpy."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from safetensors.numpy import load

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.encoding import HIDDEN, INPUTS
from pulse_actors.limbic.features import folder_of, mark_of, name_words
from pulse_actors.limbic.inputs import Floats, hashed
from pulse_actors.messages import FEATURE_DIM, Match, SignalEvent, Window

MASK = {"relevant": 2.0, "unlisted": 1.0, "irrelevant": 0.1}
"""Scales the input that names an event's extension, key or endpoint, which is the same as scaling its weights."""

_MATCH_SLOTS = {relevance: FEATURE_DIM + 4 + place for place, relevance in enumerate(MASK)}
_MARKS, _FOLDERS, _WORDS = range(24, 104), range(104, 128), range(128, INPUTS)
_FAINT = 0.3  # for inputs that the linear part handles better, and that the LSTM would learn by heart
_CHUNK = 128  # windows at a time, which keeps the work in the processor's cache


class WindowEncoder:
    """Turns windows into the LSTM's inputs. Windows overlap, so it keeps the rows of the last one."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._matcher, self._zone = cluster, cluster.matcher(), cluster.zone
        self._rows: dict[int, tuple[SignalEvent, Floats]] = {}
        """By the event's `id()`. The event is kept too, so that no other can take its id."""

    def encode(self, window: Window, matches: tuple[Match, ...] | None = None) -> Floats:
        """Empty rows fill a short window from the left. `matches` are the last event's, if they are known."""
        events, known, size = window[-self._cluster.window :], self._rows, self._cluster.window
        rows = np.zeros((size, INPUTS), np.float32)
        self._rows = {}
        for row, event in zip(rows[size - len(events) :], events, strict=True):
            if id(event) in known:
                row[:] = known[id(event)][1]
            else:
                self._fill(row, event, matches if matches and event is events[-1] else self._matcher.best(event))
            self._rows[id(event)] = event, row
        return rows

    def _fill(self, row: Floats, event: SignalEvent, matches: tuple[Match, ...]) -> None:
        """The event's feature vector, the clock, how it matches the fingerprints, and hashed names."""
        relevance = matches[0].relevance if matches else "irrelevant"
        local, mark = datetime.fromtimestamp(event.timestamp, self._zone), mark_of(event, self._matcher.traits(event))
        angles = math.tau * local.hour / 24, math.tau * local.weekday() / 7
        row[:FEATURE_DIM] = event.to_feature_vector()
        row[FEATURE_DIM : FEATURE_DIM + 4] = [_FAINT * wave(angle) for angle in angles for wave in (math.sin, math.cos)]
        row[_MATCH_SLOTS[relevance]] = 1
        row[_slot(mark, _MARKS)] = row[_slot(mark[::-1], _MARKS)] = MASK[relevance]  # Two slots seldom both collide.
        row[_slot(folder_of(event), _FOLDERS)] = _FAINT
        for word in name_words(event.location):
            row[_slot(word, _WORDS)] = _FAINT


def _slot(text: str, slots: range) -> int:
    return slots[hashed(text) % len(slots)]


class Lstm:
    """torch's LSTM and the head on it, from their trained weights."""

    def __init__(self, cluster: Cluster, stored: bytes) -> None:
        weights = load(stored)
        self._encoder = WindowEncoder(cluster)
        self._input, self._recurrent = weights["lstm.weight_ih_l0"].T, weights["lstm.weight_hh_l0"].T
        self._bias, self._head = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"], weights["head"]

    def outputs(self, windows: Sequence[Window], matches: Sequence[tuple[Match, ...]]) -> list[float]:
        """`matches` are those of each window's last event."""
        outputs: list[float] = []
        for start in range(0, len(windows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            outputs += self._run(np.stack(list(map(self._encoder.encode, windows[chunk], matches[chunk])), axis=1))
        return outputs

    def _run(self, steps: Floats) -> list[float]:
        hidden: Floats = np.zeros((steps.shape[1], HIDDEN), np.float32)
        cell = hidden
        for step in steps @ self._input + self._bias:
            gates = (step + hidden @ self._recurrent).reshape(-1, 4, HIDDEN).swapaxes(0, 1)
            admit, keep, _, show = (1 + np.tanh(gates / 2)) / 2
            cell = keep * cell + admit * np.tanh(gates[2])
            hidden = show * np.tanh(cell)
        outputs: list[float] = np.nan_to_num(hidden @ self._head).tolist()
        return outputs
