"""Which inputs are unknown, and the best or worst values that they could turn out to have."""

import numpy as np

from whyhire.scoring.cells import Cells, distinct
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.scorer import Scorer
from whyhire.values import fold

_NUMBERS = 12  # values tried for one blank number, besides the ends of its range
_CELLS = 2**22  # in one matrix of trial rows


def blank_inputs(encoding: Encoding, cells: Cells, matrix: np.ndarray) -> np.ndarray:
    """A mask like the matrix, which does not itself tell a blank category from a rare one."""
    blank = np.isnan(matrix)
    for position in encoding.words:
        name = encoding.inputs[position].feature
        codes, values = distinct(cells.columns[name], encoding.features[name])
        blank[:, position] = np.array([not fold(value) for value in values])[codes]
    return blank


def fill_blanks(model: Scorer, matrix: np.ndarray, blank: np.ndarray, way: int = 1) -> np.ndarray:
    """The matrix with each blank at the value that scores highest (`way` 1) or lowest (-1).

    The inputs are filled in turn, from values seen in training. A blank that no value improves on
    is left as it was.
    """
    filled = matrix.copy()
    for position in np.flatnonzero(blank.any(axis=0)).tolist():
        values, rows = _usual_values(model, position), np.flatnonzero(blank[:, position])
        size = len(values) + 1  # the first trial is the blank itself, which wins a tie
        for part in np.array_split(rows, -(-len(rows) * size * matrix.shape[1] // _CELLS)):
            trials = np.repeat(filled[part, None].astype(np.float32), size, axis=1)
            trials[:, 1:, position] = values
            log_odds = model.log_odds(trials.reshape(-1, matrix.shape[1])).reshape(-1, size)
            best = (way * log_odds).round(9).argmax(axis=1)
            filled[part[best > 0], position] = values[best[best > 0] - 1]
    return filled


def _usual_values(model: Scorer, position: int) -> np.ndarray:
    item, seen = model.encoding.inputs[position], np.unique(model.background.rows[:, position])
    if item.categories is not None:
        named = [code for code, word in enumerate(item.categories) if word != item.spell(None)]
        return np.intersect1d(seen, named)
    seen = seen[~np.isnan(seen)]
    return np.union1d(seen[:: len(seen) // _NUMBERS + 1], [item.low, item.high])
