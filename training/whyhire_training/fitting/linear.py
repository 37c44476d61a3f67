"""A logistic regression written as trees, for boosting to start from or be averaged with.

Trees need many rows to find a straight line, and on a small pool they lose to a regression. A
number's line becomes a staircase. Each value of a category gets its own effect, shrunk by how rare
it is, which is this model's form of target encoding.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from whyhire_training.fitting.design import BLANK, VALUE, Design
from whyhire_training.fitting.ensemble import KNOWN, Split, Tree
from whyhire_training.fitting.logistic import Scaling, fit_logistic, scaled_sample

STAIR = 0.12  # in log-odds
MOST_STAIRS = 60
_SPLITS = 5  # in one tree
_PIECE = 50_000


@dataclass(frozen=True, eq=False)
class LinearModel:
    design: Design
    scaling: Scaling
    intercept: float
    weights: np.ndarray

    @classmethod
    def fit(cls, matrix: np.ndarray, labels: np.ndarray, design: Design) -> Self:
        """A column whose weight goes against its direction is left out."""
        scaling, scaled, labels = scaled_sample(matrix, labels, design)
        groups = np.where(design.codes >= 0, 2 + design.inputs, 0)
        free, weights = np.ones(len(groups), bool), np.zeros(len(groups))
        while True:
            fit = fit_logistic(scaled[:, free], labels, groups[free])
            weights[:], weights[free] = 0, fit.weights
            if not (wrong_way := weights * design.directions < 0).any():
                return cls(design, scaling, fit.intercept, weights)
            free &= ~wrong_way

    @classmethod
    def fit_plain(cls, matrix: np.ndarray, labels: np.ndarray, design: Design) -> Self:
        """With a fixed penalty and no directions, as a peer to compare with."""
        scaling, scaled, labels = scaled_sample(matrix, labels, design)
        fit = fit_logistic(scaled, labels)
        return cls(design, scaling, fit.intercept, fit.weights)

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        pieces = np.array_split(matrix, -(-len(matrix) // _PIECE))
        parts = [self.scaling.apply(self.design.build(rows)) @ self.weights for rows in pieces]
        return self.intercept + np.concatenate(parts)

    def to_trees(self, matrix: np.ndarray) -> tuple[list[Tree], float]:
        """Trees and a bias that follow the regression over the values in these rows."""
        design, scaling = self.design, self.scaling
        columns = design.build(matrix[design.affordable(len(matrix))])
        slopes = self.weights / scaling.spread
        bias, trees = self.intercept - slopes @ scaling.mean, []
        for position in np.unique(design.inputs[slopes != 0]).tolist():
            splits, rises = [], []
            for column in np.flatnonzero((slopes != 0) & (design.inputs == position)):
                code, slope = design.codes[column], slopes[column]
                if code == VALUE:
                    values = np.clip(columns[:, column], scaling.low[column], scaling.high[column])
                    borders, heights = _staircase(values, slope)
                    bias += heights[0]
                    splits += [Split(position, border) for border in borders.tolist()]
                    rises += np.diff(heights).tolist()
                elif code == BLANK:
                    trees.append(Tree([Split(position, KNOWN)], np.array([slope, 0])))
                else:
                    splits.append(Split(position, code))
                    rises.append(slope)
            for first in range(0, len(splits), _SPLITS):
                part = slice(first, first + _SPLITS)
                trees.append(Tree(splits[part], _bits(len(splits[part])) @ rises[part]))
        return trees, float(bias)


def _staircase(values: np.ndarray, slope: float) -> tuple[np.ndarray, np.ndarray]:
    """Borders between values that occur, and the line's mean height on each stair."""
    distinct, counts = np.unique(values, return_counts=True)
    span = distinct[-1] - distinct[0]
    count = np.clip(round(abs(slope) * span / STAIR), 4, MOST_STAIRS)
    stairs = np.rint((distinct - distinct[0]) / (span or 1) * count)
    firsts = np.flatnonzero(np.diff(stairs, prepend=-1))
    below, above = distinct[firsts[1:] - 1], distinct[firsts[1:]]
    middles = ((below + above) / 2).astype(np.float32)
    means = np.add.reduceat(distinct * counts, firsts) / np.add.reduceat(counts, firsts)
    return np.where(middles < above, middles, below), slope * means


@cache
def _bits(depth: int) -> np.ndarray:
    """Each leaf's answer at each level. Shape (leaves, depth)."""
    return np.arange(2**depth)[:, None] >> np.arange(depth) & 1
