"""Whether a value that a candidate left blank could change their recommendation."""

import numpy as np
from scipy.special import expit

from whyhire.scoring.blanks import blank_inputs, fill_blanks
from whyhire.scoring.cells import Table
from whyhire.scoring.scorer import Scorer


def decisive_blanks(model: Scorer, table: Table) -> list[tuple[str, ...]]:
    """For each row, the blank features whose values could reverse its recommendation together.

    It is empty where they could not. A feature whose effect is noise is never named.
    """
    encoding = model.encoding
    cells = encoding.read(table)
    matrix = encoding.fill(cells)
    blank = blank_inputs(encoding, cells, matrix) & [not item.noise for item in encoding.inputs]
    found: list[tuple[str, ...]] = [()] * cells.rows
    rows = np.flatnonzero(blank.any(axis=1))
    recommended = expit(model.log_odds(matrix[rows])) >= model.threshold
    for was_recommended in (False, True):
        side = rows[recommended == was_recommended]
        filled = fill_blanks(model, matrix[side], blank[side], -1 if was_recommended else 1)
        flips = (expit(model.log_odds(filled)) >= model.threshold) != was_recommended
        moved = blank[side] & ~np.isnan(filled) & (filled != matrix[side])
        for row, position in np.argwhere(moved & flips[:, None]).tolist():
            found[side[row]] += (encoding.inputs[position].feature,)
    return found
