"""The actor that scores one cluster's changes."""

import threading
from dataclasses import dataclass

from reactivex import Subject

from pulse_actors.actors import Actor
from pulse_actors.actors.operators import sliding
from pulse_actors.content.encoder import encoder_for
from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic import held_back
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.messages import Change, SignalEvent, Window
from pulse_actors.store import Store
from pulse_actors.store.training import TrainingStore


@dataclass(frozen=True)
class Learned:
    """The cluster's stored weights have changed."""

    cluster: str
    lstm_due: bool = False
    """Whether the LSTM has enough new labels to be trained again."""


@dataclass(frozen=True)
class ClusterSpec:
    cluster: Cluster
    store: Store
    training: TrainingStore
    caught_up: threading.Event
    """Set once the labels that waited while the daemon was down have been learned."""


class ClusterActor(Actor):
    """Takes `list[Change]` and emits `list[RelevanceScore]`. Its weights are read when needed, anew after `Learned`."""

    def on_begin(self, spec: ClusterSpec) -> None:
        self._spec, cluster = spec, spec.cluster
        self._model: ClusterModel | None = None
        self._changes: list[Change] = []
        self._events: Subject[list[SignalEvent]] = Subject()
        earlier = spec.store.journal.recent(cluster.name, cluster.window)
        self._events.pipe(sliding(cluster.window, earlier, alone=cluster.sees_alone)).subscribe(self._score)
        if cluster.encoder:
            self.actor_context.slot.post(None)

    def on_mail(self, message: list[Change] | Learned | None) -> None:
        spec = self._spec
        if message is None and spec.cluster.encoder:  # Download it now, or say at once what is wrong with it.
            encoder_for(spec.cluster.encoder).check()
            self._report_on_encoder()
        elif isinstance(message, Learned):
            self._model = None
            if spec.store.held_back.of(spec.cluster.name):
                held_back.review(spec.store, spec.cluster, self._loaded())
        elif message:
            self._changes = message
            self._events.on_next([change.event for change in message])

    def _score(self, windows: list[Window]) -> None:
        spec, context = self._spec, self.actor_context
        while not spec.caught_up.wait(0.05):
            if context.stopping.is_set():
                return  # The changes stay undecided, and are fed to the next instance.
        ids = [change.id for change in self._changes]
        scores = self._loaded().score(windows, explain=True, event_ids=ids)
        if context.stopping.is_set():
            return
        self._report_on_encoder()
        held_back.note(spec.store, spec.cluster, scores, context.clock.now())
        context.emit(scores)

    def _report_on_encoder(self) -> None:
        if model := self._spec.cluster.encoder:
            problem = encoder_for(model).problem
            detail = f"can't be used, so text is judged by its words alone: {problem}" if problem else ""
            self.actor_context.health.report("encoder", model, "degraded" if problem else "ok", detail)

    def _loaded(self) -> ClusterModel:
        self._model = self._model or ClusterModel.load(self._spec.cluster, self._spec.training)
        return self._model
