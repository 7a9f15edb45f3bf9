"""The objective, and the weights that minimise it.

It is the log loss on the remembered labels, each times its importance, plus a penalty on the weights. Both are
convex, so there is one best set of weights, whatever the order in which the labels came.
"""

from typing import NamedTuple, Self

import numpy as np

from pulse_actors.learning.importance import importance
from pulse_actors.limbic import settings
from pulse_actors.limbic.features import Family
from pulse_actors.limbic.inputs import Floats, Matrix
from pulse_actors.limbic.memory import DENSE, LSTM, Memory
from pulse_actors.limbic.weights import Weights

_ROUNDING = 0.03
"""The corner of the toll is rounded off over this distance, so that the objective has a gradient everywhere."""
_TOLERANCE = 1e-4
"""The fit ends once a step lowers the objective by less than this for each hundred labels."""
_MOST_STEPS = 100


class Penalty(NamedTuple):
    """For each weight, a Gaussian prior and a toll on its size.

    The toll keeps a weight at zero until the labels call for it more than the specific features can answer. So any
    number of complaints about one name leave its extension alone, while complaints about many names don't.
    """

    precision: Floats
    toll_up: Floats
    toll_down: Floats

    @classmethod
    def of(cls, memory: Memory) -> Self:
        toll, higher = settings.TOLL, settings.CIRCUMSTANCE_TOLL
        by_family = {  # The spread, the toll on going up, and the toll on going down.
            Family.KIND: (settings.KIND_SPREAD, 0, 0),
            Family.NAME: (settings.NAME_SPREAD, 0, 0),
            Family.ORIGIN: (settings.ORIGIN_SPREAD, 0, 0),
            Family.WORD: (settings.TEXT_SPREAD, 0, 0),
            Family.GUARDED_WORD: (settings.TEXT_SPREAD, 0, toll),
            Family.GENERAL: (settings.NAME_SPREAD, toll, toll),
            Family.CIRCUMSTANCE: (settings.ORIGIN_SPREAD, higher, higher),
        }
        sparse = np.array([by_family[family] for family in Family])[memory.vocabulary.families]
        dense = [(settings.LSTM_SPREAD if name == LSTM else settings.ORIGIN_SPREAD, toll, toll) for name in DENSE]
        dense += [by_family[Family.WORD]] * memory.changes.vectors.shape[1]
        spread, toll_up, toll_down = np.concatenate((sparse, dense)).T.copy()
        return cls(1 / np.square(spread), toll_up, toll_down)

    def value(self, weights: Floats) -> float:
        gaussian = self.precision @ np.square(weights) / 2
        return float(gaussian + self._toll(weights) @ (_rounded_size(weights) - _ROUNDING))

    def stiffness(self, weights: Floats) -> Floats:
        """The precision of the Gaussian that has the same gradient here."""
        return self.precision + self._toll(weights) / _rounded_size(weights)

    def _toll(self, weights: Floats) -> Floats:
        return np.where(weights > 0, self.toll_up, self.toll_down)


def fit(memory: Memory, near: Weights | None = None) -> Weights:
    """Newton's method. Starting `near` earlier weights only saves time."""
    inputs, penalty, counts = _training_inputs(memory), Penalty.of(memory), importance(memory)
    useful, squared = memory.labels["useful"], inputs.squared()

    def objective(logits: Floats, weights: Floats) -> float:
        return float(counts @ np.logaddexp(0, np.where(useful, -logits, logits))) + penalty.value(weights)

    weights = near.carried_over(memory).values if near else np.zeros(len(penalty.precision))
    logits = memory.changes.prior - settings.LENIENCE + inputs.times(weights)
    value = objective(logits, weights)
    for _ in range(_MOST_STEPS):
        chances = (1 + np.tanh(logits / 2)) / 2
        curvature, stiffness = counts * chances * (1 - chances), penalty.stiffness(weights)
        downhill = inputs.transposed_times(counts * (useful - chances)) - stiffness * weights
        diagonal = squared.transposed_times(curvature) + stiffness
        step = _newton_step(inputs, curvature, stiffness, diagonal, downhill)
        moved = inputs.times(step)
        while (lower := objective(logits + moved, weights + step)) > value + _TOLERANCE:
            step, moved = step / 2, moved / 2
        weights, logits = weights + step, logits + moved
        if value - lower < _TOLERANCE * (1 + len(counts) / 100):
            break
        value = lower
    if not np.isfinite(weights).all():
        raise ArithmeticError("the fit gave weights that are not finite")
    return Weights(memory, weights)


def _training_inputs(memory: Memory) -> Matrix:
    """What owners are seen to do is no fair sample of their items, so it teaches no general feature."""
    inputs, by_owner = memory.inputs(memory.changes), memory.labels["by_owner"]
    if by_owner.any():
        is_general = memory.vocabulary.families.take(inputs.columns) >= Family.GENERAL
        inputs.values[is_general & by_owner.repeat(inputs.sizes)] = 0
        inputs.dense[by_owner, : len(DENSE)] = 0
    return inputs


def _newton_step(inputs: Matrix, curvature: Floats, stiffness: Floats, diagonal: Floats, downhill: Floats) -> Floats:
    """Conjugate gradients, preconditioned by the Hessian's `diagonal`. A rough solution is enough."""
    step, residual = np.zeros_like(downhill), downhill.copy()
    direction = residual / diagonal
    remaining = float(residual @ direction)
    enough = remaining / 20
    for _ in range(_MOST_STEPS):
        if remaining <= enough:
            break
        product = inputs.transposed_times(curvature * inputs.times(direction)) + stiffness * direction
        length = remaining / float(direction @ product)
        step += length * direction
        residual -= length * product
        scaled = residual / diagonal
        before, remaining = remaining, float(residual @ scaled)
        direction = scaled + remaining / before * direction
    return step


def _rounded_size(weights: Floats) -> Floats:
    sizes: Floats = np.sqrt(np.square(weights) + _ROUNDING**2)
    return sizes
