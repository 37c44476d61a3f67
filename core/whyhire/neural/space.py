"""From rows of the model's matrix to the points that the networks take.

A point has a standardised column for each number or ordinal, a 0/1 column for each boolean, tag
and category word, and a 0/1 column for each input that was ever unknown in training.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

AMOUNT, UNKNOWN = -1, -2
# Far past any training row, and small enough to square in float32.
_FURTHEST = 1e3
_CELLS_A_BATCH = 2**19


@dataclass(frozen=True)
class Space:
    """Arrays have shape (columns,). The graded columns, which are not 0/1, come first."""

    source: np.ndarray  # the input that the column is read from
    code: np.ndarray  # the category that it marks, or AMOUNT, or UNKNOWN
    centre: np.ndarray
    spread: np.ndarray
    knots: np.ndarray  # (graded, ramps + 1) rising quantiles of each graded column

    @classmethod
    def fit(cls, matrix: np.ndarray, graded: np.ndarray, sizes: np.ndarray, ramps: int) -> Self:
        """`graded` marks the numbers and ordinals. `sizes` counts each category's codes, or is 0."""
        known = np.isfinite(matrix)
        columns = [
            *((i, AMOUNT) for i in np.flatnonzero(graded)),
            *((i, AMOUNT) for i in np.flatnonzero(~graded & (sizes == 0))),
            *((i, code) for i, size in enumerate(sizes) for code in range(size)),
            *((i, UNKNOWN) for i in np.flatnonzero(~known.all(axis=0))),
        ]
        source, code = np.array(columns, np.int64).T
        centre, spread = np.zeros(len(source)), np.ones(len(source))
        knots = np.zeros((graded.sum(), ramps + 1))
        for column, at in enumerate(source[: len(knots)]):
            values = matrix[known[:, at], at].astype(np.float64)
            if len(values) and values.max() > values.min():
                centre[column], spread[column] = values.mean(), values.std()
                knots[column] = _knots((values - centre[column]) / spread[column], ramps)
        return cls(source, code, centre, spread, knots)

    @property
    def ramps(self) -> np.ndarray:
        """How many of the scoring network's inputs each column becomes."""
        graded, knots = self.knots.shape
        return np.where(np.arange(len(self.source)) < graded, knots - 1, 1)

    def batches(self, rows: int) -> list[slice]:
        """So many rows in pieces, each of which takes about the same memory in any space."""
        size = max(_CELLS_A_BATCH // max(self.ramps.sum(), 128), 16)
        return [slice(first, first + size) for first in range(0, rows, size)]

    def points(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, columns), in float64. An unknown number stands at the centre."""
        values = matrix[:, self.source].astype(np.float64)
        unknown = np.isnan(values)
        amounts = np.where(unknown, 0, (values - self.centre) / self.spread)
        marks = np.where(self.code == UNKNOWN, unknown, values == self.code)
        return np.where(self.code == AMOUNT, amounts.clip(-_FURTHEST, _FURTHEST), marks)


def _knots(values: np.ndarray, ramps: int) -> np.ndarray:
    """Distinct quantiles, with the widest gaps split until there are enough."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, ramps + 1)))
    while len(knots) <= ramps:
        widest = np.diff(knots).argmax()
        knots = np.insert(knots, widest + 1, knots[widest : widest + 2].mean())
    return knots
