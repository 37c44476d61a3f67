from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats.contingency import association

from tests.games import SPEC, raw_pool, trained
from whyhire import Spec
from whyhire.errors import RequestError
from whyhire.intake.table import conform
from whyhire.reports.plots import KINDS, draw
from whyhire.reports.plots_data import correlation
from whyhire_cli.commands.files import explain, plot
from whyhire_training import train

LABEL = r"$\x{ <b>& $5 給与"


@cache
def pool():
    data = SPEC.model_dump()
    data["features"]["test"]["label"] = LABEL
    spec = Spec.parse(data)
    table = conform(raw_pool(300).replace({"city": {"Oslo": "$a^$"}}), spec)
    table.loc["1", ["years", "city"]] = [50, "$a^$"]
    return train(table, spec, iterations=20, durable=False), table


def texts(svg):
    return " | ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("kind", KINDS)
def test_each_picture_shows_the_specs_label_as_written(kind):
    assert LABEL in texts(draw(kind, *pool(), row="1", feature="test"))


@pytest.mark.parametrize("kind", ["local_bar", "waterfall"])
def test_a_candidates_values_are_shown_whole(kind):
    shown = texts(draw(kind, *pool(), row="1"))
    assert "50 = years" in shown
    assert "$a^$ = city" in shown


@pytest.mark.parametrize("feature", ["city", "degree", "referred", "skills"])
def test_dependence_is_drawn_for_every_kind_of_feature_even_from_one_row(feature):
    model, table = pool()
    assert feature in texts(draw("dependence", model, table[:1], feature=feature))


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_a_picture_is_the_same_each_time_and_leaves_the_random_state_alone(format, start):
    np.random.seed(1)
    first, after = draw("dependence", *pool(), feature="city", format=format), np.random.random()
    assert first.startswith(start)
    assert first == draw("dependence", *pool(), feature="city", format=format)
    assert after == np.random.RandomState(1).random()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("pie", {}, "Use beeswarm"),
        ("bar", {"format": "gif"}, "svg or png"),
        ("waterfall", {}, "one candidate"),
        ("waterfall", {"row": "nobody"}, "no candidate 'nobody'"),
        ("waterfall", {"row": 300}, "no candidate 300"),
        ("dependence", {"feature": "sex"}, "no feature 'sex'"),
    ],
)
def test_a_bad_request_is_refused(kind, options, message):
    with pytest.raises(RequestError, match=message):
        draw(kind, *pool(), **options)


def test_a_categorys_correlation_is_cramers_v():
    table = raw_pool()
    codes, hired = pd.factorize(table["degree"])[0], (table["hired"] == "yes").to_numpy(float)
    expected = association(pd.crosstab(codes, hired).to_numpy())
    assert correlation(codes, hired, is_category=True) == pytest.approx(expected)


def test_to_shap_keeps_the_rows_as_they_were_explained():
    table = raw_pool(4)
    why, years = trained().explain(table), table["years"].tolist()
    table.loc[0, "years"] = 99
    values = why.to_shap()
    assert values.feature_names[:2] == ["Test score", "years"]
    assert values.data[:, 1].tolist() == years
    assert values[2].base_values + values[2].values.sum() == pytest.approx(
        why.log_odds[2], abs=1e-6
    )


def test_the_commands_train_save_import_explain_and_draw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw_pool().to_csv("rows.csv", index=False)
    (tmp_path / "spec.toml").write_text(trained().spec.dumps())

    def run(module, arguments):
        arguments = f"rows.csv --spec spec.toml {arguments}"
        return CliRunner().invoke(module.command, arguments, catch_exceptions=False).output

    assert "raised the score by" in run(explain, "--out all.csv --save-model m.cbm")
    assert pd.read_csv("all.csv")["score"].to_numpy() == pytest.approx(trained().score(raw_pool()))
    output = run(explain, "--model m.cbm --method kernel --id 7 --out one.csv --save-model m.zip")
    assert "kernel (approximate" in output
    assert pd.read_csv("one.csv")[["id", "error:test"]].to_numpy().tolist() == [[7, 0]]
    run(plot, "--model m.zip --kind waterfall --id 7 --out w.svg")
    assert "Candidate 7" in texts((tmp_path / "w.svg").read_bytes())
