"""From a table of past decisions to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from whyhire.errors import TrainingError
from whyhire.explain.summarise import summarise
from whyhire.intake.leaks import refuse_leaks
from whyhire.intake.table import conform
from whyhire.model.model import Model
from whyhire.model.recipe import Recipe
from whyhire.model.reference import Reference
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.scorer import Classifier
from whyhire.spec import Spec
from whyhire_training.evaluating.held_out import evaluate
from whyhire_training.fitting.boosting import fit_ensemble
from whyhire_training.fitting.design import Design
from whyhire_training.fitting.durability import calibrate
from whyhire_training.fitting.evidence import weigh
from whyhire_training.fitting.peers import fit_peers
from whyhire_training.fitting.selection import choose_recipe
from whyhire_training.fitting.split import split
from whyhire_training.fitting.threshold import choose_threshold
from whyhire_training.fitting.to_catboost import to_catboost


# The regressions are small. More BLAS threads would only spin, and change the sums' last bits.
@threadpool_limits.wrap(limits=1, user_api="blas")
def train(
    table: pd.DataFrame,
    spec: Spec,
    seed: int = 0,
    *,
    kind: str | None = None,
    iterations: int | None = None,
    depth: int | None = None,
    gan: bool | None = None,
    durable: bool = True,
) -> Model:
    """Train on the table's recorded outcomes. The options override the spec's `[model]`.

    `gan=True` also fits what the neural advice methods need. `durable=False` skips the refits
    that calibrate durable advice, for a model that will only score and explain.
    """
    given = {"kind": kind, "iterations": iterations, "depth": depth, "gan": gan}
    settings = spec.model.model_dump() | {k: v for k, v in given.items() if v is not None}
    spec = Spec.parse(spec.model_dump() | {"model": settings})
    if not spec.features:
        raise TrainingError("The spec names no features. Add at least one under [features].")
    rows = split(conform(table, spec), spec)
    refuse_leaks(rows.train, spec)
    encoding = Encoding.fit(rows.train, spec.features)
    matrix, labels = encoding.matrix(rows.train), rows.train_labels
    encoding, recipe = plan(matrix, labels, encoding, spec, seed)
    classifier = fit_classifier(matrix, labels, encoding, recipe, seed)
    train_scores = expit(classifier.log_odds(matrix))
    test_scores = expit(classifier.log_odds(encoding.matrix(rows.test)))
    threshold = choose_threshold(spec, train_scores, labels)
    model = Model(
        spec=spec,
        encoding=encoding,
        classifier=classifier,
        recipe=recipe,
        threshold=threshold,
        background=summarise(classifier, encoding, matrix, seed),
        evaluation=evaluate(test_scores, rows.test_labels, threshold, len(matrix)),
        reference=Reference.measure(rows.train, spec, train_scores, threshold),
    )
    model = replace(model, peers=fit_peers(model, matrix, rows.train_labels))
    if durable and model.kind == "catboost":
        model = replace(model, durability=calibrate(model, rows, seed))
    if gan or (gan is None and (spec.model.gan or model.kind == "network")):
        from whyhire_training.neural.fit import fit_advisers

        model = replace(model, advisers=fit_advisers(model, rows.train, seed))
    return model


def plan(
    matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, spec: Spec, seed: int
) -> tuple[Encoding, Recipe | None]:
    """The encoding marked with the evidence, and for CatBoost the recipe that validation chose."""
    design = Design.fit(matrix, encoding)
    if not len(design.inputs):
        raise TrainingError(
            "No feature varies among the candidates with an outcome, so there is nothing to learn "
            "from. Add features that differ between candidates."
        )
    evidence = weigh(matrix, labels, design)
    encoding = evidence.mark(encoding)
    if spec.model.kind == "network":
        return encoding, None
    return encoding, choose_recipe(matrix, labels, encoding, evidence, spec.model, seed)


def fit_classifier(
    matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, recipe: Recipe | None, seed: int
) -> Classifier:
    """CatBoost by the recipe or, with none, a network."""
    if recipe is None:
        from whyhire_training.neural.fit import fit_network

        return fit_network(matrix, labels, encoding, seed)
    return to_catboost(fit_ensemble(matrix, labels, encoding, recipe, seed), matrix, recipe)
