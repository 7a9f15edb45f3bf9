"""The linear part in torch: logistic regression on the remembered examples, moved by one step for each label."""

import math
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
REHEARSAL_ENDS = 400
"""How many examples are rehearsed in each vaguer form, and after how many labels that ends."""
NAMELESS = 1.2
KINDLESS = 2.0
"""What the two forms weigh at first."""
PATIENCE = 0.25
DOUBT = 5.0
"""The running error on similar examples that is put down to chance, and how fast trust falls beyond it."""
NAMESAKE = 0.6
"""How alike two examples are for sharing one word."""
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


def errors(memory: Memory, rows: slice, weights: Tensor) -> Tensor:
    """Each label less the chance that the weights give it."""
    return memory.useful[rows] - torch.sigmoid(memory.prior[rows] + Inputs.of(memory, rows).times(weights))


def revised(memory: Memory, weights: Tensor, new: int) -> Memory:
    """The memory in the light of its `new` latest examples, which are one label.

    All of it ages by the label's error. If examples like this one keep going the same unexpected way, the user
    has changed their mind, and older ones that are like it and say otherwise lose trust.
    """
    latest = slice(-new, None)
    wrong = errors(memory, latest, weights)
    surprise = torch.cat((memory.surprise[:-new], wrong))
    age = memory.age + wrong.square().mean() * (memory.tick == memory.tick[-1])
    age[-new:] = 0
    memory = replace(memory, age=age, surprise=surprise)
    if abs(error := float(wrong.mean())) < PATIENCE:
        return memory

    likeness = _likeness(memory, Inputs.of(memory, latest), weights) * memory.weight.clamp(max=1)
    evidence = likeness * torch.exp((likeness.cumsum(1) - likeness.sum(1, keepdim=True)) / 3)  # the last three or so
    trends = evidence @ surprise / (evidence.sum(1) + 0.5) * math.copysign(1, error)
    doubt = DOUBT * abs(error) * ((trends - PATIENCE).clamp(min=0)[:, None] * likeness).amax(0)
    return replace(memory, trust=memory.trust * torch.exp(-doubt * (memory.useful != memory.useful[-1])))


def _likeness(memory: Memory, latest: Inputs, weights: Tensor) -> Tensor:
    """How like the latest each example is, from 0 to 1: a row for all its tokens, and one for each in its name."""
    new, names = len(latest.values), int(memory.names[-1])
    overlap = Inputs.of(memory).times(latest.spread(torch.ones(new)) * _variances(weights))
    overall = (overlap / overlap[-new:].mean()).clamp(0, 1).square()
    shared = memory.buckets[:, : int(memory.names.max())] == memory.buckets[-1, :names, None, None]
    return torch.cat((overall[None], NAMESAKE * shared.any(2)))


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
    """The examples, and some of them again in vaguer forms with the prior as their label.

    The latest complaints come without their names, so that one about a name doesn't silence the rest. The latest
    of all come without name or kind, so that a lesson about a kind stays with it. This fades as labels mount.
    """
    counts = memory.counts()
    if labels >= REHEARSAL_ENDS:
        return Inputs.of(memory), memory.prior, memory.useful, counts
    named = torch.nonzero(memory.names).flatten()
    complaints, latest = named[memory.useful[named] == 0][-REHEARSED:], named[-REHEARSED:]
    rows, cut = torch.cat((complaints, latest)), torch.cat((memory.names[complaints], memory.kinds[latest]))
    vague = Inputs.of(memory, rows)
    vague.values[torch.arange(memory.values.shape[1]) < cut[:, None]] = 0
    shares = torch.tensor([NAMELESS] * len(complaints) + [KINDLESS] * len(latest)) * (1 - labels / REHEARSAL_ENDS) ** 3
    return (
        Inputs(*map(torch.cat, zip(Inputs.of(memory), vague, strict=True))),
        torch.cat((memory.prior, memory.prior[rows])),
        torch.cat((memory.useful, memory.prior[rows].sigmoid())),
        torch.cat((counts, counts[rows] * shares)),
    )
