"""Fits a cluster's weights to its labels."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.fit import fit
from pulse_actors.learning.labels import Syllabus
from pulse_actors.limbic.encoding import LSTM_ENCODING, config_of, encoding_of
from pulse_actors.limbic.features import Description, describe, name_in, names_of
from pulse_actors.limbic.lstm import Lstm
from pulse_actors.limbic.memory import Memory
from pulse_actors.limbic.model import ClusterModel, load_lstm
from pulse_actors.limbic.prior import Appraiser
from pulse_actors.limbic.weights import Weights
from pulse_actors.messages import Window
from pulse_actors.store.labels import Label
from pulse_actors.store.training import Derived, FitVersion, TrainingStore

_NO_REVISION = -1
_PAGE = 200
"""How many examples are described at a time."""


class Trainer:
    """Examples that the last weights were fitted to are not read or described again, unless the config has changed."""

    def __init__(self, cluster: Cluster, training: TrainingStore) -> None:
        self.cluster, self._training = cluster, training
        self._appraiser = Appraiser(cluster)
        self._encoding, self._config = encoding_of(cluster), config_of(cluster)
        self._derived: dict[int, Derived] = {}
        self._woken: dict[str, float] = {}
        self.weights: Weights | None = None
        version = training.version(cluster.name)
        self._through = version.through if version else 0
        is_current = version and version.config == self._config
        if is_current and (stored := training.weights(cluster.name, self._encoding)):
            self.weights = Weights.from_bytes(stored)

    def learn(
        self, syllabus: Syllabus, *, quickly: bool = False, should_stop: Callable[[], bool] = lambda: False
    ) -> bool:
        """One fit. Returns False if it was stopped.

        `quickly` starts from the last weights, which changes the result only within the fit's tolerance.
        """
        labels = {number: labelled.label for number, labelled in syllabus.labels.items()}
        if not self.cluster.learn:
            labels = {number: label for number, label in labels.items() if 0 < number <= self._through}
        memory = self.weights.memory if self.weights else Memory()
        memory = memory.only(np.isin(memory.labels["id"], list(labels)))
        known = set(memory.labels["id"].tolist())
        examples = self._examples([number for number in labels if number not in known], syllabus)
        while page := list(islice(examples, _PAGE)):
            if should_stop():
                return False
            memory = self._with_more(memory, page, labels)
        self.weights = fit(memory, self.weights if quickly else None) if len(memory.labels) else None
        self._woken = {kind: at for kind, at in syllabus.woken.items() if not self._was_rated_since(memory, kind, at)}
        self._through = max([self._through, *labels])
        return True

    def save(self, *, with_weights: bool = True) -> None:
        """Only for a syllabus that has been saved, by the one thread that changes the examples.

        Without the weights, or for a cluster that doesn't learn, the store is left behind for another to catch up.
        """
        name, training = self.cluster.name, self._training
        revision = training.revision(name) if self.cluster.learn and with_weights else _NO_REVISION
        weights = self.weights.to_bytes() if self.weights and with_weights else b""
        with training.transaction():
            training.save(
                name, FitVersion(self._encoding, self._config, revision, self._through), weights, self._derived
            )
            training.set_woken_kinds(name, self._woken)
        self._derived = {}

    def model(self) -> ClusterModel:
        return ClusterModel(self.cluster, self.weights, load_lstm(self.cluster, self._training), self._woken)

    def _examples(self, ids: list[int], syllabus: Syllabus) -> Iterator[tuple[int, Window, Derived]]:
        yield from self._training.windows(number for number in ids if number > 0)
        yield from ((number, syllabus.new_windows[number], Derived()) for number in ids if number < 0)

    def _with_more(
        self, memory: Memory, page: list[tuple[int, Window, Derived]], labels: Mapping[int, Label]
    ) -> Memory:
        network = self._training.network(self.cluster.name, LSTM_ENCODING)
        lstm = Lstm(self.cluster, network.weights) if network else None
        unread = {n: window[-1] for n, window, derived in page if derived.encoder != self.cluster.encoder}
        fresh = dict(zip(unread, self._appraiser.vectors(list(unread.values())), strict=True))
        described: list[Description] = []
        outputs: list[float] = []
        for number, window, derived in page:
            vector = fresh[number] if number in fresh else derived.vector and array("f", derived.vector)
            appraisal = self._appraiser.appraise(window[-1], vector or None)
            described.append(describe(window, appraisal, vector or None, self.cluster))
            # The LSTM's weight is fitted to what it said before it saw the label, so it counts only if it foresees.
            output = derived.lstm_output
            if output is None:
                output = lstm.outputs([window], [appraisal.matches])[0] if lstm else 0.0
            outputs.append(output)
            now = Derived(output, self.cluster.encoder, array("f", vector).tobytes()) if vector else Derived(output)
            if now != derived:
                self._derived[number] = now
        return memory.with_more({number: labels[number] for number, _, _ in page}, described, outputs)

    def _was_rated_since(self, memory: Memory, kind: str, at: float) -> bool:
        """Whether the user has called a change of this kind useless since asking to be woken for it."""
        labels, name = memory.labels, name_in(kind, self.cluster.language)
        complaints = memory.changes.only(labels["by_user"] & ~labels["useful"] & (labels["given_at"] > at))
        features = (memory.vocabulary.features[column] for column in set(complaints.columns.tolist()))
        return len(complaints) > 0 and name in names_of(features)
