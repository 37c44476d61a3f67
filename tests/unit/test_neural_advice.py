"""CounteRGAN, RGD and CSGP on a CatBoost model."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.advice_pools import mixed_pool, moves, pool, quick, rejected
from tests.neural_pools import briefly, quick_neural
from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Durability, Limit
from whyhire.advice.region import FeasibleRegion
from whyhire.errors import ModelError, RequestError
from whyhire.neural.weights import Advisers

torch = pytest.importorskip("torch")

from whyhire.neural.advise import move_bounds, propose  # noqa: E402
from whyhire.neural.generator import read  # noqa: E402
from whyhire.neural.layers import encode  # noqa: E402
from whyhire.neural.moves import Moves  # noqa: E402
from whyhire.neural.runtime import array, tensor, tensors  # noqa: E402
from whyhire.neural.space import Space  # noqa: E402
from whyhire_training.neural import fit_advisers  # noqa: E402

METHODS = ["countergan", "rgd", "csgp"]
TIGHT = {
    "city": Limit(freeze=True),
    "salary": Limit(min=55_000),
    "years": Limit(max_change=1),
    "skills": Limit(max_change=1),
}


@pytest.fixture(scope="module")
def trained():
    overrides = {"skills": {"change": "any"}, "grade": {"change": "any"}, "degree": {"scale": 4}}
    table, spec = mixed_pool(overrides=overrides, max_changes=3)
    model = quick_neural(table, spec, 0.3)
    return model, rejected(model, table)[:150], table


def cost_if_allowed(model, row, advice, limits):
    """Raises KeyError on a change that the spec or the limits rule out."""
    cost = 0
    for name, value in advice.changes.items():
        value = ";".join(sorted(value.split(";"))) if name == "skills" else value
        cost += moves(model, name, row, limits.get(name))[value]
    return cost


@pytest.mark.parametrize("limits", [{}, TIGHT])
@pytest.mark.parametrize("method", METHODS)
def test_advice_keeps_every_limit_and_passes_on_catboost_wherever_any_can(trained, method, limits):
    model, rows, _ = trained
    advice, exact = model.advise(rows, method, limits=limits), model.advise(rows, limits=limits)
    scores = model.catboost.predict_proba(model.encode(apply_advice(rows, advice)))[:, 1]
    for (_, row), item, best, score in zip(rows.iterrows(), advice, exact, scores, strict=True):
        assert item.method == method
        assert (score >= model.threshold) == bool(item.changes) == bool(best.changes)
        assert len(item.changes) <= 3
        assert cost_if_allowed(model, row, item, limits) == pytest.approx(item.cost or 0)
    solved = [(item, best) for item, best in zip(advice, exact, strict=True) if best.changes]
    assert np.mean([item.repaired for item, _ in solved]) < 0.2
    assert sum(item.cost for item, _ in solved) < 2 * sum(best.cost for _, best in solved)


@pytest.mark.parametrize("name", ["salary", "grade", "degree", "city", "skills", "portfolio"])
def test_the_generator_can_use_every_kind_of_feature(trained, name):
    model, rows, _ = trained
    limits = {other: Limit(freeze=True) for other in model.spec.features if other != name}
    advice = model.advise(rows, "countergan", limits=limits)
    assert {n for item in advice if not item.repaired for n in item.changes} == {name}


@pytest.mark.parametrize("limits", [{}, TIGHT])
def test_any_output_is_already_rounded_and_within_the_limits(trained, limits):
    model, _, table = trained
    space, room = Space(**model.advisers.space), FeasibleRegion.measure(model, table, limits)
    reach = move_bounds(model, space, room)
    allowed = Moves.of(space, reach, torch.float64)
    outputs = np.random.default_rng(0).normal(1, 4, (len(table), 2 * len(reach.movable)))
    move = torch.mul(*read(tensor(outputs, torch.float64), allowed))
    matrix = reach.matrix(space, move)
    np.testing.assert_allclose(matrix, room.snap(matrix), atol=1e-8)
    np.testing.assert_allclose(space.points(matrix), array(allowed.apply(move)), atol=1e-8)
    assert room.allows(room.snap(matrix)).all()
    assert room.changed(room.snap(matrix)).any(axis=1).mean() > 0.9


def test_a_failed_proposal_is_repaired_by_exact_search_and_marked(trained):
    model, rows, _ = trained
    idle = {name: 0 * weights for name, weights in model.advisers.generator.items()}
    broken = replace(model, advisers=model.advisers.model_copy(update={"generator": idle}))
    for item, best in zip(broken.advise(rows, "countergan"), model.advise(rows), strict=True):
        assert (item.status, item.changes) == (best.status, best.changes)
        assert item.repaired == bool(best.changes)


@pytest.mark.parametrize("method", METHODS)
def test_advice_is_the_same_alone_and_in_a_batch(trained, method):
    model, rows, _ = trained
    alone = [model.advise(rows[i : i + 1], method)[0] for i in range(4)]
    assert alone == model.advise(rows[:40], method)[:4]
    assert model.advise(rows[:0], method) == []


def test_recommended_candidates_are_told_to_change_nothing(trained):
    model, _, table = trained
    advice = model.advise(table[model.score(table) >= model.threshold], "countergan")
    assert {(item.status, len(item.changes)) for item in advice} == {("already_recommended", 0)}


@pytest.mark.parametrize("method", METHODS)
def test_durable_advice_aims_at_the_durable_score(trained, method):
    model, rows, _ = trained
    model = replace(model, durability=Durability(target=0.7, survival=0.9))
    bare, durable = (
        propose(model, FeasibleRegion.measure(model, rows), method, d)[1] for d in (False, True)
    )
    assert sum(item.durable for item in durable) > 1.3 * sum(item.score >= 0.7 for item in bare)
    assert not any(item.durable for item in bare)


def test_the_same_seed_trains_the_same_advisers_and_they_survive_json(trained):
    model, _, table = trained
    state = torch.get_rng_state()
    with briefly(0.02):
        first, again, other = (fit_advisers(model, table, s).model_dump_json() for s in (1, 1, 2))
    assert first == again != other
    assert Advisers.model_validate_json(first).model_dump_json() == first
    assert torch.equal(state, torch.get_rng_state())


def test_the_black_box_loss_raises_scores(trained):
    model, rows, table = trained
    with briefly():
        model = replace(model, advisers=fit_advisers(model, table, 0, "black"))
    matrix, _ = propose(model, FeasibleRegion.measure(model, rows), "countergan", False)
    gains = model.classifier.log_odds(matrix) - model.classifier.log_odds(
        model.encoding.matrix(rows)
    )
    assert gains.mean() > 0.3
    with pytest.raises(RequestError, match="white or black"):
        fit_advisers(model, table, 0, "grey")


def test_no_prototype_is_a_candidate(trained):
    model, _, table = trained
    points = tensor(Space(**model.advisers.space).points(model.encoding.matrix(table)))
    codes = array(encode(tensors(model.advisers.autoencoder), points))
    assert np.abs(codes[:, None] - model.advisers.prototypes).max(axis=2).min() > 0.01


@pytest.mark.parametrize("kind", ["catboost", "network"])
@pytest.mark.parametrize("change", ["fixed", "up"])
def test_a_tiny_pool_with_constant_and_blank_columns_trains_and_advises(kind, change):
    x = np.random.default_rng(0).normal(size=80).round(1)
    columns = {"x": x, "same": np.ones(80), "blank": np.full(80, np.nan)}
    features = {name: {"kind": "number", "change": change} for name in columns}
    table, spec = pool(columns, features, 2 * x)
    model = quick_neural(table, spec, 0.03, kind=kind)
    for method in METHODS:
        advice = model.advise(rejected(model, table)[:10], method)
        assert {name for item in advice for name in item.changes} == (
            {"x"} if change == "up" else set()
        )


def test_a_model_without_advisers_says_how_to_get_them():
    table, spec = mixed_pool()
    with pytest.raises(ModelError, match="gan = true"):
        quick(table, spec).advise(table, "countergan")


def run_without(modules, code):
    blocked = f"import sys; sys.modules.update(dict.fromkeys({modules!r})); "
    return subprocess.run([sys.executable, "-c", blocked + code], capture_output=True, text=True)


def test_training_and_generation_import_nothing_but_torch_and_numpy():
    absent = ["catboost", "pydantic", "celery", "scipy", "numba", "sklearn", "pandas"]
    assert run_without(absent, "import whyhire_training.neural.advisers").stderr == ""


def test_without_torch_the_error_gives_the_install_command():
    assert (
        'pip install ".[neural]"' in run_without(["torch"], "import whyhire.neural.proposer").stderr
    )
