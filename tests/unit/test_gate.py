from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.audit_pools import (
    audit_of,
    audited_sample,
    fourteen_groups,
    sample_of_fourteen,
    spec_of,
    without_proxy,
)
from whyhire import Model
from whyhire.audit.verdict import Verdict
from whyhire.model.holdout import held_out
from whyhire.sample import PROXY, sample_spec
from whyhire.scoring.encoding import Encoding
from whyhire_training import train
from whyhire_training.alternatives import best_trial, search_alternatives, with_alternatives
from whyhire_training.gate import judge

FEATURES = {name: {"kind": "number"} for name in ("merit", "noise", "woman", "rare")}
SPEC = spec_of("sex", "race", id="id", features=FEATURES)


@dataclass
class Linear:
    """A classifier whose faults can be set exactly."""

    weights: np.ndarray

    def log_odds(self, matrix):
        return matrix @ self.weights


def pool(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = fourteen_groups(rng, rows)
    merit, noise = rng.normal(size=(2, rows))
    return table.assign(
        merit=merit,
        noise=noise,
        woman=1.0 * (table["sex"] == "F"),
        rare=1.0 * (table["race"] == "f"),
        hired=pd.array(rng.random(rows) < expit(1.5 * merit), "boolean"),
    )


def linear(threshold=0.55, spec=SPEC, **weights):
    vector = np.array([({"merit": 1.5} | weights).get(name, 0) for name in spec.features])
    return Model(spec, Encoding.fit(pool(50), spec.features), Linear(vector), threshold, None)


def fit(table, spec, seed=0):
    return train(table, spec, seed, iterations=80, depth=4, durable=False)


def test_trained_models_are_promoted_or_held_on_their_merits():
    table, spec = sample_of_fourteen(3000, 0), without_proxy(sample_spec())
    live, better = fit(table[:2000], spec), fit(table, spec)
    assert judge(better, live, [], table).promote
    assert judge(fit(table[:2000], spec, seed=1), live, [], table).promote
    assert "biased" in judge(fit(table, sample_spec()), live, [], table).holds
    column = spec.outcome.column
    careless = table.assign(**{column: table[column] ^ (np.arange(3000) % 2 == 0)})
    assert "worse" in judge(fit(careless, spec), live, [], table).holds


def test_an_equal_challenger_is_nearly_always_promoted():
    live, challenger = linear(noise=0.15), linear(noise=-0.15)
    verdicts = [judge(challenger, live, [], pool(3000, seed)) for seed in range(40)]
    assert sum(verdict.promote for verdict in verdicts) >= 36
    assert Verdict.model_validate_json(verdicts[0].model_dump_json()) == verdicts[0]


def test_a_challenger_that_loses_a_whole_margin_is_nearly_always_held():
    live, challenger, many = linear(), linear(noise=0.2, woman=-0.28), pool(100_000)
    rates = (challenger.score(many) >= challenger.threshold) * pd.get_dummies(many["sex"]).T
    assert 1 - rates.loc["F"].sum() / rates.loc["M"].sum() == pytest.approx(0.155, abs=0.015)
    verdicts = [judge(challenger, live, [], pool(3000, seed)) for seed in range(40)]
    assert {verdict.figures[1].margin for verdict in verdicts} <= {0.14, 0.15, 0.16, 0.17}
    assert sum(verdict.promote for verdict in verdicts) <= 4


def test_clear_harm_to_a_group_too_small_for_a_margin_holds_the_challenger():
    verdict = judge(linear(rare=-1.5), linear(), [], pool(6000))
    assert "biased" in verdict.holds
    assert any(
        f.group == ("f",) and f.standing == "worse" and not f.margin for f in verdict.figures
    )


def test_harm_that_cancels_between_offices_holds_the_challenger():
    table = pool(6000).assign(office=np.tile(["N", "S"], 3000))
    table["woman"] *= np.tile([1, -1], 3000)
    spec = SPEC.model_copy(update={"audit_by": ("office",)})
    verdict = judge(linear(spec=spec, woman=-0.4), linear(), [], table)
    assert "biased" in verdict.holds
    assert any("where office is" in reason for reason in verdict.reasons)


@pytest.mark.parametrize(
    ("weight", "step", "hold"), [("noise", 0.05, "worse"), ("woman", -0.03, "biased")]
)
def test_small_losses_cannot_pile_up(weight, step, hold):
    table, models = pool(20_000), [linear(**{weight: step * i}) for i in range(9)]
    assert all(judge(models[i], models[i - 1], [], table).promote for i in range(1, 9))
    verdict = judge(models[-1], models[-2], models[:1], table)
    assert hold in verdict.holds
    assert "an earlier live model" in verdict.reasons[0]


def test_groups_that_only_an_anchor_protected_are_still_compared():
    later = spec_of("race", id="id", features=FEATURES)
    challenger, live, table = linear(spec=later, woman=-0.8), linear(spec=later), pool(6000)
    verdict = judge(challenger, live, [linear()], table)
    assert "biased" in verdict.holds
    assert any(f.attributes == ("sex",) and f.standing == "worse" for f in verdict.figures)
    assert "biased" not in judge(challenger, live, [], table).holds
    unseen = judge(live, live, [linear()], table.drop(columns="sex"))
    assert "no column “sex”, so its groups were not compared" in unseen.reasons[-1]


def test_a_feature_that_an_earlier_model_protected_is_left_to_a_person():
    others = {name: feature for name, feature in FEATURES.items() if name != "woman"}
    before = linear(spec=spec_of("sex", "Woman", id="id", features=others))
    for live, anchors, owner in ((before, [], "the live"), (linear(), [before], "an earlier live")):
        verdict = judge(linear(), live, anchors, pool(3000))
        assert (verdict.promote, verdict.holds) == (False, ("was_protected",))
        assert f"“woman” as a feature, and {owner} model had" in verdict.reasons[0]


@pytest.mark.parametrize(("threshold", "hold"), [(0.999, "nobody"), (0.001, "everybody")])
def test_a_model_that_recommends_nobody_or_everybody_is_held(threshold, hold):
    verdict = judge(linear(threshold), linear(), [], pool(3000))
    assert (verdict.promote, verdict.holds[0]) == (False, hold)


@pytest.mark.parametrize("table", [pool(0), pool(300), pool(3000).assign(sex=None, race=None)])
def test_thin_evidence_holds_even_the_same_model(table):
    assert judge(linear(), linear(), [], table).holds == ("thin",)


def test_only_rows_that_neither_model_saw_are_compared():
    table, challenger, live = pool(3000), linear(noise=0.1), linear()
    table.loc[:499, "hired"] = pd.NA
    seen = ~held_out(table, SPEC) & table["hired"].notna()
    verdict = judge(challenger, live, [], table)
    assert (verdict.candidates_compared, verdict.outcomes_compared) == (
        (~seen).sum(),
        (~seen).sum() - 500,
    )
    table.loc[seen, "noise"] = 50
    assert judge(challenger, live, [], table) == verdict


def test_without_ids_a_row_must_be_held_out_of_both_specs():
    table = pool(6000)
    specs = [spec_of(features={k: FEATURES[k] for k in [*FEATURES][:n]}) for n in (1, 2)]
    verdict = judge(linear(spec=specs[0]), linear(spec=specs[1]), [], table)
    assert (
        verdict.outcomes_compared == (held_out(table, specs[0]) & held_out(table, specs[1])).sum()
    )
    assert verdict.promote
    assert "no protected attribute" in verdict.reasons[-1]


def test_a_spec_cannot_escape_the_gate_by_dropping_an_attribute():
    blind = spec_of(id="id", features=FEATURES)
    assert "biased" in judge(linear(spec=blind, woman=-0.6), linear(), [], pool(3000)).holds


def test_models_that_cannot_score_the_table_are_named():
    table, narrow = (
        pool(3000).drop(columns="rare"),
        spec_of("sex", id="id", features={"merit": FEATURES["merit"]}),
    )
    assert judge(linear(spec=narrow), linear(), [], table).holds == ("incomparable",)
    verdict = judge(linear(spec=narrow), linear(spec=narrow), [linear()], table)
    assert verdict.promote
    assert "left out" in verdict.reasons[-1]


def test_the_first_model_goes_live_unless_it_takes_a_protected_attribute():
    assert judge(linear(), None, [], pool(60)).promote
    direct = replace(linear(), spec=spec_of("woman"))
    assert judge(direct, None, [], pool(60)).holds == ("protected",)


def test_the_share_of_advice_that_still_passes_is_reported():
    advised = pool(4).assign(merit=[0.15, 0.15, 0.15, 1])
    verdict = judge(linear(0.6), linear(), [], pool(3000), advised)
    assert (verdict.advice_checked, verdict.advice_still_passing) == (4, 0.25)


def test_the_search_finds_the_model_without_the_proxy():
    table, model, audit = audited_sample()
    trials = search_alternatives(table, model, audit)
    best = best_trial(trials)
    assert (trials[0].model, best.row.left_out) == (model, (PROXY,))
    assert trials[0].row.accuracy == pytest.approx(model.evaluation.accuracy)
    assert best.row.ratios[0].impact_ratio > 0.9 > 0.7 > trials[0].row.ratios[0].impact_ratio
    assert not {PROXY, *model.spec.protected} & set(best.model.encoding.features)
    titles = [finding.title for finding in with_alternatives(audit, trials).findings]
    assert "A less discriminatory model exists" in titles
    fair = audit_of(table, model.spec, best.model)
    assert search_alternatives(table, best.model, fair) == []


def test_the_search_uses_the_audits_groups_when_the_model_knew_none():
    table = pool(1500)
    table["hired"] &= (table["woman"] == 0) | (table["noise"] > 0)
    model = fit(table, spec_of(id="id", features=FEATURES))
    trials = search_alternatives(table, model, audit_of(table, SPEC, model))
    assert "woman" in best_trial(trials).row.left_out


def test_without_ids_no_model_in_the_search_trains_on_the_rows_that_judge_it():
    table = pool(1500)
    table["hired"] &= (table["woman"] == 0) | (table["noise"] > 0)
    model = fit(table, spec_of("sex", features=FEATURES))
    audit = audit_of(table, model.spec, model)
    first = search_alternatives(table, model, audit)[1].model
    table["hired"] ^= held_out(table, model.spec)
    second = search_alternatives(table, model, audit)[1].model
    np.testing.assert_array_equal(first.score(table), second.score(table))
