"""The optimiser, initial weights and batches that every network trains with.

Every random number comes from the caller's numpy generator, so a seed draws the same numbers on
any device and no global state is touched.
"""

from itertools import pairwise

import numpy as np

from whyhire.neural.runtime import Tensor, Tensors, tensor, torch


class Learner:
    """Weights under Adam, with a rate that falls to zero in the second half of its steps."""

    def __init__(self, weights: Tensors, rate: float, steps: int) -> None:
        self.weights = weights
        self._learnt = [w.requires_grad_() for name, w in weights.items() if name != "knots"]
        self._optimiser = torch.optim.Adam(self._learnt, fused=True)
        self._rates = iter(rate * np.linspace(2, 0, steps, endpoint=False).clip(max=1))

    @property
    def frozen(self) -> Tensors:
        """The same storage, without gradients."""
        return {name: values.detach() for name, values in self.weights.items()}

    def step(self, loss: Tensor) -> None:
        slopes = torch.autograd.grad(loss, self._learnt)
        for values, slope in zip(self._learnt, slopes, strict=True):
            values.grad = slope.contiguous()
        self._optimiser.param_groups[0]["lr"] = float(next(self._rates))
        self._optimiser.step()


def new_layers(rng: np.random.Generator, *widths: int) -> Tensors:
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        weights[f"weight{layer}"] = tensor(rng.normal(0, inputs**-0.5, (inputs, outputs)))
        weights[f"bias{layer}"] = tensor(np.zeros(outputs))
    return weights


def batch(rng: np.random.Generator, rows: int, size: int = 256) -> Tensor:
    return tensor(rng.integers(rows, size=size))
