"""Reducing the training rows to a background that holds no candidate's profile.

The rows are ranked by score and cut into bands. Each band gives one stand-in row, whose features
come from members drawn independently, which keeps what the features have in common with the score.
Each feature's drawn values are then replaced, rank for rank, by the population's evenly spaced
quantiles. That matches its distribution far better than a sample does, and drops the extremes
that could point to one person.
"""

from typing import TYPE_CHECKING

import numpy as np

from whyhire.explain.background import Background
from whyhire.model.encoding import MIN_SHARED, Encoding
from whyhire.model.trees import Trees

if TYPE_CHECKING:
    from whyhire.model.model import Classifier

STAND_INS = 100


def summarise(
    classifier: "Classifier", encoding: Encoding, matrix: np.ndarray, seed: int
) -> Background:
    rows = _stand_ins(matrix, classifier.log_odds(matrix), encoding, np.random.default_rng(seed))
    counts = classifier.forest.count_leaves(matrix) if isinstance(classifier, Trees) else None
    return Background(rows=rows, leaf_counts=counts)


def _stand_ins(
    matrix: np.ndarray, log_odds: np.ndarray, encoding: Encoding, random: np.random.Generator
) -> np.ndarray:
    count = max(1, min(STAND_INS, len(matrix) // (2 * MIN_SHARED)))
    ranked = np.argsort(log_odds, kind="stable")
    edges = np.linspace(0, len(matrix), count + 1).astype(int)
    middles = (edges[:-1] + edges[1:]) // 2
    rows = np.empty((count, len(encoding.inputs)), np.float32)
    for position, column in enumerate(matrix.T):
        drawn = column[ranked[random.integers(edges[:-1], edges[1:])]]
        rows[np.lexsort((random.random(count), drawn)), position] = np.sort(column)[middles]
    return rows
