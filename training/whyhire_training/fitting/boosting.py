"""Fitting CatBoost."""

import re

import numpy as np
from catboost import CatBoostClassifier, CatBoostError

from whyhire.errors import TrainingError
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.trees import ENCODING_KEY, Trees
from whyhire.spec import ModelSettings
from whyhire.threads import thread_count

_WIDE = 100


def fit_trees(
    matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, settings: ModelSettings, seed: int
) -> Trees:
    directions = [encoding.features[item.feature].direction for item in encoding.inputs]
    catboost = CatBoostClassifier(
        iterations=settings.iterations,
        depth=settings.depth,
        random_seed=seed,
        cat_features=list(encoding.words),
        monotone_constraints=directions if any(directions) else None,
        # Each split then depends on one input, which exact SHAP and monotonicity both need.
        max_ctr_complexity=1,
        # A monotone fit's time follows inputs times borders, so a wide table gets fewer borders.
        border_count=64 if len(encoding.inputs) > _WIDE else None,
        thread_count=thread_count(),
        allow_writing_files=False,
        verbose=False,
    )
    try:
        catboost.fit(encoding.frame(matrix), labels.astype(np.int8))
    except CatBoostError as error:
        cause = f"CatBoost could not train on these rows: {error}"
        # CatBoost puts any value that it names in quotation marks.
        raise TrainingError(cause, redacted=re.sub(r"""(?s)["'].*["']""", "...", cause)) from None
    metadata = catboost.get_metadata()
    metadata[ENCODING_KEY] = encoding.model_dump_json()
    for key in ("model_guid", "train_finish_time", "training"):  # they differ from run to run
        del metadata[key]
    return Trees(catboost, encoding)
