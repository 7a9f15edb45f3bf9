"""Brings a cluster's stored weights up to date with its stored labels."""

import hashlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
from safetensors.numpy import load, save

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import last_to_learn
from pulse_actors.learning.stepper import Learner
from pulse_actors.limbic.cues import Facts
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.reading import Reader
from pulse_actors.limbic.sequence import Lstm, encode_window
from pulse_actors.limbic.weights import LSTM_ENCODING, Weights, encoding_of
from pulse_actors.store.training import MISSED, Derived, Example, Progress, TrainingStore

RELEARNED = 150
"""When a label is taken back, up to this many examples are learned again from the start, which leaves no trace of it.
More would take seconds, so then its examples are only dropped, and the weights fitted to the others."""


class Trainer:
    """What it keeps between calls is only a cache: a new one reaches the same weights from the store.

    Where it is the `only_reader` of a throwaway store, it saves its progress but spares itself saving the weights.
    """

    def __init__(self, cluster: Cluster, training: TrainingStore, *, only_reader: bool = False) -> None:
        self.cluster, self._training, self._only_reader = cluster, training, only_reader
        self._encoding, self._reader = encoding_of(cluster), Reader(cluster)
        self._config = hashlib.sha256(ascii(cluster.model_dump()).encode()).digest()
        self._cached: tuple[Progress, Learner] | None = None

    def catch_up(self, should_stop: Callable[[], bool] = lambda: False) -> int:
        """Learn each label that waits, with one step, and save. Returns how many there were.

        If a label is overridden or the cluster is reset meanwhile, the work is dropped and done again.
        """
        name, training = self.cluster.name, self._training
        while True:
            start = training.progress(name, self._encoding)
            if not (last := last_to_learn(self.cluster, training)):
                return 0
            derived: dict[int, Derived] = {}
            if not (learner := self._learner_at(start, derived)):
                continue
            labels, waiting = 0, self._completed(training.examples(name, learner.last_id, last), derived)
            for _, group in groupby(waiting, lambda pair: _label_of(pair[1])):
                if should_stop():
                    return 0
                learner.learn(dict(group))
                labels += 1
            config = {"config": np.frombuffer(self._config, np.uint8)}
            weights = b"" if self._only_reader or not learner.last_id else save(learner.weights() | config)
            if training.save(name, self._encoding, weights, start, last, derived):
                self._cached = start._replace(through=last), learner
                return labels

    def weights(self) -> Weights | None:
        """Those that are stored now."""
        if self._cached and self._cached[0] == self._training.progress(self.cluster.name, self._encoding):
            return self._cached[1].weights()
        stored = self._training.weights(self.cluster.name, self._encoding)
        return load(stored) if stored else None

    def model(self) -> ClusterModel:
        network = self._training.network(self.cluster.name, LSTM_ENCODING)
        return ClusterModel(self.cluster, self._training, self.weights(), load(network.weights) if network else None)

    def _learner_at(self, start: Progress, derived: dict[int, Derived]) -> Learner | None:
        """None if the store has moved on from `start`."""
        cached, self._cached = self._cached, None
        if cached and cached[0] == start:
            return cached[1]
        name, training, learner = self.cluster.name, self._training, Learner(self.cluster, self._reader)
        stored = training.weights(name, self._encoding)
        weights, ids = load(stored) if stored else None, training.example_ids(name)
        if weights and (start.through or len(ids.intersection(weights["example_ids"].tolist())) > RELEARNED):
            learner.restore(weights)
            if not start.through:
                learner.keep_only(ids)
            if weights["config"].tobytes() != self._config:
                learner.reread(self._completed(training.examples(name, 0, learner.last_id), derived))
        return learner if training.progress(name, self._encoding) == start else None

    def _completed(
        self, examples: Iterable[tuple[int, Example]], changed: dict[int, Derived]
    ) -> Iterator[tuple[int, Example]]:
        """The examples with the LSTM's output and the encoder's vector. What had to be worked out goes in `changed`."""
        network = self._training.network(self.cluster.name, LSTM_ENCODING)
        lstm = Lstm(load(network.weights)) if network else None
        for number, example in examples:
            output, encoder, vector = example.derived
            if output is None:
                output = self._lstm_output(lstm, example) if lstm and network and number > network.through else 0.0
            if encoder != self.cluster.encoder or not vector:
                (found,) = self._reader.vectors(example.window[-1:])
                encoder, vector = (self.cluster.encoder, array("f", found).tobytes()) if found else (None, None)
            if (derived := Derived(output, encoder, vector)) != example.derived:
                changed[number] = derived
            yield number, replace(example, derived=derived)

    def _lstm_output(self, lstm: Lstm, example: Example) -> float:
        size, zone = self.cluster.window, self.cluster.zone
        window = [Facts.of(event, self._reader.matcher, zone) for event in example.window[-size:]]
        return lstm.run(lstm.project(encode_window(window, size)), [range(size)])[0]


def _label_of(example: Example) -> tuple[object, ...]:
    return example.wake, example.event if example.wake == MISSED else example.labelled_at, example.useful
