"""Proposals from any of the three neural methods, in batches, on arrays alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyhire.neural.descent import csgp, rgd
from whyhire.neural.generator import generate
from whyhire.neural.moves import MoveBounds, Moves
from whyhire.neural.runtime import Tensor, Tensors, array, one_thread, tensor, tensors, torch
from whyhire.neural.space import Space

# Double precision keeps a row's rounded proposal the same alone and in a batch.
_PRECISION = torch.float64


@dataclass(frozen=True)
class Proposer:
    space: Space
    surrogate: Tensors
    generator: Tensors
    autoencoder: Tensors
    prototypes: Tensor

    @classmethod
    def load(cls, parts: Mapping) -> Self:
        """From the fields of `Advisers`."""
        names = ("surrogate", "generator", "autoencoder")
        return cls(
            space=Space(**parts["space"]),
            prototypes=tensor(parts["prototypes"], _PRECISION),
            **{name: tensors(parts[name], _PRECISION) for name in names},
        )

    @one_thread()
    def propose(
        self, method: str, reach: MoveBounds, rises: np.ndarray, margin: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows changed so as to gain `rises` log-odds, and the gain that the surrogate expects.

        Asking for a gain rather than a score cancels most of the surrogate's error for the row.
        """
        matrix, gains = reach.start.copy(), np.zeros(len(rises))
        for part in self.space.batches(len(rises) if len(reach.movable) else 0):
            some = reach.take(part)
            moves = Moves.of(self.space, some, _PRECISION)
            move = METHODS[method](self, moves, tensor(rises[part] + margin, _PRECISION))
            matrix[part] = some.matrix(self.space, move)
            gains[part] = array(moves.gain(self.surrogate, move))
        return matrix, gains


METHODS: dict[str, Callable[[Proposer, Moves, Tensor], Tensor]] = {
    "rgd": lambda p, *task: rgd(p.surrogate, *task),
    "csgp": lambda p, *task: csgp(p.surrogate, p.autoencoder, p.prototypes, *task),
    "countergan": lambda p, *task: generate(p.generator, p.surrogate, *task),
}
