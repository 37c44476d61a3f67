"""The network model kind."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self
from zipfile import BadZipFile

import numpy as np

from whyhire.errors import ModelError
from whyhire.neural.layers import log_odds, to_grain
from whyhire.neural.runtime import Tensors, array, one_thread, tensor, tensors, torch
from whyhire.neural.space import Space
from whyhire.scoring.encoding import Encoding


@dataclass(frozen=True)
class Network:
    kind: ClassVar[str] = "network"

    space: Space
    weights: dict[str, np.ndarray]
    # (2, inputs): a category's code for a blank, or NaN, and what a blank adds to the log-odds
    blanks: np.ndarray | None = None

    @cached_property
    def _exact(self) -> Tensors:
        return {name: to_grain(w) for name, w in tensors(self.weights, torch.float64).items()}

    @cached_property
    def _rough(self) -> Tensors:
        return {name: weights.float() for name, weights in self._exact.items()}

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """Each row's log-odds, the same to the last bit alone or in any batch."""
        return self._score(matrix, self._exact, exact=True)

    def rough_log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """The same to about five decimals, in a fraction of the time."""
        return self._score(matrix, self._rough, exact=False)

    @one_thread()
    def _score(self, matrix: np.ndarray, weights: Tensors, exact: bool) -> np.ndarray:
        scores = np.empty(len(matrix))
        for part in self.space.batches(len(matrix)):
            points = tensor(self.space.points(matrix[part]), weights["knots"].dtype)
            scores[part] = array(log_odds(weights, points, exact))
        if self.blanks is not None:
            codes, shifts = self.blanks
            scores += (np.isnan(matrix) | (matrix == codes)) @ shifts
        return scores

    def to_bytes(self) -> bytes:
        """The arrays in numpy's `.npz` format."""
        buffer = io.BytesIO()
        space = {f"space.{name}": values for name, values in vars(self.space).items()}
        blanks = {} if self.blanks is None else {"blanks": self.blanks}
        np.savez(buffer, allow_pickle=False, **space, **self.weights, **blanks)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, encoding: Encoding) -> Self:
        try:
            weights = dict(np.load(io.BytesIO(data), allow_pickle=False))
            space = {name: weights.pop(f"space.{name}") for name in Space.__dataclass_fields__}
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise ModelError("This is not a whyhire network. Save the model again.") from None
        blanks = weights.pop("blanks", None)
        return cls(Space(**space), weights, blanks)
