"""How an imported model's scores move when only a protected input is changed."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from whyhire.audit.sections import Swap, SwapValue
from whyhire.scoring.encoding import MIN_SHARED
from whyhire.values import to_text

if TYPE_CHECKING:
    from whyhire.model.model import Model

MAX_VALUES = 20


def swap(model: "Model", rows: pd.DataFrame, attribute: str) -> Swap | None:
    """Score everyone with each value in turn. None if the attribute has fewer than two."""
    cells = rows[attribute].dropna()
    if pd.api.types.is_float_dtype(cells) and cells.nunique() > MAX_VALUES:
        values = np.unique(cells.quantile(np.linspace(0.05, 0.95, 10)).round()).tolist()
    else:
        counts = cells.value_counts()
        values = sorted(counts[counts >= MIN_SHARED].index[:MAX_VALUES])
    if len(values) < 2:
        return None
    scores = np.array([model.score(rows.assign(**{attribute: value})) for value in values])
    recommended, moves = scores >= model.threshold, np.ptp(scores, axis=0)
    return Swap(
        attribute=attribute,
        values=tuple(
            SwapValue(value=to_text(value), mean_score=row.mean(), recommended=passed.mean())
            for value, row, passed in zip(values, scores, recommended, strict=True)
        ),
        mean_move=moves.mean(),
        largest_move=moves.max(),
        flipped=(recommended.any(axis=0) & ~recommended.all(axis=0)).mean(),
    )
