import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shap
from catboost import CatBoostClassifier

from tests.data import SPECS, public_pool
from tests.games import (
    SPEC,
    awkward_rows,
    catboost_log_odds,
    raw_pool,
    shapley,
    shapley_interactions,
    trained,
    worths,
)
from whyhire import Spec
from whyhire.intake.table import conform
from whyhire.model import bundle
from whyhire_training import import_catboost, train
from whyhire_training.fitting.split import split

FEW = ["referred", "shift"]


def brute_force(model, rows, background):
    return worths(catboost_log_odds(model), rows, background, list(SPEC.features))


@pytest.mark.parametrize("depth", [1, 3, 6, 8])
def test_values_and_interactions_equal_brute_force(depth):
    model, rows = trained(depth), awkward_rows()
    background = pd.concat([raw_pool(12, seed=2), rows[1:4]])
    worth, why = brute_force(model, rows, background), model.explain(rows, background=background)
    assert (why.method, why.exact, why.features) == ("exact", True, list(SPEC.features))
    assert why.base_value == pytest.approx(worth[0, 0], abs=1e-12)
    assert why.values == pytest.approx(shapley(worth), abs=1e-6)
    assert model.interactions(rows, background) == pytest.approx(
        shapley_interactions(worth), abs=1e-6
    )


def test_the_default_background_is_the_whole_training_population():
    model, rows = trained(), conform(raw_pool(2, seed=3), SPEC)
    worth = brute_force(model, rows, split(conform(raw_pool(), SPEC), SPEC).train)
    assert model.explain(rows).values == pytest.approx(shapley(worth), abs=1e-6)


def test_shallow_trees_of_few_splits_equal_brute_force():
    spec = Spec.parse(SPEC.model_dump() | {"features": {n: {"kind": "category"} for n in FEW}})
    table = raw_pool()
    model = train(table, spec, iterations=20, durable=False)
    assert (model.trees.forest.inputs < 0).any() or model.trees.forest.inputs.shape[1] < 6
    worth = worths(catboost_log_odds(model), table[:8], table[8:30], FEW)
    why = model.explain(table[:8], background=table[8:30])
    assert why.values == pytest.approx(shapley(worth), abs=1e-6)


def numeric_model(features, rows, **options):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, features))).add_prefix("x")
    table["y"] = (np.sin(9 * table.sum(axis=1)) + table["x0"] > 0).astype(int)
    columns = {name: {"kind": "number"} for name in table.columns[:-1]}
    outcome = {"column": "y", "positive": [1]}
    spec = Spec.parse({"name": "numbers", "outcome": outcome, "features": columns})
    if "nan_mode" in options:
        table.loc[::7, "x0"] = np.nan
    catboost = CatBoostClassifier(verbose=False, allow_writing_files=False, **options)
    catboost.fit(table[list(columns)], table["y"])
    return import_catboost(catboost._serialize_model(), table, spec), table


def test_many_features_equal_shaps_tree_explainer():
    model, table = numeric_model(37, 400, iterations=60, border_count=16)
    peer = shap.TreeExplainer(model.catboost, model.encode(table[:20]))
    why = model.explain(table[20:30], background=table[:20])
    assert why.values == pytest.approx(peer.shap_values(model.encode(table[20:30])), abs=1e-5)


def test_more_borders_than_a_byte_and_values_on_a_border_reach_catboosts_leaves():
    model, _ = numeric_model(1, 3000, iterations=250, border_count=1000, nan_mode="Max")
    forest = model.trees.forest
    borders = np.unique(forest.borders[np.abs(forest.borders) < 100])
    assert len(borders) > 255
    near = [borders, np.nextafter(borders, np.float32(9)), borders.astype(float) + 1e-12]
    rows = pd.DataFrame({"x0": np.concatenate([*near, [np.nan, np.inf, -np.inf]])})
    assert np.array_equal(
        model.explain(rows).log_odds, model.catboost.predict(rows, "RawFormulaVal")
    )


@pytest.mark.parametrize("name", SPECS)
def test_values_add_up_to_catboosts_own_score_on_the_public_data(name):
    table, spec = public_pool(name)
    table = table.sample(1500, random_state=0)
    model = train(table, spec, iterations=30, durable=False)
    why, raw = model.explain(table), catboost_log_odds(model)(table)
    assert np.array_equal(why.log_odds, raw)
    assert np.array_equal(why.scores, model.score(table))
    assert why.base_value + why.values.sum(axis=1) == pytest.approx(raw, abs=1e-6)


def test_a_row_is_the_same_to_the_bit_alone_and_in_any_batch(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    model, table = trained(), raw_pool(300, seed=4)
    picks = np.random.default_rng(0).integers(300, size=70_001)
    alone = [model.explain(table[i : i + 1]) for i in range(300)]
    values, scores = np.vstack([w.values for w in alone]), np.hstack([w.scores for w in alone])
    for size in (0, 7, 9, 64, 65, 1088, 1089, len(picks)):
        rows = table.iloc[picks[:size]]
        why = model.explain(rows)
        assert np.array_equal(why.values, values[picks[:size]])
        assert np.array_equal(why.scores, scores[picks[:size]])
        assert np.array_equal(why.scores, model.score(rows))


def test_a_processor_without_wide_vectors_gets_the_same_bits(tmp_path):
    model, table = trained(), raw_pool(200)
    (tmp_path / "model").write_bytes(bundle.to_bytes(model))
    table.to_parquet(tmp_path / "rows")
    script = (
        "import numpy, pandas, whyhire;"
        "numpy.save('out', whyhire.Model.load('model').explain(pandas.read_parquet('rows')).values)"
    )
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "NUMBA_BOUNDSCHECK": "1",
    }
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain, check=True)
    assert np.array_equal(np.load(tmp_path / "out.npy"), model.explain(table).values)
