"""A file or a DataFrame as the one table that the rest of the product takes."""

import io
from pathlib import Path

import pandas as pd

from whyhire.spec import Spec
from whyhire.values import fold, to_boolean, to_text


def read_table(source: str | Path | bytes, spec: Spec) -> pd.DataFrame:
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    return conform(pd.read_csv(file, dtype=str, keep_default_na=False, na_values=[""]), spec)


def conform(frame: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    if spec.id in frame:
        frame = frame.set_index(spec.id)
    elif isinstance(frame.index, pd.RangeIndex):
        frame = frame.set_axis(frame.index + 1)
    table = {}
    for name in (*spec.features, *spec.context, *spec.protected, spec.outcome.column):
        if name not in frame:
            continue
        cells, feature, group = frame[name], spec.features.get(name), spec.protected.get(name)
        if cells.dtype == "boolean":
            table[name] = cells
        elif name == spec.outcome.column:
            words = set(map(fold, spec.outcome.positive))
            table[name] = cells.map(lambda v, w=words: fold(v) in w, "ignore").astype("boolean")
        elif (feature and feature.is_numeric) or (group and group.kind == "age"):
            cells = cells.astype(float)
            table[name] = cells.mask(cells.isin(map(float, (feature or group).missing)))
        elif feature and feature.kind == "boolean":
            table[name] = cells.map(to_boolean).astype("boolean")
        elif group and group.labels:
            table[name] = cells.map(lambda v, g=group: g.labels.get(to_text(v), v)).astype("str")
        else:
            table[name] = cells.astype("str")
    return pd.DataFrame(table).set_axis(frame.index.astype("str"))
