"""When there is something to train. Asking imports neither numpy nor torch."""

from importlib.util import find_spec

from pulse_actors.fingerprints import Cluster
from pulse_actors.fingerprints.schema import traits_of
from pulse_actors.limbic.encoding import LSTM_ENCODING, config_of, encoding_of
from pulse_actors.store.training import TrainingStore

LSTM_BATCH = 100
"""How many new labels the LSTM waits for. Starting torch costs far more than training on them does."""
NO_TORCH = "torch is not installed, so the model learns all but the order of changes; to add that: pip install torch"


def is_behind(cluster: Cluster, training: TrainingStore) -> bool:
    """Whether the weights need fitting again.

    A cluster with `learn = false` learns nothing new. It only relearns what it knew, if its weights can't be used.
    """
    if not (version := training.version(cluster.name)):
        return cluster.learn and training.label_count(cluster.name) > 0
    if version.encoding != encoding_of(cluster):
        return True
    return cluster.learn and (version.config, version.revision) != (config_of(cluster), training.revision(cluster.name))


def has_torch() -> bool:
    return find_spec("torch") is not None


def is_lstm_due(cluster: Cluster, training: TrainingStore) -> bool:
    """The LSTM has no say on ticks, alarms or a monitor's messages, so their labels don't count."""
    new = 0
    for source, count in training.new_to_network(cluster.name, LSTM_ENCODING).items():
        traits = traits_of(source, cluster.traits)
        new += 0 if traits.momentary or traits.monitor or traits.alarm is True else count
    return cluster.learn and new >= LSTM_BATCH
