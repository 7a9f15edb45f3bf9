"""Tells whether stored weights suit this release and this cluster."""

import hashlib
import json

from pulse_actors.fingerprints import Cluster

INPUTS = 160
HIDDEN = 64
LSTM_ENCODING = f"5/{INPUTS}/{HIDDEN}"


def encoding_of(cluster: Cluster) -> str:
    """Weights stored under another value are never used. Raise its number when a feature or a constant changes."""
    return f"6/{cluster.encoder or ''}"


def config_of(cluster: Cluster) -> str:
    """Weights stored under another value serve until the examples have been described again."""
    return hashlib.sha256(json.dumps(cluster.model_dump(mode="json"), sort_keys=True).encode()).hexdigest()
