"""The table as it would be if the candidates followed their advice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whyhire.advice.records import Advice, Value
from whyhire.errors import RequestError


def apply_advice(table: pd.DataFrame, advice: Sequence[Advice]) -> pd.DataFrame:
    """A copy of the table with each row's changes made."""
    if len(advice) != len(table):
        raise RequestError(f"Give one Advice a row: got {len(advice)} for {len(table)} rows.")
    changes: dict[str, dict[int, Value]] = {}
    for row, item in enumerate(advice):
        for name, value in item.changes.items():
            changes.setdefault(name, {})[row] = value
    changed = table.copy()
    for name, values in changes.items():
        # A new value may not fit the old type: 2.5 among integers, or a category that no row has.
        cells = table[name].to_numpy(object, copy=True)
        cells[list(values)] = list(values.values())
        numeric = isinstance(table[name].dtype, np.dtype) and table[name].dtype.kind == "f"
        column = pd.Series(cells, table.index, np.float64 if numeric else object)
        changed[name] = column.infer_objects()
    return changed
