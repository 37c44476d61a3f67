"""Running the exact search over many rows."""

import math
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Self

import numpy as np

from whyhire.advice.bins import Bins, build_bins
from whyhire.advice.model import AdvisedModel
from whyhire.advice.problem import build_problem
from whyhire.advice.region import FeasibleRegion, rules_of
from whyhire.advice.search import search
from whyhire.advice.verify import Proof
from whyhire.threads import in_chunks

NODES = 5000  # boxes that one search may open. A count, unlike a clock, gives repeatable answers.
ROUNDING = 1e-9  # the search and CatBoost add the same leaves in different orders
_ROWS_A_THREAD = 256


@dataclass(frozen=True, eq=False)
class Answers:
    """What searches found, with a row for each of a region's."""

    matrix: np.ndarray  # (rows, inputs); a row without an answer is as it was
    targets: np.ndarray  # the scores aimed at
    costs: np.ndarray  # infinite without an answer
    bounds: np.ndarray  # nothing cheaper reaches the target

    @property
    def found(self) -> np.ndarray:
        return np.isfinite(self.costs)

    @property
    def proof(self) -> Proof:
        return Proof(self.targets, self.costs == self.bounds, self.bounds)

    def take(self, rows: np.ndarray) -> Self:
        """A copy of some rows, given by position or as a mask."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def put(self, rows: np.ndarray, others: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(others, field.name)


def cheapest(
    model: AdvisedModel,
    region: FeasibleRegion,
    targets: np.ndarray | float,
    nodes: int = NODES,
    ceilings: np.ndarray | float = math.inf,
    avoid: np.ndarray | None = None,
) -> Answers:
    """Each row's cheapest way to its target score, for less than its ceiling.

    `avoid` (rows, sets, features) marks sets of features that may not all change.
    """
    bins, leaves, rules = _bins(model), model.trees.forest.leaves, region.rules
    size = len(region.start)
    answers = Answers(region.start.copy(), np.full(size, targets), np.empty(size), np.empty(size))
    goals, limits = goal_of(answers.targets).tolist(), np.full(size, ceilings).tolist()
    sets = np.zeros((size, 0, len(rules.most)), bool) if avoid is None else avoid

    def work(part: slice) -> None:
        for row in range(part.start, part.stop):
            own = _on_offer(bins, region, row)
            problem = build_problem(
                own, leaves, region.start[row], region.low[row], region.high[row]
            )
            answers.costs[row], answers.bounds[row] = search(
                problem, leaves, rules.most, rules.max_changes, nodes,
                sets[row], answers.matrix[row], goals[row], limits[row],
            )  # fmt: skip

    in_chunks(work, size, _ROWS_A_THREAD)
    return answers


def raise_to(
    model: AdvisedModel,
    region: FeasibleRegion,
    answers: Answers,
    target: float,
    nodes: int,
    ceilings: np.ndarray | float = math.inf,
) -> Answers:
    """The cheapest answers for a higher target. One that reaches it already needs no search."""
    raised = answers.take(np.arange(len(answers.costs)))
    raised.targets[:] = target
    short = answers.found & (model.log_odds(answers.matrix) < goal_of(target))
    if short.any():
        limits = np.full(len(short), ceilings)[short]
        raised.put(short, cheapest(model, region.take(short), target, nodes, limits))
    return raised


def goal_of(scores: np.ndarray | float) -> np.ndarray:
    """The log-odds that a search must reach for a score."""
    return np.log(scores / (1 - scores)) + ROUNDING


def _on_offer(bins: Bins, region: FeasibleRegion, row: int) -> Bins:
    """The bins, with those of the categories that a row is not offered left empty."""
    if not region.offered:
        return bins
    first = bins.first.copy()
    for column, offered in region.offered.items():
        first[column, np.flatnonzero(~offered[row, : bins.counts[column]])] = np.inf
    return bins._replace(first=first)


@lru_cache(maxsize=8)
def _bins(model: AdvisedModel) -> Bins:
    return build_bins(model.trees.forest, rules_of(model))
