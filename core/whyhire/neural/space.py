"""From rows of the model's matrix to the points that the networks take.

A point has a standardised column for each number or ordinal, a 0/1 column for each boolean, tag
and category word, and a 0/1 column for each input that was ever unknown in training.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

AMOUNT, UNKNOWN = -1, -2
# Far past any training row, and small enough to square in float32.
_FURTHEST = 1e3
_PULL = 0.5  # in standard deviations
_CELLS_A_BATCH = 2**19


@dataclass(frozen=True)
class Space:
    source: np.ndarray  # these four are (columns,): the input that a column is read from,
    code: np.ndarray  # and the category that it marks, or AMOUNT, or UNKNOWN
    centre: np.ndarray
    spread: np.ndarray
    knots: np.ndarray  # (4, ramps) each ramp's column, middle, width and pull: see `layers.ramps`

    @classmethod
    def fit(cls, matrix: np.ndarray, ramps: np.ndarray, sizes: np.ndarray) -> Self:
        """For each input, `ramps` is the most that a number gets and `sizes` a category's codes.

        Both are 0 for an input of another kind.
        """
        known = np.isfinite(matrix)
        columns: list[tuple[Any, int]] = [
            *((i, AMOUNT) for i in np.flatnonzero(sizes == 0)),
            *((i, code) for i, size in enumerate(sizes) for code in range(size)),
            *((i, UNKNOWN) for i in np.flatnonzero(~known.all(axis=0))),
        ]
        centre, spread, knots = np.zeros(len(columns)), np.ones(len(columns)), []
        for column, (at, code) in enumerate(columns):
            ends, pull = np.array([0.0, 1.0]), 0.0
            if code == AMOUNT and ramps[at] and known[:, at].any():
                values = matrix[known[:, at], at].astype(np.float64)
                centre[column] = values.mean()
                if len(distinct := _ends(values, ramps[at])) > 1:
                    spread[column] = values.std()
                    ends, pull = (distinct - centre[column]) / spread[column], _PULL
            knots += [(column, (a + b) / 2, b - a, pull) for a, b in pairwise(ends)]
        source, codes = np.array(columns, np.int64).T
        return cls(source, codes, centre, spread, np.array(knots).T)

    @property
    def ramp_columns(self) -> np.ndarray:
        return self.knots[0].astype(np.int64)

    def batches(self, rows: int) -> list[slice]:
        """So many rows in pieces, each of which takes about the same memory in any space."""
        size = max(_CELLS_A_BATCH // max(len(self.ramp_columns), 128), 16)
        return [slice(first, first + size) for first in range(0, rows, size)]

    def points(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, columns), in float64. An unknown number stands at the centre."""
        values = matrix[:, self.source].astype(np.float64)
        unknown = np.isnan(values)
        amounts = np.where(unknown, 0, (values - self.centre) / self.spread)
        marks = np.where(self.code == UNKNOWN, unknown, values == self.code)
        return np.where(self.code == AMOUNT, amounts.clip(-_FURTHEST, _FURTHEST), marks)


def _ends(values: np.ndarray, ramps: int) -> np.ndarray:
    """Every distinct value if they are few, and otherwise quantiles."""
    distinct = np.unique(values)
    if len(distinct) <= ramps + 1:
        return distinct
    return np.unique(np.quantile(values, np.linspace(0, 1, ramps + 1)))
