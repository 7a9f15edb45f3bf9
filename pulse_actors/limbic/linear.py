"""The linear part in torch: logistic regression on the remembered examples, moved by one step for each label."""

from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from pulse_actors.limbic.cues import BUCKETS
from pulse_actors.limbic.memory import Memory

VARIANCE = 0.3
"""Of a weight near zero. It grows with the weight's square, so that a few tokens end up with all the credit."""
MISTAKES = 0.03
"""The share of labels that are taken to be slips."""
REHEARSED = 8
REHEARSAL_ENDS = 150
"""How many complaints are rehearsed without their names, and after how many labels that ends."""
PATIENCE = 0.25
DOUBT = 5.0
"""The running error on similar examples that is put down to chance, and how fast trust falls beyond it."""
PASSES = 2


class Inputs(NamedTuple):
    """A matrix with a row for each example: sparse for the tokens, dense for the context."""

    buckets: Tensor
    values: Tensor
    context: Tensor

    @classmethod
    def of(cls, memory: Memory, rows: slice | Tensor = slice(None)) -> Self:
        return cls(memory.buckets[rows], memory.values[rows], memory.context[rows])

    def times(self, weights: Tensor) -> Tensor:
        gathered = weights.index_select(0, self.buckets.flatten()).view_as(self.values)
        return gathered.mul_(self.values).sum(1).addmv_(self.context, weights[BUCKETS:])

    def spread(self, by_row: Tensor) -> Tensor:
        """The transpose of `times`."""
        sparse = torch.zeros(BUCKETS).scatter_add_(0, self.buckets.flatten(), (self.values * by_row[:, None]).flatten())
        return torch.cat((sparse, by_row @ self.context))

    def squared(self) -> Self:
        return self._replace(values=self.values.square(), context=self.context.square())


def revised(memory: Memory, weights: Tensor, new: int) -> Memory:
    """The memory in the light of its `new` latest examples, which are one label.

    All of it ages by the label's error. If examples like this one keep going the same unexpected way, the user
    has changed their mind, and older ones that are like it and say otherwise lose trust.
    """
    latest = Inputs.of(memory, slice(-new, None))
    errors = memory.useful[-new:] - torch.sigmoid(memory.prior[-new:] + latest.times(weights))
    surprise = torch.cat((memory.surprise[:-new], errors))
    age = memory.age + errors.square().mean() * (memory.tick == memory.tick[-1])
    age[-new:] = 0

    overlap = Inputs.of(memory).times(latest.spread(torch.ones(new)) * _variances(weights))
    likeness = (overlap / overlap[-new:].mean()).clamp(0, 1).square() * memory.weight.clamp(max=1)
    evidence = likeness * torch.exp((likeness.cumsum(0) - likeness.sum()) / 3)  # the last three or so like it
    trend = evidence @ surprise / (evidence.sum() + 0.5) * errors[-1].sign()
    doubt = DOUBT * (trend - PATIENCE).clamp(min=0) * errors.mean().abs()
    trust = memory.trust * torch.exp(-doubt * likeness * (memory.useful != memory.useful[-1]))
    return replace(memory, age=age, trust=trust, surprise=surprise)


def step(memory: Memory, weights: Tensor, labels: int) -> Tensor:
    """The weights after one step along the natural gradient, found by a short run of conjugate gradients."""
    inputs, prior, targets, counts = _rehearsed(memory, labels)
    chances = torch.sigmoid(prior + inputs.times(weights))
    # A label that the model finds incredible is more likely a slip, and counts for less.
    agreement = (1 - 2 * MISTAKES) * (1 - (targets - chances).abs())
    firmness = _variances(weights).reciprocal_()
    residual = inputs.spread(counts * (targets - chances) * agreement / (MISTAKES + agreement)) - weights * firmness
    curvature = counts * (chances * (1 - chances)).clamp(min=0.02)
    diagonal = inputs.squared().spread(curvature) + firmness

    weights, direction = weights.clone(), residual / diagonal
    progress = float(residual @ direction)
    for left in reversed(range(PASSES)):
        along, held = inputs.times(direction), direction * firmness
        length = progress / (float(curvature @ along.square() + direction @ held) + 1e-12)
        weights.add_(direction, alpha=length)
        if left:
            residual.sub_(inputs.spread(curvature * along) + held, alpha=length)
            scaled = residual / diagonal
            before, progress = progress, float(residual @ scaled)
            direction = scaled.add_(direction, alpha=progress / (before + 1e-12))
    return torch.nn.functional.hardshrink(weights, 1e-6)


def _variances(weights: Tensor) -> Tensor:
    return weights.square().add_(VARIANCE)


def _rehearsed(memory: Memory, labels: int) -> tuple[Inputs, Tensor, Tensor, Tensor]:
    """The examples, then the latest complaints again with no name and the prior as their label.

    That keeps a complaint about one name from silencing the rest. It fades as labels mount.
    """
    counts = memory.counts()
    if labels >= REHEARSAL_ENDS:
        return Inputs.of(memory), memory.prior, memory.useful, counts
    rows = torch.nonzero((memory.useful == 0) & (memory.names > 0)).flatten()[-REHEARSED:]
    nameless = Inputs.of(memory, rows)
    nameless.values[torch.arange(memory.values.shape[1]) < memory.names[rows, None]] = 0
    return (
        Inputs(*map(torch.cat, zip(Inputs.of(memory), nameless, strict=True))),
        torch.cat((memory.prior, memory.prior[rows])),
        torch.cat((memory.useful, memory.prior[rows].sigmoid())),
        torch.cat((counts, counts[rows] * (1 - labels / REHEARSAL_ENDS) ** 3)),
    )
