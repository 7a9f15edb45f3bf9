"""Described changes as arrays, and the matrix that the weights multiply."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pulse_actors.limbic.features import Description, Family, Feature, Sort

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def hashed(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


@dataclass(frozen=True)
class Changes:
    """The first two arrays hold the features of one change after another. The others have a row for each change."""

    columns: Integers
    values: Floats
    sizes: Integers
    """How many features it has."""
    sort: Integers
    prior: Floats
    timestamp: Floats
    source: Integers
    place: Integers
    kind: Integers
    lstm: Floats
    """The LSTM's output."""
    vectors: Floats
    """The encoder's, or zeros."""

    @classmethod
    def of(cls, described: Sequence[Description], lstm: Sequence[float], column_of: Callable[[Feature], int]) -> Self:
        vectors = np.zeros((len(described), max((len(each.vector or ()) for each in described), default=0)), np.float32)
        for row, each in enumerate(described):
            if each.vector:
                vectors[row] = each.vector
        return cls(
            columns=np.array([column_of(feature) for each in described for feature in each.features], np.int32),
            values=np.array([value for each in described for value in each.features.values()], np.float32),
            sizes=np.array([len(each.features) for each in described], np.int32),
            sort=np.array([each.sort for each in described], np.int8),
            prior=np.array([each.prior for each in described], np.float64),
            timestamp=np.array([each.timestamp for each in described], np.float64),
            source=np.array([hashed(each.source) for each in described], np.int64),
            place=np.array([hashed(each.place) for each in described], np.int64),
            kind=np.array([hashed(each.kind) for each in described], np.int64),
            lstm=np.array(lstm, np.float64),
            vectors=vectors,
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __add__(self, other: Self) -> Self:
        width = max(self.vectors.shape[1], other.vectors.shape[1])
        both = [vars(each) | {"vectors": widened(each.vectors, width)} for each in (self, other)]
        joined: list[Any] = [np.concatenate([each[field.name] for each in both]) for field in fields(self)]
        return type(self)(*joined)

    def only(self, kept: Mask) -> Self:
        entries = kept.repeat(self.sizes)
        rows = (getattr(self, field.name)[kept] for field in fields(self)[2:])
        return type(self)(self.columns[entries], self.values[entries], *rows)

    @property
    def is_item(self) -> Mask:
        is_item: Mask = self.sort <= Sort.TEXT
        return is_item


def widened(vectors: Floats, width: int) -> Floats:
    """Changes that the encoder has not read have no columns for it."""
    return vectors if vectors.shape[1] == width else np.zeros((len(vectors), width), np.float32)


class Matrix(NamedTuple):
    """A row for each change. Its columns are the named features, which are sparse, and then the dense inputs."""

    columns: Integers
    values: Floats
    starts: Integers
    sizes: Integers
    dense: Floats
    width: int
    """How many columns are sparse."""

    def times(self, weights: Floats) -> Floats:
        sparse = np.add.reduceat(weights.take(self.columns) * self.values, self.starts)
        product: Floats = sparse + self.dense @ weights[self.width :].astype(np.float32)
        return product

    def transposed_times(self, by_row: Floats) -> Floats:
        sparse = np.bincount(self.columns, self.values * by_row.repeat(self.sizes), self.width)
        return np.concatenate((sparse, by_row.astype(np.float32) @ self.dense))

    def squared(self) -> Self:
        return self._replace(values=np.square(self.values), dense=np.square(self.dense))


def is_word(families: Integers) -> Mask:
    found: Mask = (families == Family.WORD) | (families == Family.GUARDED_WORD)
    return found
