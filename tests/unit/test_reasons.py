import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
from scipy.special import expit

from tests.games import SPEC, awkward_rows, trained
from whyhire.explain.reasons import reasons, shown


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


def test_reasons_and_the_lists_of_options_load_no_heavy_library():
    script = (
        "import sys, whyhire.explain.reasons, whyhire.explain.methods, whyhire.reports.plots;"
        "assert not {'catboost', 'numba', 'shap', 'pandas', 'matplotlib'} & set(sys.modules);"
        "import whyhire.model.bundle;"
        "assert not {'shap', 'matplotlib', 'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
