"""Advice keeps to changes that have an effect and that comparable accepted candidates have."""

import numpy as np
import pytest

from tests.advice_pools import assert_sound, pool, quick, rejected
from tests.truth_pools import judge_advice, truth_pool
from whyhire import Spec
from whyhire.advice.limits import check_limits
from whyhire.advice.records import Advice, Limit
from whyhire.errors import RequestError
from whyhire.model import bundle
from whyhire_training import train


@pytest.mark.parametrize(("shape", "reached"), [("own", 0.9), ("mixed", 0.9), ("shared", 0.95)])
def test_advice_names_real_effects_and_reaches_those_who_could_pass(shape, reached):
    truths = [truth_pool(shape, 4000, seed) for seed in range(2)]
    found = [judge_advice(t, train(t.table, t.spec, durable=False), slice(500)) for t in truths]
    idle, advised, _ = np.mean(found, axis=0)
    assert idle <= 0.05
    assert advised >= reached


@pytest.fixture(scope="module")
def teams():
    """Each team has its own salaries and its own two sites, of which the second is better."""
    rng = np.random.default_rng(0)
    team, better = rng.integers(2, size=(2, 1500))
    salary = (50 + 50 * team + 5 * rng.normal(size=1500)).round()
    columns = {
        "team": np.array(["Support", "Research"])[team],
        "site": np.array([["Leeds", "York"], ["Oslo", "Lima"]])[team, better],
        "salary": salary,
    }
    features = {
        "team": {"kind": "category"},
        "site": {"kind": "category", "change": "any"},
        "salary": {"kind": "integer", "change": "down", "scale": 10},
    }
    table, spec = pool(columns, features, (2 + team) * better - (salary - 45 - 50 * team) / 5)
    model = quick(table, spec)
    return model, table


def test_a_salary_and_a_category_stay_within_what_the_team_s_accepted_candidates_have(teams):
    model, table = teams
    for team, site in (("Support", "York"), ("Research", "Lima")):
        own = table[table.team == team]
        advice = model.advise(rejected(model, own))
        assert_sound(model, rejected(model, own), advice)
        assert {item.changes["site"] for item in advice if "site" in item.changes} == {site}
        salaries = [item.changes["salary"] for item in advice if "salary" in item.changes]
        assert min(salaries) >= own.salary[own.hired].quantile(0.02)


def test_peers_survive_the_bundle(teams):
    model, _ = teams
    assert {name: peers.by for name, peers in model.peers.items()} == {
        "site": "team",
        "salary": "team",
    }
    assert bundle.from_bytes(bundle.to_bytes(model)).peers == model.peers


def test_a_request_cannot_add_to_the_spec_s_choices(teams):
    features = {"site": {"kind": "category", "change": "any", "choices": ["York"]}}
    spec = Spec.parse(teams[0].spec.model_dump() | {"features": features})
    check_limits(spec, {"site": Limit(choices=("york",))})
    with pytest.raises(RequestError, match="'Oslo' is not among the spec's choices"):
        check_limits(spec, {"site": Limit(choices=("Oslo",))})


def test_advice_stored_by_the_first_release_still_parses():
    stored = (
        '{"status":"optimal","method":"exact","changes":{"x":3},"sentences":["Raise x."],'
        '"cost":1.0,"score":0.7,"target":0.6,"durable":true,"survival":0.9,"lower_bound":1.0,'
        '"repaired":false,"alternatives":[]}'
    )
    advice = Advice.model_validate_json(stored)
    assert (advice.title, advice.least, advice.provide) == ("Lasting change", None, ())
