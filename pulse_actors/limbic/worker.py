"""The training process: `python -m pulse_actors.limbic.worker TRAINING_DATA_DB`.

Each line of input is a cluster as JSON. Each line of output answers one: null once its labels are learned,
or else what went wrong. The process ends when its input does, which is also how it notices its parent's death.
"""

import json
import os
import queue
import sys
import threading
from functools import lru_cache
from pathlib import Path

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.trainer import Trainer
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import describe


def serve(path: Path) -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints must not pass for an answer
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        answers.write(json.dumps(_learn(path, requests.get())) + "\n")


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def _learn(path: Path, request: bytes) -> str | None:
    try:
        _trainer(path, request).catch_up()
    except Exception as error:
        return describe(error)
    return None


@lru_cache(maxsize=4)
def _trainer(path: Path, cluster: bytes) -> Trainer:
    """Kept for the next label, since a new one must first read every example."""
    return Trainer(Cluster.model_validate(json.loads(cluster)), TrainingStore(path))


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
