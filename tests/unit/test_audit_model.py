import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from scipy.special import logit

from tests.audit_pools import audit_of, audited_sample, fourteen_groups, spec_of
from whyhire.audit import model_checks
from whyhire.audit.sampling import sample_by_group
from whyhire.grouping import groupings
from whyhire.model.holdout import held_out
from whyhire.model.reference import Reference
from whyhire.reports.files import audit_files
from whyhire.sample import PROXY, sample_table
from whyhire_training import import_catboost, train
from whyhire_training.alternatives import search_alternatives, with_alternatives


def test_the_planted_proxy_is_found_and_no_other():
    _, _, audit = audited_sample()
    assert audit.flagged_proxies == [PROXY]
    (finding,) = (finding for finding in audit.findings if finding.section == "proxies")
    assert (finding.severity, finding.feature, finding.attributes) == ("high", PROXY, ("sex",))


def test_a_feature_with_many_values_is_a_proxy_only_if_it_reveals_a_group():
    rng = np.random.default_rng(0)
    table = fourteen_groups(rng, 3000)
    women = (table["sex"] == "F").to_numpy()
    table["school"] = rng.integers(400, size=3000).astype(str)
    table["club"] = (rng.integers(100, size=3000) + 100 * women).astype(str)
    table["skills"] = np.where(women & (rng.random(3000) < 0.15), "sql,netball", "sql")
    table["height"] = rng.normal(size=3000) * np.where(women, 1, 4)  # no difference in the mean
    kinds = {"school": "category", "club": "category", "skills": "tags", "height": "number"}
    audit = audit_of(
        table, spec_of("sex", "race", features={k: {"kind": v} for k, v in kinds.items()})
    )
    assert {(p.feature, p.tag, p.attribute) for p in audit.proxies if p.flagged} == {
        ("club", None, "sex"),
        ("skills", "netball", "sex"),
        ("height", None, "sex"),
    }


def test_the_parts_of_a_gap_add_up_to_the_gap_in_log_odds():
    table, model, audit = audited_sample()
    means = pd.Series(logit(model.score(table))).groupby(table["sex"].to_numpy()).mean()
    gap = audit.gaps[0]
    assert (gap.group, next(iter(gap.parts))) == (("Female",), PROXY)
    assert sum(gap.parts.values()) == pytest.approx(means["Female"] - means["Male"], abs=1e-5)


def test_error_rates_ignore_the_rows_that_the_model_trained_on():
    table, model, audit = audited_sample()
    column = model.spec.outcome.column
    flipped = table.assign(**{column: table[column] ^ ~held_out(table, model.spec)})
    assert audit_of(flipped, model.spec, model).errors == audit.errors
    assert sum(row.rows for row in audit.errors[0].groups) == model.evaluation.held_out


def test_a_group_with_one_outcome_class_has_no_rate_for_the_other():
    table, model, _ = audited_sample()
    column = model.spec.outcome.column
    table = table.assign(**{column: table[column] & (table["sex"] != "Female").to_numpy()})
    women = audit_of(table, model.spec, model).errors[0].groups[0]
    assert (women.true_positive_rate, women.outcome_rate) == (None, 0)
    assert women.false_positive_rate > 0


def test_recourse_counts_what_advice_finds_for_each_group():
    table, model, audit = audited_sample()
    women = table[(table["sex"] == "Female") & (model.score(table) < model.threshold)]
    costs = [a.cost for a in model.advise(women, durable=False) if a.status in ("optimal", "found")]
    row, cost = audit.recourse[0].reachable.groups[0], audit.recourse[0].costs[0]
    assert (row.selected, row.applicants + cost.undetermined) == (len(costs), len(women))
    assert cost.median_cost == pytest.approx(np.median(costs))


def test_a_network_without_its_gan_is_audited_without_recourse():
    pytest.importorskip("torch")
    table = fourteen_groups(np.random.default_rng(0), 400).assign(years=np.arange(400.0) % 9)
    spec = spec_of("sex", id="id", features={"years": {"kind": "number", "change": "up"}})
    model = train(table, spec, kind="network", gan=False)
    audit = audit_of(table, model.spec, model)
    assert (len(audit.gaps), audit.recourse) == (1, ())
    assert "GAN" in audit.notes["recourse"]


def test_a_large_pool_is_sampled_by_seed_and_says_so(monkeypatch):
    table, model, whole = audited_sample()
    monkeypatch.setattr(model_checks, "EXPLAINED", 600)
    monkeypatch.setattr(model_checks, "ADVISED", 200)
    first, again, other = (audit_of(table, model.spec, model, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.tables == whole.tables
    assert first.gaps != other.gaps
    assert first.gaps[0].gap == pytest.approx(whole.gaps[0].gap, abs=0.2)
    assert all("drawn at random" in first.notes[section] for section in ("gaps", "recourse"))


def test_a_sample_gives_a_minority_as_many_rows_as_a_majority():
    table = fourteen_groups(np.random.default_rng(0), 20_000)
    groups = groupings(table, spec_of("sex", "race"))
    rows, (_, races, _) = sample_by_group(groups, np.arange(len(table)), 700, seed=0)
    assert races.count().tolist() == [100] * 7
    assert set(table["race"].iloc[rows[races.codes == 6]]) == {"g"}


def flagged(audit):
    return {(d.since, shift.feature) for d in audit.drift for shift in d.shifts if shift.flagged}


def test_new_candidates_of_the_same_kind_are_no_drift():
    _, model, previous = audited_sample()
    audit = audit_of(sample_table(600, seed=5), model.spec, model, previous=previous)
    assert [drift.since for drift in audit.drift] == ["training", "last audit"]
    assert not [finding for finding in audit.findings if finding.section == "drift"]


def test_drift_in_recent_candidates_is_not_hidden_by_the_history():
    table, model, previous = audited_sample()
    table, recent = table.copy(), np.arange(len(table)) < 200
    table.loc[recent, "expected_salary"] *= 2
    assert not flagged(audit_of(table, model.spec, model))
    audit = audit_of(table, model.spec, model, previous=previous, recent=recent)
    since = ("training", "last audit")
    assert flagged(audit) == {(when, what) for when in since for what in ("expected_salary", None)}


def test_a_fall_in_an_impact_ratio_is_flagged():
    rng, spec = np.random.default_rng(0), spec_of("sex")
    table = fourteen_groups(rng, 4000)
    previous = audit_of(table, spec)
    table["hired"] &= (table["sex"] == "M") | (rng.random(4000) < 0.6)
    (shift,) = audit_of(table, spec, previous=previous).drift[0].ratios
    assert (shift.group, shift.flagged) == (("F",), True)
    assert shift.now == pytest.approx(0.6 * shift.before, abs=0.05)


def test_drift_passes_over_a_feature_whose_kind_has_changed():
    table = fourteen_groups(np.random.default_rng(0), 200).assign(grade=1.0)
    previous = audit_of(table, spec_of("sex", features={"grade": {"kind": "number"}}))
    spec = spec_of("sex", features={"grade": {"kind": "category"}})
    assert audit_of(table.assign(grade="A"), spec, previous=previous).drift[0].shifts == ()


def test_a_reference_holds_nothing_about_one_person():
    table = pd.DataFrame(
        {
            "sex": ["F"] * 99 + ["Rare group"],
            "school": ["Common"] * 99 + ["Rare school"],
            "skills": ["sql"] * 99 + ["sql,rare skill"],
            "salary": np.random.default_rng(0).random(100),
        }
    )
    kinds = {"school": "category", "skills": "tags", "salary": "number"}
    spec = spec_of("sex", features={name: {"kind": kind} for name, kind in kinds.items()})
    reference = Reference.measure(table, spec, np.linspace(0, 1, 100), 0.5)
    assert "rare" not in reference.model_dump_json().lower()
    assert not table["salary"].isin(reference.features["salary"].edges).any()
    assert min(reference.features["salary"].counts[:-1]) >= 5


def test_an_imported_model_that_takes_sex_and_age_is_measured_by_changing_only_those(tmp_path):
    rng = np.random.default_rng(0)
    table = fourteen_groups(rng, 1500).astype({"sex": "str"})
    table = table.assign(merit=rng.normal(size=1500), age=rng.uniform(20, 60, 1500).round())
    table["hired"] = (table["merit"] + (table["sex"] == "M") > 0.7).astype("boolean")
    inputs = table[["sex", "merit", "age"]]
    theirs = CatBoostClassifier(30, 0.3, 3, cat_features=["sex"], allow_writing_files=False)
    theirs.fit(inputs, table["hired"].astype(int), verbose=False).save_model(tmp_path / "m.cbm")
    spec = spec_of("sex", "age", id="id", features={"merit": {"kind": "number"}})
    model = import_catboost(tmp_path / "m.cbm", table, spec)

    audit = audit_of(table, spec, model)
    women, men = (theirs.predict_proba(inputs.assign(sex=sex))[:, 1] for sex in "FM")
    sex, age = audit.swaps
    assert [value.mean_score for value in sex.values] == pytest.approx([women.mean(), men.mean()])
    assert sex.flipped == np.mean((women >= model.threshold) != (men >= model.threshold))
    assert age.mean_move < 0.02 < sex.mean_move
    assert (audit.findings[0].section, audit.findings[0].severity) == ("swaps", "high")
    assert (audit.errors, "trained elsewhere" in audit.notes["errors"]) == ((), True)

    trials = search_alternatives(table, model, audit)
    assert (trials[1].row.left_out, trials[1].model.protected_inputs) == (("sex", "age"), [])
    assert b"Changing sex" in audit_files(with_alternatives(audit, trials))["report.html"]
