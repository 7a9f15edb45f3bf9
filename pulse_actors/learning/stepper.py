"""The linear part of one cluster's model, and the step that a label causes. It does no I/O."""

import math
from collections import deque
from collections.abc import Container, Iterable, Mapping
from dataclasses import fields, replace
from itertools import compress

import numpy as np

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning import linear
from pulse_actors.learning.examples import NOTES, ExampleTable, Row
from pulse_actors.limbic.cues import CUE_WINDOW, Facts
from pulse_actors.limbic.familiarity import Gist, packed, unpacked
from pulse_actors.limbic.reading import Reader
from pulse_actors.limbic.trend import LATEST, Surprise, Trend
from pulse_actors.limbic.weights import GATE, GATE_SCALE, LINEAR_SIZE, Weights
from pulse_actors.store.training import MAX_EXAMPLES, Example

REFIT_STEPS = 10


class Learner:
    """One that is restored from `weights()` goes on exactly as this one would."""

    def __init__(self, cluster: Cluster, reader: Reader) -> None:
        self._size, self._reader, self._zone = min(cluster.window, CUE_WINDOW), reader, cluster.zone
        self._linear = np.zeros(LINEAR_SIZE, np.float32)
        self._table = ExampleTable.of([])
        self._ids: deque[int] = deque(maxlen=MAX_EXAMPLES)
        self._gists: deque[Gist] = deque(maxlen=MAX_EXAMPLES)
        self._surprises: list[tuple[float, int, Surprise]] = []
        """The latest labels: when each was given, its first example, and how surprising it was."""
        self._labels = 0

    @property
    def last_id(self) -> int:
        """That of the last example that it remembers, or 0."""
        return self._ids[-1] if self._ids else 0

    def restore(self, weights: Weights) -> None:
        self._linear, self._labels = weights["linear"], int(weights["labels"][0])
        latest = zip(weights["given"].tolist(), weights["surprises"].tolist(), strict=True)
        self._surprises = [(when, int(number), Surprise(*row)) for (when, number), row in latest]
        self._table = ExampleTable(**{field.name: weights[field.name] for field in fields(ExampleTable)})
        self._ids.extend(weights["example_ids"].tolist())
        self._gists.extend(unpacked(weights))

    def reread(self, examples: Iterable[tuple[int, Example]]) -> None:
        """After the cluster was edited, take the remembered examples apart again. The weights stay as they are."""
        notes = {name: getattr(self._table, name) for name in NOTES}
        self._ids.clear()
        self._gists.clear()
        self._table = replace(ExampleTable.of([self._remember(*example)[0] for example in examples]), **notes)

    @np.errstate(all="ignore")
    def keep_only(self, ids: Container[int]) -> None:
        """Drop the other examples, and fit the weights to those that are left."""
        kept = np.array([number in ids for number in self._ids])
        self._surprises = [entry for entry in self._surprises if entry[1] in ids]
        self._table = self._table.rows(kept)
        self._ids, self._gists = (
            deque(compress(self._ids, kept), MAX_EXAMPLES),
            deque(compress(self._gists, kept), MAX_EXAMPLES),
        )
        for _ in range(REFIT_STEPS):
            self._linear = linear.step(self._table, self._linear, self._labels)

    @np.errstate(all="ignore")
    def weights(self) -> Weights:
        """Later steps leave these arrays as they are. The last two are for the training of the LSTM."""
        table, without_lstm = self._table, self._linear.copy()
        without_lstm[GATE] = 0
        return {
            **{field.name: getattr(table, field.name) for field in fields(table)},
            **packed(self._gists),
            "linear": self._linear,
            "caution": np.array([table.caution()]),
            "labels": np.array([self._labels]),
            "given": np.array([entry[:2] for entry in self._surprises], np.float64),
            "surprises": np.array([entry[2] for entry in self._surprises], np.float64),
            "example_ids": np.array(self._ids, np.int64),
            "logits": table.prior + linear.Inputs.of(table).times(without_lstm),
            "odds": table.counts() * (1 - table.tick),
        }

    @np.errstate(all="ignore")
    def learn(self, label: Mapping[int, Example]) -> None:
        """One step for the examples of one label. If it isn't finite it is discarded, and they never count."""
        rows, facts = zip(*(self._remember(number, example) for number, example in label.items()), strict=True)
        examples, blank = list(label.values()), ExampleTable.of(rows)
        self._labels += 1
        new, is_tick = len(rows), rows[-1].tick

        table = self._table + blank
        if not is_tick:
            table.context[-new:, :-1] = list(map(self._trend_before, facts))
            # The LSTM's output is one more input, so the LSTM sways scores only as far as it has proved right.
            table.context[-new:, -1] = [GATE_SCALE * (example.derived.lstm_output or 0) for example in examples]
        table = linear.revised(table, self._linear, new)
        weights = linear.step(table, self._linear, self._labels)
        if not math.isfinite(weights.sum()):
            self._table += replace(blank, trust=np.zeros(new, np.float32))
            return
        if not is_tick:
            error = float(linear.errors(blank, slice(1), self._linear)[0])  # `blank` has no context.
            surprise = examples[0].labelled_at, min(label), Surprise.on(facts[0], error)
            self._surprises = [*self._surprises, surprise][-2 * LATEST :]
        self._table, self._linear = table, weights

    def _remember(self, number: int, example: Example) -> tuple[Row, Facts]:
        """Note the example's id and gist. Returns its row, and the facts of the event that was rated."""
        window = [Facts.of(event, self._reader.matcher, self._zone) for event in example.window[-self._size :]]
        vector = memoryview(example.derived.vector).cast("f") if example.derived.vector else None
        reading = self._reader.read(window[-1].event, vector, window[-1].matches)
        self._ids.append(number)
        self._gists.append(Gist.of(window[-1], reading))
        return Row.of(example, window, reading), window[-1]

    def _trend_before(self, facts: Facts) -> list[float]:
        """From the labels that had been given when the event was scored."""
        return Trend([surprise for when, _, surprise in self._surprises if when <= facts.event.timestamp]).values(facts)
