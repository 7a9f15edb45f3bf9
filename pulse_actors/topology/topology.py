"""The actors that a plan calls for, and the observables between them."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pulse_actors.actors import ChildSpec, Clock, Slot, Supervisor
from pulse_actors.actors.plugins import Plugin
from pulse_actors.autonomic import AutonomicActor, AutonomicSpec
from pulse_actors.client import outcomes
from pulse_actors.client.access import Access
from pulse_actors.content.encoder import encoder_for
from pulse_actors.delivery.policy import Policy
from pulse_actors.delivery.unrouted import StandIn, StandInSpec
from pulse_actors.fingerprints import Fingerprint
from pulse_actors.learning.actor import LearningActor, LearningSpec
from pulse_actors.learning.lstm_actor import LstmActor, LstmSpec
from pulse_actors.limbic.actor import ClusterActor, ClusterSpec, Learned
from pulse_actors.messages import Change, Outcome, RelevanceScore
from pulse_actors.notify import replies
from pulse_actors.plan import Wiring, watching
from pulse_actors.plan.model import BUILT_IN, Plan, Stamps
from pulse_actors.prefrontal.actor import PrefrontalActor, PrefrontalSpec
from pulse_actors.prefrontal.gate import Rejections
from pulse_actors.prefrontal.routes import Routes
from pulse_actors.retina.actor import RetinaActor
from pulse_actors.retina.recorder import Recorder
from pulse_actors.retina.silence import SilenceActor, SilenceSpec
from pulse_actors.sinks.base import SinkSpec
from pulse_actors.sources.base import SourceActor, SourceSpec
from pulse_actors.store.waiting import NoSink
from pulse_actors.topology import membership
from pulse_actors.topology.housekeeper import HousekeeperActor, HousekeeperSpec, News
from pulse_actors.topology.observers import Broadcast, ObserversActor, Streams
from pulse_actors.topology.stream import QUESTIONS

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_OBSERVER_BACKLOG = 10_000
FIRST_LOOK = 3.0
"""How many seconds a start waits for the sources under `[sources]` to have looked once."""
_TAKERS = {
    "event": "retina",
    "memory": "source/memory",
    "labels": "learning",
    "reset": "learning",
    "wake_again": "learning",
    replies.REQUEST: "notify",
}
"""The actor that carries out each kind of request. The housekeeper finds its own."""


class Topology:
    """Subscriptions only post to mailboxes. Whatever a message stands for is in the store before it is sent."""

    def __init__(
        self, access: Access, clock: Clock | None, streams: Streams, reload: Callable[[], Stamps] | None
    ) -> None:
        self.access = access
        self._store = access.store
        self._streams = streams
        self._reload = reload
        self._supervisor = Supervisor(clock)
        self._post = self._supervisor.post
        self.health = self._supervisor.runtime.health
        self.recorder = Recorder(access.store, access.now)
        self.recorder.changes.subscribe(partial(self._post, "retina"))
        self.recorder.labelled.subscribe(lambda _: self._post("learning", None))
        self._sinks: list[str] = []
        self._caught_up = threading.Event()
        self._has_started = False
        self._showing, self._shown = threading.Lock(), access.store.history.wakes_ever()

    def start(self, wiring: Wiring) -> None:
        """Raises what kept one of the topology's own actors from starting. The caller then stops it."""
        self._store.outbox.give_back(QUESTIONS, "claimed")
        self.apply(wiring)
        for slot in self._supervisor.slots.values():
            if slot.start_error and not slot.child.may_hang:
                raise slot.start_error
        self._has_started = True
        self._nudge("sink/")
        self._await_first_looks()
        self.save_health()

    def apply(self, wiring: Wiring) -> None:
        """Follow a new plan, restarting only the actors that it changes. Returns once no change would be missed."""
        plan, store, now = wiring.plan, self._store, self.access.now()
        sinks = {**wiring.sinks, **wiring.added.listeners}
        with store.transaction():  # which keeps every source from recording, so that none sees half of this
            membership.follow_renames(store, self.access.training, plan)
            membership.follow_source_renames(store, self.access.training, wiring.sources)
            dormant = membership.enrol(store, plan, wiring.added.modules, now)
            membership.reroute(store, plan, dormant, now)
            store.sightings.keep_only(watching.names(plan.with_modules(dormant)))
            self._publish(wiring)
            self.access.plan = plan
            self.recorder.matcher, self.recorder.secrets = plan.matcher, plan.secrets
        before, self._sinks = self._sinks, list(sinks)
        for slot in self._supervisor.slots.values():  # An actor that is kept must know of the secrets that are new.
            if isinstance(kept := slot.child.spec, SinkSpec | SourceSpec):
                kept.plugin.secrets.include(plan.secrets)
        self._supervisor.apply(self._children(wiring, dormant), self._wire, self._on_begun)
        for kind, name, *_ in self.health.snapshot():
            if (kind == "sink" and name not in sinks) or (kind == "source" and name not in wiring.sources):
                self.health.forget(kind, name)
            if kind == "encoder" and name != plan.content.encoder:
                self.health.forget(kind, name)
        with store.transaction():
            store.outbox.route_unrouted(sinks)
        for name in {*store.waiting.sinks(), *(row[0] for row in store.history.backlog())}:
            if name not in (*NoSink, QUESTIONS, *sinks) and (not before or name in before):
                log.warning("sink %s is not configured now; what waits for it is kept", name)
        self.poke()

    def stop(self) -> None:
        self._supervisor.stop()
        if model := self.access.plan.content.encoder:
            encoder_for(model).abort()
        self.access.close()

    def poke(self) -> None:
        """This process has written a request, an outcome or a pulse."""
        self._post("housekeeper", None)
        self._on_news(News.STORE_CHANGED)

    def save_health(self) -> None:
        self._store.marks.put("health", "", self.health.snapshot())

    def drain(self, timeout: float, pass_time: Callable[[float], None]) -> bool:
        """Wait until no actor has work and no debounce or batch period is running."""
        runtime, deadline = self._supervisor.runtime, time.monotonic() + timeout
        self._nudge("source/")
        self.poke()
        while runtime.activity.wait_idle(deadline - time.monotonic()):
            if not runtime.settling and runtime.activity.wait_idle(0):
                self.save_health()
                return True
            if time.monotonic() > deadline:
                break
            pass_time(0.05)
        return False

    def _await_first_looks(self) -> None:
        """Until then a mail would count as old, and a webhook would find the port closed. A source may also hang."""
        deadline = time.monotonic() + FIRST_LOOK
        for name, slot in self._supervisor.slots.items():
            if name.startswith("source/"):
                slot.tried.wait(max(deadline - time.monotonic(), 0))

    def _routes(self, wiring: Wiring) -> Routes:
        return Routes(wiring.plan.clusters, wiring.plan.limits, tuple(wiring.sinks), tuple(wiring.added.listeners))

    def _publish(self, wiring: Wiring) -> None:
        """What clients need to know of the sinks, some of which may exist only in code."""
        marks, routes = self._store.marks, self._routes(wiring)
        marks.put("sinks", "", routes.sinks)
        marks.put("traits", "", {name: asdict(traits) for name, traits in wiring.plan.traits.items()})
        routes.publish(marks)
        queues = (sink for sink in wiring.sinks.values() if not sink.actor.required_method)
        keys = {"turn", "max_attempts", "excerpt"}
        marks.put("queues", "", {queue.name: queue.options.model_dump(include=keys) for queue in queues})

    def _children(self, wiring: Wiring, dormant: list[Fingerprint]) -> dict[str, ChildSpec]:
        """In starting order: from the sinks back to the sources."""
        plan, access, recorder = wiring.plan, self.access, self.recorder
        sinks = {**wiring.sinks, **wiring.added.listeners}
        routes = self._routes(wiring)

        children = {"observers": ChildSpec(ObserversActor, may_hang=True)}
        if plan.notify.urls:
            from pulse_actors.notify.actor import NotifyActor, NotifySpec

            notify = NotifySpec(plan.notify, plan.secrets, plan.limits, self._store, access.book)
            children["notify"] = ChildSpec(NotifyActor, notify, may_hang=True)
        for name, sink in sinks.items():
            sink_spec = SinkSpec(sink, self._store, self._policy, self._report, plan.state_dir, self._watched)
            children[f"sink/{name}"] = ChildSpec(sink.actor, sink_spec, True)
        if not sinks:
            children["sink/(none yet)"] = ChildSpec(StandIn, StandInSpec(self._store, NoSink.YET, self._policy))
        if any(cluster.sinks_of(module) == () for cluster in plan.clusters for module in cluster.modules):
            children["sink/(nowhere)"] = ChildSpec(StandIn, StandInSpec(self._store, NoSink.WANTED, self._policy))
        children["prefrontal"] = ChildSpec(
            PrefrontalActor, PrefrontalSpec(self._store, routes), set_aside=self._set_aside
        )
        for cluster in plan.clusters:
            spec = ClusterSpec(cluster, self._store, access.training, self._caught_up)
            children[f"cluster/{cluster.name}"] = ChildSpec(ClusterActor, spec, set_aside=self._set_aside)
        children["trainer"] = ChildSpec(LstmActor, LstmSpec(plan.clusters, access.training, access.training_path))
        learning = LearningSpec(plan.clusters, self._store, access.training, self._caught_up)
        children["learning"] = ChildSpec(LearningActor, learning)
        children["autonomic"] = ChildSpec(
            AutonomicActor, AutonomicSpec(access.book, access.record_alert, self._unwatch)
        )
        children["retina"] = ChildSpec(RetinaActor, recorder)
        for source in self._built_in_sources(plan, dormant):
            children[f"source/{source.name}"] = ChildSpec(source.actor, SourceSpec(source, recorder, listed=False))
        for name, source in wiring.sources.items():
            children[f"source/{name}"] = ChildSpec(source.actor, SourceSpec(source, recorder), may_hang=True)
        watched, expected = watching.watched(plan), watching.expectations(plan)
        if expected or watched.keys() - set(BUILT_IN):
            silence = SilenceSpec(self._store, watched, expected, plan.retina.max_outage, access.record_alert)
            children["silence"] = ChildSpec(SilenceActor, silence)
        children["housekeeper"] = ChildSpec(HousekeeperActor, HousekeeperSpec(access, self._reload))
        return children

    def _built_in_sources(self, plan: Plan, dormant: list[Fingerprint]) -> list[Plugin[SourceActor]]:
        """The source for pages is slow to import, so it runs only if it has pages to watch or to forget."""
        kept = frozenset(folder for module in dormant for folder in module.folders) - plan.roots
        plan = replace(plan, dormant_roots=kept) if kept else plan
        has_pages = any(module.endpoints for module in plan.modules) or self._store.marks.all("endpoint")
        return [plan.built_in(name) for name in BUILT_IN if has_pages or name != "network"]

    def _wire(self, slot: Slot) -> None:
        edges: dict[str, Callable[[Any], None]] = {
            "retina": self._on_changes,
            "cluster/": self._on_scores,
            "autonomic": lambda _: self._post("prefrontal", None),
            "silence": lambda _: self._post("prefrontal", None),
            "prefrontal": self._on_judged,
            "sink/": self._on_sink_news,
            "learning": self._on_learned,
            "trainer": self._on_learned,
            "housekeeper": self._on_news,
        }
        if edge := edges.get("".join(slot.name.partition("/")[:2])):
            slot.out.subscribe(edge)

    def _on_begun(self, slot: Slot) -> None:
        """A cluster that is new or edited is given the changes that wait for it."""
        kind, _, name = slot.name.partition("/")
        if kind == "cluster":
            self._feed_undecided(name)

    def _on_changes(self, changes: list[Change]) -> None:
        self._show(self._streams.events, (change.event for change in changes if not change.event.quiet))
        self._to_clusters(changes)

    def _to_clusters(self, changes: list[Change]) -> None:
        batches = defaultdict(list)
        for change in changes:
            for cluster in change.clusters:
                batches[cluster].append(change)
        for cluster, batch in batches.items():
            self._post(f"cluster/{cluster}", [Change(c.id, c.event, (cluster,)) for c in batch])

    def _on_scores(self, scores: list[RelevanceScore]) -> None:
        self._show(self._streams.scores, scores)
        self._post("prefrontal", scores)

    def _on_judged(self, rejections: Rejections | None) -> None:
        if rejections is None:
            self._nudge("sink/")
        else:
            self._show(self._streams.decisions, (judgement.decision(score) for score, judgement in rejections))

    def _show_wakes(self) -> None:
        """Any sink or client may have formed one, so the `decisions` observable follows the store."""
        with self._showing:
            before, self._shown = self._shown, self._store.history.wakes_ever()
            wakes = map(self._store.outbox.find, range(before + 1, self._shown + 1)) if self._streams.decisions else ()
            self._show(self._streams.decisions, [wake.question.to_decision() for wake in wakes if wake])

    def _on_sink_news(self, _: None) -> None:
        self._pass_on_work()  # A failing sink may have left a notice for the others.
        self._post("notify", None)
        self._show_wakes()
        self._streams.claimable.publish([None])

    def _on_learned(self, learned: Learned) -> None:
        self._post(f"cluster/{learned.cluster}", learned)
        if learned.lstm_due:
            self._post("trainer", None)

    def _on_news(self, news: News) -> None:
        if news is News.CHANGES_REOPENED:
            for kind, name, *_ in self.health.snapshot():
                if kind == "message":
                    self.health.forget(kind, name)
            self._feed_undecided()
            return
        self._pass_on_work()
        self._post("autonomic", None)
        self._post("notify", None)
        self._nudge("sink/")
        self._show_wakes()
        if news is News.CLOCK_JUMPED:
            self._post("prefrontal", None)
            self._post("silence", None)
            self._nudge("source/")

    def _pass_on_work(self) -> None:
        """Wake the actors for which something has been left in the store, and no others."""
        for kind in self._store.requests.kinds() & _TAKERS.keys():
            self._post(_TAKERS[kind], None)
        if self._store.decisions.pulse_batches():
            self._post("prefrontal", None)

    def _nudge(self, prefix: str) -> None:
        for name, slot in self._supervisor.slots.items():
            if name.startswith(prefix):
                slot.post(None)

    def _show(self, stream: Broadcast[T], values: Iterable[T]) -> None:
        slot = self._supervisor.slots.get("observers")
        if not (stream and slot):
            return
        if slot.backlog < MAX_OBSERVER_BACKLOG:
            slot.post((stream, values))
        else:
            self.health.report("message", "observers", "degraded", "a subscriber fell too far behind and missed some")

    def _feed_undecided(self, cluster: str | None = None) -> None:
        for page in self._store.journal.undecided(cluster):
            self._to_clusters(page)

    def _set_aside(self, message: object, reason: str) -> None:
        match message:
            case [Change(id=event_id, clusters=(cluster,))] | [RelevanceScore(event_id=event_id, cluster=cluster)]:
                self._store.decisions.close([(event_id, cluster)], "failed", reason)

    def _unwatch(self, logs: Iterable[Path]) -> None:
        self.recorder.unwatched = frozenset(map(self.access.plan.locate, logs))

    def _policy(self) -> Policy | None:
        return self.access.plan.policy if self._has_started else None

    def _watched(self) -> frozenset[str]:
        return self.access.plan.roots

    def _report(self, wake_id: str, outcome: Outcome, sink: str) -> None:
        outcomes.record_outcome(self.access, wake_id, outcome, sink)
        self._pass_on_work()
        self._post(f"sink/{sink}", None)  # Its turn may have ended.
