import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from scipy.special import expit

from tests.data import SPECS, public_file, public_pool
from tests.operating import cli, with_worker
from tests.servers import wait_until
from tests.service import SMALL_SPEC, small_history
from whyhire import Model
from whyhire_cli.main import SECTIONS, main
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import pools
from whyhire_service.candidates.rights import erase_candidate


def run_public(service, name, out):
    file, spec = public_file(f"{name}.csv"), public_file(f"specs/{name}.toml")
    service.command("run", file, "--spec", spec, "--out", out)
    table, spec = public_pool(name)
    results = pd.read_csv(out / "results.csv", dtype={"id": str}).set_index("id")
    model = Model.load(out / "model.whyhire")
    assert results.index.tolist() == table.index.tolist()
    np.testing.assert_allclose(results["score"], model.score(table), atol=1e-12)
    log_odds = results["base_value"] + results[[f"why:{f}" for f in spec.features]].sum(axis=1)
    np.testing.assert_allclose(expit(log_odds), results["score"], atol=1e-6)
    assert (results["recommended"] == (results["advice_status"] == "already_recommended")).all()
    changes = results["advice_changes"].dropna().map(json.loads)
    followed = pd.DataFrame(
        [row | changes[id_] for id_, row in table.loc[changes.index].to_dict("index").items()]
    )
    assert (model.score(followed) >= model.threshold).all()
    assert json.loads((out / "audit.json").read_text())["candidates"] == len(table)
    return results


@pytest.fixture
def small_files(tmp_path):
    def write(frame):
        frame.to_csv(tmp_path / "history.csv", index=False)
        (tmp_path / "spec.toml").write_text(SMALL_SPEC.dumps())
        return "run", tmp_path / "history.csv", "--spec", tmp_path / "spec.toml", "--out", tmp_path

    return write


def every_pool(service):
    with service.read() as conn:
        return pools.every(conn)


def test_run_scores_every_candidate_through_the_queue(service, tmp_path):
    assert len(run_public(service, "recruitment", tmp_path)) == 1500
    with service.read() as conn:
        ran = jobs.recent(conn, every_pool(service)[0].id)
    assert [(job.kind, job.state, job.computed) for job in ran] == [
        ("train", "done", 1500),
        ("import", "done", 0),
    ]


@pytest.mark.parametrize("name", SPECS[1:])
def test_run_works_on_the_other_public_specs(embedded, name, tmp_path):
    assert "optimal" in set(run_public(embedded, name, tmp_path)["advice_status"])


def test_run_names_bad_rows_and_keeps_nothing_unless_told_to_skip_them(
    embedded, small_files, tmp_path
):
    frame = small_history().astype({"skill": object})
    frame.loc[4, "skill"], frame.loc[5, "id"] = "high", "=1+1"
    refused = embedded.command(*small_files(frame), check=False)
    assert refused.returncode == 1
    assert "Row 6, column 'skill'" in refused.stderr
    assert every_pool(embedded) == []
    embedded.command(*small_files(frame), "--skip-bad-rows")
    assert pd.read_csv(tmp_path / "rejected-rows.csv")["id"].tolist() == ["c4"]
    assert pd.read_csv(tmp_path / "results.csv")["id"].tolist()[3:6] == ["c3", "'=1+1", "c6"]


def test_run_on_noise_writes_the_audit_and_no_scores_and_says_why(embedded, small_files, tmp_path):
    frame = small_history()
    frame["hired"] = np.random.default_rng(0).permutation(frame["hired"])
    for stale in ("results.csv", "model.whyhire"):
        (tmp_path / stale).write_text("From an earlier run")
    refused = embedded.command(*small_files(frame), check=False)
    assert refused.returncode == 1
    assert "No scores were written. This model is not shown to beat the base" in refused.stderr
    assert "Check that the outcome is mapped rightly" in " ".join(refused.stdout.split())
    written = {file.name for file in tmp_path.iterdir()}
    assert {"report.html", "audit.json"} <= written
    assert not {"results.csv", "model.whyhire"} & written
    assert json.loads((tmp_path / "evaluation.json").read_text())["beats_base_rate"] is False
    assert every_pool(embedded) == []


def test_an_interrupted_run_leaves_no_process_and_no_pool(embedded, small_files):
    with embedded.process(*small_files(small_history()), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: every_pool(embedded))
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
    assert family
    assert psutil.wait_procs(family, 5)[1] == []
    assert every_pool(embedded) == []


def test_help_loads_no_numeric_or_database_library():
    code = "from whyhire_cli.main import main; main(['--help'], standalone_mode=False)\n"
    code += "import sys; print({'numpy', 'pydantic', 'sqlalchemy', 'rich'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "Run the whole product" in printed
    assert printed.endswith("set()\n")


def test_the_record_commands_do_what_they_say(embedded, tmp_path):
    def whyhire(line, status=0):
        done = CliRunner(env=embedded.environment).invoke(main, line, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    pool = embedded.trained_pool()
    embedded.finish(embedded.train(pool, force=True, seed=1))
    assert "400" in whyhire("pools list")
    assert "Version 2 is live" in whyhire("models promote engineers 2 --reason Better")
    assert "no model version 0" in whyhire("models promote engineers 0 --reason Slip", 1)
    assert "Version 1 is live" in whyhire("models rollback engineers --reason Worse")
    assert "cancelled" in whyhire("jobs list engineers")
    assert '"reason": "Worse"' in whyhire("log --pool engineers")
    assert "not a time zone" in whyhire("pools settings engineers time_zone=Leeds", 1)
    whyhire("pools settings engineers retrain= retention_days=730")
    assert (embedded.pool().settings.retrain, embedded.pool().settings.retention_days) == (
        None,
        730,
    )
    assert "city,remote" in whyhire("pools settings engineers left_out=city,remote")
    assert embedded.pool().settings.left_out == ["city", "remote"]
    assert "not KEY=VALUE" in whyhire("pools settings engineers left_out", 2)
    whyhire("pools settings engineers left_out=")
    assert embedded.pool().settings.left_out == []
    whyhire("pools pause engineers")
    assert embedded.pool().paused
    whyhire(f"pools export engineers {tmp_path / 'all.parquet'}")
    assert len(pd.read_parquet(tmp_path / "all.parquet")) == 400
    assert "out of 100" in whyhire("candidates show engineers c1")
    assert json.loads(whyhire("candidates export engineers c1"))["id"] == "c1"
    whyhire("candidates hold engineers c1")
    assert "legal hold" in whyhire("candidates erase engineers c1 --yes", 1)
    whyhire("candidates hold engineers c1 --lift")
    whyhire("candidates erase engineers c1 --yes")
    assert "no candidate" in whyhire("candidates show engineers c1", 1)
    whyhire("pools delete engineers --yes")
    assert every_pool(embedded) == []


def test_an_import_says_what_it_skipped_and_what_training_will_not_see(embedded, tmp_path):
    frame = small_history(5)
    embedded.finish(embedded.upload(embedded.create(), frame))
    erase_candidate(embedded.admin, "engineers", "c0")
    frame.loc[1, "salary"] += 1
    frame.to_csv(file := tmp_path / "again.csv", index=False)
    printed = with_worker(embedded, cli, embedded, "pools", "import", "engineers", file).stdout
    counts, erased, changed = printed.splitlines()
    assert counts == "0 created, 1 updated, 3 unchanged, 4 outcomes, 0 rejected"
    assert erased.endswith("were erased: 1.")
    assert "after their decision: 1." in changed
    assert "--correction" in changed


def test_every_command_loads_and_has_the_summary_that_the_help_gives():
    for summaries in SECTIONS.values():
        for name, summary in summaries.items():
            assert summary in CliRunner().invoke(main, [name, "--help"]).output
