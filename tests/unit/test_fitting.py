"""What validation chooses, what the evidence keeps, and how a blank counts."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.advice_pools import pool, wide_pool
from tests.data import public_file, public_pool
from tests.neural_pools import briefly
from whyhire import Spec, read_table
from whyhire.errors import TrainingError
from whyhire.intake.draft import draft_spec
from whyhire.model import bundle
from whyhire.scoring.trees import Trees
from whyhire_training import train
from whyhire_training.fitting.boosting import fit_ensemble
from whyhire_training.fitting.split import split
from whyhire_training.fitting.to_catboost import to_catboost

NUMBER = {"kind": "number"}
OFFICES = np.array(["Lima", "Oslo", "Pune", "Suva"])
VALUES = {
    "test": np.linspace(-3, 3, 25),
    "salary": np.linspace(-3, 3, 25),
    "referred": [False, True],
    "office": OFFICES,
}


@cache
def stepped(rows=2500):
    """A step, a line, a curve, an effect in one office only, one that reverses, and noise."""
    rng = np.random.default_rng(0)
    test, salary, tenure, travel, luck = rng.normal(size=(5, rows)).round(2)
    office, referred = rng.integers(4, size=rows), rng.random(rows) < 0.4
    log_odds = 3 * (test > 0.4) - salary - 0.8 * tenure**2 + 3 * referred * (office == 0)
    log_odds += travel * np.where(office < 2, 1.2, -0.6) + 1.5 * (office == 3) - 1
    numbers = {"test": test, "salary": salary, "tenure": tenure, "travel": travel, "luck": luck}
    kinds = dict.fromkeys(numbers, NUMBER)
    kinds |= {"office": {"kind": "category"}, "referred": {"kind": "boolean"}}
    return pool(numbers | {"office": OFFICES[office], "referred": referred}, kinds, log_odds, 1)


@cache
def stepped_model(**options):
    return train(*stepped(), durable=False, **options)


def straight(rows, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 6)).round(2)
    columns = {f"x{i}": column for i, column in enumerate(x.T)}
    return pool(columns, dict.fromkeys(columns, NUMBER), x @ [1, 0.8, -0.6, 0.5, 0.4, 0], seed + 1)


def log_odds(model, table, **changes):
    return model.classifier.log_odds(model.encoding.matrix(table.assign(**changes)))


def test_a_small_linear_pool_is_ranked_as_well_as_by_a_logistic_regression():
    gaps = []
    for seed in range(4):
        table, spec = straight(6000, seed)
        model, rows, new = train(table[:600], spec), split(table[:600], spec), table[600:]
        peer = LogisticRegression().fit(rows.train[list(spec.features)], rows.train_labels)
        ours, theirs = model.score(new), peer.decision_function(new[list(spec.features)])
        gaps.append(np.subtract(*(roc_auc_score(new["hired"], s) for s in (ours, theirs))))
    assert np.mean(gaps) > -0.005


def test_validation_finds_what_a_line_misses():
    model = stepped_model()
    assert model.recipe.iterations >= 20
    assert model.evaluation.roc_auc > model.evaluation.baselines.logistic_auc + 0.05


def test_the_specs_depth_and_size_are_kept():
    both, deep = stepped_model(depth=6, iterations=30), stepped_model(depth=3)
    assert (both.recipe.linear, both.recipe.depth, both.recipe.iterations) == ("none", 6, 30)
    assert (deep.recipe.depth, deep.spec.model.iterations) == (3, None)


def test_the_held_out_outcomes_do_not_reach_the_model():
    table, spec = straight(600)
    flipped = table["hired"] ^ table.index.isin(split(table, spec).test.index)
    models = [train(t, spec, durable=False) for t in (table, table.assign(hired=flipped))]
    assert models[0].trees.to_bytes() == models[1].trees.to_bytes()


def test_the_evidence_marks_noise_and_gives_only_true_directions():
    inputs = {item.name: item for item in stepped_model().encoding.inputs}
    assert [name for name, item in inputs.items() if item.noise] == ["luck"]
    directions = {name: item.direction for name, item in inputs.items() if item.direction}
    assert directions == {"test": 1, "salary": -1, "referred": 1}


def test_of_two_copies_of_a_feature_one_stays_clear():
    table, spec = straight(1500)
    spec = spec.model_copy(update={"features": spec.features | {"copy": spec.features["x0"]}})
    model = train(table.assign(copy=table["x0"]), spec, iterations=5, depth=2, durable=False)
    assert sorted(i.noise for i in model.encoding.inputs if i.name in ("x0", "copy")) == [0, 1]


def test_a_better_test_score_lowers_no_score_though_the_spec_gives_no_direction():
    model, table = stepped_model(), stepped()[0][:300]
    blanked = pd.concat([table, table.assign(salary=None, office=None)])
    rising = [log_odds(model, blanked, test=value) for value in VALUES["test"]]
    assert np.diff(rising, axis=0).min() >= -1e-12


def test_a_spec_can_turn_a_direction_off():
    table, spec = straight(600)
    features = spec.model_dump()["features"] | {"x0": NUMBER | {"monotone": False}}
    model = train(table, Spec.parse(spec.model_dump() | {"features": features}), durable=False)
    assert [item.direction for item in model.encoding.inputs[:3]] == [0, 1, -1]


def test_ten_more_interview_points_lower_no_score_on_a_drafted_spec():
    spec = draft_spec(path := public_file("recruitment.csv"), "HiringDecision").spec
    model = train(table := read_table(path, spec), spec, durable=False)
    more = log_odds(model, table, InterviewScore=table["InterviewScore"] + 10)
    assert (more >= log_odds(model, table) - 1e-12).all()


@pytest.mark.parametrize("options", [{}, {"depth": 8, "iterations": 30}], ids=["chosen", "deep"])
def test_a_blank_counts_for_nothing_on_average(options):
    model, table = stepped_model(**options), stepped()[0]
    for name in model.spec.features:
        assert abs((log_odds(model, table, **{name: None}) - log_odds(model, table)).mean()) < 0.1


@pytest.mark.parametrize("name", VALUES)
def test_a_blank_is_neither_a_candidates_best_answer_nor_their_worst(name):
    model, table = stepped_model(), stepped()[0][:400]
    answers = np.array([log_odds(model, table, **{name: value}) for value in VALUES[name]])
    blank, matters = log_odds(model, table, **{name: None}), np.ptp(answers, axis=0) > 1
    assert matters.any()
    assert ((answers.min(0) < blank) & (blank < answers.max(0)))[matters].all()


def test_a_category_that_training_never_saw_counts_as_a_blank():
    model, table = stepped_model(), stepped()[0][:50]
    unseen, blank = (log_odds(model, table, office=word) for word in ("Atlantis", None))
    assert np.array_equal(unseen, blank)


@pytest.mark.parametrize("effect", [0, -1.5])
def test_where_many_are_blank_a_blank_has_the_effect_that_it_had(effect):
    rng = np.random.default_rng(0)
    salary, blank = rng.normal(size=4000), rng.random(4000) < 0.25
    features = {"salary": NUMBER | {"change": "down"}}
    columns = {"salary": np.where(blank, np.nan, salary)}
    table, spec = pool(columns, features, np.where(blank, effect, -salary), 1)
    model = train(table, spec, durable=False)
    seen = logit(table["hired"][blank].mean())
    assert seen == pytest.approx(effect, abs=0.25)
    assert log_odds(model, table[blank]) == pytest.approx(seen, abs=0.1)


def test_a_blank_is_named_only_where_a_value_would_reverse_the_recommendation():
    model, table = stepped_model(), stepped()[0][:300]
    assert set(model.decisive_blanks(table.assign(luck=None))) == {()}
    for name, values in VALUES.items():
        blanked = table.assign(**{name: None})
        now = model.score(blanked) >= model.threshold
        seen = values if name in ("referred", "office") else stepped()[0][name].agg(["min", "max"])
        could = np.any(
            [(model.score(table.assign(**{name: v})) >= model.threshold) != now for v in seen], 0
        )
        assert 0 < could.sum() < len(table)
        assert model.decisive_blanks(blanked) == [(name,) if flips else () for flips in could]


@pytest.mark.parametrize("linear", ["start", "average", "none"])
def test_catboost_scores_the_trees_that_were_fitted(linear):
    """With more categories than a byte counts, and blanks."""
    rng = np.random.default_rng(0)
    town, test = rng.integers(300, size=4000), rng.normal(size=4000)
    columns = {"town": town, "test": np.where(test > 1.5, np.nan, test), "luck": town % 7}
    features = {"town": {"kind": "category"}, "test": NUMBER, "luck": NUMBER}
    table, spec = pool(columns, features, 2 * np.sin(town) + test, 1)
    model, rows = train(table, spec, iterations=5, depth=2, durable=False), split(table, spec)
    recipe = model.recipe.model_copy(update={"linear": linear, "iterations": 20, "depth": 4})
    matrix = model.encoding.matrix(rows.train)
    ensemble = fit_ensemble(matrix, rows.train_labels, model.encoding, recipe, 0)
    trees = Trees.from_bytes(to_catboost(ensemble, matrix, recipe).to_bytes(), model.encoding)
    hard = (forest := ensemble.to_forest()).boundary_rows(model.encoding, 3000)
    assert trees.tabular
    assert trees.log_odds(hard) == pytest.approx(forest.log_odds(hard), abs=1e-12)
    assert trees.importance().sum() == pytest.approx(100)


def test_the_same_seed_chooses_the_same_model():
    table, spec = straight(600)
    assert bundle.to_bytes(train(table, spec)) == bundle.to_bytes(train(table, spec))


def test_features_that_never_vary_are_refused_by_cause():
    features = {"a": NUMBER, "b": {"kind": "category"}, "c": {"kind": "tags"}, "d": NUMBER}
    table, spec = pool({"a": [1] * 200, "b": "x", "c": "SQL", "d": None}, features, np.zeros(200))
    with pytest.raises(TrainingError, match="No feature varies"):
        train(table, spec)


def test_a_direction_that_the_outcomes_contradict_leaves_a_flat_model():
    x = np.random.default_rng(0).normal(size=400)
    table, spec = pool({"x": x}, {"x": NUMBER | {"change": "up"}}, -3 * x, 1)
    model = train(table, spec)
    assert np.ptp(model.score(table)) < 0.01
    assert model.evaluation.beats_base_rate is False


def test_utrechts_four_companies_are_told_apart():
    assert train(*public_pool("utrecht"), durable=False).evaluation.roc_auc >= 0.93


def test_thirty_numbers_that_may_move_either_way_get_directions_and_lasting_advice():
    table, spec = wide_pool(30, "any")
    model = train(table, spec)
    clear = [item for item in model.encoding.inputs if not item.noise]
    assert len(clear) >= 15
    assert {item.direction for item in clear} == {1}
    assert model.durability.target > model.threshold


def test_a_pool_of_eighty_trains_and_is_evaluated():
    for seed in range(5):
        found = train(*straight(80, seed)).evaluation
        assert (found.trained_on + found.held_out, len(found.calibration)) == (80, 1)


def test_a_blank_counts_for_nothing_on_average_in_a_saved_network():
    pytest.importorskip("torch")
    table, spec = stepped()
    with briefly():
        model = train(table, spec, kind="network", gan=False)
    model = bundle.from_bytes(bundle.to_bytes(model))
    for name in spec.features:
        assert abs((log_odds(model, table, **{name: None}) - log_odds(model, table)).mean()) < 0.1


def test_many_weak_features_are_kept_when_there_are_few_rows_for_each():
    model = train(*wide_pool(300, "fixed"), iterations=5, depth=2, durable=False)
    assert sum(not item.noise for item in model.encoding.inputs) < 30
    assert len(model.recipe.inputs) == 300
