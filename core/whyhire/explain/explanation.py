"""SHAP values for a batch of candidates."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whyhire.explain.reasons import ReasonGuide, Reasons, reasons

if TYPE_CHECKING:
    import shap

    from whyhire.scoring.cells import Table
    from whyhire.scoring.scorer import Scorer


class Attribution(NamedTuple):
    """What a method computes. See `Explanation` for the fields."""

    values: np.ndarray
    base_value: float
    log_odds: np.ndarray
    exact: bool
    error: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Explanation:
    values: np.ndarray  # (rows, features), in log-odds
    base_value: float
    log_odds: np.ndarray  # (rows,), the model's own
    exact: bool
    error: np.ndarray | None  # (rows, features): standard errors, where the method estimates them
    method: str
    model: "Scorer" = field(repr=False)
    table: "Table" = field(repr=False)

    @property
    def features(self) -> list[str]:
        return list(self.model.encoding.features)

    @property
    def scores(self) -> np.ndarray:
        from scipy.special import expit

        return expit(self.log_odds)

    @cached_property
    def _guide(self) -> ReasonGuide:
        return import_module("whyhire.explain.tags").reason_guide(self.model)

    def reasons(self, row: int) -> Reasons:
        """The row at this position, in score points and sentences."""
        values = self.model.encoding.read(self.table).row(row)
        contributions = dict(zip(self.features, self.values[row].tolist(), strict=True))
        return reasons(self.model.spec, values, contributions, self.base_value, guide=self._guide)

    def to_shap(self) -> "shap.Explanation":
        """The values as the shap library's plots take them, under the spec's labels."""
        convert = import_module("whyhire.explain.to_shap").to_shap
        return convert(self.model, self.table, self.values, self.base_value, self.error)
