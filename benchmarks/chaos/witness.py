"""A sink that writes down every try, and the reading of what it wrote."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pulse_actors import ScopedQuestion, SignalEvent, SinkActor
from pulse_actors.options import Duration, FilePath

SINKS = ("fast", "slow")


class Change(NamedTuple):
    """As much of an event as the audit needs."""

    location: str
    title: str | None
    count: int
    modules: Sequence[str] = ()
    """In a roundup, those that its line is for."""

    @classmethod
    def of(cls, event: SignalEvent, modules: Sequence[str] = ()) -> "Change":
        return cls(event.location, event.title, event.features.get("count", 1), modules)


class Try(NamedTuple):
    at: float
    process: int
    body_hash: str


@dataclass
class Wake:
    """One wake as a sink saw it."""

    changes: list[Change]
    """Those that it carried, which are up to 100."""
    tries: list[Try] = field(default_factory=list)
    is_finished: bool = False


class Witness(SinkActor):
    class Options(SinkActor.Options):
        path: FilePath
        takes: Duration = 0

    def deliver(self, question: ScopedQuestion) -> None:
        attempt = Try(time.time(), os.getpid(), hashlib.sha256(question.to_json().encode()).hexdigest()[:16])
        modules = [line.modules for line in question.lines] or [()] * len(question.changes)
        self._note("start", question.id, attempt, list(map(Change.of, question.changes, modules)))
        time.sleep(self.options.takes)
        self._note("end", question.id)

    def _note(self, *step: object) -> None:
        """The line break comes first, so that a line which a kill has torn does not spoil the next."""
        with self.options.path.open("a") as file:
            file.write("\n" + json.dumps(step))


def record_of(folder: Path, sink: str) -> Path:
    return folder / f"{sink}.jsonl"


def witnessed(path: Path) -> dict[str, Wake]:
    """The wakes by their ids, oldest first."""
    steps = []
    for line in path.read_text().splitlines():
        with contextlib.suppress(json.JSONDecodeError):
            steps.append(json.loads(line))
    wakes: dict[str, Wake] = {}
    for step in steps:
        match step:
            case "start", wake_id, attempt, changes:
                wakes.setdefault(wake_id, Wake(list(map(Change._make, changes)))).tries.append(Try(*attempt))
            case "end", wake_id:
                wakes[wake_id].is_finished = True
    return wakes
