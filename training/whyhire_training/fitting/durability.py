"""How far past the threshold advice must aim to outlast retraining.

Models refitted on halves of the training rows stand in for the next retraining, since a half varies
as much as a bootstrap sample does. Past candidates are advised for a ladder of target scores, the
rungs, and the refits give each answer's chance of survival. A rung costs one candidate little and
another a lot, so one margin for all wastes effort. Instead each candidate climbs while the survival
gained is worth its cost, and that one rate is calibrated here.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from whyhire.advice.cheapest import Answers, cheapest, raise_to
from whyhire.advice.records import LIKELY, Durability, Rung
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.survival import Refits
from whyhire.errors import TrainingError
from whyhire.model.model import Model
from whyhire_training.fitting.boosting import fit_forest, recipe_of
from whyhire_training.fitting.split import Split
from whyhire_training.fitting.threshold import choose_threshold

# The rate rises while overall survival is under one of these, at no more than its cost ratio.
BUDGETS = ((0.95, 1.33), (0.8, 2.0))

_HEIGHTS = np.r_[2:11, 12, 14, 17] / 5  # in the refits' typical disagreement
_PAIRS = (2, 3)  # fewest and most: large tables are slower to refit, and their refits agree more
_REFIT_CELLS = 200_000  # in all the pairs together, as far as the fewest allows
_REFIT_ROWS = 20_000  # in a pair. Refits on part of a table disagree more, which is the safe side.
_CANDIDATES = (12, 300)
_SEARCH_WORK = 10_000  # candidates times the square of their changeable inputs
_NODES = 100
_SURE = 20.0  # log-odds beyond which a score would round to 1


def calibrate(model: Model, rows: Split, seed: int) -> Durability | None:
    """The model's refits, rungs and rate, or None if no past candidate has advice to measure."""
    random = np.random.default_rng([seed, 1])
    region, least = _candidates(model, rows, random)
    if not len(region.start) or (refits := _refit(model, rows, random)) is None:
        return None
    bar, margins = logit(model.threshold), refits.margins(least.matrix)
    refits = replace(refits, variance=float(margins.var(axis=0, ddof=1).mean()))
    disagreement = np.sqrt(np.mean((margins - model.log_odds(least.matrix) + bar) ** 2))

    ladder = [least]
    for score in np.unique(expit(np.minimum(bar + disagreement * _HEIGHTS, _SURE))).tolist():
        if not (answers := raise_to(model, region, ladder[-1], score, _NODES)).found.any():
            break
        ladder.append(answers)
    reached = np.array([answers.found for answers in ladder])
    chances = np.array([refits.survival(model, answers.matrix) for answers in ladder])
    means = np.maximum.accumulate(chances.mean(axis=1, where=reached))
    rungs = [
        Rung(score=answers.targets[0], survival=mean)
        for answers, mean in zip(ladder, means, strict=True)
    ]
    first = min(int(means.searchsorted(LIKELY)), len(rungs) - 1)
    costs = np.array([answers.costs for answers in ladder])
    # Whoever cannot reach the lowest durable rung gets the least change.
    costs[:first, reached[first]] = costs[1:first, ~reached[first]] = np.inf
    worth, survival, cost_ratio = _rate(costs, chances, least.costs.mean())
    return Durability(
        target=rungs[first].score,
        survival=survival,
        cost_ratio=cost_ratio,
        rungs=tuple(rungs),
        worth=worth,
        refits=refits.to_bytes(),
    )


def _candidates(
    model: Model, rows: Split, random: np.random.Generator
) -> tuple[FeasibleRegion, Answers]:
    """A sample of the rejected candidates who have an answer, and their least changes."""
    table = pd.concat([rows.train, rows.test])
    region = FeasibleRegion.measure(model, table.iloc[random.permutation(len(table))[:5000]])
    rejected = expit(model.log_odds(region.start)) < model.threshold
    region = region.take(rejected & region.free.any(axis=1))
    inputs = region.free.sum() / max(1, len(region.free))
    count = np.clip(int(_SEARCH_WORK / max(1, inputs) ** 2), *_CANDIDATES)
    region = region.take(np.arange(len(region.start))[:count])
    least = cheapest(model, region, model.threshold, _NODES)
    return region.take(least.found), least.take(least.found)


def _refit(model: Model, rows: Split, random: np.random.Generator) -> Refits | None:
    matrix, forests, bars = model.encoding.matrix(rows.train), [], []
    cells = min(len(matrix), _REFIT_ROWS) * matrix.shape[1]
    for _ in range(np.clip(_REFIT_CELLS // cells, *_PAIRS)):
        for half in np.array_split(random.permutation(len(matrix))[:_REFIT_ROWS], 2):
            labels, seed = rows.train_labels[half], int(random.integers(2**31))
            with suppress(TrainingError):  # half of a small table can lack a whole class
                forest = fit_forest(matrix[half], labels, model.encoding, recipe_of(model), seed)
                scores = expit(forest.log_odds(matrix[half]))
                bars.append(logit(choose_threshold(model.spec, scores, labels)))
                forests.append(forest)
    return Refits(forests, np.array(bars)) if len(forests) > 1 else None


def _rate(costs: np.ndarray, chances: np.ndarray, least: float) -> tuple[float, float, float]:
    """What survival is worth within the budgets, and the survival and cost ratio that follow.

    `costs` and `chances` have shape (rungs, candidates), and a rung that a candidate cannot take
    has an infinite cost. `least` is the mean cost of the least changes.
    """
    everyone = np.arange(costs.shape[1])
    chosen = None
    for worth in (0.0, *least * np.geomspace(0.01, 100, 400)):
        picks = (costs - worth * chances).argmin(axis=0)
        survival, ratio = chances[picks, everyone].mean(), costs[picks, everyone].mean() / least
        if chosen and not any(chosen[1] < enough and ratio <= most for enough, most in BUDGETS):
            break
        chosen = (float(worth), float(survival), float(ratio))
    assert chosen is not None
    return chosen
