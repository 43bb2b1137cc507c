"""AdamW (Loshchilov and Hutter 2019) on one flat vector, of NumPy or of PyTorch."""

from typing import Any


class AdamW:
    """The rate stays level, and `averaged` is a running mean of the recent weights."""

    def __init__(self, flat: Any, rate: float, decay: float) -> None:
        self.flat, self.rate, self.decay, self.steps = flat, rate, decay, 0
        self.momentum, self.power, self.averaged = 0 * flat, 0 * flat, 0 * flat

    def step(self, slopes: Any) -> None:
        self.steps += 1
        self.momentum += 0.1 * (slopes - self.momentum)
        self.power += 0.02 * (slopes * slopes - self.power)
        rate = self.rate * min(self.steps / 20, 1)
        self.flat *= 1 - rate * self.decay
        self.flat -= rate * (1 - 0.98**self.steps) ** 0.5 * self.momentum / (self.power**0.5 + 1e-6)
        self.averaged += min(1, 5 / self.steps) * (self.flat - self.averaged)
