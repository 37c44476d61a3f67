"""Advice from CounteRGAN, RGD or CSGP: proposed on the networks, checked on the real model."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Advice
from whyhire.advice.region import FeasibleRegion, rules_of
from whyhire.advice.verify import to_advice
from whyhire.errors import ModelError
from whyhire.neural.moves import MoveBounds
from whyhire.neural.proposer import Proposer
from whyhire.neural.space import AMOUNT, Space
from whyhire.neural.weights import Advisers


class NeuralModel(AdvisedModel, Protocol):
    @property
    def advisers(self) -> Advisers | None: ...


def advise(model: NeuralModel, region: FeasibleRegion, method: str, durable: bool) -> list[Advice]:
    """One Advice a row. On CatBoost, exact search stands in for a proposal that fails."""
    _, advice = propose(model, region, method, durable)
    failed = np.flatnonzero([item.status == "not_found" for item in advice])
    if len(failed) and model.kind == "catboost" and model.trees.tabular:
        from whyhire.advice import exact

        for row, item in zip(
            failed, exact.advise(model, region.take(failed), durable), strict=True
        ):
            advice[row] = item.model_copy(update={"method": method, "repaired": bool(item.changes)})
    return advice


def propose(
    model: NeuralModel, region: FeasibleRegion, method: str, durable: bool
) -> tuple[np.ndarray, list[Advice]]:
    """The raw proposals (rows, inputs), and what the real model makes of them.

    Until that check, the real model gives only each row's present score.
    """
    proposer, margin = _proposer(model), advisers_of(model).margins[method]
    reach = move_bounds(model, proposer.space, region)
    before = model.classifier.log_odds(region.start.astype(np.float32))
    matrix, rows = region.start.copy(), np.flatnonzero(expit(before) < model.threshold)
    # As in exact search, a row that cannot reach the durable target aims at the threshold.
    for goal in goals(model, durable):
        rises = goal - before[rows]
        matrix[rows], gains = proposer.propose(method, reach.take(rows), rises, margin)
        rows = rows[gains < rises]
    return region.snap(matrix), to_advice(
        model, region, matrix, method, durable, before=expit(before)
    )


def advisers_of(model: NeuralModel) -> Advisers:
    if model.advisers is None:
        raise ModelError(
            "This model was trained without what countergan, rgd and csgp advice need. "
            "Set gan = true under [model] in the spec, or pass gan=True, and train again."
        )
    return model.advisers


def goals(model: NeuralModel, durable: bool) -> list[float]:
    """The log-odds to aim at, highest first."""
    target = model.durability.target if durable and model.durability else model.threshold
    return logit(sorted({target, model.threshold}, reverse=True)).tolist()


def move_bounds(model: NeuralModel, space: Space, region: FeasibleRegion) -> MoveBounds:
    rules, spec_rules = region.rules, rules_of(model)
    moving = spec_rules.fall + spec_rules.rise > 0
    movable = [
        moving[at] if code == AMOUNT else code in spec_rules.words.get(at, ())
        for at, code in zip(space.source.tolist(), space.code.tolist(), strict=True)
    ]
    return MoveBounds(
        start=region.start,
        low=region.low,
        high=region.high,
        free=region.free,
        step=rules.step,
        weight=rules.weight,
        owners=model.encoding.owners,
        most=rules.most,
        max_changes=rules.max_changes,
        movable=np.flatnonzero(movable),
    )


@lru_cache(maxsize=8)
def _proposer(model: NeuralModel) -> Proposer:
    return Proposer.load(vars(advisers_of(model)))
