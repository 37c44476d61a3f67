"""Every candidate's row, for an independent auditor to work the tables out again."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from whyhire.model.holdout import held_out
from whyhire.reports.spreadsheet import to_csv
from whyhire.spec import Spec

if TYPE_CHECKING:
    from whyhire.model.model import Model

PIECE = 20_000


def export_rows(
    table: pd.DataFrame, spec: Spec, model: "Model | None" = None, header: bool = True
) -> Iterator[bytes]:
    """CSV in pieces. It holds protected attributes, and no contact details.

    A caller that reads the pool in parts passes `header=False` for all but the first.
    """
    roles = {"protected": spec.protected, "within": spec.context, "feature": spec.features}
    for start in range(0, max(len(table), 1), PIECE):
        rows = table.iloc[start : start + PIECE]
        columns = {"id": rows.index, "selected": rows.get(spec.outcome.column)}
        if model:
            scores = model.score(rows)
            columns |= {"score": scores, "recommended": scores >= model.threshold}
            if model.evaluation:
                columns["held_out"] = held_out(rows, model.spec)
        for role, names in roles.items():
            columns |= {f"{role}:{name}": rows[name] for name in names if name in rows}
        yield to_csv(pd.DataFrame(columns, rows.index), header and not start)
