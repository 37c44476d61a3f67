import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier

from tests.advice_pools import (
    CITIES,
    assert_sound,
    mixed_pool,
    pool,
    quick,
    rejected,
    unlimited,
    wide_pool,
)
from whyhire.advice.apply import apply_advice
from whyhire.advice.limits import check_limits
from whyhire.advice.records import Advice, Limit
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.verify import to_advice
from whyhire.errors import RequestError
from whyhire_training import import_catboost


@pytest.fixture(scope="module")
def mixed():
    table, spec = mixed_pool()
    model = quick(table, spec)
    return model, rejected(model, table)


def only(model, name):
    return {other: Limit(freeze=True) for other in model.spec.features if other != name}


def one_number(values, feature, cut):
    table, spec = pool({"x": values}, {"x": feature}, np.where(values > cut, 3, -3), threshold=0.5)
    model = quick(table, spec)
    return model, rejected(model, table)


@pytest.mark.parametrize(
    ("base", "step"), [(0, 0.1), (0, 1e-4), (1000, 0.01), (2**24, 1), (3e9, 100), (-5, 0.05)]
)
def test_advice_passes_as_displayed_and_one_step_less_does_not(base, step):
    values = base + np.random.default_rng(0).integers(60, size=400) * step
    feature = {"kind": "number", "change": "up", "step": step}
    model, table = one_number(values.round(6), feature, base + 30.5 * step)
    (item,) = model.advise(table.head(1))
    typed = float(item.sentences[0].split()[-1].rstrip(".").replace(",", ""))
    assert typed == item.changes["x"] == round(typed, 4)
    less, enough = model.score(pd.DataFrame({"x": [round(typed - step, 6), typed]}))
    assert less < model.threshold <= enough


@pytest.mark.parametrize(("size", "places"), [(1, 3), (50, 1), (200_000, -3)])
def test_a_number_without_a_step_is_advised_to_a_readable_precision(size, places):
    values = np.random.default_rng(0).uniform(0, size, 400)
    model, table = one_number(values, {"kind": "number", "change": "up"}, size / 2)
    for item in model.advise(table):
        assert item.changes["x"] == round(item.changes["x"], places)
        assert item.changes["x"] == pytest.approx(size / 2, rel=0.1)


def test_a_missing_code_is_never_advised():
    values = np.random.default_rng(0).integers(20, size=600)
    model, table = one_number(values, {"kind": "integer", "change": "up", "missing": [10, 11]}, 9)
    assert {item.changes.get("x") for item in model.advise(table.dropna())} == {12}


def test_unknown_values_are_left_alone(mixed):
    model, table = mixed
    blank = table.drop(columns="skills").isna()
    assert blank["city"].any()
    after = apply_advice(table, model.advise(table))
    assert after[blank.columns].isna().equals(blank)


def test_frozen_and_fixed_features_never_change(mixed):
    model, table = mixed
    changed = {name for item in model.advise(table) for name in item.changes}
    assert changed == set(model.spec.features) - {"market"}
    limits = {name: Limit(freeze=True) for name in ("salary", "city", "skills")}
    advice = model.advise(table, limits=limits, alternatives=2)
    answers = [answer for item in advice for answer in (item, *item.alternatives)]
    assert {name for item in answers for name in item.changes} == changed - set(limits)


def test_a_degree_is_never_lowered_even_when_that_would_help():
    levels, ranks = ["Bachelor", "Master", "Doctorate"], np.arange(300) % 3
    degree = {"kind": "ordinal", "levels": levels, "change": "up", "monotone": False}
    table, spec = pool({"d": np.array(levels)[ranks]}, {"d": degree}, np.array([-2, 2, -2])[ranks])
    bachelor, master, doctor = quick(table, spec).advise(table.head(3))
    assert bachelor.sentences == ("Raise d from Bachelor to Master.",)
    assert (master.status, master.changes, master.cost) == ("already_recommended", {}, 0)
    assert (doctor.status, doctor.changes, doctor.cost) == ("none_exists", {}, None)


def test_advice_follows_the_threshold(mixed):
    model, table = mixed
    strict = replace(model, threshold=0.7)
    advice = strict.advise(table)
    assert_sound(strict, table, advice)
    assert {item.target for item in advice} == {0.7}


def test_a_score_exactly_on_the_threshold_needs_no_advice(mixed):
    model, table = mixed
    level = replace(model, threshold=float(model.score(table.head(1))[0]))
    assert level.advise(table.head(1))[0].status == "already_recommended"


def test_advice_is_the_same_each_time_alone_or_in_threads(mixed, monkeypatch):
    model, table = mixed
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    advice = model.advise(table, alternatives=1)
    assert model.advise(pd.concat([table] * 3), alternatives=1) == advice * 3
    for row in range(20):
        cells = {name: table[name].iloc[[row]].to_numpy(object, na_value=None) for name in table}
        assert model.advise(cells, alternatives=1) == [advice[row]]


@pytest.mark.parametrize("change", ["up", "any"])
def test_two_hundred_changeable_features_end_with_valid_advice(change):
    table, spec = wide_pool(200, change, max_changes=30, threshold=0.6)
    model = unlimited(quick(table, spec, iterations=60, depth=6))
    table = rejected(model, table).head(4)
    advice = model.advise(table)
    assert_sound(model, table, advice)
    assert all(item.changes for item in advice)


def test_a_spec_with_nothing_changeable_and_an_empty_table_work():
    table, spec = wide_pool(3, "fixed")
    model = quick(table, spec, durable=True)
    statuses = {item.status for item in model.advise(table, alternatives=3)}
    assert statuses == {"none_exists", "already_recommended"}
    notes = {item.notes for item in model.advise(rejected(model, table))}
    assert notes == {("No detail is marked as one that a candidate can change.",)}
    assert model.advise(table.head(0), alternatives=1) == []


def test_changes_are_plain_values_that_fit_back_into_the_table(mixed):
    model, table = mixed
    advice, changed, types = model.advise(table), table.copy(), set()
    for index, item in zip(table.index, advice, strict=True):
        assert Advice.model_validate_json(item.model_dump_json()) == item
        for name, value in item.changes.items():
            changed.loc[index, name] = value
            types.add((name, type(value)))
    numbers = {"salary": int, "years": int, "grade": float, "portfolio": bool}
    assert dict(types) == numbers | dict.fromkeys(("degree", "city", "skills"), str)
    assert model.score(changed).tolist() == [item.score for item in advice]


def test_new_tags_keep_those_that_the_model_does_not_know(mixed):
    model, table = mixed
    advice = model.advise(table.assign(skills="COBOL; sql"), limits=only(model, "skills"))
    found = {(item.changes["skills"], *item.sentences) for item in advice if item.changes}
    assert ("COBOL;sql;Kubernetes", "Add Kubernetes to skills.") in found
    assert ("COBOL;sql;Go;Kubernetes", "Add Go and Kubernetes to skills.") in found


@pytest.mark.parametrize(
    ("name", "cell", "sentence"),
    [
        ("salary", 61_500, "Lower Expected salary from 61,500 to at most 50,000."),
        ("salary", 54_000, "Lower Expected salary from 54,000 to 40,000."),
        ("grade", 0.123456789, "Raise grade from 0.12346 to at least 0.3."),
        ("degree", "School", "Raise degree from School to at least Bachelor."),
        ("degree", "Master", "Raise degree from Master to Doctorate."),
        ("portfolio", False, "Change portfolio from no to yes."),
        ("city", "Lima", "Change city to Osaka."),
    ],
)
def test_sentences_are_plain(mixed, name, cell, sentence):
    model, table = mixed
    room = FeasibleRegion.measure(model, table.assign(**{name: cell}), only(model, name))
    furthest = room.low if name == "salary" else room.high
    if name == "city":
        furthest = np.where(room.free, max(room.rules.words[4]), room.start)
    advice = to_advice(model, room, furthest, "test")
    assert {item.sentences for item in advice if item.changes} == {(sentence,)}


def test_overshooting_at_least_still_passes(mixed):
    model, table = mixed
    advice = model.advise(table)
    after = apply_advice(table, advice)[[bool(item.changes) for item in advice]]
    further = after.assign(years=after.years + 3, salary=after.salary - 7000, grade=after.grade + 1)
    assert (model.score(further) >= model.threshold).all()


def test_wild_proposals_become_sound_advice_or_none(mixed):
    model, table = mixed
    room, rng = FeasibleRegion.measure(model, table), np.random.default_rng(0)
    noise = rng.normal(size=room.start.shape) * 3 * room.rules.step
    proposals = room.start + noise * (rng.random(noise.shape) < 0.7)
    proposals[::17, 2], proposals[::19, 0] = np.nan, np.inf
    advice = to_advice(model, room, proposals, "test")
    assert {item.status for item in advice} == {"found", "not_found"}
    assert_sound(model, table, advice)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"salery": Limit(freeze=True)}, "not a feature. Did you mean 'salary'"),
        ({"salary": Limit(min=30_000)}, r"min \(30000\) is looser .* only tighten"),
        ({"salary": Limit(max=90_000)}, r"max \(90000\) is looser"),
        ({"years": Limit(max_change=3)}, r"max_change \(3\) is looser"),
        ({"years": Limit(max_change=-1)}, "0 or more"),
        ({"years": Limit(max_change=float("nan"))}, "0 or more"),
        ({"years": Limit(min=4, max=2)}, "above max"),
        ({"years": Limit(min="few")}, "must be a number"),
        ({"years": Limit(max=float("nan"))}, "must be a number"),
        ({"degree": Limit(max="Wizard")}, "one of School, Bachelor"),
        ({"city": Limit(min=1)}, "does not apply to kind 'category'"),
        ({"portfolio": Limit(max_change=1)}, "does not apply to kind 'boolean'"),
        ({"years": Limit(choices=("1",))}, "choices does not apply to kind 'integer'"),
        ({"years": "frozen"}, "must be a Limit"),
    ],
)
def test_a_bad_limit_is_refused_with_its_cause(mixed, limits, message):
    model, table = mixed
    with pytest.raises(RequestError, match=message):
        check_limits(model.spec, limits)
    with pytest.raises(RequestError, match=message):
        model.advise(table, limits=limits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dice"}, "Use exact, countergan"),
        ({"alternatives": 4}, "0 to 3"),
        ({"alternatives": -1}, "0 to 3"),
        ({"method": "rgd", "alternatives": 1}, "Use the exact method"),
    ],
)
def test_a_bad_option_is_refused_with_its_fix(mixed, options, message):
    with pytest.raises(RequestError, match=message):
        mixed[0].advise(mixed[1], **options)


def test_checking_a_request_loads_no_model_code():
    code = (
        "import sys, whyhire.model.advice_methods\n"
        "assert not {'numba', 'catboost', 'pandas', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_imported_model_is_advised_in_the_tables_words_and_never_to_a_blank(tmp_path):
    table, spec = mixed_pool(max_changes=1, threshold=0.5)
    inputs = pd.DataFrame({"city": table.city.astype(object).fillna("nan"), "years": table.years})
    catboost = CatBoostClassifier(20, 1.0, 2, one_hot_max_size=9, allow_writing_files=False)
    catboost.fit(inputs, inputs.city.isin(["nan", "Osaka"]).astype(int), ["city"], silent=True)
    catboost.save_model(tmp_path / "model.cbm")
    model = import_catboost(tmp_path / "model.cbm", table, spec)
    for asked in (table, table.assign(city="Quito")):
        advice = model.advise(asked, alternatives=1)
        assert {item.changes["city"] for item in advice if item.changes} == {"Osaka"}
    room = FeasibleRegion.measure(model, table)
    assert sorted(room.rules.words[0].values()) == CITIES
