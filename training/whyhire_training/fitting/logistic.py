"""Ridge logistic regression by Newton's method.

Unlike scikit-learn's, it gives the covariance that the tests of evidence need, and it can estimate
a penalty for each group of columns from the data (MacKay's evidence approximation).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from whyhire_training.fitting.design import Design

_TAIL = 0.002  # of the values at each end, which count as the last value before them
_STEPS = 25


@dataclass(frozen=True, eq=False)
class Scaling:
    """Clips each column's extremes, then centres and scales it. Shapes (columns,)."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray, is_category: np.ndarray) -> Self:
        """A category's indicators keep their scale, so that a rare value is shrunk the most."""
        ordered, cut = np.sort(columns, axis=0), int(_TAIL * len(columns))
        flat = ordered[cut] == ordered[-1 - cut]
        low = np.where(flat, ordered[0], ordered[cut]).astype(np.float64)
        high = np.where(flat, ordered[-1], ordered[-1 - cut]).astype(np.float64)
        clipped = np.clip(columns, low, high)
        spread = np.where(is_category | (low == high), 1.0, clipped.std(axis=0))
        return cls(low, high, clipped.mean(axis=0), spread)

    def apply(self, columns: np.ndarray) -> np.ndarray:
        return (np.clip(columns, self.low, self.high) - self.mean) / self.spread


@dataclass(frozen=True, eq=False)
class Logistic:
    intercept: float
    weights: np.ndarray
    covariance: np.ndarray  # of the weights

    def log_odds(self, scaled: np.ndarray) -> np.ndarray:
        return self.intercept + scaled @ self.weights


def scaled_sample(
    matrix: np.ndarray, labels: np.ndarray, design: Design
) -> tuple[Scaling, np.ndarray, np.ndarray]:
    """As many rows as a regression can afford: their scaling, scaled columns and labels."""
    rows = design.affordable(len(matrix))
    columns = design.build(matrix[rows])
    scaling = Scaling.fit(columns, design.codes >= 0)
    return scaling, scaling.apply(columns), labels[rows]


def fit_logistic(
    scaled: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
) -> Logistic:
    """Each weight has a normal prior: of variance 1, or estimated for each column's group."""
    x = np.column_stack([np.ones(len(scaled)), scaled])
    weights, penalty = np.zeros(x.shape[1]), np.ones(x.shape[1])
    weights[0], penalty[0] = logit((labels.sum() + 0.5) / (len(labels) + 1)), 1e-3
    for _ in range(_STEPS):
        chance = expit(x @ weights)
        weighted = x * np.sqrt(chance * (1 - chance))[:, None]
        covariance = np.linalg.inv(weighted.T @ weighted + np.diag(penalty))
        step = covariance @ (x.T @ (labels - chance) - penalty * weights)
        # A full step can overshoot where a rare value decides the outcome.
        longest = np.abs(x @ step).max()
        weights = weights + step * min(1, 8 / max(longest, 1e-9))
        if longest < 0.03:
            break
        if groups is not None:
            determined = np.bincount(groups, 1 - (penalty * covariance.diagonal())[1:])
            squares = np.bincount(groups, weights[1:] ** 2)
            penalty[1:] = np.clip(determined / (squares + 1e-9), 0.1, 1000)[groups]
    return Logistic(float(weights[0]), weights[1:], covariance[1:, 1:])
