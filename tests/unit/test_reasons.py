import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from scipy.special import expit

from tests.games import SPEC, awkward_rows, trained
from tests.truth_pools import truth_pool
from whyhire.explain.reasons import ReasonGuide, reasons, shown
from whyhire.peers import PeerGroup, Peers
from whyhire.values import to_tags
from whyhire_training import train


def test_points_add_up_as_displayed_and_keep_their_signs():
    random = np.random.default_rng(0)
    for _ in range(2000):
        effects = random.normal(size=7) * 10 ** random.uniform(-4, 2) * (random.random(7) < 0.8)
        if random.random() < 0.2:
            effects[0] -= effects.sum()
        base = random.normal(0, 3)
        found = reasons(SPEC, {}, dict(zip(SPEC.features, effects, strict=True)), base)
        total = Decimal(str(found.base_points)) + sum(Decimal(str(f.points)) for f in found.factors)
        assert total == Decimal(str(found.score_points))
        assert found.score_points == pytest.approx(100 * expit(base + effects.sum()), abs=0.0501)
        assert all(f.points == 0 or f.points * f.log_odds > 0 for f in found.factors)


def test_the_top_factors_are_sentences():
    values = {"test": 61.5, "city": "Oslo", "referred": None}
    found = reasons(SPEC, values, {"city": -1.0, "test": 2.0, "referred": 0.0}, 0.0)
    assert (found.base_points, found.score_points) == (50.0, 73.1)
    assert [factor.sentence for factor in (*found.top_for, *found.top_against)] == [
        "Test score (61.5) raised the score by 46.2 points.",
        "City (Oslo) lowered the score by 23.1 points. "
        "This is the employer's factor, outside the candidate's control.",
    ]
    assert found.factors[-1].sentence == "Referred (not given) made no difference to the score."


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("years", 50.0, "50"),
        ("years", 2019, "2019"),
        ("test", 120000.0, "120,000"),
        ("test", 0.00012, "0.00012"),
        ("test", -0.0, "0"),
        ("test", float("nan"), "not given"),
        ("referred", 0.0, "no"),
        ("referred", True, "yes"),
        ("skills", "Go,SQL", "Go, SQL"),
        ("skills", None, "none"),
    ],
)
def test_values_are_shown_as_people_write_them(name, value, text):
    assert shown(SPEC, name, value) == text


def test_an_explanation_words_each_of_its_rows():
    why = trained().explain(awkward_rows())
    for row, score in enumerate(why.scores):
        assert why.reasons(row).score_points == round(100 * score, 1)
    assert {factor.value for factor in why.reasons(3).factors} == {"not given", "none"}


@pytest.fixture(scope="module")
def skilled():
    truth = truth_pool("own")
    return train(truth.table, truth.spec, durable=False), truth


def skills_factor(why, row):
    return next(factor for factor in why.reasons(row).factors if factor.feature == "skills")


def test_a_reason_about_tags_names_those_that_moved_the_score_that_way(skilled):
    model, truth = skilled
    table = truth.table.head(150)
    why, agreed, idle = model.explain(table), [], []
    for row, (department, cell) in enumerate(table[["department", "skills"]].to_numpy()):
        factor, has = skills_factor(why, row), set(to_tags(cell, ","))
        assert set(factor.held) <= has
        assert has.isdisjoint(factor.missing)
        assert abs(factor.points) < 3 or factor.held or factor.missing
        idle += [not truth.worth.loc[department, tag] for tag in factor.missing]
        for tag in (*factor.held, *factor.missing):
            assert tag in factor.sentence
            flipped = table.iloc[[row]].assign(skills=",".join(has ^ {tag}))
            agreed.append((why.scores[row] - model.score(flipped)[0]) * factor.points > 0)
    assert np.mean(agreed) > 0.98
    assert np.mean(idle) < 0.05


def test_tags_that_helped_are_not_blamed_for_those_that_are_missing():
    group = PeerGroup(held={"CPA": 0.3, "Go": 0.01}, missing={"SQL": -0.6, "Excel": -0.4})
    guide = ReasonGuide(
        tags={"skills": Peers(by="city", groups={"oslo": group}, others=PeerGroup())}
    )
    values, lowered = {"skills": "cpa,Go", "city": "Oslo"}, {"skills": -1.0}
    [factor] = reasons(SPEC, values, lowered, 0.0, guide=guide).factors
    assert factor.sentence == (
        "Skills lowered the score by 23.1 points, for lacking SQL and Excel. "
        "It was raised for having CPA."
    )
    assert (factor.detail, factor.missing) == ("lacking SQL and Excel", ("SQL", "Excel"))
    assert reasons(SPEC, values, lowered, 0.0).factors[0].sentence == (
        "Skills lowered the score by 23.1 points, "
        "for what is missing as well as what is listed (cpa, Go)."
    )


def test_stored_contributions_and_a_stored_guide_give_the_same_reasons(skilled):
    model, truth = skilled
    why = model.explain(truth.table.head(5))
    guide = ReasonGuide.model_validate_json(model.reason_guide.model_dump_json())
    for row, values in enumerate(truth.table.head(5).to_dict("records")):
        contributions = dict(zip(why.features, why.values[row], strict=True))
        stored = reasons(model.spec, values, contributions, why.base_value, guide=guide)
        assert stored == why.reasons(row)


def test_a_model_without_peers_names_tags_too(skilled):
    model, truth = skilled
    why = replace(model, peers={}).explain(truth.table.head(1).assign(skills=""))
    assert skills_factor(why, 0).missing


def test_an_effect_that_may_be_noise_keeps_its_points_and_is_no_reason():
    found = reasons(SPEC, {}, {"test": 2.0, "years": 1.0}, 0.0, guide=ReasonGuide(noise=("test",)))
    assert [factor.feature for factor in found.top_for] == ["years"]
    assert found.factors[0].sentence.endswith(
        "30.2 points, an effect that cannot be told from noise."
    )


def test_reasons_and_the_lists_of_options_load_no_heavy_library():
    script = (
        "import sys, whyhire.explain.reasons, whyhire.explain.methods, whyhire.reports.plots;"
        "assert not {'catboost', 'numba', 'shap', 'pandas', 'matplotlib'} & set(sys.modules);"
        "import whyhire.model.bundle;"
        "assert not {'shap', 'matplotlib', 'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
