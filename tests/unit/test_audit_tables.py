import json

import numpy as np
import pandas as pd
import pytest

from tests.audit_pools import audit_of, fourteen_groups, from_counts, rows_of, spec_of
from whyhire.audit.records import Audit
from whyhire.errors import RequestError, SpecError
from whyhire.reports.files import audit_files


def by_sex(counts):
    return audit_of(from_counts(counts, "sex"), spec_of("sex"))


def significant(audit):
    return [finding for finding in audit.findings if finding.significant]


def test_exactly_four_fifths_is_not_under_four_fifths():
    row = rows_of(by_sex({"F": (12, 20), "M": (15, 20)}), "sex")["F"]
    assert (row.impact_ratio, row.under_four_fifths) == (0.8, False)
    (finding,) = by_sex({"F": (1200, 2000), "M": (1500, 2000)}).findings
    assert finding.severity == "medium"


def test_a_ratio_just_under_four_fifths_is_never_shown_as_four_fifths():
    audit = by_sex({"F": (1199, 2000), "M": (1500, 2000)})
    assert audit.findings[0].severity == "high"
    assert "0.799" in audit.findings[0].text
    assert rows_of(audit.redacted(), "sex")["F"].impact_ratio == 0.79


def test_a_missing_group_is_counted_as_unknown_and_is_no_group():
    counts = {("F", "a"): (5, 10), ("M", None): (1, 3), (None, "a"): (2, 4), (" ", "b"): (1, 1)}
    audit = audit_of(from_counts(counts, "sex", "race"), spec_of("sex", "race"))
    assert [table.unknown for table in audit.tables] == [5, 3, 8]
    assert list(rows_of(audit, "sex", "race")) == [("F", "a")]


def test_a_group_with_one_outcome_class_has_finite_figures():
    rows = rows_of(by_sex({"F": (0, 40), "M": (40, 40)}), "sex")
    assert (rows["F"].impact_ratio, rows["F"].ratio_interval[0]) == (0, 0)
    assert 0 < rows["F"].ratio_interval[1] < 0.1
    assert rows["M"].rate_interval[1] == 1


def test_nobody_selected_gives_no_ratio_and_says_so():
    audit = by_sex({"F": (0, 40), "M": (0, 50)})
    assert {(r.impact_ratio, r.p_value) for r in rows_of(audit, "sex").values()} == {(None, 1)}
    assert [finding.title for finding in audit.findings] == [
        "No impact ratios in recorded decisions"
    ]
    json.loads(audit_files(audit)["audit.json"], parse_constant=pytest.fail)


@pytest.mark.parametrize(("tiny", "others"), [(1, 20), (3, 50), (15, 1000)])
def test_a_tiny_group_that_is_all_selected_is_shown_but_is_not_the_reference(tiny, others):
    counts = {"F": (others * 2 // 5, others), "M": (others * 2 // 5, others), "X": (tiny, tiny)}
    audit = by_sex(counts)
    rows = rows_of(audit, "sex")
    assert [row.impact_ratio for row in rows.values()] == [1, 1, 2.5]
    assert rows["X"].small
    assert not any(row.under_four_fifths for row in rows.values())


def test_a_group_under_two_percent_is_marked_and_keeps_its_ratio():
    row = rows_of(by_sex({"F": (500, 1000), "M": (500, 1000), "X": (7, 35)}), "sex")["X"]
    assert (row.under_two_percent, row.small, row.impact_ratio) == (True, False, 0.4)


def test_a_lucky_reference_does_not_hide_a_gap_between_large_groups():
    audit = by_sex({"F": (140, 500), "M": (220, 500), "X": (14, 30)})
    row = rows_of(audit, "sex")["F"]
    assert (row.p_value > 0.03, row.compared_with, row.significant) == (True, ("M",), True)


def test_scores_tied_at_the_median_are_not_above_it():
    table = pd.DataFrame({"sex": list("FFFFMMMM") + [None] * 2})
    scores = np.array([1, 2, 2, 2, 2, 2, 3, np.nan, 2, 3])
    audit = audit_of(table, spec_of("sex"), scores=scores)
    rows = rows_of(audit, "sex", basis="score").values()
    assert audit.median_score == 2
    assert [(row.selected, row.applicants) for row in rows] == [(0, 4), (1, 3)]


def test_undecided_candidates_are_not_rejections():
    table = from_counts({"F": (2, 10), "M": (2, 10)}, "sex")
    table.loc[4:9, "hired"] = pd.NA
    assert rows_of(audit_of(table, spec_of("sex")), "sex")["F"].rate == 0.5


def test_forty_is_in_the_older_group():
    audit = audit_of(
        from_counts({39.9: (1, 2), 40.0: (1, 3), np.nan: (0, 4)}, "age"), spec_of("age")
    )
    sizes = {group: row.applicants for group, row in rows_of(audit, "age").items()}
    assert (sizes, audit.tables[0].unknown) == ({"under 40": 2, "40 or over": 3}, 4)


def test_spellings_of_one_group_are_one_group():
    rows = rows_of(by_sex({"Female": (1, 2), "female ": (1, 3), "Male": (1, 1)}), "sex")
    assert rows["Female"].applicants == 5


def test_gaps_that_cancel_in_the_pool_are_found_within_each_office():
    counts = {("F", "N"): (40, 200), ("M", "N"): (100, 200), ("F", "S"): (100, 200)}
    table = from_counts(counts | {("M", "S"): (40, 200)}, "sex", "office")
    audit = audit_of(table, spec_of("sex", audit_by=["office"]))
    assert [finding.within.value for finding in significant(audit)] == ["N", "S"]


def test_pools_with_no_difference_rarely_get_a_significant_finding():
    rng, spec = np.random.default_rng(0), spec_of("sex", "race")
    pools = (fourteen_groups(rng, 2000) for _ in range(1000))
    assert sum(bool(significant(audit_of(pool, spec))) for pool in pools) <= 65


def test_a_true_ratio_of_seven_tenths_is_nearly_always_found():
    rng, spec = np.random.default_rng(0), spec_of("sex")
    sex = pd.Categorical(np.repeat(["F", "M"], 1000))
    hired = rng.random((300, 2000)) < np.repeat([0.28, 0.4], 1000)
    pools = (pd.DataFrame({"sex": sex, "hired": pd.array(row, "boolean")}) for row in hired)
    assert np.mean([bool(significant(audit_of(pool, spec))) for pool in pools]) >= 0.95


def test_a_pool_with_no_protected_attribute_says_that_nothing_was_compared():
    audit = audit_of(from_counts({"F": (1, 2)}, "sex"), spec_of())
    assert [finding.title for finding in audit.findings] == ["No groups were audited"]
    assert b"Add one under [protected]" in audit_files(audit)["report.html"]


def test_what_cannot_be_audited_is_refused_by_name():
    with pytest.raises(RequestError, match="nothing to audit"):
        audit_of(pd.DataFrame({"sex": ["F"]}), spec_of("sex"))
    with pytest.raises(RequestError, match="one score for each"):
        audit_of(pd.DataFrame({"sex": ["F"]}), spec_of("sex"), scores=np.ones(2))
    with pytest.raises(SpecError, match="'sex' has 2,001 different values"):
        by_sex({str(i): (0, 1) for i in range(2001)})


@pytest.mark.parametrize("seed", range(25))
def test_any_small_pool_gives_consistent_tables_and_every_file(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([1, 2, 7, 80, 400]))

    def words(*choices):
        return rng.choice(np.array(choices[: rng.integers(1, len(choices) + 1)], object), rows)

    table = pd.DataFrame(
        {
            "sex": words(None, "F", "M", "X"),
            "race": pd.Categorical(words("a", None, "b"), ["a", "b", "unused"]),
            "office": words("N", None, "S"),
            "skills": words(None, "a,b", "b"),
            "years": words(np.nan, 1.0, 2.0).astype(float),
            "hired": pd.array(words(None, False, True), "boolean"),
        }
    )
    features = {"skills": {"kind": "tags"}, "years": {"kind": "number"}}
    spec = spec_of("sex", "race", audit_by=["office"], features=features)
    audit = audit_of(table, spec, scores=words(1, 2, 3).astype(float))
    audit = audit_of(table, spec, scores=rng.random(rows), previous=audit)
    for found in audit.overall("score"):
        assert found.unknown + sum(row.applicants for row in found.groups) == rows
    for row in (row for found in audit.tables for row in found.groups if row.ratio_interval):
        assert row.ratio_interval[0] <= row.impact_ratio <= row.ratio_interval[1]
    for copy in (audit, audit.redacted()):
        text = audit_files(copy)["audit.json"]
        json.loads(text, parse_constant=pytest.fail)
        assert Audit.model_validate_json(text) == copy
