"""A dry run: the real senses and what has been learned, on throwaway state, printing instead of delivering."""

import contextlib
import dataclasses
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pulse_actors.client.access import Access
from pulse_actors.notify.options import NotifyOptions
from pulse_actors.plan import Plan, wire
from pulse_actors.plan.wiring import Additions
from pulse_actors.store.state import TRAINING_FILE
from pulse_actors.store.training import TrainingStore
from pulse_actors.topology.observers import Streams
from pulse_actors.topology.topology import Topology

log = logging.getLogger(__name__)


@contextlib.contextmanager
def dry_run(plan: Plan, unwatched: tuple[Path, ...]) -> Iterator[None]:
    """It can run beside the daemon, and takes no change away from it."""
    with tempfile.TemporaryDirectory(prefix="pulse-actors-") as folder:
        if (plan.state_dir / TRAINING_FILE).exists():
            with contextlib.closing(TrainingStore(plan.state_dir / TRAINING_FILE)) as training:
                training.copy_to(Path(folder, TRAINING_FILE))
        dry = dataclasses.replace(without_sinks(plan), state_dir=Path(folder), state_dir_is_default=False)
        wiring = wire(dry, Additions(unwatched=(plan.state_dir, *sink_files(plan), *unwatched)))
        unsafe = [name for name, source in wiring.sources.items() if not wiring.plan.traits[name].read_only]
        for name in unsafe:
            log.warning("source %s is left out of the dry run, since polling it might use up its input", name)
        wiring = dataclasses.replace(wiring, sources={n: s for n, s in wiring.sources.items() if n not in unsafe})
        topology = Topology(Access(dry, owner=True), None, Streams(), None)
        try:
            topology.start(wiring)
            yield
        finally:
            topology.stop()


def without_sinks(plan: Plan) -> Plan:
    """The plan with no sinks, routes or pulses, so that it needs none of their secrets."""
    return dataclasses.replace(
        plan,
        cluster_options={name: o.model_copy(update={"sinks": None}) for name, o in plan.cluster_options.items()},
        declared=tuple(module.model_copy(update={"sinks": None}) for module in plan.declared),
        pulses=(),
        sinks={},
        notify=NotifyOptions(),
    )


def sink_files(plan: Plan) -> tuple[Path, ...]:
    return tuple(plan.base / str(table["path"]) for table in plan.sinks.values() if "path" in table)
