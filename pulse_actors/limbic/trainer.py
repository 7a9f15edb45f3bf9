"""Learns a cluster's labels with torch."""

import torch
from safetensors.numpy import load, save

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.weights import BUCKETS, ENCODING, buckets
from pulse_actors.store.training import TrainingStore


class Trainer:
    def __init__(self, cluster: Cluster, training: TrainingStore) -> None:
        self._cluster, self._training = cluster, training

    def catch_up(self) -> int:
        name = self._cluster.name
        start = self._training.progress(name, ENCODING)
        examples = self._training.examples(name, start.through)
        if not examples or not self._cluster.learn:
            return 0
        stored = self._training.weights(name, ENCODING) if start.through else None
        linear = torch.tensor(load(stored)["linear"]) if stored else torch.zeros(BUCKETS)
        for example in examples.values():
            at = list(buckets(example.window[-1]).values())
            linear[at] += example.weight * (float(example.useful) - torch.sigmoid(linear[at].sum()))
        self._training.save(name, ENCODING, save({"linear": linear.numpy()}), start, max(examples))
        return len(examples)

    def model(self) -> ClusterModel:
        return ClusterModel.load(self._cluster, self._training)
