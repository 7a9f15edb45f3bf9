"""The remembered labels as arrays, and the inputs that they give any change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pulse_actors.limbic import settings
from pulse_actors.limbic.features import Description, Family, Feature
from pulse_actors.limbic.inputs import Changes, Floats, Integers, Mask, Matrix, is_word, widened
from pulse_actors.limbic.rates import RATES, RunningSums
from pulse_actors.store.labels import GIVERS, Label

LSTM = "the run of changes before it"
DENSE = (*(rate.phrase for rate in RATES), LSTM)
"""The phrases for the dense inputs, in order. The encoder's vector follows them."""

LABEL = np.dtype(
    [
        ("id", np.int64),
        ("useful", np.bool_),
        ("share", np.float64),
        ("given_at", np.float64),
        ("by_user", np.bool_),
        ("by_owner", np.bool_),
        ("in_passing", np.bool_),  # The giver had many changes before them, and may have overlooked this one.
    ]
)


class Vocabulary:
    """Gives each feature a column. The first ones, one for each family, stand for features that no label has met."""

    def __init__(self, spellings: Mapping[Feature, str] | None = None) -> None:
        self.spellings = spellings or {Feature(family, ""): "" for family in Family}
        """In the order of the columns. For a word's stem, a word that it came from."""
        self.features = list(self.spellings)
        self.families: Integers = np.array([feature.family for feature in self.features], np.int8)
        self._columns = dict(zip(self.features, range(len(self.features)), strict=True))

    def column_of(self, feature: Feature) -> int:
        return self._columns.get(feature, feature.family)

    def phrase(self, column: int) -> str:
        feature = self.features[column]
        return feature.phrase(self.spellings[feature])

    def with_more(self, described: Sequence[Description]) -> "Vocabulary":
        spellings = dict(self.spellings)
        for each in described:
            for feature in each.features:
                spellings.setdefault(feature, each.spellings.get(feature.key, ""))
        return Vocabulary(spellings)

    def only(self, used: Mask) -> "Vocabulary":
        return Vocabulary(dict(compress(self.spellings.items(), used.tolist())))


@dataclass(frozen=True)
class Memory:
    """`labels` has a row for each of `changes`."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    changes: Changes = field(default_factory=lambda: Changes.of([], [], Vocabulary().column_of))
    labels: NDArray[Any] = field(default_factory=lambda: np.zeros(0, LABEL))

    def with_more(self, labels: Mapping[int, Label], described: Sequence[Description], lstm: Sequence[float]) -> Self:
        """`labels` are by the ids of their examples, in the same order as the others."""
        vocabulary = self.vocabulary.with_more(described)
        changes = self.changes + Changes.of(described, lstm, vocabulary.column_of)
        rows = [
            (number, useful, share, at, GIVERS[basis] == "user", basis == "behaviour", basis in ("line", "behaviour"))
            for number, (basis, useful, share, at) in labels.items()
        ]
        return type(self)(vocabulary, changes, np.concatenate((self.labels, np.array(rows, LABEL))))

    def only(self, kept: Mask) -> Self:
        """The features that only the others had go with them."""
        if kept.all():
            return self
        changes = self.changes.only(kept)
        used = np.bincount(changes.columns, minlength=len(self.vocabulary.features)) > 0
        used[: len(Family)] = True
        renumbered = (used.cumsum() - 1).astype(np.int32)[changes.columns]
        return type(self)(self.vocabulary.only(used), replace(changes, columns=renumbered), self.labels[kept])

    def inputs(self, changes: Changes) -> Matrix:
        """A word counts by its rarity, and the words of a text together have a length of 1."""
        columns, starts = changes.columns.astype(np.intp), changes.sizes.cumsum() - changes.sizes
        words = is_word(self.vocabulary.families.take(columns))
        weighted = changes.values * self._rarity.take(columns) * words
        lengths = np.sqrt(np.add.reduceat(np.square(weighted), starts)).repeat(changes.sizes)
        values = np.where(words, weighted / np.maximum(lengths, 1e-9), changes.values)

        vectors = widened(changes.vectors, len(self._usual_vector))
        vectors = (vectors - self._usual_vector) * vectors.any(1, keepdims=True)
        dense = np.column_stack((self._history.rates(changes), changes.lstm, vectors))
        dense *= changes.is_item[:, None]
        return Matrix(columns, values, starts, changes.sizes, dense.astype(np.float32), len(self._rarity))

    @cached_property
    def _rarity(self) -> Floats:
        """Each feature's inverse document frequency. The repeats of one kind count as one document."""
        _, kinds, repeats = np.unique(self.changes.kind, return_inverse=True, return_counts=True)
        shares = (1 / repeats[kinds]).repeat(self.changes.sizes)
        frequency = np.bincount(self.changes.columns, shares, len(self.vocabulary.features))
        rarity: Floats = np.log((len(repeats) + 2 * settings.SMOOTHING) / (frequency + settings.SMOOTHING))
        return rarity

    @cached_property
    def _usual_vector(self) -> Floats:
        """What all the texts have in common, which would otherwise stand for "anything with text"."""
        vectors = self.changes.vectors
        usual: Floats = vectors.sum(0) / (vectors.any(1).sum() + settings.SMOOTHING)
        return usual

    @cached_property
    def _history(self) -> RunningSums:
        counted = self.changes.is_item & ~self.labels["by_owner"]
        return RunningSums(self.changes, counted, self.labels["useful"], self.labels["given_at"])
