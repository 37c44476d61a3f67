"""What is stored of an error holds nothing from the file, however the file is broken."""

import io
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyhire import Spec, read_table
from whyhire.errors import IntakeError
from whyhire.intake.batches import read_batches
from whyhire.intake.draft import draft_spec
from whyhire.intake.record import read_id, read_record
from whyhire.scoring.encoding import Encoding

SPEC = Spec.loads("""
name = "redaction"
id = "Ref"
outcome = { column = "Hired", positive = ["yes"], negative = ["no"], undecided = ["Pending"] }
protected = { Age = { kind = "age" } }
[features]
Pay = { kind = "integer" }
Degree = { kind = "ordinal", levels = ["Low", "High"] }
Remote = { kind = "boolean" }
""")
GOOD = {"Pay": "5", "Degree": "Low", "Remote": "yes", "Age": "30", "Hired": "no"}
MARKERS = ("zq", "7391", "7.391", "7,391")
CELLS = ["zq", "Payzq", "Hired zq", "7391.5", "7.391", "7,391", '"zq', "zq" * 600, "", "7391 zq"]


def workbook(frame, header):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        frame.to_excel(writer, sheet_name="zq", index=False, header=header)
        if len(frame) % 2:
            frame[1:].to_excel(writer, sheet_name="zq too", index=False, header=header)
    return buffer.getvalue()


def unquoted(frame, header):
    rows = [list(frame)] * header + frame.to_numpy().tolist()
    return "\n".join(map(";".join, rows)).encode()


FORMATS = [
    lambda frame, header: frame.to_csv(index=False, header=header).encode(),
    lambda frame, _: frame.to_json(orient="records", lines=True).encode(),
    lambda frame, _: frame.to_parquet(),
    unquoted,
    workbook,
]


@st.composite
def broken_files(draw):
    frame = pd.DataFrame([{"Ref": f"zq{n}", **GOOD} for n in range(draw(st.integers(3, 4)))])
    for name in draw(st.lists(st.sampled_from(list(frame)), max_size=2)):
        frame.loc[draw(st.integers(0, 3)) :, name] = draw(st.sampled_from(CELLS))
    if draw(st.integers(0, 3)) == 0:
        name = draw(st.sampled_from(list(frame)))
        frame = frame.rename(columns={name: draw(st.sampled_from([f"{name}zq", "zq"]))})
    data = draw(st.sampled_from(FORMATS))(frame, draw(st.integers(0, 4)) > 0)
    if draw(st.integers(0, 4)) == 0:
        at = draw(st.integers(0, len(data)))
        data = data[:at] + b"zq" + data[at + 2 :]
    return data


def assert_no_marker(text):
    assert not [marker for marker in MARKERS if marker in text.lower()], text


@given(broken_files())
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
def test_no_redacted_text_holds_anything_from_the_file(data):
    def problems():
        return [problem for batch in read_batches(data, SPEC) for problem in batch.problems]

    for read in (problems, lambda: read_table(data, SPEC), lambda: draft_spec(data, "Hired")):
        try:
            found = read()
        except IntakeError as error:
            assert_no_marker(error.redacted)
        else:
            for problem in found if read is problems else ():
                assert_no_marker(problem.redacted)


def csv(*rows, header="Ref;Pay;Degree;Remote;Hired"):
    return "\n".join([header, *rows]).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (csv("2;1;Low;no;no", header="zq;1;Low;no;no"), "header row.*no column 'Ref'"),
        (csv("1;1;Low;no;no", header="Ref;Payzq;Degree;Remote;Hired"), "'Pay'.*column 2 has"),
        (csv("1;1;Low;no;no", "2;1;Low;no;zq", "3;1;Low;no;zq"), "'Hired'.*1 in 2 rows.*rows 3, 4"),
        (csv("1;1;Low;no;no", "2; 7.391;Low;no;no", "3;7,391;Low;no;no"), "'Pay'.*in row 3"),
        (csv("zq;zq;Low;no;no"), "Row 2, column 'Pay': The value is not a number"),
    ],
)
def test_a_redacted_error_still_names_the_cause_and_the_place(data, cause):
    with pytest.raises(IntakeError, match=r"zq|7.391") as caught:
        read_table(data, SPEC)
    assert_no_marker(caught.value.redacted)
    assert re.search(cause, caught.value.redacted, re.DOTALL)


@pytest.mark.parametrize(
    "call",
    [
        lambda: read_id(["zq"]),
        lambda: read_record(SPEC, {"Pay": "zq", "zq": 1}, {"Age": "zq"}, outcome="zq"),
        lambda: Encoding.fit({"Degree": ["zq"]}, {"Degree": SPEC.features["Degree"]}),
    ],
)
def test_records_and_models_redact_their_errors_too(call):
    with pytest.raises(IntakeError, match="zq") as caught:
        call()
    assert_no_marker(caught.value.redacted)
