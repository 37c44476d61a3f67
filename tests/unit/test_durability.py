import numpy as np
import pytest

from tests.advice_pools import mixed_pool, pool, quick, rejected
from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Advice
from whyhire.model import bundle


@pytest.fixture(scope="module")
def calibrated():
    table, spec = mixed_pool(rows=1000)
    return quick(table, spec, durable=True), table


def test_durable_advice_outlasts_fresh_retrains_about_as_often_as_estimated(calibrated):
    model, table = calibrated
    draws = [table.sample(frac=1, replace=True, random_state=seed) for seed in range(12)]
    retrains = [quick(draw.reset_index(drop=True), model.spec) for draw in draws]
    table, survival, cost = rejected(model, table), {}, {}
    for durable in (False, True):
        advice = model.advise(table, durable=durable)
        answers = [item for item in advice if item.changes]
        after = apply_advice(table, advice)[[bool(item.changes) for item in advice]]
        survival[durable] = np.mean([other.score(after) >= other.threshold for other in retrains])
        cost[durable] = sum(item.cost for item in answers)
        stated = np.mean([item.survival for item in answers])
        assert survival[durable] == pytest.approx(stated, abs=0.1)
    assert survival[True] > survival[False] + 0.15
    assert survival[True] == pytest.approx(model.durability.survival, abs=0.08)
    # The stated ratio is measured on a sample of the candidates.
    assert cost[True] / cost[False] == pytest.approx(model.durability.cost_ratio, abs=0.05)


def test_bare_advice_aims_at_the_threshold_and_is_marked_so(calibrated):
    model, table = calibrated
    advice = model.advise(table, durable=False)
    assert {(item.target, item.durable) for item in advice} == {(model.threshold, False)}


def test_the_least_change_comes_beside_the_lasting_one_and_each_is_named_truly(calibrated):
    model, table = calibrated
    pairs = list(zip(model.advise(table), model.advise(table, durable=False), strict=True))
    assert sum(lasting.least is not None for lasting, _ in pairs) > 100
    for lasting, least in pairs:
        if lasting.least:
            assert (lasting.least.changes, lasting.least.cost) == (least.changes, least.cost)
            assert least.cost < lasting.cost
            assert lasting.least.title == "Least change that passes today"
            likely = lasting.survival >= 0.7
            assert lasting.title == ("Lasting change" if likely else "A change with some margin")
        else:
            assert lasting.cost == pytest.approx(least.cost)
    unproved = Advice(status="found", method="rgd", changes={"x": 1}, score=0.6, target=0.5)
    assert unproved.title == "A change that passes today"


def test_calibration_repeats_and_survives_the_bundle(calibrated):
    model, table = calibrated
    assert quick(table, model.spec, durable=True).durability == model.durability
    advice = model.advise(table)
    assert bundle.from_bytes(bundle.to_bytes(model)).advise(table) == advice
    assert [model.advise(table[row : row + 1])[0] for row in range(20)] == advice[:20]
    assert "refits" not in model.durability.model_dump_json()


def test_a_model_that_refits_agree_with_needs_no_margin():
    flags = np.arange(400) % 2 == 1
    features = {"portfolio": {"kind": "boolean", "change": "up"}}
    table, spec = pool({"portfolio": flags}, features, np.where(flags, 2, -2), threshold=0.5)
    model = quick(table, spec, durable=True)
    (item,) = model.advise(table.head(1))
    assert (item.changes, item.durable) == ({"portfolio": True}, True)
    assert (model.durability.survival, model.durability.cost_ratio) == (1, 1)
    assert item.survival > 0.95
