"""The LSTM in torch, and its gradient step."""

import math

import torch
from torch import Tensor, nn

from pulse_actors.limbic.weights import HIDDEN, INPUTS

SEED = 1
RATE = 0.005
DECAY = 0.003
SMOOTHING = 0.98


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

    def forward(self, windows: Tensor) -> Tensor:
        output: Tensor = self.lstm(windows)[0][:, -1] @ self.head
        return output

    def descend(self, loss: Tensor, step: int) -> None:
        """RMSprop with weight decay, and one running mean for each tensor so that rare inputs move little.

        A gradient that isn't finite changes nothing.
        """
        parameters = list(self.parameters())
        gradients = torch.autograd.grad(loss, parameters)
        power = torch.stack([gradient.square().mean() for gradient in gradients])
        if not math.isfinite(power.sum()):
            return
        with torch.no_grad():
            self.power.lerp_(power, 1 - SMOOTHING)
            rates = RATE / ((self.power / (1 - SMOOTHING**step)).sqrt() + 1e-6)
            for parameter, gradient, rate in zip(parameters, gradients, rates.tolist(), strict=True):
                parameter.mul_(1 - DECAY).sub_(gradient, alpha=rate)
