"""The main job on one file: a pool of its own, workers of its own, and the real queue."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd

from whyhire.errors import IntakeError
from whyhire.model.advice_methods import choose_method
from whyhire.reports.files import audit_files
from whyhire.reports.spreadsheet import to_csv
from whyhire.spec import Spec
from whyhire.threads import thread_count
from whyhire_cli.following import follow
from whyhire_cli.service import actor
from whyhire_cli.supervisor import Supervisor
from whyhire_db import audits, exports, files, models, pools, rights
from whyhire_db.advice import Options
from whyhire_db.jobs import Job
from whyhire_db.pool_settings import PoolSettings
from whyhire_db.pools import Pool
from whyhire_worker.dispatch import intake, orders
from whyhire_worker.dispatch.broker import require_torch
from whyhire_worker.dispatch.dispatcher import Dispatcher
from whyhire_worker.dispatch.requests import Importing, Training
from whyhire_worker.sweeper import sweep

_LARGE_FILE = 10 * 2**20  # bytes; for less, a second worker would still be starting at the end
_SHOWN = 10


@dataclass(frozen=True)
class Choices:
    seed: int = 0
    advice: bool = True
    method: str | None = None
    skip_bad_rows: bool = False


def run_file(dispatcher: Dispatcher, file: Path, spec: Spec, out: Path, choices: Choices) -> Pool:
    """Import, train, audit, score, explain and advise, and write the outputs to `out`."""
    neural = choose_method(spec.model.kind, choices.method) != "exact"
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
        sweep(dispatcher)

    with supervisor, _own_pool(dispatcher, spec, supervisor) as pool:
        with file.open("rb") as stream:
            job = intake.start_import(dispatcher, pool, stream, Importing(), actor())
        job = follow(dispatcher, job, "Importing", keep_going)
        _report_bad_rows(dispatcher, job, out, choices.skip_bad_rows)
        with dispatcher.write() as conn:
            request = Training(seed=choices.seed, advice=choices.advice, method=choices.method)
            job = orders.train(conn, pool, actor(), request)
        follow(dispatcher, job, "Training and scoring", keep_going)
        with dispatcher.read() as conn:
            pool = pools.by_id(conn, pool.id)
        _write(dispatcher, pool, out, Options(method=choices.method))
    return pool


@contextmanager
def _own_pool(dispatcher: Dispatcher, spec: Spec, supervisor: Supervisor) -> Iterator[Pool]:
    """A new pool with no schedule. If the run fails, nothing of it is kept."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", spec.name).strip("-")[:60] or "pool"
    with dispatcher.write() as conn:
        while not (pool := pools.create(conn, f"{stem}-{secrets.token_hex(3)}", spec, actor())):
            pass
        pool = pools.set_settings(conn, pool, PoolSettings(retrain=None, audit=None), actor())
    try:
        yield pool
    except BaseException:
        supervisor.kill()
        with dispatcher.write() as conn:
            rights.delete_pool(conn, pool.id, actor())
        raise


def _report_bad_rows(dispatcher: Dispatcher, job: Job, out: Path, skip: bool) -> None:
    path = out / "rejected-rows.csv"
    with dispatcher.read() as conn:
        bad = files.rejections(conn, job.id)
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


def _write(dispatcher: Dispatcher, pool: Pool, out: Path, advised: Options) -> None:
    with dispatcher.read() as conn:
        model, stored = models.require_live(conn, pool), audits.latest(conn, pool)
    with (out / "results.csv").open("wb") as results:
        tables = exports.result_tables(dispatcher.db, pool, model, advised)
        results.writelines(exports.encode(tables, "csv"))
    with dispatcher.read() as conn:
        (out / "model.whyhire").write_bytes(models.bundle(conn, model.id))
    for name, content in audit_files(stored.audit).items() if stored else ():
        (out / name).write_bytes(content)
