"""Advice from CounteRGAN, RGD or CSGP: proposed on the networks, checked on the real model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from whyhire.advice.records import Advice, Limit
from whyhire.advice.room import Room, rules_of
from whyhire.advice.verify import to_advice
from whyhire.errors import ModelError
from whyhire.model.encoding import Table
from whyhire.neural.moves import Reach
from whyhire.neural.proposer import Proposer
from whyhire.neural.space import AMOUNT, Space
from whyhire.neural.weights import Advisers

if TYPE_CHECKING:
    from whyhire.model.model import Model


def advise(
    model: "Model", table: Table, method: str, durable: bool, limits: Mapping[str, Limit]
) -> list[Advice]:
    """One Advice a row. On CatBoost, exact search stands in for a proposal that fails."""
    room = Room.measure(model, table, limits)
    _, advice = propose(model, room, method, durable)
    failed = np.flatnonzero([item.status == "not_found" for item in advice])
    if len(failed) and model.kind == "catboost" and model.trees.tabular:
        from whyhire.advice import exact

        for row, item in zip(failed, exact.advise(model, room.take(failed), durable), strict=True):
            advice[row] = item.model_copy(update={"method": method, "repaired": bool(item.changes)})
    return advice


def propose(
    model: "Model", room: Room, method: str, durable: bool
) -> tuple[np.ndarray, list[Advice]]:
    """The raw proposals (rows, inputs), and what the real model makes of them.

    Until that check, the real model gives only each row's present score.
    """
    proposer, margin = _proposer(model), advisers_of(model).margins[method]
    reach = reach_of(model, proposer.space, room)
    before = model.classifier.log_odds(room.start.astype(np.float32))
    matrix, rows = room.start.copy(), np.flatnonzero(expit(before) < model.threshold)
    # As in exact search, a row that cannot reach the durable target aims at the threshold.
    for goal in goals(model, durable):
        rises = goal - before[rows]
        matrix[rows], gains = proposer.propose(method, reach.take(rows), rises, margin)
        rows = rows[gains < rises]
    return room.snap(matrix), to_advice(model, room, matrix, method, durable, before=expit(before))


def advisers_of(model: "Model") -> Advisers:
    if model.advisers is None:
        raise ModelError(
            "This model was trained without what countergan, rgd and csgp advice need. "
            "Set gan = true under [model] in the spec, or pass gan=True, and train again."
        )
    return model.advisers


def goals(model: "Model", durable: bool) -> list[float]:
    """The log-odds to aim at, highest first."""
    target = model.durability.target if durable and model.durability else model.threshold
    return logit(sorted({target, model.threshold}, reverse=True)).tolist()


def reach_of(model: "Model", space: Space, room: Room) -> Reach:
    rules, spec_rules = room.rules, rules_of(model)
    moving = spec_rules.fall + spec_rules.rise > 0
    movable = [
        moving[at] if code == AMOUNT else code in rules.words.get(at, ())
        for at, code in zip(space.source.tolist(), space.code.tolist(), strict=True)
    ]
    return Reach(
        start=room.start,
        low=room.low,
        high=room.high,
        free=room.free,
        step=rules.step,
        weight=rules.weight,
        owners=model.encoding.owners,
        most=rules.most,
        max_changes=rules.max_changes,
        movable=np.flatnonzero(movable),
    )


@lru_cache(maxsize=8)
def _proposer(model: "Model") -> Proposer:
    return Proposer.load(vars(advisers_of(model)))
