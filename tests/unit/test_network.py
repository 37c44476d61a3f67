"""The network model kind."""

import numpy as np
import pytest

from tests.advice_pools import LEVELS, mixed_pool, pool, quick, rejected
from tests.neural_pools import briefly, quick_neural
from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Limit
from whyhire.errors import ModelError
from whyhire.model import bundle

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def trained():
    table, spec = mixed_pool()
    return quick_neural(table, spec, 0.25, kind="network"), table


def test_it_ranks_held_out_candidates_about_as_well_as_catboost(trained):
    model, table = trained
    assert model.kind == "network"
    assert model.evaluation.roc_auc > quick(table, model.spec).evaluation.roc_auc - 0.03


def test_a_score_is_the_same_to_the_last_bit_alone_and_in_any_batch(trained):
    model, table = trained
    scores = model.score(table)
    assert [model.score(table[i : i + 1])[0] for i in range(60)] == scores[:60].tolist()
    many = np.tile(np.arange(len(table))[::-1], 9)
    assert np.array_equal(model.score(table.iloc[many]), scores[many])
    assert model.score(table[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", [1e12, *range(90_000, 20_000, -3500), -1e12]),
        ("grade", np.linspace(-1, 2, 31)),
        ("degree", LEVELS),
        ("portfolio", [False, True]),
        # The outcomes count SQL against a candidate, and the spec says that it cannot hurt.
        ("skills", ["", "SQL", "SQL;Go", "SQL;Go;Kubernetes"]),
    ],
)
def test_no_score_falls_as_a_feature_moves_the_way_that_the_spec_allows(trained, name, values):
    model, table = trained
    scores = np.array([model.score(table.assign(**{name: value})) for value in values])
    assert (np.diff(scores, axis=0) >= 0).all()
    assert (scores[-1] > scores[0]).all()


def test_it_learns_an_interaction_that_no_sum_of_features_can():
    a, b = np.random.default_rng(0).normal(size=(2, 1500))
    features = {"a": {"kind": "number"}, "b": {"kind": "number"}}
    table, spec = pool({"a": a, "b": b}, features, 6 * np.sign(a * b))
    with briefly(0.4):
        assert quick(table, spec, kind="network", gan=False).evaluation.roc_auc > 0.95


def test_a_saved_network_scores_and_advises_the_same(trained):
    model, table = trained
    again = bundle.from_bytes(bundle.to_bytes(model, advisers=True))
    assert np.array_equal(again.score(table), model.score(table))
    assert again.advise(table) == model.advise(table)


def test_a_damaged_network_is_refused(trained):
    network = trained[0].classifier
    for data in (b"", b"not an archive", network.to_bytes()[:-100]):
        with pytest.raises(ModelError, match="not a whyhire network"):
            type(network).from_bytes(data, trained[0].encoding)


def test_its_default_advice_is_countergan_and_is_never_repaired_or_invalid(trained):
    model, table = trained
    rows = rejected(model, table)
    frozen = {name: Limit(freeze=True) for name in model.spec.features if name != "portfolio"}
    for limits, least, most in (({}, 0.9, 1), (frozen, 0.02, 0.5)):
        advice = model.advise(rows, limits=limits)
        passed = model.score(apply_advice(rows, advice)) >= model.threshold
        assert {(item.method, item.repaired) for item in advice} == {("countergan", False)}
        unmet = ["needs_information" if item.provide else "not_found" for item in advice]
        assert [item.status for item in advice] == np.where(passed, "found", unmet).tolist()
        assert least < passed.mean() <= most
