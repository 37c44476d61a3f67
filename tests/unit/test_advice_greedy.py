"""Advice on an imported model whose trees exact search cannot read."""

import pytest
from catboost import CatBoostClassifier

from tests.advice_pools import assert_sound, mixed_pool, quick, rejected
from whyhire.advice import greedy
from whyhire.advice.records import Limit
from whyhire.advice.region import FeasibleRegion
from whyhire_training import import_catboost


@pytest.mark.parametrize(
    "options", [{"iterations": 200}, {"iterations": 30, "grow_policy": "Depthwise"}]
)
def test_a_model_with_catboost_s_own_settings_gets_valid_advice(options, tmp_path):
    table, spec = mixed_pool(threshold=0.5, max_changes=2)
    inputs = table[["salary", "years", "city", "market"]].fillna({"city": ""})
    catboost = CatBoostClassifier(**options, thread_count=1, allow_writing_files=False)
    catboost.fit(inputs, table.hired.astype(int), ["city", "market"], silent=True)
    catboost.save_model(tmp_path / "model.cbm")
    model = import_catboost(tmp_path / "model.cbm", table, spec)
    assert not model.tabular
    asked, limits = rejected(model, table).head(60), {"years": Limit(max_change=1)}
    advice = model.advise(asked, limits=limits)
    assert_sound(model, asked, advice, limits)
    assert {item.status for item in advice} <= {"found", "not_found", "needs_information"}
    assert sum(item.status == "found" for item in advice) > 45
    assert model.advise(asked[7:8], limits=limits) == advice[7:8]


def test_greedy_search_finds_nearly_every_answer_at_nearly_the_least_cost():
    table, spec = mixed_pool(max_changes=3)
    model = quick(table, spec)
    table = rejected(model, table)
    found = greedy.advise(model, FeasibleRegion.measure(model, table))
    assert_sound(model, table, found)
    pairs = [(a.cost, b.cost) for a, b in zip(found, model.advise(table), strict=True) if b.changes]
    both = [pair for pair in pairs if pair[0] is not None]
    assert len(both) >= 0.95 * len(pairs)
    assert sum(cost for cost, _ in both) <= 1.15 * sum(least for _, least in both)
