"""All that training knows of one cluster, and the step that a label causes. No I/O."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic import linear
from pulse_actors.limbic.cues import Facts
from pulse_actors.limbic.memory import NOTES, Memory
from pulse_actors.limbic.mood import LATEST, Mood, Verdict
from pulse_actors.limbic.network import Network
from pulse_actors.limbic.sequence import encode
from pulse_actors.limbic.weights import LINEAR_SIZE, Weights
from pulse_actors.store.training import MAX_EXAMPLES, Example

BATCH = 16
"""Windows in a step of the LSTM: the new ones, and the rest drawn from memory."""
OFFSET = 1.0


class Learner:
    """One that is restored from `weights()` and the examples goes on exactly as this one would."""

    def __init__(self, cluster: Cluster) -> None:
        self._size, self._matcher, self._zone = cluster.window, cluster.matcher(), cluster.zone
        self._network = Network()
        self._linear = torch.zeros(LINEAR_SIZE)
        self._memory = Memory.of([], [])
        self._sequences: deque[Tensor] = deque(maxlen=MAX_EXAMPLES)
        self._verdicts: list[tuple[float, Verdict]] = []
        self._labels = 0

    def restore(self, weights: Weights, learned: Sequence[Example]) -> None:
        """`learned` are the stored examples that went into `weights`."""
        tensors = {name: torch.tensor(array) for name, array in weights.items()}
        self._network.load_state_dict({name: tensors[name] for name in self._network.state_dict()})
        self._linear, self._labels = tensors["linear"], int(weights["labels"][0])
        verdicts = (Verdict(*row) for row in weights["verdicts"].tolist())
        self._verdicts = list(zip(weights["labelled_at"].tolist(), verdicts, strict=True))
        windows = [self._facts(example) for example in learned]
        self._memory = replace(Memory.of(learned, windows), **{name: tensors[name] for name in NOTES})
        self._sequences.extend(map(self._sequence, windows))

    def weights(self) -> Weights:
        tensors = self._network.state_dict() | {name: getattr(self._memory, name) for name in NOTES}
        return {name: tensor.contiguous().numpy() for name, tensor in tensors.items()} | {
            "linear": self._linear.numpy(),
            "labels": np.array([self._labels]),
            "labelled_at": np.array([when for when, _ in self._verdicts], np.float64),
            "verdicts": np.array([verdict for _, verdict in self._verdicts], np.float64),
        }

    def learn(self, label: Sequence[Example]) -> None:
        """One step for the examples of one label. If it isn't finite it is discarded, and they never count."""
        windows = [self._facts(example) for example in label]
        blank = Memory.of(label, windows)
        self._sequences.extend(map(self._sequence, windows))
        self._labels += 1
        new, is_tick = len(label), bool(blank.tick[-1])

        memory = self._memory + blank
        loss = None
        if not is_tick:
            memory.context[-new:, :-1] = torch.tensor([self._mood_before(window[-1]) for window in windows])
            loss, memory.context[-new:, -1] = self._network_loss(memory, new)
        memory = linear.revised(memory, self._linear, new)
        weights = linear.step(memory, self._linear, self._labels)
        if not math.isfinite(weights.sum()):
            self._memory += replace(blank, trust=torch.zeros(new))
            return
        self._memory, self._linear = memory, weights
        if loss is not None:
            self._network.descend(loss, self._labels)
            verdict = label[0].labelled_at, Verdict.on(windows[0][-1], label[0].useful)
            self._verdicts = [*self._verdicts, verdict][-2 * LATEST :]

    def _network_loss(self, memory: Memory, new: int) -> tuple[Tensor, Tensor]:
        """The LSTM learns what the tokens leave unexplained. Also gives its output for the new examples.

        The linear part gets that output as an input, from before the LSTM knew the label. So the LSTM
        sways scores only as far as it has proved right on examples that it had not seen.
        """
        odds = memory.counts() * (1 - memory.tick)
        chance = torch.Generator().manual_seed(self._labels)
        drawn = torch.multinomial(odds.nan_to_num(0, 0) + 1e-30, max(BATCH - new, 1), True, generator=chance)
        rows = torch.cat((drawn, torch.arange(len(memory) - new, len(memory))))
        outputs = self._network(torch.stack([self._sequences[row] for row in rows.tolist()]))
        inputs = linear.Inputs.of(memory, rows)
        inputs.context[:, -1] = 0
        logits = memory.prior[rows] + OFFSET * inputs.times(self._linear) + outputs
        loss = functional.binary_cross_entropy_with_logits(
            logits, memory.useful[rows], memory.weight[rows].clamp(max=1)
        )
        return loss, outputs[-new:].detach()

    def _mood_before(self, facts: Facts) -> list[float]:
        """From the labels that had been given when the event was scored."""
        return Mood([verdict for when, verdict in self._verdicts if when <= facts.event.timestamp]).values(facts)

    def _facts(self, example: Example) -> list[Facts]:
        return [Facts.of(event, self._matcher.best(event), self._zone) for event in example.window[-self._size :]]

    def _sequence(self, window: list[Facts]) -> Tensor:
        return functional.pad(torch.from_numpy(encode(window)), (0, 0, self._size - len(window), 0))
