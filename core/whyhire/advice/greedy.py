"""Advice for trees that exact search cannot read: valid, and not proved cheapest.

Each round scores single moves on the model, and makes the cheapest one that passes or else the one
with the most gain for its cost. A row that runs out of moves starts again, taking the largest gain
whatever it costs. Each change is then cut back as far as still passes.
"""

import numpy as np

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Advice
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.verify import score_rows, to_advice

_POINTS = 9  # values tried for a number in one round
_ROUNDS = 40
_CELLS = 2**22  # in one matrix of trial rows


def advise(model: AdvisedModel, region: FeasibleRegion) -> list[Advice]:
    before, matrix = score_rows(model, region.start), region.start.copy()
    rows = np.flatnonzero((before < model.threshold) & region.free.any(axis=1))
    trials = _POINTS * region.free.any(axis=0).sum() + sum(map(len, region.rules.words.values()))
    size = max(1, _CELLS // max(1, trials * matrix.shape[1]))
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        matrix[part] = _search(model, region.take(part), before[part])
    return to_advice(model, region, matrix, "greedy", before=before)


def _search(model: AdvisedModel, region: FeasibleRegion, before: np.ndarray) -> np.ndarray:
    matrix, scores = region.start.copy(), before.copy()
    for thrifty in (True, False):
        rows = np.flatnonzero(scores < model.threshold)
        matrix[rows], scores[rows] = region.start[rows], before[rows]
        for _ in range(_ROUNDS):
            if not len(rows):
                break
            own = region.take(rows)
            moved, scores[rows] = _best_move(model, own, matrix[rows], scores[rows], thrifty)
            going = (own.free & (moved != matrix[rows])).any(axis=1)
            matrix[rows], rows = moved, rows[going]
    return matrix


def _best_move(
    model: AdvisedModel,
    region: FeasibleRegion,
    matrix: np.ndarray,
    scores: np.ndarray,
    thrifty: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row after its best single move, and its score. One that passes only gets cheaper."""
    trials = _single_moves(region, matrix, scores >= model.threshold)
    rows, count = np.arange(len(matrix)), trials.shape[1]
    repeated = region.take(np.repeat(rows, count))
    flat = repeated.snap(trials.reshape(-1, matrix.shape[1]))
    after = np.where(repeated.allows(flat), score_rows(model, flat), -1).reshape(-1, count)
    costs = repeated.cost(flat).reshape(-1, count)
    extra = np.maximum(costs - region.cost(matrix)[:, None], 1e-9) if thrifty else 1
    passes, gains = after >= model.threshold, (after - scores[:, None]) / extra
    cheapest = np.where(passes, costs, np.inf).argmin(axis=1)
    picks = np.where(passes.any(axis=1), cheapest, gains.argmax(axis=1))
    return flat.reshape(trials.shape)[rows, picks], after[rows, picks]


def _single_moves(region: FeasibleRegion, matrix: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Each row as it is, then with one input moved. Shape (rows, trials, inputs)."""
    trials = [matrix]
    for column in np.flatnonzero(region.free.any(axis=0)).tolist():
        start = region.start[:, column]
        if column in region.offered:
            values = [start, *region.rules.words[column]]
        else:
            low = np.where(passed, start, region.low[:, column])
            high = np.where(passed, matrix[:, column], region.high[:, column])
            values = list(np.linspace(low, high, _POINTS))
        for value in values:
            trials.append(matrix.copy())
            trials[-1][:, column] = value
    return np.stack(trials, axis=1)
