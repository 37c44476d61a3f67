"""SHAP values for a batch of candidates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True, eq=False)
class Explanation:
    values: np.ndarray  # (rows, features), in log-odds
    base_value: float
    features: list[str]
    log_odds: np.ndarray  # (rows,), the model's own
    method: str
    exact: bool
    error: np.ndarray | None = None  # (rows, features), where the method estimates it

    @property
    def scores(self) -> np.ndarray:
        return expit(self.log_odds)
