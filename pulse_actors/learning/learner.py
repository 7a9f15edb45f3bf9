"""Learns the labels that wait in state.db, outside the daemon."""

from collections.abc import Sequence

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import has_torch, is_behind, is_lstm_due
from pulse_actors.learning.labels import REQUESTS, Syllabuses
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.store import Store
from pulse_actors.store.marks import Request
from pulse_actors.store.training import TrainingStore


class Learner:
    """Does the work of the learning actor and of the LSTM's process in the caller's thread.

    It is for throwaway stores that nothing else teaches, and keeps the weights to itself.
    """

    def __init__(self, clusters: Sequence[Cluster], store: Store, training: TrainingStore) -> None:
        self._clusters, self._store, self._training = clusters, store, training
        self._syllabuses = Syllabuses(clusters, store, training)
        self._revisions = {cluster.name: training.revision(cluster.name) for cluster in clusters}
        self._trainers = {cluster.name: Trainer(cluster, training) for cluster in clusters}
        self._models = {cluster.name: ClusterModel.load(cluster, training) for cluster in clusters}

    def catch_up(self) -> None:
        """Learn all the labels that wait, with one fit for each cluster."""
        self._syllabuses.save(_carry_out_all(self._store, self._syllabuses))
        for cluster in self._clusters:
            if cluster.learn and (revision := self._training.revision(cluster.name)) != self._revisions[cluster.name]:
                self._revisions[cluster.name] = revision
                self._learn(cluster)

    def model(self, cluster: str) -> ClusterModel:
        return self._models[cluster]

    def _learn(self, cluster: Cluster) -> None:
        trainer = self._trainers[cluster.name]
        trainer.learn(self._syllabuses[cluster.name], quickly=True)
        trainer.save(with_weights=False)
        if trainer.weights and is_lstm_due(cluster, self._training) and has_torch():
            from pulse_actors.learning.lstm_training import train_lstm

            train_lstm(cluster, self._training, trainer.weights)
        self._models[cluster.name] = trainer.model()


def model_after_labels(cluster: Cluster, store: Store, training: TrainingStore) -> ClusterModel:
    """The model as it will be once the waiting labels are learned. It writes nothing, so any process may ask."""
    syllabuses = Syllabuses([cluster], store, training)
    if not (_carry_out_all(store, syllabuses) or is_behind(cluster, training)):
        return ClusterModel.load(cluster, training)
    syllabus = syllabuses[cluster.name]
    syllabus.trim()
    trainer = Trainer(cluster, training)
    trainer.learn(syllabus)
    return trainer.model()


def _carry_out_all(store: Store, syllabuses: Syllabuses) -> list[Request]:
    """The requests are read before the examples, so none is overlooked if the daemon takes it meanwhile."""
    waiting = store.requests.oldest(*REQUESTS, limit=None)
    for request in waiting:
        syllabuses.carry_out(request)
    return waiting
