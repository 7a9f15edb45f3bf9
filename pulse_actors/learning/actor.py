"""Carries labels from the requests in state.db to the examples in training_data.db, and learns them."""

import threading
from dataclasses import dataclass
from functools import partial

from pulse_actors.actors import Actor
from pulse_actors.errors import StoreError
from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import is_behind, is_lstm_due
from pulse_actors.learning.labels import REQUESTS, Syllabus, Syllabuses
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
            taught = self._carry_out_requests()
            for cluster in self._spec.clusters:
                if cluster.name in taught or not self._has_begun:
                    self._learn(cluster, was_taught=cluster.name in taught)
            self._has_begun = True
        finally:
            if not self.actor_context.stopping.is_set():
                self._spec.caught_up.set()  # Even after a failure, since changes must not wait for good.

    def _carry_out_requests(self) -> set[str]:
        """Returns the names of the clusters that they spoke of."""
        spec, context = self._spec, self.actor_context
        taught: set[str] = set()
        while not context.stopping.is_set() and (waiting := spec.store.requests.oldest(*REQUESTS)):
            syllabuses, done = Syllabuses(spec.clusters, spec.store, spec.training), []
            for request in waiting:
                with context.isolated(f"a {request.kind} request", partial(spec.store.requests.set_aside, request)):
                    syllabuses.carry_out(request)
                    done.append(request)
            syllabuses.save(done)
            taught.update(syllabus.name for syllabus in syllabuses)
        return taught

    def _learn(self, cluster: Cluster, *, was_taught: bool) -> None:
        context, training = self.actor_context, self._spec.training
        try:
            if is_behind(cluster, training):
                from pulse_actors.learning.trainer import Trainer

                trainer = Trainer(cluster, training)
                if not trainer.learn(Syllabus(cluster.name, training), should_stop=context.stopping.is_set):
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
