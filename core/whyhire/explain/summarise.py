"""Reducing the training rows to a background that holds no candidate's profile.

The rows are ranked by score and cut into bands, and each band gets one stand-in row. Each input of
a stand-in comes from a different draw of the band's members, and is then replaced, rank for rank,
by the population's evenly spaced quantiles. That matches each input's distribution far better than
a sample does, and drops the extremes that could point to one person. Mixing breaks the links
between inputs, so stand-ins then trade values until each scores as its band does.
"""

from collections.abc import Callable

import numpy as np

from whyhire.scoring.background import Background
from whyhire.scoring.encoding import MIN_SHARED, Encoding
from whyhire.scoring.scorer import Classifier
from whyhire.scoring.trees import Trees

STAND_INS = 100
_TRADES = 500


def summarise(
    classifier: Classifier, encoding: Encoding, matrix: np.ndarray, seed: int
) -> Background:
    random = np.random.default_rng(seed)
    if isinstance(classifier, Trees) and classifier.tabular:
        forest = classifier.forest
        rows = _stand_ins(matrix, forest.log_odds, random)
        return Background(rows=rows, leaf_counts=forest.count_leaves(matrix))
    return Background(rows=_stand_ins(matrix, classifier.log_odds, random))


def _stand_ins(
    matrix: np.ndarray, score: Callable[[np.ndarray], np.ndarray], random: np.random.Generator
) -> np.ndarray:
    count = max(1, min(STAND_INS, len(matrix) // (2 * MIN_SHARED)))
    log_odds = score(matrix)
    ranked = np.argsort(log_odds, kind="stable")
    edges = np.linspace(0, len(matrix), count + 1).astype(int)
    middles = (edges[:-1] + edges[1:]) // 2
    rows = np.empty((count, matrix.shape[1]), np.float32)
    for position, column in enumerate(matrix.T):
        drawn = column[ranked[random.integers(edges[:-1], edges[1:])]]
        rows[np.lexsort((random.random(count), drawn)), position] = np.sort(column)[middles]

    targets = np.add.reduceat(log_odds[ranked], edges[:-1]) / np.diff(edges)
    misses = (score(rows) - targets) ** 2
    for _ in range(_TRADES):
        order, partners = random.permutation(count), np.empty(count, int)
        partners[order] = order[::-1]
        traded, position = rows.copy(), int(random.integers(rows.shape[1]))
        traded[:, position] = rows[partners, position]
        gain = misses - (after := (score(traded) - targets) ** 2)
        better = gain + gain[partners] > 0
        rows[better], misses[better] = traded[better], after[better]
    return rows
