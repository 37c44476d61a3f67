"""Exact advice: the proved-cheapest change that reaches a target score, or proof of none."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from whyhire.advice.ladders import Ladders, build_ladders
from whyhire.advice.problem import pose
from whyhire.advice.records import Advice
from whyhire.advice.room import Room, rules_of
from whyhire.advice.search import search
from whyhire.advice.verify import Proof, to_advice

if TYPE_CHECKING:
    from whyhire.model.model import Model

NODES = 5000
# The search and CatBoost add the same leaves in different orders.
_ROUNDING = 1e-9


@lru_cache(maxsize=8)
def _ladders(model: "Model") -> Ladders:
    return build_ladders(model.trees.forest, rules_of(model))


def advise(model: "Model", room: Room, durable: bool = True, alternatives: int = 0) -> list[Advice]:
    targets = [model.threshold]
    if durable and model.durability and model.durability.target > model.threshold:
        targets.insert(0, model.durability.target)
    ladders, leaves, rules = _ladders(model), model.trees.forest.leaves, room.rules
    matrix = room.start.copy()
    proof = Proof(np.zeros(len(matrix)), np.zeros(len(matrix), bool), np.zeros(len(matrix)))
    avoid = np.zeros((0, len(rules.most)), bool)
    for row in np.flatnonzero(model.classifier.log_odds(matrix) < logit(model.threshold)):
        problem = pose(ladders, leaves, room.start[row], room.low[row], room.high[row])
        for target in targets:
            goal = logit(target) + _ROUNDING
            cost, bound, _ = search(
                problem, leaves, rules.most, rules.max_changes, avoid, goal, NODES, matrix[row]
            )
            if cost < np.inf:
                break
        proof.targets[row], proof.complete[row] = target, cost == bound
        proof.lower_bounds[row] = bound
    return to_advice(model, room, matrix, "exact", durable, proof)
