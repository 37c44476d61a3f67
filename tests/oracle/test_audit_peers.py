import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn import metrics

from tests.audit_pools import audit_of, audited_sample, from_counts, rows_of, spec_of
from tests.data import public_file, public_pool
from whyhire.audit.statistics import fisher, ratio_interval, wilson
from whyhire.model.holdout import held_out


@pytest.mark.parametrize("example", ["selection", "scoring"])
@pytest.mark.parametrize("by", ["sex", "race", "sex_and_race"])
def test_the_worked_examples_of_local_law_144_come_out_as_printed(example, by):
    given = json.loads(public_file("audit-examples.json").read_text())[example]
    counts, columns = given[by], by.split("_and_")
    if len(columns) > 1:
        counts = {(sex, race): row for sex, races in counts.items() for race, row in races.items()}
    unknown = {(None,) * len(columns): (0, given["unknown"])}
    table = from_counts(counts | unknown, *columns)
    basis = "score" if example == "scoring" else "outcome"
    audit = audit_of(table, spec_of(*columns), scores=table["hired"].to_numpy(float))
    rows = rows_of(audit, *columns, basis=basis)
    digits = 3 if example == "selection" and by != "race" else 2
    assert {group: round(row.impact_ratio, digits) for group, row in rows.items()} == {
        group: printed for group, (_, _, printed) in counts.items()
    }
    assert audit.tables[-1].unknown == given["unknown"]


def test_the_callback_experiment_gives_its_known_ratio():
    audit = audit_of(*public_pool("callbacks"))
    row = min(rows_of(audit, "ethnicity").values(), key=lambda row: row.rate)
    assert (f"{row.impact_ratio:.3f}", f"{row.p_value:.2e}") == ("0.668", "4.76e-05")
    assert (audit.findings[0].severity, audit.findings[0].attributes) == ("high", ("ethnicity",))


def test_the_gap_at_utrechts_company_b_is_found():
    audit = audit_of(*public_pool("utrecht"))
    assert round(rows_of(audit, "gender")["female"].impact_ratio, 2) == 0.78
    assert round(rows_of(audit, "gender", within="B")["female"].impact_ratio, 2) == 0.31
    assert any(f.severity == "high" and f.within and f.within.value == "B" for f in audit.findings)


@pytest.mark.parametrize("attributes", [("sex",), ("race_ethnicity",), ("sex", "race_ethnicity")])
def test_group_metrics_equal_fairlearns(attributes):
    table, model, audit = audited_sample()
    labels, scores = table[model.spec.outcome.column].to_numpy(bool), model.score(table)
    recommended, groups = scores >= model.threshold, table[list(attributes)].astype(object)

    def frame(functions, predictions, rows=slice(None)):
        return fair.MetricFrame(
            metrics=functions,
            y_true=labels[rows],
            y_pred=predictions[rows],
            sensitive_features=groups[rows],
        )

    rates = frame(fair.selection_rate, recommended)
    rows = rows_of(audit, *attributes, basis="recommendation")
    assert {g: row.rate for g, row in rows.items()} == pytest.approx(rates.by_group.to_dict())
    assert min(row.impact_ratio for row in rows.values()) == pytest.approx(rates.ratio())

    test = held_out(table, model.spec)
    of_decisions = {
        "rows": fair.count,
        "accuracy": metrics.accuracy_score,
        "true_positive_rate": fair.true_positive_rate,
        "false_positive_rate": fair.false_positive_rate,
        "precision": metrics.precision_score,
    }
    of_scores = {"brier": metrics.brier_score_loss, "mean_score": fair.mean_prediction}
    expected = pd.concat(
        [frame(of_decisions, recommended, test).by_group, frame(of_scores, scores, test).by_group],
        axis=1,
    )
    (errors,) = (e for e in audit.errors if e.true_positives.attributes == attributes)
    found = [[getattr(row, name) for name in expected] for row in errors.groups]
    np.testing.assert_allclose(found, expected)


def test_fishers_test_equals_scipys():
    rng = np.random.default_rng(0)
    for _ in range(400):
        n, m = (10 ** rng.uniform(0, 5.7, 2)).astype(int).tolist()
        m = n if rng.random() < 0.3 else m  # equal groups give tied probabilities
        rate = rng.choice([0, 0.01, 0.4, 1])
        k, j = rng.binomial([n, m], [rate, rate * rng.choice([1, 0.98, 0.5])]).tolist()
        expected = stats.fisher_exact([[k, n - k], [j, m - j]]).pvalue
        assert fisher(k, n, j, m) == pytest.approx(expected, rel=1e-6, abs=1e-280)


def test_wilsons_interval_equals_scipys():
    for k, n in [(0, 1), (1, 1), (0, 40), (7, 17), (667, 1390)]:
        expected = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert np.ravel(wilson(np.array([k]), np.array([n]))) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "rate"), [(20, 0.2), (100, 0.05), (1000, 0.28)])
def test_a_ratios_interval_covers_the_true_ratio_95_times_in_100(size, rate):
    sizes, covered = np.array([size, 500]), []
    for selected in np.random.default_rng(0).binomial(sizes, [rate, 0.4], (2000, 2)):
        low, high = ratio_interval(selected / sizes, *wilson(selected, sizes), 1)
        covered.append(low[0] <= rate / 0.4 <= high[0])
    assert 0.93 < np.mean(covered) < 0.975
