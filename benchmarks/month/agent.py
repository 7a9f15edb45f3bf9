"""The simulated agent."""

import random
import re
from collections.abc import Iterable

from benchmarks.month.scoring import Event, Turn
from pulse_actors import Outcome, ScopedQuestion

OVERLOOKED = 0.15
"""The share of a roundup's lines that it reads past."""

_LINE_START = re.compile(r"^(?=\d+\. \[)", re.MULTILINE)


class Agent:
    """It acts when it is told of an important event for the first time, and names the changes that told it."""

    def __init__(self, events: Iterable[Event], seed: int) -> None:
        self.turns: list[Turn] = []
        self._untold, self._chance = set(events), random.Random(seed)

    def take(self, wake: ScopedQuestion, at: float) -> Outcome:
        if wake.kind == "roundup":
            question, *lines = _LINE_START.split(wake.prompt)
            passages = [line if self._chance.random() >= OVERLOOKED else "" for line in lines]
            overlooked = [line for line, passage in zip(lines, passages, strict=True) if not passage]
            turn = Turn(at, "".join([question, *passages]), "".join(overlooked))
        else:
            passages = [f"{change.title}\n{change.text}" for change in wake.changes]
            source = wake.module_id or wake.changes[0].features.get("module")
            turn = Turn(at, wake.prompt, source=source, locations=tuple(change.location for change in wake.changes))
        self.turns.append(turn)
        told = {event for event in self._untold if event.is_told_by(turn)}
        self._untold -= told
        phrases = [phrase for event in told for phrase in event.phrases]
        named = [number for number, passage in enumerate(passages, 1) if any(each in passage for each in phrases)]
        return Outcome(acted=bool(told), mattered=named if named or wake.kind == "roundup" else None)
