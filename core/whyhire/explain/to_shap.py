"""An explanation in the shap library's form."""

from collections import Counter

import numpy as np
import shap

from whyhire.explain.explanation import Explanation
from whyhire.explain.reasons import shown
from whyhire.model.cells import column, distinct


def to_shap(why: Explanation) -> shap.Explanation:
    """`data` holds numbers, ranks, category codes and tag counts; `display_data` holds words."""
    spec, encoding = why.model.spec, why.model.encoding
    matrix = encoding.matrix(why.table, np.float64)
    data, display = np.empty(why.values.shape), np.empty(why.values.shape, object)
    for position, (name, feature) in enumerate(encoding.features.items()):
        data[:, position] = matrix[:, encoding.columns[name]].sum(axis=1)
        codes, values = distinct(column(why.table, name), feature)
        display[:, position] = np.array([shown(spec, name, v) for v in values], object)[codes]
    labels = {name: spec.label(name) for name in why.features}
    uses = Counter(labels.values())
    return shap.Explanation(
        values=why.values,
        base_values=np.full(len(matrix), why.base_value),
        data=data,
        display_data=display,
        feature_names=[s if uses[s] == 1 else f"{s} ({name})" for name, s in labels.items()],
        error_std=why.error,
    )
