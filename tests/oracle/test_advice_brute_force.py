"""Exact advice beside a score of every allowed combination of displayed values."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.advice_pools import assert_sound, mixed_pool, moves, quick, rejected
from tests.data import SPECS, public_pool
from whyhire.advice import exact
from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Limit
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.survival import refits_of

ANY = {"change": "any"}
EVERY_WAY = dict.fromkeys(("grade", "years", "degree", "skills", "portfolio"), ANY)
CASES = {
    "monotone": ({}, {"max_changes": 7}, {}),
    "one change": (EVERY_WAY, {"max_changes": 1}, {}),
    "two changes": (EVERY_WAY | {"salary": ANY}, {"max_changes": 2}, {}),
    "any direction": (EVERY_WAY, {"max_changes": 3, "threshold": 0.55}, {}),
    "choices": (
        {
            "city": {"choices": ["Lagos", "Quito"]},
            "skills": {"choices": ["Go", "SQL"], "max_change": 1} | ANY,
            "years": {"missing": [3], "monotone": False},
        },
        {"max_changes": 3},
        {},
    ),
    "request choices": (
        EVERY_WAY,
        {"max_changes": 3},
        {"city": Limit(choices=("Lagos",)), "skills": Limit(choices=("Go", "SQL"))},
    ),
    "request limits": (
        EVERY_WAY,
        {"max_changes": 4},
        {
            "city": Limit(freeze=True),
            "salary": Limit(min=52_000),
            "degree": Limit(max="Master"),
            "grade": Limit(max_change=0.1),
            "skills": Limit(max_change=1),
        },
    ),
}


def everything(model, row, limits):
    """The cost, score, changed features (as bits) and cells of all the advice within the limits."""
    names = list(model.spec.features)
    options = [
        {row[name].iloc[0]: 0.0} | moves(model, name, row.iloc[0], limits.get(name))
        for name in names
    ]
    picks = np.indices([len(found) for found in options]).reshape(len(names), -1)
    picks = picks[:, (picks > 0).sum(axis=0) <= model.spec.max_changes]
    table, costs = {}, 0
    for name, found, pick in zip(names, options, picks, strict=True):
        table[name] = np.array(list(found), object)[pick]
        costs += np.array(list(found.values()))[pick]
    return costs, model.score(table), 2 ** np.arange(len(names)) @ (picks > 0), table


def bits(model, advice):
    return sum(2**i for i, name in enumerate(model.spec.features) if name in advice.changes)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CASES)))
def test_advice_and_its_alternatives_are_the_cheapest(seed, case):
    overrides, settings, limits = CASES[case]
    table, spec = mixed_pool(seed, overrides, **settings)
    model = quick(table, spec, iterations=60, depth=3 + seed % 4)
    table = rejected(model, table).head(30)
    advice = model.advise(table, alternatives=3, limits=limits)
    assert_sound(model, table, advice, limits)
    assert any(item.alternatives for item in advice)
    assert any("city" in item.changes for item in advice) == (case != "request limits")
    for row, item in enumerate(advice):
        costs, scores, changed, _ = everything(model, table.iloc[[row]], limits)
        passes = scores >= model.threshold
        no_answer = "needs_information" if item.provide else "none_exists"
        assert item.status == ("optimal" if passes.any() else no_answer)
        for answer in (item, *item.alternatives) if item.changes else ():
            assert answer.cost == pytest.approx(costs[passes].min())
            passes &= changed & bits(model, answer) != bits(model, answer)
        assert len(item.alternatives) == 3 or not passes.any()
        others = item.alternatives
        assert_sound(model, table.iloc[[row] * len(others)], others, limits)


@pytest.mark.parametrize("with_refits", [True, False])
def test_durable_advice_is_the_cheapest_for_its_target_and_takes_the_best_rung(with_refits):
    table, spec = mixed_pool(max_changes=2)
    model = quick(table, spec, durable=True)
    if not with_refits:  # as in a bundle of the first release
        model = replace(model, durability=model.durability.model_copy(update={"refits": None}))
    table, durability = rejected(model, table).head(60), model.durability
    advice = model.advise(table)
    assert_sound(model, table, advice)
    assert {item.durable for item in advice if item.changes} == {True, False}
    rungs = [rung for rung in durability.rungs if rung.score >= durability.target]
    for row, item in enumerate(advice):
        costs, scores, _, options = everything(model, table.iloc[[row]], {})
        assert (item.status == "optimal") == (scores.max() >= model.threshold)
        assert item.durable == (scores.max() >= durability.target)
        if item.changes:
            assert item.cost == pytest.approx(costs[scores >= item.target].min())
            least = item.least or item
            assert least.cost == pytest.approx(costs[scores >= model.threshold].min())
        if item.durable and with_refits:
            survival = refits_of(durability).survival
            net = costs - durability.worth * survival(model, model.encoding.matrix(options))
            own = model.encoding.matrix(apply_advice(table.iloc[[row]], [item]))
            chosen = item.cost - durability.worth * survival(model, own)[0]
            for reach in (scores >= r.score for r in rungs if scores.max() >= r.score):
                assert chosen <= net[reach & np.isclose(costs, costs[reach].min())].max() + 1e-9
        elif item.durable:
            net = {
                r.score: costs[scores >= r.score].min(initial=np.inf)
                - durability.worth * r.survival
                for r in rungs
            }
            assert net[item.target] == pytest.approx(min(net.values()))


def test_a_search_cut_short_claims_no_more_than_it_knows():
    table, spec = mixed_pool(1, EVERY_WAY, max_changes=3)
    model = quick(table, spec)
    table = rejected(model, table).head(60)
    best, statuses = exact.advise(model, FeasibleRegion.measure(model, table)), set()
    for nodes in (1, 3, 6, 12):
        for item, truth in zip(
            exact.advise(model, FeasibleRegion.measure(model, table), nodes=nodes),
            best,
            strict=True,
        ):
            statuses.add(item.status)
            if item.status == "found":
                assert item.lower_bound - 1e-9 <= truth.cost <= item.cost + 1e-9
            elif item.status != "not_found":
                assert (item.status, item.cost) == (truth.status, pytest.approx(truth.cost))
    assert statuses >= {"optimal", "found", "not_found"}


@pytest.mark.parametrize("name", SPECS)
def test_advice_on_public_data_is_valid_proved_and_within_limits(name):
    table, spec = public_pool(name)
    model = quick(table.iloc[:: -(-len(table) // 3000)], spec, durable=True)
    table = table.sample(150, random_state=0)
    advice = [model.advise(table, durable=durable) for durable in (True, False)]
    for each in advice:
        assert_sound(model, table, each)
    statuses = {item.status for item in itertools.chain(*advice)}
    assert (
        {"optimal"}
        <= statuses
        <= {"optimal", "needs_information", "none_exists", "already_recommended"}
    )
