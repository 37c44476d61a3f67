"""The main job on one file: a pool of its own, workers of its own, and the real queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import pandas as pd

from whyhire.errors import IntakeError, TrainingError
from whyhire.model.advice_methods import choose_method
from whyhire.reports.files import audit_files
from whyhire.reports.spreadsheet import to_csv
from whyhire.spec import Spec
from whyhire.threads import thread_count
from whyhire_cli.processes.supervisor import Supervisor
from whyhire_cli.terminal.progress import follow
from whyhire_cli.terminal.summary import print_evaluation, print_findings, print_scores
from whyhire_service import audits, imports, jobs, models, orders, results
from whyhire_service.context import Context
from whyhire_service.pools import pools
from whyhire_service.queue.broker import require_torch
from whyhire_service.queue.requests import Importing, Training
from whyhire_service.queue.sweeper import sweep
from whyhire_service.records import Job, Options

_LARGE_FILE = 10 * 2**20  # bytes; for less, a second worker would still be starting at the end
_SHOWN = 10


def run_file(
    ctx: Context, file: Path, spec: Spec, out: Path, training: Training, skip_bad_rows: bool = False
) -> str:
    """Import, train, audit, score and advise, writing to `out`. Returns the pool's name."""
    neural = choose_method(spec.model.kind, training.method) != "exact"
    if neural:
        require_torch()
    out.mkdir(parents=True, exist_ok=True)
    queues = ["bulk", "train", *(["gpu"] if neural else [])]
    roles = [["worker", *(f"--queue={queue}" for queue in queues)]]
    if file.stat().st_size > _LARGE_FILE and thread_count() > 1:
        roles.append(["worker", "--queue=bulk", f"--processes={min(thread_count() - 1, 7)}"])
    supervisor = Supervisor(roles, {"WHYHIRE_LOG_LEVEL": "warning"})

    def keep_going() -> None:
        supervisor.check()
        sweep(ctx.service)

    with supervisor, _own_pool(ctx, spec, supervisor) as name:
        with file.open("rb") as stream:
            job = imports.import_file(ctx, name, stream, Importing())
        job = follow(ctx, job, "Importing", keep_going)
        _report_bad_rows(ctx, job, out, skip_bad_rows)
        job = follow(ctx, orders.train(ctx, name, training), "Training and scoring", keep_going)
        _write_outputs(ctx, name, job.result or {}, out, Options(method=training.method))
    return name


@contextmanager
def _own_pool(ctx: Context, spec: Spec, supervisor: Supervisor) -> Iterator[str]:
    """The name of a new pool. If the run fails, nothing of it is kept."""
    name = pools.create_unscheduled_pool(ctx, spec).name
    try:
        yield name
    except BaseException:
        supervisor.kill()
        pools.delete_pool(ctx, name)
        raise


def _report_bad_rows(ctx: Context, job: Job, out: Path, skip: bool) -> None:
    path, bad = out / "rejected-rows.csv", jobs.list_rejected_rows(ctx, job.id)
    if not bad:
        path.unlink(missing_ok=True)
        return
    path.write_bytes(to_csv(pd.DataFrame(bad)))
    lines = [f"  Row {r.row}, column {r.column!r}: {r.reason}" for r in bad[:_SHOWN]]
    count = len({rejection.row for rejection in bad})
    summary = "\n".join([f"Rows that could not be read: {count:,}. All are in {path}.", *lines])
    if not skip:
        raise IntakeError(f"{summary}\nCorrect them, or add --skip-bad-rows to go on without them.")
    click.echo(summary, err=True)


def _write_outputs(
    ctx: Context, pool_name: str, trained: dict[str, Any], out: Path, advice: Options
) -> None:
    _, model = models.get_model(ctx, pool_name, trained["model"])
    audit = audits.get_audit(ctx, pool_name, trained["audit"]).audit
    for name, content in audit_files(audit).items():
        (out / name).write_bytes(content)
    if evaluation := model.card.evaluation:
        (out / "evaluation.json").write_bytes(evaluation.model_dump_json(indent=1).encode())
        print_evaluation(evaluation)
    scores, bundle = out / "results.csv", out / "model.whyhire"
    if not trained["promoted"]:
        # An earlier run's scores would pass for this one's.
        scores.unlink(missing_ok=True)
        bundle.unlink(missing_ok=True)
        print_findings(audit)
        raise TrainingError(
            f"No scores were written. {' '.join(trained['reasons'])} The audit and the evaluation "
            f"are in {out / 'report.html'}."
        )
    with scores.open("wb") as file:
        file.writelines(results.export_results(ctx, pool_name, "csv", advice))
    bundle.write_bytes(models.export_model(ctx, pool_name, model.version))
    print_scores(scores, model.card.threshold)
    print_findings(audit)
