"""Carries labels from the requests in state.db to the examples in training_data.db, and learns them."""

import threading
from dataclasses import dataclass
from functools import partial

from pulse_actors.actors import Actor
from pulse_actors.errors import StoreError
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import is_behind, is_lstm_due
from pulse_actors.learning.labels import REQUESTS, Syllabuses
from pulse_actors.limbic.actor import Learned
from pulse_actors.store import Store
from pulse_actors.store.training import TrainingStore
from pulse_actors.text import describe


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
        self._has_begun = False
        self.actor_context.slot.post(None)

    def on_mail(self, message: object) -> None:
        try:
            syllabuses = Syllabuses(self._spec.clusters, self._spec.store, self._spec.training)
            self._carry_out_requests(syllabuses)
            taught = {syllabus.name for syllabus in syllabuses}
            for cluster in self._spec.clusters:
                if cluster.name in taught or not self._has_begun:
                    self._learn(cluster, syllabuses, was_taught=cluster.name in taught)
            self._has_begun = True
        finally:
            if not self.actor_context.stopping.is_set():
                self._spec.caught_up.set()  # Even after a failure, since changes must not wait for good.

    def _carry_out_requests(self, syllabuses: Syllabuses) -> None:
        requests, context = self._spec.store.requests, self.actor_context
        while not context.stopping.is_set() and (waiting := requests.oldest(*REQUESTS)):
            done = []
            for request in waiting:
                with context.isolated(f"a {request.kind} request", partial(requests.set_aside, request)):
                    syllabuses.carry_out(request)
                    done.append(request)
            syllabuses.save(done)

    def _learn(self, cluster: Cluster, syllabuses: Syllabuses, *, was_taught: bool) -> None:
        context, training = self.actor_context, self._spec.training
        try:
            if is_behind(cluster, training):
                from pulse_actors.learning.trainer import Trainer

                trainer = Trainer(cluster, training)
                if not trainer.learn(syllabuses[cluster.name], should_stop=context.stopping.is_set):
                    return
                trainer.save()
                context.health.forget("learning", cluster.name)
            elif not was_taught:  # A reset leaves nothing to fit, but the model must still be read again.
                return
            context.emit(Learned(cluster.name, is_lstm_due(cluster, training)))
        except StoreError:
            raise
        except Exception as error:  # One cluster's fault must not keep the others from learning.
            context.health.report("learning", cluster.name, "degraded", f"{describe(error)}; the labels are kept")
