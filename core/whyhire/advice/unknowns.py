"""What advice says besides its changes: which blanks to fill in, and why there is no change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Advice
from whyhire.advice.region import FeasibleRegion, rules_of
from whyhire.advice.verify import score_rows
from whyhire.advice.wording import word_provide
from whyhire.scoring.blanks import fill_blanks

Solver = Callable[[FeasibleRegion], list[Advice]]


def annotate(
    model: AdvisedModel, region: FeasibleRegion, advice: list[Advice], solve: Solver
) -> list[Advice]:
    """The advice with `provide` and `notes`. `solve` gives the least change for a region."""
    wanted, note = _to_provide(model, region, advice, solve), _why_no_change(model)
    annotated = []
    for row, item in enumerate(advice):
        update: dict[str, Any] = {}
        if row in wanted:
            names, alone = wanted[row]
            sentence = word_provide(list(map(model.spec.label, names)), bool(item.changes), alone)
            update = {"provide": names, "notes": (sentence,)}
            if not item.changes:
                update = {"provide": names, "sentences": (sentence,), "status": "needs_information"}
        elif note and item.status in ("none_exists", "not_found"):
            update = {"notes": (note,)}
        annotated.append(item.model_copy(update=update) if update else item)
    return annotated


def _to_provide(
    model: AdvisedModel, region: FeasibleRegion, advice: list[Advice], solve: Solver
) -> dict[int, tuple[tuple[str, ...], bool]]:
    """By row, the blank features whose values could pass, and whether they could alone.

    They are tried together with changes only where no change passes now.
    """
    features, inputs = model.spec.features, model.encoding.inputs
    askable = [
        item.feature in features and features[item.feature].about == "candidate" and not item.noise
        for item in inputs
    ]
    rejected = np.array([item.status != "already_recommended" for item in advice], bool)
    rows = np.flatnonzero(rejected & (region.blank & askable).any(axis=1))
    if not len(rows):
        return {}
    region = region.take(rows)
    best = fill_blanks(model, region.start, region.blank & askable)
    helps = region.blank & ~np.isnan(best) & (best != region.start)
    passes = score_rows(model, best) >= model.threshold
    stuck = ~passes & helps.any(axis=1) & [not advice[row].changes for row in rows]
    if stuck.any():
        low, high = (np.where(helps, best, bound) for bound in (region.low, region.high))
        filled = replace(region, start=best, low=low, high=high).take(stuck)
        passes[stuck] = [bool(item.changes) for item in solve(filled)]
    return {
        int(rows[at]): (tuple(inputs[c].feature for c in np.flatnonzero(helps[at])), not stuck[at])
        for at in np.flatnonzero(passes)
    }


def _why_no_change(model: AdvisedModel) -> str | None:
    if all(feature.change == "fixed" for feature in model.encoding.features.values()):
        return "No detail is marked as one that a candidate can change."
    rules = rules_of(model)
    if not (rules.fall + rules.rise).any():
        return "No detail that a candidate can change has a clear effect on the score."
    return None
