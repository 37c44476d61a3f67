"""Jobs: their progress, outputs and failures."""

from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd
import sqlalchemy as sa
from flask import Response, render_template, request

from whyhire.errors import NotFoundError
from whyhire.reports.spreadsheet import to_csv
from whyhire_api import withholding
from whyhire_api.context import dispatcher
from whyhire_api.pages.guard import actor, can, get, post, require
from whyhire_api.pages.site import go, inline
from whyhire_api.pages.waiting import job_in
from whyhire_api.replies import download
from whyhire_api.roles import Permission, permission_for
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.jobs.files import Rejection
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control

JOB = "/pools/<pool>/jobs/<job_id>"
PAGE = 50
_REJECTIONS_SHOWN = 20
_VIEWS = {"all": (), "running": jobs.UNFINISHED, "failed": ("failed",)}


@dataclass(frozen=True)
class Step:
    job: Job
    hindrance: str | None
    rejections: list[Rejection]
    may_steer: bool
    may_download: bool


@get("/pools/<pool>/jobs", Permission.READ)
def job_list(pool: Pool) -> str:
    view = view if (view := request.args.get("view")) in _VIEWS else "all"
    before = request.args.get("before", type=float)
    with dispatcher().read() as conn:
        found = jobs.recent(conn, pool.id, states=_VIEWS[view], before=before, limit=PAGE + 1)
    rows = [_as_allowed(pool, job) for job in found[:PAGE]]
    return render_template("jobs.html", rows=rows, more=len(found) > PAGE, view=view)


@get(JOB, Permission.READ)
def job(pool: Pool, job_id: str) -> str:
    """With the job that it started, as an import starts a training."""
    with dispatcher().read() as conn:
        chain = [job_in(conn, pool, job_id)]
        with suppress(NotFoundError):
            chain.append(jobs.get(conn, (chain[0].result or {}).get("next_job", "")))
        steps = [
            Step(
                _as_allowed(pool, job),
                control.waiting_for(conn, job),
                _rejections(conn, pool, job, _REJECTIONS_SHOWN),
                can(permission_for(job.kind)),
                _may_download(conn, pool, job),
            )
            for job in chain
        ]
    return render_template("job.html", steps=steps)


@post(f"{JOB}/<any(cancel, retry):action>", Permission.AUDIT, job)
def steer_job(pool: Pool, job_id: str, action: str) -> Response:
    with dispatcher().write() as conn:
        found = job_in(conn, pool, job_id)
        require(permission_for(found.kind))
        (control.cancel if action == "cancel" else control.retry)(conn, found, actor())
    return go(".job", job_id=job_id)


@get(f"{JOB}/rejected-rows.csv", Permission.READ)
def rejected_rows(pool: Pool, job_id: str) -> Response:
    with dispatcher().read() as conn:
        rows = _rejections(conn, pool, job_in(conn, pool, job_id), None)
    table = pd.DataFrame(rows, columns=list(Rejection._fields))
    return download("rejected-rows.csv", to_csv(table))


@get(f"{JOB}/files/<name>", Permission.READ)
def job_file(pool: Pool, job_id: str, name: str) -> Response:
    with dispatcher().read() as conn:
        found = job_in(conn, pool, job_id)
        if name not in (found.result or {}).get("files", ()):
            raise NotFoundError("This job has no such file.")
        if not _may_download(conn, pool, found):
            require(Permission.PROTECTED)
    content = files.pieces(dispatcher().db, job_id, name)
    return (inline if found.kind == "plot" else download)(name, content)


def _may_download(conn: sa.Connection, pool: Pool, job: Job) -> bool:
    return can(Permission.PROTECTED) or not withholding.has_protected_files(conn, pool, job)


def _as_allowed(pool: Pool, job: Job) -> Job:
    return (
        job if can(Permission.PROTECTED) else replace(job, error=withholding.job_error(pool, job))
    )


def _rejections(conn: sa.Connection, pool: Pool, job: Job, limit: int | None) -> list[Rejection]:
    found = files.rejections(conn, job.id, limit)
    return found if can(Permission.PROTECTED) else [withholding.rejection(pool, r) for r in found]
