"""What is known of each row of a table, as arrays. A large pool is worked a piece at a time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from whyhire.model.holdout import held_out
from whyhire.spec import Spec

if TYPE_CHECKING:
    from whyhire.model.model import Model

PIECE = 50_000


def outcomes(table: pd.DataFrame, spec: Spec) -> tuple[np.ndarray, np.ndarray]:
    """Masks of who has a recorded decision, and of whose is positive."""
    if spec.outcome.column not in table:
        return np.zeros(len(table), bool), np.zeros(len(table), bool)
    cells = table[spec.outcome.column]
    return cells.notna().to_numpy(), cells.to_numpy(bool, na_value=False)


def score_all(model: "Model", table: pd.DataFrame) -> np.ndarray:
    return _in_pieces(model.score, table, np.float64)


def held_out_of(model: "Model", table: pd.DataFrame) -> np.ndarray:
    return _in_pieces(lambda rows: held_out(rows, model.spec), table, bool)


def _in_pieces(
    work: Callable[[pd.DataFrame], np.ndarray], table: pd.DataFrame, dtype: type
) -> np.ndarray:
    values: np.ndarray = np.empty(len(table), dtype)
    for start in range(0, len(table), PIECE):
        values[start : start + PIECE] = work(table.iloc[start : start + PIECE])
    return values
