"""Advice says what to provide when a blank could change the result."""

import numpy as np
import pandas as pd
import pytest

from tests.advice_pools import pool, quick


@pytest.fixture(scope="module")
def model():
    """A candidate passes at test + 10 * years + 30 * shift + 30 * market of about 130."""
    rng = np.random.default_rng(0)
    test, years = rng.integers(101, size=2000), rng.integers(6, size=2000)
    shift, market = rng.integers(2, size=(2, 2000))
    columns = {"test": test, "years": years, "shift": np.array(["day", "night"])[shift]}
    features = {
        "test": {"kind": "integer", "label": "Test score", "change": "up", "max_change": 25},
        "years": {"kind": "integer"},
        "shift": {"kind": "category"},
        "market": {"kind": "integer", "about": "employer"},
    }
    log_odds = (test + 10 * years + 30 * shift + 30 * market - 130) / 10
    return quick(*pool(columns | {"market": market}, features, log_odds, threshold=0.5))


def advise(model, test, years, shift, market):
    row = {"test": test, "years": years, "shift": shift, "market": market}
    return model.advise(pd.DataFrame({name: [value] for name, value in row.items()}))[0]


def test_a_blank_in_the_one_changeable_feature_is_asked_for(model):
    item = advise(model, None, 3, "day", 1)
    assert (item.status, item.provide, item.changes) == ("needs_information", ("test",), {})
    assert item.sentences == ("Provide Test score. It is missing, and could change the result.",)


def test_several_blanks_that_pass_only_together_are_all_asked_for(model):
    item = advise(model, 65, None, None, 0)
    assert item.provide == ("years", "shift")


def test_a_blank_that_passes_only_with_a_change_is_asked_for(model):
    assert advise(model, 35, 5, "night", 0).changes
    item = advise(model, 35, None, "night", 0)
    assert (item.status, item.provide) == ("needs_information", ("years",))
    assert item.sentences[0].endswith("though only together with other changes.")


def test_a_blank_is_offered_beside_a_change_that_passes_without_it(model):
    item = advise(model, 62, None, "night", 0)
    assert (item.status, list(item.changes), item.provide) == ("optimal", ["test"], ("years",))
    assert item.notes == ("Or provide years. It is missing, and could change the result.",)


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ((None, 0, "day", 0), "none_exists"),
        ((50, 3, "day", None), "none_exists"),
        ((100, None, "night", 1), "already_recommended"),
    ],
    ids=["no value passes", "the employer's blank", "recommended"],
)
def test_a_blank_that_the_candidate_gains_nothing_by_is_not_asked_for(model, row, status):
    item = advise(model, *row)
    assert (item.status, item.provide) == (status, ())
