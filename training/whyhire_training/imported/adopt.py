"""Adopting a CatBoost model that was trained elsewhere."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

from whyhire.audit.rows import outcomes, score_all
from whyhire.errors import ModelError
from whyhire.explain.summarise import summarise
from whyhire.intake.table import conform
from whyhire.model.manifest import read_file
from whyhire.model.model import Model
from whyhire.model.reference import Reference
from whyhire.scoring.background import Background
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.trees import ENCODING_KEY, Trees, read_cbm
from whyhire.spec import Feature, Spec
from whyhire.values import fold
from whyhire_training.evaluating.auc import LEAST_AUC, auc_interval, roc_auc
from whyhire_training.fitting.threshold import share_threshold
from whyhire_training.imported.spellings import foreign_encoding


def import_catboost(
    cbm: str | Path | bytes, table: pd.DataFrame, spec: Spec, seed: int = 0
) -> Model:
    """Make a `Model` of a `.cbm` file. The table is the population that explanations refer to.

    The model's spec keeps only the features that the file takes. It has no evaluation, because
    nothing says which of these rows it was trained on.
    """
    catboost = read_cbm(cbm if isinstance(cbm, bytes) else read_file(cbm))
    _refuse_other_tasks(catboost)
    given, table = table, conform(table, spec)
    for name, feature in spec.features.items():
        if feature.kind == "category" and name in given:
            table[name] = given[name].astype("str").array  # CatBoost tells spellings apart
    if table.empty:
        raise ModelError("Importing a model needs some candidates to compare others with.")
    if exported := catboost.get_metadata().get(ENCODING_KEY):
        encoding = _own_encoding(exported, spec)
    else:
        _face_the_positive_class(catboost, spec)
        encoding = foreign_encoding(catboost, table, spec)
    features = {
        name: _as_taken(spec.features[name], taken)
        for name, taken in encoding.features.items()
        if name in spec.features
    }
    spec = spec.model_copy(update={"features": features})
    blank = Background(rows=np.zeros((0, len(encoding.inputs)), np.float32))
    model = Model(spec, encoding, Trees(catboost, encoding), spec.threshold or 0.5, blank)

    wide = model.with_categories_of(table)
    background = summarise(wide.classifier, wide.encoding, wide.encoding.matrix(table), seed)
    for position, words in encoding.words.items():
        background.rows[:, position] = np.minimum(background.rows[:, position], len(words) - 1)
    model = replace(model, background=background)
    _refuse_upside_down(model, table)
    return with_imported_threshold(model, table)


def with_imported_threshold(model: Model, table: pd.DataFrame) -> Model:
    """The model with its spec's threshold or share, or else the table's share accepted, or 0.5."""
    spec, scores = model.spec, score_all(model, table)
    decided, accepted = outcomes(table, spec)
    threshold = spec.threshold or 0.5
    if spec.recommend:
        threshold = share_threshold(scores, spec.recommend)
    elif spec.threshold is None and len(np.unique(accepted[decided])) == 2:
        threshold = share_threshold(scores[decided], accepted[decided].mean())
    reference = Reference.measure(table, spec, scores, threshold)
    return replace(model, threshold=threshold, reference=reference, durability=None, advisers=None)


def _refuse_other_tasks(catboost: CatBoostClassifier) -> None:
    # A sum of models keeps each part's settings, under keys such as "model0:params".
    for key, params in dict(catboost.get_metadata()).items():
        if key.rpartition(":")[2] == "params":
            loss = json.loads(params or "{}").get("loss_function", {}).get("type", "Logloss")
            if loss not in ("Logloss", "CrossEntropy", "Focal"):
                subject = "This model" if key == "params" else "A part of this sum of models"
                raise ModelError(
                    f"{subject} was trained with {loss}. Import a yes-or-no classifier."
                )
    if catboost.get_text_feature_indices() or catboost.get_embedding_feature_indices():
        raise ModelError("This model takes text or embeddings, which a spec cannot describe.")


def _refuse_upside_down(model: Model, table: pd.DataFrame) -> None:
    """Classes named 0 and 1 do not say which means accepted, but recorded outcomes do."""
    decided, accepted = outcomes(table, model.spec)
    if len(np.unique(labels := accepted[decided])) == 2:
        auc = roc_auc(score_all(model, table[decided]), labels)
        if auc_interval(auc, labels)[1] < 1 - LEAST_AUC:
            raise ModelError(
                f"This model scores rejected candidates above accepted ones (AUC {auc:.2f}), so "
                "its class 1 seems to mean rejected. Train it again with 1 for accepted, or check "
                "outcome.positive."
            )


def _face_the_positive_class(catboost: CatBoostClassifier, spec: Spec) -> None:
    """CatBoost scores its second class, which for "Hired" and "Rejected" is the wrong one."""
    classes = [fold(name) for name in catboost.classes_]
    positive = [name in map(fold, spec.outcome.positive) for name in classes]
    scale, bias = catboost.get_scale_and_bias()
    if positive == [True, False] and scale > 0:
        catboost.set_scale_and_bias(-scale, -bias)
    elif not any(positive) and classes not in ([], ["0", "1"], ["false", "true"]):
        raise ModelError(
            f"The model's classes are {' and '.join(map(repr, map(str, catboost.classes_)))}, and "
            "neither is in outcome.positive. Add the one that means success.",
            redacted="Neither of the model's two classes is in outcome.positive. "
            "Add the one that means success.",
        )


def _own_encoding(exported: str, spec: Spec) -> Encoding:
    """The encoding that an export carries, under this spec's labels and limits."""
    try:
        encoding = Encoding.model_validate_json(exported)
    except ValueError:
        raise ModelError("This model's whyhire metadata is damaged. Export it again.") from None
    features = {}
    for name, trained in encoding.features.items():
        given = spec.features.get(name)
        if given is None or (given.kind, given.levels) != (trained.kind, trained.levels):
            levels = f" with levels {', '.join(trained.levels)}" if trained.levels else ""
            raise ModelError(
                f"The model takes {name!r} as a feature of kind {trained.kind}{levels}. "
                "Declare it so in the spec."
            )
        same = given.direction == trained.direction
        features[name] = given if same else given.model_copy(update={"monotone": False})
    in_order = {name: features[name] for name in spec.features if name in features}
    return Encoding(features=in_order, inputs=encoding.inputs)


def _as_taken(given: Feature, taken: Feature) -> Feature:
    """The spec's feature, promising no more than the model does."""
    if given.kind == taken.kind:
        return taken
    return given.model_copy(update={"change": "fixed"})
