"""Brings a cluster's stored weights up to date with its stored labels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING

from safetensors.numpy import load, save

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.weights import ENCODING
from pulse_actors.store.training import MISSED, Example, Progress, TrainingStore

if TYPE_CHECKING:
    from pulse_actors.limbic.learner import Learner


class Trainer:
    """What it keeps between calls is only a cache: a new one reaches the same weights from the store.

    Where it is the `only_reader` of a throwaway store, it saves its progress but spares itself saving the weights.
    """

    def __init__(self, cluster: Cluster, training: TrainingStore, *, only_reader: bool = False) -> None:
        self._cluster, self._training, self._only_reader = cluster, training, only_reader
        self._cached: tuple[Progress, Learner] | None = None

    def catch_up(self) -> int:
        """Learn each label that waits, with one step, and save. Returns how many there were.

        If a label is overridden or the cluster is reset meanwhile, the work is dropped and done again.
        """
        name, training = self._cluster.name, self._training
        while self._cluster.learn:
            start = training.progress(name, ENCODING)
            if not (waiting := training.examples(name, start.through)):
                break
            labels = [list(label) for _, label in groupby(waiting.values(), _label_of)]
            with _one_thread():
                if not (learner := self._learner_at(start)):
                    continue
                for label in labels:
                    learner.learn(label)
            weights = b"" if self._only_reader else save(learner.weights())
            if training.save(name, ENCODING, weights, start, max(waiting)):
                self._cached = start._replace(through=max(waiting)), learner
                return len(labels)
        return 0

    def model(self) -> ClusterModel:
        """A model with the weights that are stored now."""
        if self._cached and self._cached[0] == self._training.progress(self._cluster.name, ENCODING):
            return ClusterModel(self._cluster, self._training, self._cached[1].weights())
        return ClusterModel.load(self._cluster, self._training)

    def _learner_at(self, start: Progress) -> Learner | None:
        """None if the store has moved on from `start`."""
        from pulse_actors.limbic.learner import Learner

        cached, self._cached = self._cached, None
        if cached and cached[0] == start:
            return cached[1]
        name, learner = self._cluster.name, Learner(self._cluster)
        if start.through:
            stored, examples = self._training.weights(name, ENCODING), self._training.examples(name)
            if not stored or self._training.progress(name, ENCODING) != start:
                return None
            learner.restore(load(stored), [example for number, example in examples.items() if number <= start.through])
        return learner


def _label_of(example: Example) -> tuple[object, ...]:
    return example.wake, example.event if example.wake == MISSED else example.labelled_at, example.useful


@contextmanager
def _one_thread() -> Iterator[None]:
    """The tensors are too small to gain from more, and one thread gives the same sums every time."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
