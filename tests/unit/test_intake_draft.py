import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.data import public_file
from whyhire import Spec, read_table
from whyhire.errors import IntakeError, TrainingError
from whyhire.intake import draft
from whyhire.intake.draft import draft_spec, peek
from whyhire.intake.leaks import refuse_leaks
from whyhire_cli.commands.files.init import command

ROWS = 300
RNG = np.random.default_rng(0)
HIRED = RNG.random(ROWS) < 0.4


def pick(*values):
    return RNG.choice(values, ROWS)


def each(pattern):
    return [pattern.format(n) for n in range(ROWS)]


COLUMNS = {
    "Job ID": (pick("J1", "J2"), "ignored", None),
    "Candidate No.": (each("{:05}"), "id", None),
    "Full Name": (
        [f"{chr(65 + n % 26)} {chr(65 + n // 26)}" for n in range(ROWS)],
        "contact",
        "name",
    ),
    "LastName": (pick("A", "B", "C"), "ignored", None),
    "Reach": (each("c{}@example.com"), "contact", "email"),
    "Mobile": (each("555{:07}"), "ignored", None),
    "ZIP": (pick(10001, 94110), "ignored", None),
    "Area": (pick("SW1A 1AA", "M1 1AE"), "ignored", None),
    "Date of birth": (pick("1990-01-05", "1984-03-02"), "ignored", None),
    "Applied": (pick("05/01/2024", "31/01/2024"), "ignored", None),
    "Statement": (each("I have long wanted to work on problem {} here"), "ignored", None),
    "Q7": (pick("Man", "Woman", "Prefer not to say"), "protected", "sex"),
    "Q8": (pick("White", "Black or African American", "Asian"), "protected", "race"),
    "Age": (pick(*map(str, range(20, 60)), "0", "refused"), "protected", "age"),
    "Age band": (pick("25-34", "35-44"), "protected", "other"),
    "Veteran Status": (pick("Yes", "No"), "protected", "other"),
    "Language": (pick("Go", "Rust", "None"), "feature", "category"),
    "Company name": (pick("Acme, Inc", "Initech, Ltd"), "feature", "category"),
    "Skills": (pick("SQL; Go", "Go", "C; SQL; Go", ""), "feature", "tags"),
    "Education": (pick("PhD", "High School", "Bachelor's"), "feature", "ordinal"),
    "Phone screen score": (pick(1, 2, 3, 4), "feature", "integer"),
    "Expected pay": (pick("$45,000", "$52,500", "n/a"), "feature", "integer"),
    "Commute": (pick("3.5 km", "12 km"), "feature", "number"),
    'Relocate "now"?\n[x]': (pick("Y", "n", "yes", ""), "feature", "boolean"),
    "Wage": (pick("$10", "€12"), "ignored", None),
    "Band": (np.where(HIRED, pick("a", "b"), ""), "ignored", None),
    "Stage": (np.where(HIRED, "Closed won", pick("Screen", "Onsite")), "ignored", None),
    "Country code": (["US"] * ROWS, "ignored", None),
    "Blank": ([""] * ROWS, "ignored", None),
    "Status": (
        np.where(HIRED, "Hired", pick("Rejected", "Rejected", "Withdrawn")),
        "outcome",
        None,
    ),
}
EXPORT = pd.DataFrame({name: cells for name, (cells, _, _) in COLUMNS.items()})
DATA = EXPORT.to_csv(index=False).encode()


def test_each_column_of_an_export_gets_its_role():
    drafted = draft_spec(DATA, "status")
    assert [(c.role, c.kind) for c in drafted.columns] == [v[1:] for v in COLUMNS.values()]
    assert drafted.spec.features["Education"].levels == ("High School", "Bachelor's", "PhD")
    assert drafted.spec.outcome.undecided == ("Withdrawn",)
    assert Spec.loads(drafted.text) == drafted.spec
    assert "UNSURE" in drafted.text
    assert read_table(DATA, drafted.spec).index[7] == "00007"


def test_the_draft_does_not_depend_on_the_format():
    wanted = draft_spec(DATA, "Status").spec
    european = "Candidates\n\n" + EXPORT.to_csv(sep=";", index=False)
    for data in (european.encode("utf-16"), EXPORT.to_parquet()):
        assert draft_spec(data, "Status").spec == wanted


def test_a_thinned_file_still_gives_every_outcome(monkeypatch):
    monkeypatch.setattr(draft, "SAMPLE_CELLS", 200)
    data = b"score,result\n" + b"1,yes\n2,no\n" * 500 + b"3,On hold\n"
    assert draft_spec(data, "result").spec.outcome.undecided == ("On hold",)


@pytest.mark.parametrize(
    ("words", "positive", "negative", "undecided"),
    [
        ("A B", ["A"], ("B",), ()),
        ("Offer None", ["offer"], ("None",), ()),
        ("Hired Pending", [], (), ("Pending",)),
        ("A B C", ["A"], (), ("B", "C")),
        ("TRUE FALSE", ["1"], ("FALSE",), ()),
    ],
)
def test_outcomes_are_sorted_with_care(words, positive, negative, undecided):
    data = "n,result\n" + "".join(f"{n},{word}\n" for n, word in enumerate(words.split()))
    outcome = draft_spec(data.encode(), "result", positive).spec.outcome
    assert (outcome.negative, outcome.undecided) == (negative, undecided)


@pytest.mark.parametrize(
    ("outcome", "positive", "message"),
    [
        ("Statos", [], "Did you mean 'Status'"),
        ("Status", ["Hird"], "never holds 'Hird'"),
        ("Language", [], "--positive"),
        ("Reach", [], "more than 50"),
    ],
)
def test_an_unclear_outcome_is_refused(outcome, positive, message):
    with pytest.raises(IntakeError, match=message):
        draft_spec(DATA, outcome, positive)


def test_peek_lists_the_commonest_values():
    [status] = [glimpse for glimpse in peek(b"Title\n" + DATA) if glimpse.name == "Status"]
    assert dict(status.values) == EXPORT.Status.value_counts().to_dict()


@pytest.mark.parametrize(
    ("file", "outcome", "rows", "left_out"),
    [
        ("placement.csv", "status", 215, {"salary", "sl_no", "gender"}),
        ("callbacks.csv", "call", 4870, {"name", "gender", "ethnicity", "military", "rownames"}),
        ("recruitment.csv", "HiringDecision", 1500, {"Age", "Gender"}),
        ("utrecht.csv", "decision", 4000, {"Id", "gender", "age", "nationality"}),
        ("promotion.csv", "is_promoted", 54808, {"employee_id", "gender", "age"}),
        ("heloc.csv", "RiskPerformance", 10459, set()),
        ("as-saved/semicolons.csv", "status_rekrut", 11908, {"id", "jenis_kelamin", "umur"}),
        ("as-saved/bom-decimal-comma.csv", "Hasil Rekrutmen", 26, set()),
    ],
)
def test_init_drafts_a_spec_that_reads_public_data(file, outcome, rows, left_out):
    result = CliRunner().invoke(command, [str(public_file(file)), "--outcome", outcome])
    spec = Spec.loads(result.stdout)
    table = read_table(public_file(file), spec)
    refuse_leaks(table, spec)
    assert len(table) == rows
    assert {g.name for g in peek(public_file(file))} - {*spec.features, outcome} == left_out


def check(cells, kind):
    outcome = {"column": "hired", "positive": [1]}
    spec = Spec.parse({"name": "x", "outcome": outcome, "features": {"it": {"kind": kind}}})
    refuse_leaks(pd.DataFrame({"it": cells, "hired": pd.array(HIRED, "boolean")}), spec)


SCORE = RNG.integers(50, size=ROWS)
NOISE = RNG.random(ROWS)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (np.where(HIRED, SCORE, np.nan), "number"),
        (np.where(HIRED, np.nan, SCORE), "number"),
        (np.where(HIRED, SCORE + 1, 0), "number"),
        (np.where(~HIRED & (NOISE < 0.7), "No fit", None), "category"),
        (np.where(HIRED, pick("a", "b"), pick("c", "d")), "category"),
        (HIRED ^ (NOISE < 0.005), "boolean"),
    ],
)
def test_training_refuses_a_column_that_gives_the_outcome_away(cells, kind):
    with pytest.raises(TrainingError, match="'it'"):
        check(cells, kind)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (SCORE + 50 * HIRED, "integer"),
        (np.where(HIRED, 5, 1 + SCORE % 4), "integer"),
        (HIRED ^ (NOISE < 0.07), "boolean"),
        (np.where(HIRED | (NOISE < 0.4), SCORE, np.nan), "number"),
        (each("unique {}"), "category"),
        (np.full(ROWS, np.nan), "number"),
    ],
)
def test_training_accepts_a_strong_honest_predictor(cells, kind):
    assert check(cells, kind) is None


def test_the_data_is_found_among_six_sheets():
    file = public_file("as-saved/six-sheets.xlsx")
    spec = draft_spec(file, "Decision").spec
    assert (spec.id, len(read_table(file, spec))) == ("Applicant ID", 100)
    assert "Decision Date" not in spec.features


def test_a_number_that_alone_decides_is_doubted_and_a_cost_is_left_out():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "years": random.integers(0, 20, ROWS),
            "test": np.where(HIRED, 60, 20) + random.integers(0, 40, ROWS),
            "cost": np.where(HIRED, random.integers(5, 60, ROWS) * 100, pick(0, 250)),
            "hired": np.where(HIRED, "yes", "no"),
        }
    )
    drafted = draft_spec(frame.to_csv(index=False).encode(), "hired")
    assert list(drafted.spec.features) == ["years", "test"]
    assert [column.name for column in drafted.columns if column.unsure] == ["test", "cost"]


def test_a_draft_proposes_what_a_candidate_can_change_and_marks_it_unsure():
    marks = np.random.default_rng(1).integers(40, size=ROWS)
    columns = {
        "Key skills": (pick("SQL; Go", "Go", "C; SQL; Go"), {"change": "up", "max_change": 2}),
        "Coding test": (marks + 10 * HIRED, {"change": "up"}),
        "Test rank": (marks - 10 * HIRED, {"change": "up", "monotone": False}),
        "Certifications": (marks % 3, {"change": "up", "max_change": 1}),
        "Has licence": (np.where(marks % 2, "yes", "no"), {"change": "up"}),
        "Desired Salary": (
            60_000 + 37 * marks,
            {"change": "down", "max_change": 9000, "step": 1000},
        ),
        "Test attempts": (marks % 4, {}),
        "Current salary": (50_000 + 37 * marks, {}),
        "Years of experience": (marks % 9, {}),
        "Interview rating": (marks % 5, {}),
    }
    frame = pd.DataFrame({name: cells for name, (cells, _) in columns.items()}).assign(hired=HIRED)
    drafted = draft_spec(frame.to_csv(index=False).encode(), "hired")
    assert Spec.loads(drafted.text) == drafted.spec
    for name, (_, keys) in columns.items():
        feature = drafted.spec.features[name]
        assert feature.model_dump(exclude_defaults=True, exclude={"kind", "separator"}) == keys
    assert drafted.text.count("UNSURE: Advice may ask for") == 6
