"""An explanation in the shap library's form."""

from collections import Counter

import numpy as np
import shap

from whyhire.explain.reasons import shown
from whyhire.scoring.cells import Table, column, distinct
from whyhire.scoring.scorer import Scorer


def to_shap(
    model: Scorer, table: Table, values: np.ndarray, base_value: float, error: np.ndarray | None
) -> shap.Explanation:
    """`data` holds numbers, ranks, category codes and tag counts; `display_data` holds words."""
    spec, encoding = model.spec, model.encoding
    matrix = encoding.matrix(table, np.float64)
    data, display = np.empty(values.shape), np.empty(values.shape, object)
    for position, (name, feature) in enumerate(encoding.features.items()):
        data[:, position] = matrix[:, encoding.columns[name]].sum(axis=1)
        codes, cells = distinct(column(table, name), feature)
        display[:, position] = np.array([shown(spec, name, v) for v in cells], object)[codes]
    labels = {name: spec.label(name) for name in encoding.features}
    uses = Counter(labels.values())
    return shap.Explanation(
        values=values,
        base_values=np.full(len(matrix), base_value),
        data=data,
        display_data=display,
        feature_names=[s if uses[s] == 1 else f"{s} ({name})" for name, s in labels.items()],
        error_std=error,
    )
