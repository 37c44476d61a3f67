"""Writing an ensemble as a CatBoost model, through CatBoost's JSON format."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier, Pool

from whyhire.model.recipe import Recipe
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.trees import ENCODING_KEY, Trees
from whyhire_training.fitting.ensemble import Ensemble, Split


def to_catboost(ensemble: Ensemble, matrix: np.ndarray, recipe: Recipe) -> Trees:
    """`matrix` has the training rows, whose counts CatBoost's own importance and SHAP need."""
    encoding = ensemble.encoding
    counts = ensemble.to_forest().count_leaves(matrix)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        dump = _template(encoding, recipe, len(ensemble.trees), path)
        described = _register_splits(dump["features_info"], ensemble)
        dump["scale_and_bias"] = [1, [ensemble.bias]]
        dump["oblivious_trees"] = [
            {
                "splits": [described[split] for split in splits],
                "leaf_values": leaves.tolist(),
                "leaf_weights": own[: len(leaves)].tolist(),
            }
            for (splits, leaves), own in zip(ensemble.trees, counts, strict=False)
        ]
        path.write_text(json.dumps(dump))
        catboost = CatBoostClassifier().load_model(str(path), format="json")
    catboost.get_metadata()[ENCODING_KEY] = encoding.model_dump_json()
    return Trees(catboost, encoding)


def _template(encoding: Encoding, recipe: Recipe, trees: int, path: Path) -> dict[str, Any]:
    """A throwaway model of the same inputs, in which CatBoost lists them and hashes each word."""
    count = max(map(len, encoding.words.values()), default=0) + 2
    rows = np.repeat(np.arange(count)[:, None], len(encoding.inputs), axis=1)
    for position, words in encoding.words.items():
        rows[:, position] %= len(words)
    pool = Pool(encoding.frame(rows), np.arange(count) % 2, cat_features=list(encoding.words))
    options = {"thread_count": 1, "allow_writing_files": False, "verbose": False}
    model = CatBoostClassifier(1, recipe.learning_rate, 1, one_hot_max_size=255, **options)
    model.fit(pool).save_model(str(path), format="json", pool=pool)
    dump = json.loads(path.read_bytes())
    info = {key: dump["model_info"][key] for key in ("params", "class_params", "output_options")}
    info["params"]["flat_params"] |= {"iterations": trees, "depth": recipe.depth}
    info["params"]["boosting_options"]["iterations"] = trees
    info["params"]["tree_learner_options"]["depth"] = recipe.depth
    dump["features_info"].pop("ctrs", None)
    return {"model_info": info, "features_info": dump["features_info"]}


def _register_splits(features: dict[str, Any], ensemble: Ensemble) -> dict[Split, dict[str, Any]]:
    """List each input's borders or words in `features`, and describe each split.

    CatBoost numbers the splits in order: the numbers' borders, then the categories' words.
    """
    hashes = {
        item["value"]: int(np.uint32(item["hash"]).view(np.int32))
        for item in features.pop("cat_features_hash", None) or ()
    }
    asked: dict[int, list[Split]] = {}
    for split in sorted({split for tree in ensemble.trees for split in tree.splits}):
        asked.setdefault(split.input, []).append(split)
    described: dict[Split, dict[str, Any]] = {}
    for feature in features.get("float_features", ()):
        splits = asked.get(feature["flat_feature_index"], [])
        borders = [split.value for split in splits]
        feature |= {"borders": borders, "has_nans": True, "nan_value_treatment": "AsFalse"}
        kind = {"split_type": "FloatFeature", "float_feature_index": feature["feature_index"]}
        for split in splits:
            described[split] = kind | {"border": split.value, "split_index": len(described)}
    for feature in features.get("categorical_features", ()):
        feature.pop("values", None)
        words = ensemble.encoding.words[feature["flat_feature_index"]]
        kind = {"split_type": "OneHotFeature", "cat_feature_index": feature["feature_index"]}
        for split in asked.get(feature["flat_feature_index"], []):
            value = hashes[words[int(split.value)]]
            feature.setdefault("values", []).append(value)
            described[split] = kind | {"value": value, "split_index": len(described)}
    return described
