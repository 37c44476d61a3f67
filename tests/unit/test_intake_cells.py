import random

import pandas as pd
import pytest

from whyhire import Spec, read_table
from whyhire.errors import IntakeError
from whyhire.intake.record import read_id, read_record
from whyhire.intake.table import conform

SPEC = Spec.loads("""
name = "cells"
audit_by = ["office"]
outcome = { column = "hired", positive = ["Hired"] }
contact = { name = "Full name", email = "Mail" }
[protected]
sex = { kind = "sex", labels = { 0 = "Male", 1 = "Female" } }
age = { kind = "age" }
[features]
pay = { kind = "number", missing = [-9, "refused"] }
years = { kind = "integer" }
share = { kind = "number", max = 1 }
remote = { kind = "boolean" }
degree = { kind = "ordinal", levels = ["None", "BSc", "MSc"] }
region = { kind = "category" }
skills = { kind = "tags", separator = ";" }
""")


def with_outcome(**outcome):
    return Spec.parse(dict(SPEC) | {"outcome": {"column": "hired", **outcome}})


MEANINGS = [
    *(("pay", text, 1234.5) for text in ("1234.5", " 1234,5 ", "1,234.5", "1.234,5", "1.2345E3")),
    *(("pay", text, 1234.5) for text in ("1\u202f234,5", "1'234.5", "$1,234.50", "1.234,50 €")),
    *(("pay", text, -12.5) for text in ("-12.5", "\u221212.5", "(12.5)", "12.5-", "($12.50)")),
    *(("pay", text, None) for text in ("", "n/a", "NaN", "#DIV/0!", "-", "-9", "-9,0", "Refused")),
    *(("pay", text, 45000) for text in ("€45.000", "USD 45,000", "45 000", "45,000.00")),
    ("pay", "12,34,567", 1234567),
    ("pay", "03.31", 3.31),
    ("pay", "0,125", 0.125),
    ("pay", "1.125", 1.125),
    ("pay", "\uff11\uff12", 12),
    ("years", "1,200", 1200),
    ("years", "5.0", 5),
    ("years", "5 yrs", 5),
    ("share", "25%", 0.25),
    *(("remote", text, True) for text in ("Yes", "TRUE", "y", "1.0", "ja", "Sí", "x", "yes.")),
    *(("remote", text, False) for text in ("No", "false", "0", "Nein", "Tidak")),
    ("remote", "N/A", None),
    ("degree", " msc ", "MSc"),
    ("degree", "none", "None"),
    ("degree", "NA", None),
    ("region", "NA", "NA"),
    ("region", "None", "None"),
    ("region", "#N/A", None),
    ("region", "\x1b[31mZu\u0308rich\0\x1b[0m\u200b", "Zürich"),
    ("skills", "SQL ; go;sql;", "SQL;go"),
    ("skills", "SQL\nGo", "SQL;Go"),
    ("skills", "['SQL', 'Go']", "SQL;Go"),
]
FAULTS = [
    *(("pay", text) for text in ("about 3", "50k", "inf", "1e999", "1,2,3", "2024-01-05", "--3")),
    *(("pay", text) for text in ("None", "1_000", "0x10", "25%", "1-2", "12 34", "True", "45.000")),
    ("years", "2.5"),
    ("years", "6 months"),
    ("remote", "maybe"),
    ("degree", "PhD"),
    ("region", "x" * 1001),
]


def one_row_file(name, cell):
    cells = dict.fromkeys(SPEC.features, "") | {name: cell, "other": "filled"}
    return pd.DataFrame([cells]).to_csv(index=False).encode()


@pytest.mark.parametrize(("name", "cell", "value"), MEANINGS)
def test_a_cell_means_the_same_in_a_record_and_a_file(name, cell, value):
    assert read_record(SPEC, {name: cell}).features[name] == value
    found = read_table(one_row_file(name, cell), SPEC)[name].iloc[0]
    assert pd.isna(found) if value is None else found == value


@pytest.mark.parametrize(("name", "cell"), FAULTS)
def test_a_doubtful_cell_is_refused_by_name(name, cell):
    with pytest.raises(IntakeError, match=f"features.{name}"):
        read_record(SPEC, {name: cell})
    with pytest.raises(IntakeError, match=f"olumn '{name}'"):
        read_table(one_row_file(name, cell), SPEC)


def test_the_fast_cast_agrees_with_the_rule_on_random_text():
    rng = random.Random(0)
    spec = Spec.parse(
        dict(SPEC) | {"features": {"pay": {"kind": "number"}}, "file": {"decimal": "."}}
    )
    for _ in range(150):
        cell = "".join(rng.choices("0123456789" * 2 + ".,-+e $", k=rng.randint(1, 7)))
        answers = []
        for read in (
            lambda text: read_record(spec, {"pay": text}).features["pay"],
            lambda text: conform(pd.DataFrame({"pay": [text]}), spec).pay.iloc[0],
        ):
            try:
                answers.append(None if pd.isna(value := read(cell)) else value)
            except IntakeError:
                answers.append("refused")
        assert answers[0] == answers[1], cell


@pytest.mark.parametrize(
    "word", ["Pending", "Withdrawn", "No show", "Not reviewed", "NA", "2", "x"]
)
def test_an_unlisted_word_never_becomes_a_rejection(word):
    with pytest.raises(IntakeError, match="not a known outcome"):
        read_record(SPEC, {}, outcome=word)
    spec = Spec.parse(dict(SPEC) | {"features": {}})
    with pytest.raises(IntakeError, match=f"does not list: '{word}' \\(2\\)"):
        read_table(f"hired,n\nHired,1\nRejected,0\n{word},2\n{word},3\n".encode(), spec)


@pytest.mark.parametrize("word", ["Passed over", "B", "2", "Pending", "Withdrawn", "NA", "Offer"])
def test_the_other_of_two_values_is_the_negative_unless_it_is_open_or_a_success(word):
    file, spec = (
        f"hired,n\nHired,1\n{word},2\n{word},3\n".encode(),
        Spec.parse(dict(SPEC) | {"features": {}}),
    )
    if word in ("Passed over", "B", "2"):
        assert read_table(file, spec)["hired"].tolist() == [True, False, False]
    else:
        with pytest.raises(IntakeError, match=f"does not list: '{word}'"):
            read_table(file, spec)


@pytest.mark.parametrize(
    ("outcome", "word", "decision"),
    [
        ({"positive": ["Hired"]}, " HIRED", True),
        ({"positive": ["Hired"]}, "Not hired", False),
        ({"positive": ["Hired"]}, "Rejected", False),
        ({"positive": ["Hired"]}, "", None),
        ({"positive": ["Hired"]}, False, False),
        ({"positive": ["Matched"]}, "unmatched", False),
        ({"positive": [1]}, "Yes", True),
        ({"positive": [1]}, 0, False),
        ({"positive": [0]}, 1, False),
        ({"positive": [0]}, True, True),
        ({"positive": ["Offer"], "negative": ["None"]}, "None", False),
        ({"positive": ["Offer"], "undecided": ["NA"]}, "NA", None),
    ],
)
def test_plain_outcomes_need_no_list(outcome, word, decision):
    assert read_record(with_outcome(**outcome), {}, outcome=word).outcome is decision


def test_listed_negatives_are_the_only_ones():
    with pytest.raises(IntakeError, match="not a known outcome"):
        read_record(with_outcome(positive=[1], negative=[2]), {}, outcome=0)


def test_a_record_is_sorted_into_its_parts():
    row = read_record(
        SPEC,
        {"Pay": 5, "skills": ["Go", "go", "C"], "office": "Oslo", "remote": True},
        protected={"sex": 1, "age": "41"},
        contact={"name": "N", "Mail": "n@example.com"},
    )
    given = {"pay": 5.0, "skills": "Go;C", "remote": True}
    assert row.features == dict.fromkeys(SPEC.features) | given
    assert (row.context, row.protected) == ({"office": "Oslo"}, {"sex": "Female", "age": 41.0})
    assert row.contact == {"name": "N", "email": "n@example.com"}


def test_a_record_names_all_its_faults():
    features = {"sex": "F", "yeers": 1, "pay": 10**400, "region": ["a"], "share": True}
    with pytest.raises(IntakeError) as raised:
        read_record(SPEC, features | {"years": 1, "Years": 2}, protected={"age": 1985})
    for part in (
        "features.sex is a protected attribute",
        "Did you mean 'years'",
        "is too large",
        "must be a single value",
        "features.share",
        "features.Years is given twice",
        "not an age in years",
    ):
        assert part in str(raised.value)


def test_an_id_is_tidied_and_bounded():
    assert [read_id(id_) for id_ in (" 007\0", 7.0, '="007"', "NA")] == ["007", "7", "007", "NA"]
    for bad in ("", "\0", "x" * 201, "1.23457E+11"):
        with pytest.raises(IntakeError):
            read_id(bad)
