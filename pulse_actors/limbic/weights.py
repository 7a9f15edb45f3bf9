"""The outcome of a fit: what it adds to a change's prior, why, and how it is stored."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self, TypeVar

import numpy as np
from safetensors.numpy import load, save

from pulse_actors.limbic.features import EVERYTHING, Description, Family, Feature
from pulse_actors.limbic.inputs import Changes, Floats
from pulse_actors.limbic.memory import DENSE, LABEL, Memory, Vocabulary
from pulse_actors.messages import Factor

T = TypeVar("T")

MEANING = "its meaning, beside that of rated texts"
_FACTORS = 5
_FAINT = 0.02
"""A smaller push on the log-odds is not worth a mention."""


class Correction(NamedTuple):
    """What learning adds to the log-odds of one change, in its parts."""

    total: float
    columns: list[int]
    pushes: list[float]
    """Those of its features, which have these columns."""
    others: list[float]
    """Those of the dense inputs, and then that of the encoder's vector."""


@dataclass(frozen=True)
class Weights:
    memory: Memory
    values: Floats
    """One for each column of the memory's inputs."""

    def corrections(self, described: Sequence[Description], lstm: Sequence[float]) -> list[Correction]:
        inputs = self.memory.inputs(Changes.of(described, lstm, self.memory.vocabulary.column_of))
        dense = inputs.dense * self.values[inputs.width :]
        others = np.column_stack((dense[:, : len(DENSE)], dense[:, len(DENSE) :].sum(1))).tolist()
        columns, pushes = inputs.columns.tolist(), (inputs.values * self.values.take(inputs.columns)).tolist()
        corrections = []
        for start, size, rest in zip(inputs.starts.tolist(), inputs.sizes.tolist(), others, strict=True):
            own = slice(start, start + size)
            corrections.append(Correction(sum(pushes[own]) + sum(rest), columns[own], pushes[own], rest))
        return corrections

    def factors(self, correction: Correction) -> tuple[Factor, ...]:
        """The strongest parts of a correction."""
        named = _strongest(zip(correction.columns, correction.pushes, strict=True), _FACTORS)
        parts = [(self.memory.vocabulary.phrase(column), push) for column, push in named]
        parts += zip((*DENSE, MEANING), correction.others, strict=True)
        return tuple(Factor(*part) for part in _strongest(parts, _FACTORS))

    def blamed(self, correction: Correction) -> str:
        """The feature that lowers the score most."""
        push, column = min(zip(correction.pushes, correction.columns, strict=True))
        return self.memory.vocabulary.phrase(column) if push < 0 else EVERYTHING

    def lessons(self, limit: int) -> list[Factor]:
        """The features that push the remembered changes hardest. Each comes with the average of its pushes."""
        inputs = self.memory.inputs(self.memory.changes)
        pushes, counts = inputs.values * self.values.take(inputs.columns), np.bincount(inputs.columns)
        average = np.bincount(inputs.columns, pushes) / np.maximum(counts, 1)
        # A feature that only one change has may explain its label away, but it is no lesson unless none recurs.
        recurring = average * (counts > 1) if abs(average[counts > 1]).max(initial=0) >= _FAINT else average
        strongest = _strongest(enumerate(recurring.tolist()), limit)
        return [Factor(self.memory.vocabulary.phrase(column), push) for column, push in strongest]

    def carried_over(self, memory: Memory) -> Self:
        """The same weights in the columns of another memory. Its new features have none."""
        vocabulary = self.memory.vocabulary
        sparse = self.values.take(list(map(vocabulary.column_of, memory.vocabulary.features)))
        earlier = self.values[len(vocabulary.features) :]
        dense = np.zeros(len(DENSE) + memory.changes.vectors.shape[1])
        dense[: len(earlier)] = earlier
        return type(self)(memory, np.concatenate((sparse, dense)))

    def to_bytes(self) -> bytes:
        spellings = [(*feature, spelling) for feature, spelling in self.memory.vocabulary.spellings.items()]
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self.memory.changes).items()}
        arrays["vocabulary"] = np.frombuffer(json.dumps(spellings, separators=(",", ":")).encode(), np.uint8)
        arrays["labels"] = np.frombuffer(self.memory.labels.tobytes(), np.uint8)
        return save(arrays | {"weights": self.values})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays, families = load(stored), list(Family)
        rows = json.loads(arrays["vocabulary"].tobytes())
        vocabulary = Vocabulary({Feature(families[family], key): spelling for family, key, spelling in rows})
        changes = Changes(*(arrays[field.name] for field in fields(Changes)))
        return cls(Memory(vocabulary, changes, np.frombuffer(arrays["labels"].tobytes(), LABEL)), arrays["weights"])


def _strongest(pushes: Iterable[tuple[T, float]], limit: int) -> list[tuple[T, float]]:
    notable = [(name, push) for name, push in pushes if abs(push) >= _FAINT]
    return sorted(notable, key=lambda pair: -abs(pair[1]))[:limit]
