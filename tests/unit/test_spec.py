import re
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from pydantic import BaseModel

from whyhire import Spec, read_table, spec
from whyhire.errors import SpecError
from whyhire.sample import PROXY, sample_spec, sample_table, write_sample

BASE = 'name = "x"\noutcome = { column = "hired", positive = ["yes"] }\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5", "Did you mean 'threshold'"),
        ("threshold = 2", "threshold: Input should be less than 1"),
        ('audit_by = "Office"', r"audit_by must be a list"),
        ("version = 99", "later release"),
        ("name = ", "not valid TOML"),
        ("features.a = {}", "features.a.kind is missing"),
        ('features.a = { kind = "ordinal" }', "features.a: an ordinal needs"),
        ('features.a = { kind = "category", unit = "km" }', "unit does not apply"),
        ('features.a = { kind = "category", change = "up" }', "no order"),
        ('features.a = { kind = "number", min = 2, max = 1 }', "Swap them"),
        ('features.Hired = { kind = "boolean" }', "both outcome.column and features.Hired"),
        ('protected.a = { kind = "sex" }\nfeatures.A = { kind = "boolean" }', "both protected.a"),
        ('protected.a = { kind = "sex", labels = { 1 = "2", 2 = "3" } }', "both a label"),
        ('protected.a = { kind = "age", labels = { 1 = "young" } }', "in years"),
        ('file.encoding = "hex"', "not an encoding"),
    ],
)
def test_an_error_names_the_key_and_the_fix(text, message):
    with pytest.raises(SpecError, match=message):
        Spec.loads(BASE + text)


def test_a_spec_survives_being_written():
    assert Spec.loads(sample_spec().dumps()) == sample_spec()


def test_the_manual_covers_every_key():
    page = (Path(__file__).parents[2] / "docs" / "spec.md").read_text(encoding="utf-8")
    sections = [v for v in vars(spec).values() if isinstance(v, type) and issubclass(v, BaseModel)]
    keys = {key for section in sections for key in section.model_fields}
    assert keys <= set(re.findall(r"`\[?(\w+)", page))


def test_the_sample_has_the_shape_of_the_marketplace():
    features, table = sample_spec().features.values(), sample_table()
    assert (len(features), sum(f.change != "fixed" for f in features)) == (33, 6)
    assert len({f.kind for f in features}) == 6
    assert (table.expected_salary % 5000 == 0).all()
    assert table.accepted.mean() == pytest.approx(0.43, abs=0.02)


def test_the_planted_proxy_alone_causes_the_adverse_impact():
    def ratio(rows):
        rates = rows.groupby("sex").accepted.mean()
        return rates["Female"] / rates["Male"]

    table = sample_table(50_000)
    assert ratio(table) < 0.75
    assert ratio(table[table[PROXY] == 0]) == pytest.approx(1, abs=0.04)


def test_the_written_sample_reads_back_as_the_table(tmp_path):
    data, spec_path = write_sample(tmp_path, 500, seed=3)
    assert_frame_equal(
        read_table(data, Spec.load(spec_path)), sample_table(500, 3), check_exact=True
    )
    assert not sample_table(500, 4).equals(sample_table(500, 3))
