"""From a table of past decisions to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from whyhire.errors import TrainingError
from whyhire.explain.summarise import summarise
from whyhire.intake.leaks import refuse_leaks
from whyhire.intake.table import conform
from whyhire.model.model import Model
from whyhire.model.reference import Reference
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.scorer import Classifier
from whyhire.spec import Spec
from whyhire_training.evaluating.held_out import evaluate
from whyhire_training.fitting.boosting import fit_trees
from whyhire_training.fitting.durability import calibrate
from whyhire_training.fitting.split import split
from whyhire_training.fitting.threshold import matching_threshold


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
    matrix = encoding.matrix(rows.train)
    classifier = fit_classifier(matrix, rows.train_labels, encoding, spec, seed)
    train_scores = expit(classifier.log_odds(matrix))
    test_scores = expit(classifier.log_odds(encoding.matrix(rows.test)))
    threshold = spec.threshold or matching_threshold(train_scores, rows.train_labels)
    model = Model(
        spec=spec,
        encoding=encoding,
        classifier=classifier,
        threshold=threshold,
        background=summarise(classifier, encoding, matrix, seed),
        evaluation=evaluate(test_scores, rows.test_labels, threshold, len(matrix)),
        reference=Reference.measure(rows.train, spec, train_scores, threshold),
    )
    if durable and model.kind == "catboost":
        model = replace(model, durability=calibrate(model, rows, seed))
    if gan or (gan is None and (spec.model.gan or model.kind == "network")):
        from whyhire_training.neural.fit import fit_advisers

        model = replace(model, advisers=fit_advisers(model, rows.train, seed))
    return model


def fit_classifier(
    matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, spec: Spec, seed: int
) -> Classifier:
    if spec.model.kind == "network":
        from whyhire_training.neural.fit import fit_network

        return fit_network(matrix, labels, encoding, seed)
    return fit_trees(matrix, labels, encoding, spec.model, seed)
