"""How far past the threshold advice must aim to outlast retraining.

Models refitted on bootstrap samples stand in for the next retraining. How far they mark the
cheapest advice down gives the score that each chance of survival needs: a ladder of rungs. A rung
costs one candidate little and another a lot, so one margin for all wastes effort. Instead each
candidate climbs while the survival gained is worth its cost, and that one rate is calibrated here.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from whyhire.advice.exact import Target, cheapest
from whyhire.advice.records import Durability, Rung
from whyhire.advice.region import FeasibleRegion
from whyhire.errors import TrainingError
from whyhire.model.model import Model
from whyhire.scoring.forest import Forest
from whyhire_training.fitting.boosting import fit_forest, recipe_of
from whyhire_training.fitting.split import Split
from whyhire_training.fitting.threshold import choose_threshold

SURVIVALS = np.array([0.8, 0.85, 0.9, 0.93, 0.96, 0.98])
# The rate rises while overall survival is under one of these, at no more than its cost ratio.
BUDGETS = ((0.95, 1.33), (0.8, 2.0))

_REFITS = (3, 8)  # fewest and most: large tables are slower to refit, and their refits agree more
_REFIT_CELLS = 600_000  # in all the refits together, as far as the fewest allows
_LEAST_ROWS = 1500  # a fit on fewer rows takes as long, since its time follows the inputs
_REFIT_ROWS = 50_000  # refits on part of a table disagree more, which errs on the safe side
_CANDIDATES = (60, 1000)
_INPUTS = 8000  # changeable inputs in all the candidates, which is what a search's time follows
_SCOUTS = 200
_NODES = 300
_SURE = 20.0  # log-odds beyond which a score would round to 1

Refit = tuple[Forest, float]  # with its threshold in log-odds


def calibrate(model: Model, rows: Split, seed: int) -> Durability | None:
    """The model's rungs and rate, or None if no past candidate has advice to measure."""
    random = np.random.default_rng([seed, 1])
    region, cheapest_rows = _candidates(model, rows, random)
    if not len(region.start) or not (refits := _refit(model, rows, random)):
        return None
    bar, forest = logit(model.threshold), model.trees.forest

    def margins(matrix: np.ndarray) -> np.ndarray:
        return np.array([refit.log_odds(matrix) - own for refit, own in refits])

    def drops(matrix: np.ndarray) -> np.ndarray:
        return forest.log_odds(matrix) - bar - margins(matrix)

    # Advice that aims higher is marked down further, so each rung is measured again at its height.
    bare_drops = drops(cheapest_rows)
    heights = np.quantile(bare_drops, SURVIVALS)
    scouts = region.take(np.arange(min(len(region.start), _SCOUTS)))
    for rung, height in enumerate(heights):
        matrix, reached = _search(model, scouts, _score(model, height))
        if reached.any():
            heights[rung] = np.quantile(drops(matrix[reached]), SURVIVALS[rung])
    scores = [_score(model, height) for height in np.maximum.accumulate(heights)]
    ladder = {model.threshold: min(np.mean(bare_drops <= 0), SURVIVALS[0])}
    ladder |= dict(zip(scores, SURVIVALS, strict=True))

    steps = [score for score in ladder if score >= scores[0]]
    found = [_search(model, region, score) for score in steps]
    matrices = [np.where(reached[:, None], matrix, cheapest_rows) for matrix, reached in found]
    worth, survival, cost_ratio = _rate(
        promised=np.array([ladder[score] for score in steps]),
        reached=np.array([reached for _, reached in found]),
        costs=np.array([region.cost(matrix) for matrix in matrices]),
        passes=np.array([(margins(matrix) >= 0).mean(axis=0) for matrix in matrices]),
        least=region.cost(cheapest_rows).mean(),
    )
    rungs = tuple(Rung(score=score, survival=share) for score, share in ladder.items())
    return Durability(
        target=scores[0], survival=survival, cost_ratio=cost_ratio, rungs=rungs, worth=worth
    )


def _score(model: Model, height: float) -> float:
    """The score that lies `height` above the threshold in log-odds, and never below it."""
    raised = float(expit(min(logit(model.threshold) + height, _SURE)))
    return max(raised, model.threshold) if height > 0 else model.threshold


def _search(model: Model, region: FeasibleRegion, score: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cheapest way to a score, and whether it has one."""
    rows = np.arange(len(region.start))
    matrix = cheapest(model, region, rows, [[Target.at(score)]], nodes=_NODES)[0][0]
    return matrix, region.moved(matrix)


def _candidates(
    model: Model, rows: Split, random: np.random.Generator
) -> tuple[FeasibleRegion, np.ndarray]:
    """A sample of the rejected candidates who have an answer, and their cheapest advice."""
    table = pd.concat([rows.train, rows.test])
    table = table.iloc[random.permutation(len(table))[: 20 * _CANDIDATES[1]]]
    region = FeasibleRegion.measure(
        model, table[model.score(table) < model.threshold].head(_CANDIDATES[1])
    )
    count = max(_CANDIDATES[0], _INPUTS // max(1, region.free.any(axis=0).sum()))
    region = region.take(np.flatnonzero(region.free.any(axis=1))[:count])
    matrix, reached = _search(model, region, model.threshold)
    return region.take(reached), matrix[reached]


def _refit(model: Model, rows: Split, random: np.random.Generator) -> list[Refit]:
    size = min(len(rows.train), _REFIT_ROWS)
    refits = []
    cells = max(size, _LEAST_ROWS) * len(model.encoding.inputs)
    for _ in range(np.clip(_REFIT_CELLS // cells, *_REFITS)):
        drawn = random.integers(len(rows.train), size=size)
        matrix, labels = model.encoding.matrix(rows.train.iloc[drawn]), rows.train_labels[drawn]
        seed = int(random.integers(2**31))
        with suppress(TrainingError):  # a small table can lose a whole class in the draw
            forest = fit_forest(matrix, labels, model.encoding, recipe_of(model), seed)
            own = choose_threshold(model.spec, expit(forest.log_odds(matrix)), labels)
            refits.append((forest, float(logit(own))))
    return refits


def _rate(
    promised: np.ndarray, reached: np.ndarray, costs: np.ndarray, passes: np.ndarray, least: float
) -> tuple[float, float, float]:
    """What survival is worth within the budgets, and the survival and cost ratio that follow.

    `reached`, `costs` and `passes` have shape (rungs, candidates), and hold the cheapest advice's
    figures where a rung is out of reach. `least` is the mean cost of the cheapest advice.
    """
    everyone = np.arange(costs.shape[1])
    chosen = None
    for worth in (0.0, *least * np.geomspace(0.01, 100, 400)):
        picks = np.where(reached, costs - worth * promised[:, None], np.inf).argmin(axis=0)
        survival, ratio = passes[picks, everyone].mean(), costs[picks, everyone].mean() / least
        if chosen and not any(chosen[1] < enough and ratio <= most for enough, most in BUDGETS):
            break
        chosen = (float(worth), float(survival), float(ratio))
    assert chosen is not None
    return chosen
