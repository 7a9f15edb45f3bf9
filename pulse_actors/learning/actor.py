"""Carries labels from the requests in state.db to the examples in training_data.db, and learns them."""

import threading
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from pulse_actors.actors import Actor
from pulse_actors.errors import StoreError
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import last_to_learn
from pulse_actors.learning.labels import LabelRecorder
from pulse_actors.limbic.actor import Learned
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.messages import SignalEvent
from pulse_actors.store import Store
from pulse_actors.store.marks import Request
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import describe

_REQUESTS = ("labels", "wake_again", "verdict", "clear", "missed", "clear_missed", "reset")


@dataclass(frozen=True)
class LearningSpec:
    clusters: tuple[Cluster, ...]
    store: Store
    training: TrainingStore
    caught_up: threading.Event
    """Set once the labels that waited at the start have been learned. The clusters score nothing until then."""


class LearningActor(Actor):
    """At its start and on any mail, learns the labels that wait. Emits `Learned` for each cluster that changed."""

    def on_begin(self, spec: LearningSpec) -> None:
        self._spec = spec
        self._recorder = LabelRecorder(spec.store, spec.training, spec.clusters)
        self._clusters = {cluster.name: cluster for cluster in spec.clusters}
        self._may_be_behind = True
        self.actor_context.slot.post(None)

    def on_mail(self, message: object) -> None:
        try:
            self._record_requests()
            if self._may_be_behind:
                self._may_be_behind = False
                for cluster in self._spec.clusters:
                    self._learn(cluster)
        finally:
            if not self.actor_context.stopping.is_set():
                self._spec.caught_up.set()  # Even after a failure, since changes must not wait for good.

    def _record_requests(self) -> None:
        requests, context = self._spec.store.requests, self.actor_context
        while not context.stopping.is_set() and (waiting := requests.oldest(*_REQUESTS)):
            self._may_be_behind = True
            for request in takewhile(lambda _: not context.stopping.is_set(), waiting):
                with context.isolated(f"a {request.kind} request", partial(requests.set_aside, request)):
                    self._record(request)
                    requests.done(request)

    def _record(self, request: Request) -> None:
        body, training = request.body, self._spec.training
        if request.kind == "labels":
            self._recorder.mirror(body["keys"])
            for name in {name for _, name in body["keys"]}:
                self.actor_context.emit(Learned(name))
        elif request.kind == "wake_again":
            for name in self._clusters.keys() & {body["cluster"]}:
                training.remove(name, ClusterModel.load(self._clusters[name], training).complaints_about(body["held"]))
                self.actor_context.emit(Learned(name))
        elif request.kind == "verdict":
            self._recorder.label(request.at, **body)
        elif request.kind == "clear":
            if cluster := self._recorder.clear(**body):
                self.actor_context.emit(Learned(cluster))  # If that was its only label, its weights are gone.
        elif request.kind == "clear_missed":
            for name in self._recorder.clear_missed(**body):
                self.actor_context.emit(Learned(name))
        elif request.kind == "missed":
            for name in self._clusters.keys() & body["clusters"] if "held_back_as" in body else ():
                model = ClusterModel.load(self._clusters[name], training)
                training.remove(name, model.complaints_about(body["held_back_as"]))
            self._recorder.missed(request.at, SignalEvent(**body["event"]), body["event_id"], body["clusters"])
        else:
            training.reset(body["cluster"])
            self.actor_context.emit(Learned(body["cluster"]))

    def _learn(self, cluster: Cluster) -> None:
        context = self.actor_context
        try:
            if last_to_learn(cluster, self._spec.training):
                from pulse_actors.learning.trainer import Trainer

                Trainer(cluster, self._spec.training).catch_up(context.stopping.is_set)
                context.emit(Learned(cluster.name))
                context.health.forget("learning", cluster.name)
        except StoreError:
            raise
        except Exception as error:  # One cluster's fault must not keep the others from learning.
            context.health.report("learning", cluster.name, "degraded", f"{describe(error)}; the labels are kept")
