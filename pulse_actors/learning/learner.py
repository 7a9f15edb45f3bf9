"""Learns the labels that wait in state.db, outside the daemon."""

from collections.abc import Sequence

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import has_torch, is_lstm_due
from pulse_actors.learning.labels import LabelRecorder
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.store import Store
from pulse_actors.store.training import TrainingStore


class Learner:
    """Does the work of the learning actor and of the LSTM's process in the caller's thread, on throwaway stores."""

    def __init__(self, clusters: Sequence[Cluster], store: Store, training: TrainingStore) -> None:
        self._store, self._training = store, training
        self._recorder = LabelRecorder(store, training, clusters)
        self._trainers = {cluster.name: Trainer(cluster, training, only_reader=True) for cluster in clusters}
        self._models = {cluster.name: ClusterModel.load(cluster, training) for cluster in clusters}

    def catch_up(self) -> None:
        """Learn all the labels that wait."""
        while waiting := self._store.requests.oldest("labels"):
            for request in waiting:
                self._recorder.mirror(request.body["keys"])
                self._store.requests.done(request)
        for name, trainer in self._trainers.items():
            if not trainer.catch_up():
                continue
            if is_lstm_due(trainer.cluster, self._training) and has_torch() and (weights := trainer.weights()):
                from pulse_actors.learning.network import NetworkTrainer

                NetworkTrainer(trainer.cluster, self._training).train(weights)
            self._models[name] = trainer.model()

    def model(self, cluster: str) -> ClusterModel:
        return self._models[cluster]


def model_after_labels(cluster: Cluster, store: Store, training: TrainingStore) -> ClusterModel:
    """The model as it will be once the waiting labels are learned. It writes nothing, so any process may ask."""
    waiting = store.requests.oldest("labels")
    scratch = TrainingStore(None)
    scratch.add(cluster.name, [example for _, example in training.examples(cluster.name)])
    for request in waiting:
        LabelRecorder(store, scratch, [cluster]).mirror(request.body["keys"])
    trainer = Trainer(cluster, scratch)
    trainer.catch_up()
    return trainer.model()
