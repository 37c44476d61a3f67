"""Exact advice: the proved-cheapest change that reaches a target score, or proof of none."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from whyhire.advice.bins import Bins, build_bins
from whyhire.advice.model import AdvisedModel
from whyhire.advice.problem import build_problem
from whyhire.advice.records import Advice
from whyhire.advice.region import FeasibleRegion, rules_of
from whyhire.advice.search import search
from whyhire.advice.verify import Proof, score_rows, to_advice
from whyhire.threads import in_chunks

NODES = 5000  # boxes that one search may open. A count, unlike a clock, gives repeatable answers.
_ROUNDING = 1e-9  # the search and CatBoost add the same leaves in different orders
_ROWS_A_THREAD = 256


class Target(NamedTuple):
    score: float
    goal: float  # the target in log-odds
    premium: float  # what reaching it is worth, in units of cost

    @classmethod
    def at(cls, target: float, premium: float = 0.0) -> "Target":
        return cls(target, math.log(target / (1 - target)) + _ROUNDING, premium)


def advise(
    model: AdvisedModel,
    region: FeasibleRegion,
    durable: bool = True,
    alternatives: int = 0,
    nodes: int = NODES,
) -> list[Advice]:
    """One Advice for each row of the region, durable where a durable score is in reach."""
    before = score_rows(model, region.start)
    rejected = np.flatnonzero(before < model.threshold)
    matrices, proof = cheapest(model, region, rejected, _aims(model, durable), alternatives, nodes)
    advice = to_advice(model, region, matrices[0], "exact", durable, proof, before)
    _add_least(model, region, advice, before, nodes)
    if not alternatives:
        return advice
    ranks, rows = np.nonzero(region.moved(matrices[1:]))
    unproved = Proof(proof.targets[rows], np.zeros(len(rows), bool), proof.lower_bounds[rows])
    proposals = matrices[1:][ranks, rows]
    others = to_advice(
        model, region.take(rows), proposals, "exact", durable, unproved, before[rows]
    )
    for row, other in zip(rows.tolist(), others, strict=True):
        if other.changes:
            more = (*advice[row].alternatives, other)
            advice[row] = advice[row].model_copy(update={"alternatives": more})
    return advice


def _add_least(
    model: AdvisedModel,
    region: FeasibleRegion,
    advice: list[Advice],
    before: np.ndarray,
    nodes: int,
) -> None:
    """Give advice that aims past the threshold the least change too, where that is smaller."""
    rows = np.flatnonzero([item.target > model.threshold for item in advice])
    if not len(rows):
        return
    region, bare = region.take(rows), [[Target.at(model.threshold)]]
    matrices, proof = cheapest(model, region, np.arange(len(rows)), bare, nodes=nodes)
    found = to_advice(model, region, matrices[0], "exact", False, proof, before[rows])
    for row, least in zip(rows.tolist(), found, strict=True):
        if least.cost is not None and least.cost < (advice[row].cost or 0) - _ROUNDING:
            advice[row] = advice[row].model_copy(update={"least": least})


def cheapest(
    model: AdvisedModel,
    region: FeasibleRegion,
    rows: np.ndarray,
    aims: Sequence[Sequence[Target]],
    alternatives: int = 0,
    nodes: int = NODES,
) -> tuple[np.ndarray, Proof]:
    """Search the given rows for the best aim in the first list of aims that each can reach.

    Returns proposals of shape (1 + alternatives, rows of the region, inputs). No alternative
    changes all the features of an earlier proposal. A row without an answer is left as it was.
    """
    bins, leaves, rules = _bins(model), model.trees.forest.leaves, region.rules
    size, owners = len(region.start), model.encoding.owners
    matrices = np.repeat(region.start[None], 1 + alternatives, axis=0)
    proof = Proof(np.zeros(size), np.zeros(size, bool), np.zeros(size))

    def work(part: slice) -> None:
        avoid = np.zeros((alternatives, len(rules.most)), bool)
        for row in rows[part].tolist():
            own = _on_offer(bins, region, row)
            problem = build_problem(
                own, leaves, region.start[row], region.low[row], region.high[row]
            )
            solve = partial(search, problem, leaves, rules.most, rules.max_changes, nodes)
            for choices in aims:
                aim, cost, bound = _choose(partial(solve, avoid[:0], matrices[0, row]), choices)
                if cost < math.inf:
                    break
            proof.targets[row], proof.lower_bounds[row] = aim.score, bound
            proof.complete[row] = cost == bound
            for rank in range(1, alternatives + 1):
                if cost < math.inf:
                    changed = region.free[row] & (matrices[rank - 1, row] != region.start[row])
                    avoid[rank - 1] = np.bincount(owners[changed], minlength=len(rules.most))
                    cost, _ = solve(avoid[:rank], matrices[rank, row], aim.goal, math.inf)

    in_chunks(work, len(rows), _ROWS_A_THREAD)
    return matrices, proof


def _on_offer(bins: Bins, region: FeasibleRegion, row: int) -> Bins:
    """The bins, with those of the categories that a row is not offered left empty."""
    if not region.offered:
        return bins
    first = bins.first.copy()
    for column, offered in region.offered.items():
        first[column, np.flatnonzero(~offered[row, : bins.counts[column]])] = np.inf
    return bins._replace(first=first)


def _choose(
    solve: Callable[[float, float], tuple[float, float]], aims: Sequence[Target]
) -> tuple[Target, float, float]:
    """Of aims that rise, the one whose cost less its premium is lowest, its cost and its bound."""
    best = aims[0]
    cost, bound = solve(best.goal, math.inf)
    floor = bound
    for aim in aims[1:]:
        ceiling = cost + aim.premium - best.premium
        # Once a search has run out of nodes, the harder ones above it would too.
        if cost == bound and floor < ceiling:
            higher, floor = solve(aim.goal, ceiling)
            if higher < math.inf:
                best, cost, bound = aim, higher, floor
            elif floor < ceiling:
                break
    return best, cost, bound


def _aims(model: AdvisedModel, durable: bool) -> list[list[Target]]:
    bare, durability = [Target.at(model.threshold)], model.durability
    if not (durable and durability):
        return [bare]
    lowest = max(durability.target, model.threshold)
    rungs = [rung for rung in durability.rungs if rung.score >= lowest]
    aims = [Target.at(rung.score, rung.survival * durability.worth) for rung in rungs]
    return [aims or [Target.at(lowest)], bare]


@lru_cache(maxsize=8)
def _bins(model: AdvisedModel) -> Bins:
    return build_bins(model.trees.forest, rules_of(model))
