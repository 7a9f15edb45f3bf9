"""The LSTM in torch, and its training. Only the training process and `replay` import this."""

import math
from dataclasses import replace

import numpy as np
import torch
from safetensors.numpy import load, save
from torch import Tensor, nn

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.importance import importance
from pulse_actors.limbic import settings
from pulse_actors.limbic.encoding import HIDDEN, INPUTS, LSTM_ENCODING
from pulse_actors.limbic.lstm import WindowEncoder
from pulse_actors.limbic.weights import Weights
from pulse_actors.store.training import StoredNetwork, TrainingStore

SEED = 1
RATE = 0.005
DECAY = 0.003
SMOOTHING = 0.98
LABELS_PER_STEP = 3
BATCH = 48
"""How many remembered windows are drawn for each step."""


class Network(nn.Module):
    """Reads a window, and gives a correction to the logit. The head starts at zero and the rest from a fixed seed."""

    def __init__(self) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            self.lstm = nn.LSTM(INPUTS, HIDDEN, batch_first=True)
        self.head = nn.Parameter(torch.zeros(HIDDEN))
        self.power: Tensor
        self.register_buffer("power", torch.zeros(len(list(self.parameters()))))
        self.steps: Tensor
        self.register_buffer("steps", torch.zeros(1, dtype=torch.int64))

    def forward(self, windows: Tensor) -> Tensor:
        output: Tensor = self.lstm(windows)[0][:, -1] @ self.head
        return output

    def descend(self, loss: Tensor) -> None:
        """RMSprop with weight decay, and one running mean for each tensor so that rare inputs move little.

        A gradient that isn't finite changes nothing.
        """
        parameters = list(self.parameters())
        gradients = torch.autograd.grad(loss, parameters)
        power = torch.stack([gradient.square().mean() for gradient in gradients])
        if not math.isfinite(power.sum()):
            return
        with torch.no_grad():
            self.steps += 1
            self.power.lerp_(power, 1 - SMOOTHING)
            rates = RATE / ((self.power / (1 - SMOOTHING ** int(self.steps))).sqrt() + 1e-6)
            for parameter, gradient, rate in zip(parameters, gradients, rates.tolist(), strict=True):
                parameter.mul_(1 - DECAY).sub_(gradient, alpha=rate)


def train_lstm(cluster: Cluster, training: TrainingStore, weights: Weights) -> None:
    """Teach the LSTM what the other inputs leave unexplained, with a step for every few new labels, and save it."""
    memory, encoder, network = weights.memory, WindowEncoder(cluster), Network()
    ids = memory.labels["id"].tolist()
    sequences = {number: encoder.encode(window) for number, window, _ in training.windows(ids)}
    odds = torch.tensor(importance(memory) * memory.changes.is_item * [number in sequences for number in ids])
    without_lstm = memory.inputs(replace(memory.changes, lstm=np.zeros(len(ids))))
    logits = torch.tensor(memory.changes.prior - settings.LENIENCE + without_lstm.times(weights.values))
    useful = torch.tensor(memory.labels["useful"].astype(float))

    if stored := training.network(cluster.name, LSTM_ENCODING):
        network.load_state_dict({key: torch.tensor(array) for key, array in load(stored.weights).items()})
    new = sum(training.new_to_network(cluster.name, LSTM_ENCODING).values()) if odds.any() else 0
    chance, threads = torch.Generator().manual_seed(int(network.steps)), torch.get_num_threads()
    torch.set_num_threads(1)  # The tensors are too small to gain from more, and one gives the same sums each time.
    try:
        for _ in range(new // LABELS_PER_STEP):
            rows = torch.multinomial(odds, BATCH, replacement=True, generator=chance).tolist()
            outputs = network(torch.from_numpy(np.stack([sequences[ids[row]] for row in rows])))
            network.descend(nn.functional.binary_cross_entropy_with_logits(logits[rows] + outputs, useful[rows]))
    finally:
        torch.set_num_threads(threads)
    trained = save({key: tensor.numpy() for key, tensor in network.state_dict().items()})
    training.save_network(cluster.name, LSTM_ENCODING, StoredNetwork(trained, max(ids)))
