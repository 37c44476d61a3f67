"""Exact advice: the proved-cheapest change that reaches a target score, or proof of none."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from whyhire.advice.ladders import Ladders, build_ladders
from whyhire.advice.problem import pose
from whyhire.advice.records import Advice
from whyhire.advice.room import Room, rules_of
from whyhire.advice.search import search
from whyhire.advice.verify import Proof, score_rows, to_advice
from whyhire.model.threads import in_chunks

if TYPE_CHECKING:
    from whyhire.model.model import Model

NODES = 5000  # boxes that one search may open. A count, unlike a clock, gives repeatable answers.
_ROUNDING = 1e-9  # the search and CatBoost add the same leaves in different orders
_ROWS_A_THREAD = 256


def advise(
    model: "Model", room: Room, durable: bool = True, alternatives: int = 0, nodes: int = NODES
) -> list[Advice]:
    """One Advice for each row of the room, aimed at the durable target where that is in reach."""
    targets = [model.threshold]
    if durable and model.durability and model.durability.target > model.threshold:
        targets.insert(0, model.durability.target)
    before = score_rows(model, room.start)
    rejected = np.flatnonzero(before < model.threshold)
    matrices, proof = cheapest(model, room, rejected, targets, alternatives, nodes)
    advice = to_advice(model, room, matrices[0], "exact", durable, proof, before)
    if not alternatives:
        return advice
    ranks, rows = np.nonzero(room.changed(matrices[1:]).any(axis=2))
    unproved = Proof(proof.targets[rows], np.zeros(len(rows), bool), proof.lower_bounds[rows])
    proposals = matrices[1:][ranks, rows]
    others = to_advice(model, room.take(rows), proposals, "exact", durable, unproved, before[rows])
    for row, other in zip(rows.tolist(), others, strict=True):
        if other.changes:
            more = (*advice[row].alternatives, other)
            advice[row] = advice[row].model_copy(update={"alternatives": more})
    return advice


def cheapest(
    model: "Model",
    room: Room,
    rows: np.ndarray,
    targets: Sequence[float],
    alternatives: int = 0,
    nodes: int = NODES,
) -> tuple[np.ndarray, Proof]:
    """Search the given rows for the first of the target scores that each can reach.

    Returns proposals of shape (1 + alternatives, rows of the room, inputs). No alternative changes
    all the features of an earlier proposal. A row without an answer is left as it was.
    """
    ladders, leaves, rules = _ladders(model), model.trees.forest.leaves, room.rules
    size, owners = len(room.start), model.encoding.owners
    matrices = np.repeat(room.start[None], 1 + alternatives, axis=0)
    proof = Proof(np.zeros(size), np.zeros(size, bool), np.zeros(size))
    goals = [(target, float(logit(target)) + _ROUNDING) for target in targets]
    limits = (leaves, rules.most, rules.max_changes, nodes)

    def work(part: slice) -> None:
        avoid = np.zeros((alternatives, len(rules.most)), bool)
        for row in rows[part].tolist():
            problem = pose(ladders, leaves, room.start[row], room.low[row], room.high[row])
            for target, goal in goals:
                cost, bound = search(problem, *limits, avoid[:0], goal, matrices[0, row])
                proof.targets[row] = target
                if cost < math.inf:
                    break
            proof.complete[row], proof.lower_bounds[row] = cost == bound, bound
            for rank in range(1, alternatives + 1):
                if cost < math.inf:
                    changed = room.free[row] & (matrices[rank - 1, row] != room.start[row])
                    avoid[rank - 1] = np.bincount(owners[changed], minlength=len(rules.most))
                    cost, _ = search(problem, *limits, avoid[:rank], goal, matrices[rank, row])

    in_chunks(work, len(rows), _ROWS_A_THREAD)
    return matrices, proof


@lru_cache(maxsize=8)
def _ladders(model: "Model") -> Ladders:
    return build_ladders(model.trees.forest, rules_of(model))
