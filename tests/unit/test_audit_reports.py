import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.audit_pools import audit_of, audited_sample, from_counts, rows_of, spec_of
from whyhire.errors import RequestError
from whyhire.reports import export
from whyhire.reports.files import audit_files
from whyhire.reports.spreadsheet import to_csv
from whyhire_cli.commands.files.audit import command


def read(data):
    return pd.read_csv(io.BytesIO(data), keep_default_na=False)


def test_audit_json_has_the_public_names():
    table = from_counts(
        {("F", "N"): (1, 4), ("M", "N"): (2, 4), (None, "N"): (0, 1)}, "sex", "office"
    )
    audit = audit_of(table, spec_of("sex", audit_by=["office"]))
    overall, within = json.loads(audit_files(audit)["audit.json"])["tables"]
    assert overall.items() >= {"basis": "outcome", "attributes": ["sex"], "within": None}.items()
    assert (within["within"], within["unknown"]) == ({"column": "office", "value": "N"}, 1)
    counts = {"group": ["F"], "applicants": 4, "selected": 1}
    figures = {"rate": 0.25, "impact_ratio": 0.5, "p_value": 1}
    assert overall["groups"][0].items() >= (counts | figures).items()


def test_the_local_law_144_summary_has_sex_race_and_both_with_their_context():
    _, _, audit = audited_sample()
    rows = read(audit_files(audit)["local-law-144.csv"])
    assert set(rows["attributes"]) == {"sex", "race_ethnicity", "sex / race_ethnicity"}
    first = rows.iloc[0]
    assert first["impact_ratio"] == pytest.approx(rows_of(audit, "sex")["Female"].impact_ratio)
    assert (first["audit_date"], first["source"], first["unknown"]) == ("2030-01-02", "test", 0)


def test_no_file_names_a_candidate_or_draws_a_legal_conclusion():
    table, model, _ = audited_sample()
    files = audit_files(audit_of(table.set_axis("person-" + table.index), model.spec, model))
    assert len(files) == 5
    for content in files.values():
        assert not re.search(rb"person-|compliant|unbiased", content, re.IGNORECASE)


def test_a_redacted_audit_is_the_same_whatever_a_small_groups_counts():
    def redacted(selected, applicants):
        counts = {("F", "a"): (1000, 4000), ("M", "a"): (2000, 4000), ("M", "b"): (2000, 4000)}
        counts |= {("F", "b"): (selected, applicants), (None, None): (0, 20 - applicants)}
        audit = audit_of(from_counts(counts, "sex", "race"), spec_of("sex", "race"))
        assert rows_of(audit, "sex", "race")["F", "b"].applicants == applicants
        return audit_files(audit.redacted())

    assert redacted(1, 4) == redacted(2, 7)


def test_a_redacted_audit_gives_away_neither_a_small_reference_nor_who_is_in_a_small_office():
    counts = {("F", "N"): (30, 100), ("X", "N"): (9, 14), ("Rare", "S"): (0, 1)}
    audit = audit_of(from_counts(counts, "sex", "office"), spec_of("sex", audit_by=["office"]))
    assert rows_of(audit.redacted(), "sex")["F"].impact_ratio is None
    assert not any(b"Rare" in content for content in audit_files(audit.redacted()).values())


def test_a_redacted_audit_of_a_model_has_no_count_of_any_group():
    audit = audited_sample()[2].redacted()
    text = audit_files(audit)["audit.json"].decode()
    assert not re.search(r'"(applicants|selected|rows|unknown|counts|\w*p_value)": [^n]', text)
    assert audit.flagged_proxies
    assert audit.overall()[0].lowest.group == ("Female",)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\uff1d1"])
def test_text_that_a_spreadsheet_would_run_is_defused(text):
    frame = pd.DataFrame(
        {text: [text, "-5"], "kind": pd.Categorical([text, "a=b"]), "n": [-1.5, 2]}
    )
    expected = {f"'{text}": [f"'{text}", "-5"], "kind": [f"'{text}", "a=b"], "n": [-1.5, 2]}
    assert read(to_csv(frame)).to_dict("list") == expected


def test_the_export_lets_an_auditor_work_the_tables_out_again(monkeypatch):
    table, model, audit = audited_sample()
    monkeypatch.setattr(export, "PIECE", 700)
    rows = read(b"".join(export.export_rows(table, model.spec, model)))
    assert (len(rows), rows["held_out"].sum()) == (len(table), model.evaluation.held_out)
    for basis, column in (("outcome", "selected"), ("recommendation", "recommended")):
        expected = {
            group: row.selected for group, row in rows_of(audit, "sex", basis=basis).items()
        }
        assert rows.groupby("protected:sex")[column].sum().to_dict() == expected


def test_reading_and_rendering_an_audit_loads_no_model_code():
    heavy = "{'catboost', 'numba', 'sklearn', 'matplotlib', 'scipy', 'torch'}"
    code = f"import sys, whyhire.reports.files; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_audits_decisions_and_another_tools_scores(tmp_path):
    table = from_counts({"F": (20, 100), "M": (50, 100)}, "sex")
    table.assign(hired=table["hired"].map({True: "yes", False: "no"}), vendor=range(200)).to_csv(
        tmp_path / "history.csv", index=False
    )
    (tmp_path / "spec.toml").write_text(spec_of("sex").dumps())
    out = tmp_path / "out"

    def run(*options):
        arguments = [tmp_path / "history.csv", "--spec", tmp_path / "spec.toml", "--out", out]
        return CliRunner().invoke(
            command, [*map(str, (*arguments, *options))], catch_exceptions=False
        )

    assert "Adverse impact in recorded decisions by sex" in run().output
    run("--score", "vendor", "--previous", out / "audit.json")
    audit = json.loads((out / "audit.json").read_text())
    assert [t["groups"][0]["impact_ratio"] for t in audit["tables"]] == [0.4, 0]
    assert audit["drift"][0]["since"] == "last audit"
    assert b"Findings" in (out / "report.html").read_bytes()
    with pytest.raises(RequestError, match="as an audit"):
        run("--previous", tmp_path / "spec.toml")
    for column in ("sex", "absent"):
        with pytest.raises(RequestError, match="--score"):
            run("--score", column)
