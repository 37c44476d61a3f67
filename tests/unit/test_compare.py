"""The paper's two tables."""

import numpy as np
import pytest
from click.testing import CliRunner

from tests.advice_pools import mixed_pool, rejected
from tests.neural_pools import briefly, quick_neural
from whyhire.advice.apply import apply_advice
from whyhire.errors import RequestError
from whyhire.neural.comparison import Comparison
from whyhire_cli.main import main
from whyhire_training.fitting.split import split

pytest.importorskip("torch")

from whyhire_training.compare_advice import compare


@pytest.fixture(scope="module")
def trained():
    table, spec = mixed_pool()
    return quick_neural(table, spec, 0.1), table


def test_the_figures_are_those_of_the_advice_that_users_get(trained):
    model, table = trained
    rows = rejected(model, split(table, model.spec).test)
    rows = rows[[bool(item.changes) for item in model.advise(rows)]]
    with briefly(0.05):
        found = compare(model, table, refits=2)
    exact, gan = model.advise(rows), model.advise(rows, "countergan")
    raw = [(item, best) for item, best in zip(gan, exact, strict=True) if not item.repaired]
    gains = model.score(apply_advice(rows, exact)) - model.score(rows)
    ours, best = found.methods["countergan"], found.methods["exact"]

    assert found.candidates == len(rows)
    assert ours.validity.mean == pytest.approx(len(raw) / len(rows))
    assert ours.sparsity.mean == pytest.approx(np.mean([len(item.changes) for item, _ in raw]))
    assert ours.cost_ratio == pytest.approx(
        sum(a.cost for a, _ in raw) / sum(b.cost for _, b in raw)
    )
    assert (best.validity.mean, best.cost_ratio) == (1, pytest.approx(1))
    assert best.prediction_gain.mean == pytest.approx(gains.mean())
    assert best.prediction_gain.margin == pytest.approx(
        2 * gains.std(ddof=1) / len(rows) ** 0.5, 0.03
    )
    assert best.survival.mean < ours.survival.mean <= 1
    shown = table[table.index.astype(str) == found.example.candidate]
    assert found.example.advice["exact"] == model.advise(shown)[0]
    assert Comparison.model_validate_json(found.model_dump_json()) == found


def test_an_unknown_candidate_is_refused(trained):
    with pytest.raises(RequestError, match="No candidate has the id 'nobody'"):
        compare(*trained, candidate="nobody")


@pytest.mark.parametrize("kind", ["catboost", "network"])
def test_the_command_prints_both_tables(tmp_path, kind):
    table, spec = mixed_pool(rows=300, model={"kind": kind, "iterations": 30})
    table.assign(hired=np.where(table["hired"], "yes", "no")).to_csv(tmp_path / "pool.csv")
    (tmp_path / "spec.toml").write_text(spec.dumps())
    arguments = ["compare", f"{tmp_path}/pool.csv", "--spec", f"{tmp_path}/spec.toml", "--durable"]
    with briefly(0.03):
        result = CliRunner().invoke(main, [*arguments, "--candidate", str(table.index[3])])
    assert result.exit_code == 0, result.output
    for text in ("RGD", "CSGP", "CounteRGAN", "Realism", "Batch latency", "±", "Expected salary"):
        assert text in result.stdout
    assert f"Advice for candidate {table.index[3]}," in result.stdout
    assert ("Exact" in result.stdout) == (kind == "catboost")
