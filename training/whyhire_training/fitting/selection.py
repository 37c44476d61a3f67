"""Choosing a recipe by cross-validation on the training rows. The held-out rows play no part.

Each fold fits every candidate that is still in the race, and reads off its losses at every size.
A candidate that is clearly behind sits out the later folds.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool
from scipy.special import logit

from whyhire.model.recipe import LinearPart, Recipe
from whyhire.scoring.encoding import Encoding
from whyhire.spec import ModelSettings
from whyhire_training.fitting.boosting import TRIAL_BORDERS, boost, rate_for
from whyhire_training.fitting.design import Design
from whyhire_training.fitting.evidence import Evidence
from whyhire_training.fitting.linear import LinearModel

# The simplest is first. Deeper trees would have no room to average out every blank.
SHAPES: tuple[tuple[LinearPart, int], ...] = (("start", 2), ("start", 4), ("none", 4))
SIZES = np.array([0, 5, 10, 15, 20, 30, 40, 55, 70, 90, 115, 145, 180, 220, 260, 300])
LEARNING_RATE = 0.2
FOLDS = 4
_PATIENCE = 12
_ENOUGH_VALIDATED = 2400  # rows, after which no more folds are fitted
_MOST_ROWS = 50_000
_WORTHWHILE = 0.002  # the share of log loss that a less simple recipe must save
_CLEARLY = 1.5  # standard errors
_HEDGE = 0.002  # in favour of the average, which suffers least if validation has misled


def choose_recipe(
    matrix: np.ndarray,
    labels: np.ndarray,
    encoding: Encoding,
    evidence: Evidence,
    settings: ModelSettings,
    seed: int,
) -> Recipe:
    """The recipe with the lowest log loss, among those that the spec's `[model]` allows."""
    racing = _candidates(evidence, settings)
    if len(racing) == 1:
        return racing[0]
    rows = slice(None, None, -(-len(matrix) // _MOST_ROWS))
    matrix, labels = matrix[rows], labels[rows]
    design = Design.fit(matrix, encoding).keeping(racing[0].inputs, racing[0].blanks)
    sizes = np.array([settings.iterations]) if settings.iterations else SIZES
    losses: dict[Recipe, np.ndarray] = {}  # (validated rows, sizes)
    for aside in _folds(matrix, labels, seed) if len(design.inputs) else ():
        signs = np.where(labels[aside], -1, 1)[:, None]
        for recipe, log_odds in _validate(matrix, labels, aside, design, racing, sizes, seed):
            earlier = losses.get(recipe, np.empty((0, len(sizes))))
            losses[recipe] = np.vstack([earlier, np.logaddexp(0, signs * log_odds)])
        losses = _still_racing(losses)
        racing = [recipe for recipe in racing if {recipe, _averaged(recipe)} & losses.keys()]
    best, least = racing[0], np.inf
    for recipe, by_row in losses.items():
        means = by_row.mean(axis=0) * (1 - _HEDGE * (recipe.linear == "average"))
        alone = [0] if recipe.linear == "start" else []
        for at in (*alone, means.argmin()):
            if means[at] < least * (1 - _WORTHWHILE):
                best, least = recipe.model_copy(update={"iterations": int(sizes[at])}), means[at]
    return best


def _candidates(evidence: Evidence, settings: ModelSettings) -> list[Recipe]:
    """A spec that sets the number of trees gets that many, all fitted by CatBoost."""
    shapes, rate = SHAPES, LEARNING_RATE
    if settings.iterations:
        shapes, rate = (("none", 2), ("none", 4)), rate_for(settings.iterations)
    recipes = (
        Recipe(
            linear=linear,
            depth=settings.depth or depth,
            iterations=settings.iterations or SIZES[-1],
            learning_rate=rate,
            inputs=tuple(sorted((*evidence.clear, *evidence.weak))),
            blanks=evidence.blanks,
        )
        for linear, depth in shapes
    )
    return list(dict.fromkeys(recipes))


def _averaged(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"linear": "average"}) if recipe.linear == "none" else recipe


def _folds(matrix: np.ndarray, labels: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Masks of rows to validate on. Copies of a row stay together, or memorising would pay."""
    copies = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False))[0]
    folds = np.random.default_rng([seed, 2]).permutation(copies.max() + 1)[copies] % FOLDS
    validated = 0
    for fold in range(FOLDS):
        aside = folds == fold
        if validated < _ENOUGH_VALIDATED and aside.any() and len(np.unique(labels[~aside])) == 2:
            validated += aside.sum()
            yield aside


def _validate(
    matrix: np.ndarray,
    labels: np.ndarray,
    aside: np.ndarray,
    design: Design,
    recipes: list[Recipe],
    sizes: np.ndarray,
    seed: int,
) -> Iterator[tuple[Recipe, np.ndarray]]:
    """Each recipe's log-odds for the rows set aside. Shape (rows, sizes)."""
    free_size, columns = len(sizes) > 1, design.build(matrix)
    flat = np.full(len(labels), logit(labels[~aside].mean()))
    line = LinearModel.fit(matrix[~aside], labels[~aside], design).log_odds(matrix)
    for recipe in recipes:
        baseline = line if recipe.linear == "start" else flat
        fitted, validated = (
            Pool(columns[side], labels[side].astype(np.int8), baseline=baseline[side])
            for side in (~aside, aside)
        )
        stopping = {"eval_set": validated, "early_stopping_rounds": _PATIENCE} if free_size else {}
        catboost = boost(
            fitted, design, recipe, seed, TRIAL_BORDERS, use_best_model=False, **stopping
        )
        log_odds = baseline[aside, None] + _staged(catboost, validated, sizes)
        yield recipe, log_odds
        if recipe.linear == "none" and free_size:
            yield _averaged(recipe), (log_odds + line[aside, None]) / 2


def _staged(catboost: CatBoostClassifier, rows: Pool, sizes: np.ndarray) -> np.ndarray:
    """The sum of the first so many trees, or of all if it stopped sooner. Shape (rows, sizes)."""
    counts = catboost.get_tree_leaf_counts().astype(np.intp)
    leaves = catboost.calc_leaf_indexes(rows, thread_count=1) + (counts.cumsum() - counts)
    sums = np.pad(catboost.get_leaf_values()[leaves].cumsum(axis=1), ((0, 0), (1, 0)))
    return sums[:, np.minimum(sizes, len(counts))]


def _still_racing(losses: dict[Recipe, np.ndarray]) -> dict[Recipe, np.ndarray]:
    """Those that ran in every fold and are not clearly behind, each at its best size."""
    rows = max(map(len, losses.values()))
    best = {r: own[:, own.mean(axis=0).argmin()] for r, own in losses.items() if len(own) == rows}
    leader = min(best.values(), key=np.mean)
    gaps = {recipe: own - leader for recipe, own in best.items()}
    return {
        r: losses[r] for r, gap in gaps.items() if gap.sum() <= _CLEARLY * gap.std() * rows**0.5
    }
