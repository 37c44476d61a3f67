"""Finding a column that gives the outcome away."""

import pandas as pd

from whyhire.errors import TrainingError
from whyhire.spec import Spec


def refuse_leaks(table: pd.DataFrame, spec: Spec) -> None:
    outcome = table[spec.outcome.column]
    for name in spec.features:
        if (table[name].isna() == outcome).mean() in (0, 1):
            raise TrainingError(f"{name!r} gives the outcome away. Remove it from [features].")
