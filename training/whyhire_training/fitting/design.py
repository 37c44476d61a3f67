"""The design matrix: a model's inputs as plain numbers, for the logistic regression and CatBoost.

A blank number is filled with the median, and may have an indicator column. A category has one
indicator column for each of its commonest values.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyhire.scoring.encoding import MANY_BLANKS, MIN_SHARED, Encoding

VALUE, BLANK = -1, -2
MOST_INDICATORS = 600  # of all the categories together
_MOST_CELLS = 10_000_000
_LEAST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Design:
    """Arrays have shape (columns,)."""

    inputs: np.ndarray  # the input that each column comes from
    codes: np.ndarray  # VALUE, BLANK or a category's code
    fills: np.ndarray
    directions: np.ndarray  # 1 or -1 where the score may only rise or fall with the column

    @classmethod
    def fit(cls, matrix: np.ndarray, encoding: Encoding) -> Self:
        """Every column that varies in these rows."""
        columns: list[tuple[int, int, float]] = []
        most = max(MOST_INDICATORS // max(len(encoding.words), 1), 8)
        for position, cells in enumerate(matrix.T):
            if position in encoding.words:
                counts = np.bincount(cells.astype(np.intp), minlength=len(encoding.words[position]))
                if (code := unlearnt_code(cells, encoding.words[position])) is not None:
                    counts[code] = 0
                common = np.argsort(-counts, kind="stable")[:most]
                common = common[counts[common] >= MIN_SHARED]
                if len(common) and counts[common[0]] < len(cells):
                    columns += [(position, code, 0.0) for code in common.tolist()]
                continue
            known = cells[~np.isnan(cells)]
            if len(known) and known.min() < known.max():
                columns.append((position, VALUE, np.quantile(known, 0.5, method="lower")))
            if min(len(known), len(cells) - len(known)) >= MANY_BLANKS:
                columns.append((position, BLANK, 0.0))
        inputs, codes, fills = np.reshape(columns, (-1, 3)).T
        ways = [i.direction or encoding.features[i.feature].direction for i in encoding.inputs]
        directions = np.array(ways)[inputs.astype(int)]
        return cls(inputs.astype(int), codes.astype(int), fills, directions * (codes == VALUE))

    def keeping(self, values: Collection[int], blanks: Collection[int]) -> Self:
        """Only the columns for some inputs' values, and for some inputs' blanks."""
        among = (np.isin(self.inputs, list(inputs)) for inputs in (blanks, values))
        kept = np.where(self.codes == BLANK, *among)
        return type(self)(*(array[kept] for array in vars(self).values()))

    def build(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, columns), with each column contiguous."""
        out = np.empty((len(self.inputs), len(matrix)), np.float32)
        for row, position, code, fill in zip(out, self.inputs, self.codes, self.fills, strict=True):
            cells = matrix[:, position]
            if code == VALUE:
                row[:] = np.where(np.isnan(cells), fill, cells)
            else:
                row[:] = np.isnan(cells) if code == BLANK else cells == code
        return out.T

    def affordable(self, rows: int) -> slice:
        """Evenly spaced rows, few enough for a regression, whose time is rows times columns²."""
        most = max(_LEAST_ROWS, _MOST_CELLS // max(len(self.inputs), 1))
        return slice(None, None, -(-rows // most))


def unlearnt_code(cells: np.ndarray, words: np.ndarray) -> int | None:
    """The code for other words or for blanks, if too few rows have it to learn its effect."""
    codes = [len(words) - 1, *np.flatnonzero(words == "").tolist()]
    return next((code for code in codes if np.count_nonzero(cells == code) < MANY_BLANKS), None)
