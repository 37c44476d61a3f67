"""Fitting CatBoost by a recipe."""

import numpy as np
from catboost import CatBoostClassifier, CatBoostError, Pool
from scipy.special import logit

from whyhire.errors import TrainingError
from whyhire.model.model import Model
from whyhire.model.recipe import Recipe
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.forest import Forest, describe
from whyhire.threads import thread_count
from whyhire_training.fitting.blanks import average_blanks
from whyhire_training.fitting.design import BLANK, VALUE, Design
from whyhire_training.fitting.ensemble import KNOWN, Ensemble, Split, Tree
from whyhire_training.fitting.linear import LinearModel

# A monotone fit's time follows columns times borders, so only the model that is kept gets many.
TRIAL_BORDERS, REFIT_BORDERS, BORDERS = 32, 64, 128
_WIDE = 100
_CELLS_A_THREAD = 100_000  # on fewer, a second thread only waits


def recipe_of(model: Model) -> Recipe:
    """The recipe for refits of a CatBoost model. One that records none gets trees of its size."""
    if model.recipe:
        return model.recipe
    trees = model.catboost.tree_count_
    return Recipe(
        linear="none",
        depth=model.spec.model.depth or 6,
        iterations=trees,
        learning_rate=rate_for(trees),
        inputs=tuple(range(len(model.encoding.inputs))),
    )


def rate_for(iterations: int) -> float:
    """A learning rate at which so many trees about converge."""
    return min(0.3, 10 / iterations)


def fit_forest(
    matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, recipe: Recipe, seed: int
) -> Forest:
    """The trees as arrays, which is all that a refit needs."""
    return fit_ensemble(matrix, labels, encoding, recipe, seed, REFIT_BORDERS).to_forest()


def fit_ensemble(
    matrix: np.ndarray,
    labels: np.ndarray,
    encoding: Encoding,
    recipe: Recipe,
    seed: int,
    borders: int = BORDERS,
) -> Ensemble:
    if labels.all() or not labels.any():
        raise TrainingError("These rows all have the same outcome, and a model needs both.")
    design = Design.fit(matrix, encoding).keeping(recipe.inputs, recipe.blanks)
    trees: list[Tree] = []
    bias = base_rate = float(logit(labels.mean()))
    baseline = np.full(len(labels), base_rate)
    if recipe.linear != "none":
        line = LinearModel.fit(matrix, labels, design)
        trees, bias = line.to_trees(matrix)
        baseline = line.log_odds(matrix) if recipe.linear == "start" else baseline
    if recipe.iterations and len(design.inputs):
        rows = Pool(design.build(matrix), labels.astype(np.int8), baseline=baseline)
        trees += _read_trees(boost(rows, design, recipe, seed, borders), design)
    if recipe.linear == "average":
        trees, bias = [Tree(splits, leaves / 2) for splits, leaves in trees], (bias + base_rate) / 2
    trees = trees or [Tree([], np.zeros(1))]  # CatBoost needs one, even in a flat model
    return average_blanks(Ensemble(encoding, trees, bias), matrix, labels, recipe.blanks)


def boost(
    rows: Pool, design: Design, recipe: Recipe, seed: int, borders: int, **validation: object
) -> CatBoostClassifier:
    cells = rows.num_row() * rows.num_col()
    catboost = CatBoostClassifier(
        iterations=recipe.iterations,
        depth=recipe.depth,
        learning_rate=recipe.learning_rate,
        random_seed=seed,
        monotone_constraints=design.directions.tolist() if design.directions.any() else None,
        # With constraints, CatBoost would shrink all earlier trees at each step.
        model_shrink_rate=0,
        # These reach the same loss in half the trees, which is what pays for validation.
        leaf_estimation_iterations=1,
        l2_leaf_reg=1,
        score_function="L2",
        border_count=TRIAL_BORDERS if rows.num_col() > _WIDE else borders,
        thread_count=min(thread_count(), 1 + cells // _CELLS_A_THREAD),
        allow_writing_files=False,
        verbose=False,
    )
    try:
        return catboost.fit(rows, **validation)
    except CatBoostError as error:
        raise TrainingError(f"CatBoost could not train on these rows: {error}") from None


def _read_trees(catboost: CatBoostClassifier, design: Design) -> list[Tree]:
    """CatBoost's trees, asking about inputs in place of the design's columns."""
    trees = []
    for tree in describe(catboost)["oblivious_trees"]:
        splits, leaves = [], np.array(tree["leaf_values"], np.float64)
        for level, split in enumerate(tree["splits"] or ()):
            column = split["float_feature_index"]
            position, code = int(design.inputs[column]), int(design.codes[column])
            splits.append(Split(position, {VALUE: split["border"], BLANK: KNOWN}.get(code, code)))
            if code == BLANK:  # the column asks whether it is blank, and the split the opposite
                leaves = leaves[np.arange(len(leaves)) ^ 1 << level]
        trees.append(Tree(splits, leaves))
    return trees
