from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.games import SPEC, awkward_rows, catboost_log_odds, raw_pool, trained, worths
from whyhire import Spec
from whyhire.errors import RequestError
from whyhire.explain.summarise import summarise
from whyhire.sample import sample_spec, sample_table
from whyhire_training import train


@cache
def wide():
    table = sample_table(800)
    return train(table, sample_spec(), iterations=60, depth=6, durable=False), table


def rms(values):
    return np.sqrt(np.mean(values**2))


class Linear:
    kind = "network"

    def log_odds(self, matrix):
        return np.nan_to_num(matrix.astype(float)) @ np.arange(matrix.shape[1]) / 100


@pytest.mark.parametrize("background", [1, 30])
def test_kernel_is_exact_when_it_tries_every_coalition(background):
    model, rows, others = trained(), awkward_rows(), raw_pool(background)
    why = model.explain(rows, "kernel", others)
    assert (why.method, why.exact, why.error.max()) == ("kernel", True, 0)
    assert why.values == pytest.approx(model.explain(rows, background=others).values, abs=1e-6)


@pytest.mark.parametrize("background", [3, 100, 450])
def test_kernel_is_close_at_33_features_and_knows_how_close(background):
    model, table = wide()
    rows, others = table[:10], table[-background:]
    why, exact = model.explain(rows, "kernel", others), model.explain(rows, background=others)
    assert not why.exact
    assert rms(why.values - exact.values) < 0.015 * rms(exact.values)
    assert 0.7 < rms(why.error) / rms(why.values - exact.values) < 1.4
    assert why.base_value + why.values.sum(axis=1) == pytest.approx(exact.log_odds, abs=1e-9)


@pytest.mark.parametrize("method", ["kernel", "sampling"])
def test_an_estimate_does_not_depend_on_the_batch(method):
    model, table = wide()
    batch = model.explain(table[:9], method, seed=5)
    assert np.array_equal(batch.values[7:8], model.explain(table[7:8], method, seed=5).values)
    assert model.explain(table[:0], method).values.shape == (0, 33)


def test_kernel_follows_its_seed():
    model, table = wide()
    one, two = (model.explain(table[:1], "kernel", seed=seed).values for seed in (1, 2))
    assert not np.array_equal(one, two)


def test_the_stand_ins_are_no_real_rows_but_explain_as_the_population_does():
    model, table = wide()
    real = {row.tobytes() for row in model.encoding.matrix(table)}
    assert not real & {row.tobytes() for row in model.background.rows}
    why, exact = model.explain(table[:10], "kernel"), model.explain(table[:10])
    assert why.base_value == pytest.approx(exact.base_value, abs=0.03)
    assert rms(why.values - exact.values) < 0.06 * rms(exact.values)


def test_sampling_swaps_each_feature_alone_and_shares_out_the_rest():
    model, rows, others = trained(), awkward_rows(), raw_pool(15)
    worth = worths(catboost_log_odds(model), rows, others, list(SPEC.features))
    alone = worth[:, 1 << np.arange(7)] - worth[:, :1]
    rest = worth[:, -1:] - worth[:, :1] - alone.sum(axis=1, keepdims=True)
    why = model.explain(rows, "sampling", others)
    assert (why.method, why.exact, why.error) == ("sampling", False, None)
    assert why.values == pytest.approx(alone + rest * abs(alone) / abs(alone).sum(1, keepdims=True))


def test_another_kind_of_model_defaults_to_kernel_and_refuses_exact():
    encoding, rows = trained().encoding, raw_pool(3)
    background = summarise(Linear(), encoding, encoding.matrix(raw_pool()), 0)
    model = replace(trained(), classifier=Linear(), background=background)
    why = model.explain(rows)
    assert (why.method, why.exact) == ("kernel", False)
    assert why.values[:, 1] == pytest.approx(
        (rows["years"] - background.rows[:, 1].mean()) / 100, abs=1e-6
    )
    with pytest.raises(RequestError, match="Use kernel"):
        model.explain(rows, "exact")


@pytest.mark.parametrize("method", ["exact", "kernel", "sampling"])
def test_a_lone_feature_gets_everything_and_one_without_inputs_gets_nothing(method):
    features = {"test": {"kind": "number"}, "skills": {"kind": "tags"}}
    table = raw_pool().assign(skills=None)
    spec = Spec.parse(SPEC.model_dump() | {"features": features})
    why = train(table, spec, iterations=5, durable=False).explain(table[:4], method)
    assert why.values[:, 0] == pytest.approx(why.log_odds - why.base_value, abs=1e-6)
    assert not why.values[:, 1].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lime"}, "Use exact"),
        ({"background": raw_pool()[:0]}, "no rows"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(RequestError, match=message):
        trained().explain(raw_pool(1), **options)
