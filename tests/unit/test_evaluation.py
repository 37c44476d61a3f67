"""A model's evaluation, the gate's test against the base rate, and moving a threshold."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from tests.advice_pools import assert_sound, pool
from tests.audit_pools import audit_of
from tests.data import public_pool
from whyhire.errors import SpecError
from whyhire.model import bundle
from whyhire.model.evaluation import Evaluation
from whyhire.reports.files import audit_files
from whyhire.reports.page import evaluation_plots
from whyhire_training import import_catboost, train, with_threshold
from whyhire_training.evaluating.auc import auc_interval, roc_auc
from whyhire_training.evaluating.held_out import evaluate
from whyhire_training.fitting.split import split
from whyhire_training.gate import judge

FEATURES = {"test": {"kind": "number", "change": "up", "step": 0.1}, "gap": {"kind": "number"}}


def offices(rows=3000, strength=1.0, seed=0, **settings):
    """Women have longer gaps, which count against them, and one office decides at random."""
    rng = np.random.default_rng(seed)
    test, woman = rng.normal(size=rows).round(3), rng.random(rows) < 0.5
    gap = (rng.normal(size=rows) + woman).round(3)
    office = rng.choice(["North", "<South>", "Tiny"], rows, p=[0.68, 0.3, 0.02])
    columns = {"test": test, "gap": gap, "sex": np.where(woman, "F", "M"), "office": office}
    log_odds = strength * (2 * test - gap) * (office != "<South>")
    more = {"protected": {"sex": {"kind": "sex"}}, "audit_by": ["office"]} | settings
    return pool(columns, FEATURES, log_odds, seed + 1000, **more)


@cache
def evaluated():
    table, spec = offices()
    return train(table, spec), table, split(table, spec)


def test_the_interval_covers_the_true_auc_about_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for shift in np.tile([0, 1, 2], 300):
        labels = np.arange(200) < 60
        low, high = auc_interval(roc_auc(rng.normal(size=200) + shift * labels, labels), labels)
        covered.append(low < ndtr(shift / 2**0.5) < high)
    assert 0.93 < np.mean(covered) < 0.98
    assert 0.9 < auc_interval(1.0, labels)[0] < auc_interval(1.0, labels)[1] == 1


def test_the_figures_equal_scikit_learns():
    model, _, rows = evaluated()
    found, scores, labels = model.evaluation, model.score(rows.test), rows.test_labels
    peer = LogisticRegression().fit(rows.train[list(FEATURES)], rows.train_labels)
    chances = peer.predict_proba(rows.test[list(FEATURES)])[:, 1]
    base_rate = np.full(len(labels), rows.train_labels.mean())
    assert found.log_loss == pytest.approx(metrics.log_loss(labels, scores))
    assert found.positive.f1 == pytest.approx(metrics.f1_score(labels, scores >= model.threshold))
    assert found.training_auc == pytest.approx(
        metrics.roc_auc_score(rows.train_labels, model.score(rows.train))
    )
    assert found.baselines.base_rate_log_loss == pytest.approx(metrics.log_loss(labels, base_rate))
    assert found.baselines.logistic_auc == pytest.approx(
        metrics.roc_auc_score(labels, chances), abs=0.002
    )
    assert metrics.auc(*zip(*found.roc_curve, strict=True)) == pytest.approx(found.roc_auc, 0.01)
    bands = np.array([(b.decisions, b.mean_score, b.outcome_rate) for b in found.calibration])
    assert bands[:, 0] @ bands[:, 1:] == pytest.approx([scores.sum(), labels.sum()])


def test_errors_are_given_within_each_large_office_and_the_weak_one_is_named():
    model, _, rows = evaluated()
    within = {row.value: row for row in model.evaluation.within}
    assert set(within) == {"North", "<South>"}
    own = (rows.test["office"] == "North").to_numpy()
    scores, labels = model.score(rows.test[own]), rows.test_labels[own]
    assert within["North"].roc_auc == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert within["North"].recall == pytest.approx(np.mean(scores[labels] >= model.threshold))
    assert "less well where office is <South>" in model.evaluation.verdict[-1]


def test_each_row_of_the_threshold_table_is_what_that_threshold_does():
    model, table, rows = evaluated()
    listed = model.evaluation.thresholds
    assert [row.threshold for row in listed if row.current] == [model.threshold]
    for row in listed:
        chosen, tested = (model.score(t) >= row.threshold for t in (table, rows.test))
        women, men = (chosen[table["sex"] == sex].mean() for sex in "FM")
        assert row.recommended == pytest.approx(chosen.mean())
        assert row.precision == pytest.approx(metrics.precision_score(rows.test_labels, tested))
        assert row.recall == pytest.approx(metrics.recall_score(rows.test_labels, tested))
        assert row.lowest_impact_ratio == pytest.approx(women / men, abs=0.01)
        assert row.lowest_group == "F (by sex)"


def test_only_an_overfitted_model_is_said_to_flatter_itself():
    overfitted = train(*offices(1500), iterations=100, depth=8, durable=False)
    for model, said in ((overfitted, True), (evaluated()[0], False)):
        assert ("On the rows that it trained on" in " ".join(model.evaluation.verdict)) == said


@pytest.mark.parametrize(
    ("shift", "words"), [(0, "In no band"), (1, "off as chances"), (4, "as a ranking only")]
)
def test_the_verdict_says_when_scores_are_not_chances(shift, words):
    model, table, rows = evaluated()
    shifted = SimpleNamespace(log_odds=lambda matrix: model.log_odds(matrix) + shift)
    assert words in evaluate(replace(model, classifier=shifted), table, rows).verdict[2]


def test_models_of_noise_are_held_even_as_the_first():
    pools = [offices(400, 0, seed) for seed in range(40)]
    verdicts = [judge(train(*p, durable=False), None, [], p[0]) for p in pools]
    held = [verdict for verdict in verdicts if not verdict.promote]
    assert len(held) >= 38
    assert {verdict.holds for verdict in held} == {("base_rate",)}
    assert "not shown to beat the base rate" in held[0].reasons[0]
    model, table, _ = evaluated()
    assert judge(model, None, [], table).promote


def test_a_model_of_noise_is_held_against_a_live_one_and_the_audit_says_why():
    table, spec = offices(1500, 0)
    model = train(table, spec, durable=False)
    assert "base_rate" in judge(model, model, [], table).holds
    assert judge(replace(model, evaluation=None), None, [], table).holds == ("base_rate",)
    finding = audit_of(table, spec, model).findings[0]
    assert (finding.severity, finding.section) == ("high", "evaluation")


def test_the_weak_but_real_callbacks_go_live():
    table, spec = public_pool("callbacks")
    assert judge(train(table, spec, durable=False), None, [], table).promote


def test_recommend_sets_the_share_of_the_whole_pool():
    table, spec = offices(1000, recommend=0.15)
    table.loc[table["test"] > 1, "hired"] = None
    model = train(table, spec, durable=False)
    assert np.mean(model.score(table) >= model.threshold) == pytest.approx(0.15, abs=0.01)
    with pytest.raises(SpecError, match="threshold and recommend"):
        offices(100, recommend=0.15, threshold=0.5)


@pytest.mark.parametrize("choice", [{"threshold": 0.8}, {"recommend": 0.1}])
def test_another_threshold_keeps_the_trees_and_moves_all_that_depends_on_it(choice):
    model, table, rows = evaluated()
    moved = bundle.from_bytes(bundle.to_bytes(with_threshold(model, table, **choice)))
    assert np.array_equal(moved.score(table), model.score(table))
    share = np.mean(moved.score(table) >= moved.threshold)
    assert moved.threshold == 0.8 or share == pytest.approx(0.1, abs=0.01)
    assert moved.spec == model.spec.model_copy(update=choice)
    tested = moved.score(rows.test) >= moved.threshold
    assert moved.evaluation.positive.recall == pytest.approx(tested[rows.test_labels].mean())
    assert moved.evaluation.roc_auc == model.evaluation.roc_auc
    assert moved.durability.rungs[0].score == moved.threshold
    assert_sound(moved, table[:40], moved.advise(table[:40]))
    assert with_threshold(moved, table).threshold == model.threshold


def test_an_imported_model_takes_a_share_with_no_outcomes():
    model, table, _ = evaluated()
    table = table.drop(columns="hired")
    imported = import_catboost(model.trees.to_bytes(), table, model.spec)
    moved = with_threshold(imported, table, recommend=0.2)
    assert np.mean(moved.score(table) >= moved.threshold) == pytest.approx(0.2, abs=0.01)
    assert moved.evaluation is None


def test_the_report_and_the_card_show_the_verdict_the_plots_and_users_text_as_text():
    model, table, _ = evaluated()
    plots, files = (
        evaluation_plots(model.evaluation),
        audit_files(audit_of(table, model.spec, model)),
    )
    assert [ElementTree.fromstring(plot).get("role") for plot in plots.values()] == ["img"] * 3
    for page in (files["report.html"].decode(), files["model-card.html"].decode()):
        assert all(part in page for part in (model.evaluation.verdict[0], *plots.values()))
        assert "<South>" not in page


def test_an_evaluation_with_only_the_first_figures_still_reads_and_renders():
    model, table, _ = evaluated()
    first = {name for name, field in Evaluation.model_fields.items() if field.is_required()}
    old = Evaluation.model_validate_json(model.evaluation.model_dump_json(include=first))
    audit = audit_of(table, model.spec, replace(model, evaluation=old))
    assert evaluation_plots(old) == {}
    assert f"{old.roc_auc:.3f}" in audit_files(audit)["report.html"].decode()


def test_showing_an_evaluation_loads_no_model_code():
    code = "import sys, whyhire.reports.page; print(*sys.modules.keys() & {'catboost', 'numba'})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""
