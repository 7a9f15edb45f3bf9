"""Runs the process that trains the LSTMs, which keeps torch out of the daemon."""

import logging
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pulse_actors.actors import Actor, Alarm
from pulse_actors.backoff import backoff
from pulse_actors.content.child import Child
from pulse_actors.errors import PulseError
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import NO_TORCH, has_torch, is_lstm_due
from pulse_actors.limbic.actor import Learned
from pulse_actors.limbic.encoding import encoding_of
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import describe

log = logging.getLogger(__name__)

TIMEOUT = 1800.0
FIRST_BACKOFF = 5.0
LONGEST_BACKOFF = 3600.0


@dataclass(frozen=True)
class LstmSpec:
    clusters: tuple[Cluster, ...]
    training: TrainingStore
    path: Path
    """The file behind `training`, for the child to open."""


class LstmActor(Actor):
    """At its start and on any mail, trains the LSTMs that have enough new labels. Emits `Learned` for each."""

    def on_begin(self, spec: LstmSpec) -> None:
        self._spec = spec
        self._waiter: threading.Thread | None = None
        self._failures, self._backing_off = 0, False
        self._retry = Alarm(self.actor_context, self._try_again)
        self._has_torch = has_torch()
        if not self._has_torch:
            log.info(NO_TORCH)
            self.actor_context.health.report("trainer", "learning", "ok", NO_TORCH)
        self.on_mail(None)

    def on_mail(self, message: object) -> None:
        if self._waiter or self._backing_off or not self._has_torch:
            return
        if due := [cluster for cluster in self._spec.clusters if is_lstm_due(cluster, self._spec.training)]:
            self._waiter = self.actor_context.spawn(lambda: self._train(due), lambda problem: self._done(due, problem))
        elif self._failures:
            self._done([], None)

    def on_end(self) -> None:
        if self._waiter:
            self._waiter.join(1)

    def _train(self, clusters: list[Cluster]) -> str | None:
        """Returns what went wrong, if anything did. The child saves in one statement, so it can be killed any time."""
        tables = [cluster.model_dump(mode="json") for cluster in clusters]
        try:
            with Child(self.actor_context.stopping, None, work="training the LSTM", error=PulseError) as child:
                child.call(train, str(self._spec.path), tables, timeout=TIMEOUT)
        except PulseError as error:
            return str(error)
        return None

    def _done(self, clusters: list[Cluster], problem: str | None) -> None:
        context = self.actor_context
        if self._waiter:
            self._waiter.join()
        self._waiter = None
        if problem:
            self._failures, self._backing_off = self._failures + 1, True
            context.health.report("trainer", "learning", "degraded", f"{problem}; labels still take effect")
            self._retry.after(backoff(self._failures, FIRST_BACKOFF, LONGEST_BACKOFF))
            return
        self._failures = 0
        context.health.report("trainer", "learning")
        for cluster in clusters:
            context.emit(Learned(cluster.name))

    def _try_again(self) -> None:
        self._backing_off = False
        self.on_mail(None)


def train(path: str, clusters: list[dict[str, Any]]) -> None:
    """This runs in the child process."""
    try:
        from pulse_actors.learning.lstm_training import train_lstm
        from pulse_actors.limbic.weights import Weights

        with closing(TrainingStore(Path(path))) as training:
            for cluster in map(Cluster.model_validate, clusters):
                if stored := training.weights(cluster.name, encoding_of(cluster)):
                    train_lstm(cluster, training, Weights.from_bytes(stored))
    except Exception as error:
        raise PulseError(f"training the LSTM failed: {describe(error)}") from error
