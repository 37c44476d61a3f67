"""From a table of past decisions to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from whyhire.audit.rows import score_all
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
from whyhire_training.fitting.peers import with_peers
from whyhire_training.fitting.selection import choose_recipe
from whyhire_training.fitting.split import Split, split
from whyhire_training.fitting.threshold import choose_threshold
from whyhire_training.fitting.to_catboost import to_catboost
from whyhire_training.imported.adopt import with_imported_threshold

# The regressions are small. More BLAS threads would only spin, and change the sums' last bits.
_one_blas_thread = threadpool_limits.wrap(limits=1, user_api="blas")


@_one_blas_thread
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
    table = conform(table, spec)
    rows = split(table, spec)
    refuse_leaks(rows.train, spec)
    encoding = Encoding.fit(rows.train, spec.features)
    matrix, labels = encoding.matrix(rows.train), rows.train_labels
    encoding, recipe = plan(matrix, labels, encoding, spec, seed)
    classifier = fit_classifier(matrix, labels, encoding, recipe, seed)
    background = summarise(classifier, encoding, matrix, seed)
    model = Model(spec, encoding, classifier, 0.5, background, recipe=recipe)
    model = _cut_off(model, table, rows)
    model = with_peers(model, matrix, labels)
    advisers = gan or (gan is None and (spec.model.gan or model.kind == "network"))
    return _aim_advice(model, rows, seed, durable, advisers)


@_one_blas_thread
def with_threshold(
    model: Model,
    table: pd.DataFrame,
    *,
    threshold: float | None = None,
    recommend: float | None = None,
    seed: int = 0,
) -> Model:
    """The same classifier, with this threshold or the one that recommends this share of the table.

    With neither, it recommends the share that people accepted. Every score stays as it was. The
    evaluation and the aim of durable advice depend on the threshold, and are measured again.
    """
    spec = Spec.parse(model.spec.model_dump() | {"threshold": threshold, "recommend": recommend})
    model, table = replace(model, spec=spec), conform(table, spec)
    if model.evaluation is None:
        return with_imported_threshold(model, table)
    rows = split(table, spec)
    advisers = model.advisers is not None
    model = replace(_cut_off(model, table, rows), durability=None, advisers=None)
    return _aim_advice(model, rows, seed, True, advisers)


def _cut_off(model: Model, table: pd.DataFrame, rows: Split) -> Model:
    """The model with its spec's threshold, and with the measures that depend on it."""
    spec, scores = model.spec, score_all(model, rows.train)
    among = score_all(model, table) if spec.recommend else scores
    threshold = choose_threshold(spec, among, rows.train_labels)
    reference = Reference.measure(rows.train, spec, scores, threshold)
    model = replace(model, threshold=threshold, reference=reference)
    return replace(model, evaluation=evaluate(model, table, rows))


def _aim_advice(model: Model, rows: Split, seed: int, durable: bool, advisers: bool) -> Model:
    if durable and model.kind == "catboost":
        model = replace(model, durability=calibrate(model, rows, seed))
    if advisers:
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
