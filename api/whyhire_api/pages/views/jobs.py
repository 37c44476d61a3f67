"""Jobs: their progress, outputs and failures."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
from flask import Response, render_template, request

from whyhire.errors import NotFoundError
from whyhire.reports.spreadsheet import to_csv
from whyhire_api.bodies import download
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import go, inline
from whyhire_api.pages.waiting import job_in
from whyhire_service import jobs
from whyhire_service.context import Context
from whyhire_service.records import UNFINISHED, Conflict, Pool, Rejection

JOB = "/pools/<pool>/jobs/<job_id>"
PAGE = 50
_ROWS_SHOWN = 20
_VIEWS = {"all": (), "running": UNFINISHED, "failed": ("failed",)}


@dataclass(frozen=True)
class Step:
    status: jobs.JobStatus
    actions: jobs.JobActions
    rejections: list[Rejection]
    conflicts: list[Conflict]


@get("/pools/<pool>/jobs", jobs.list_jobs)
def job_list(ctx: Context, pool: Pool) -> str:
    view = view if (view := request.args.get("view")) in _VIEWS else "all"
    before = request.args.get("before", type=float)
    found = jobs.list_jobs(ctx, pool.name, states=_VIEWS[view], before=before, limit=PAGE + 1)
    rows = [status.job for status in found[:PAGE]]
    return render_template("jobs.html", rows=rows, more=len(found) > PAGE, view=view)


@get(JOB, jobs.get_job)
def job(ctx: Context, pool: Pool, job_id: str) -> str:
    """With the job that it started, as an import starts a training."""
    chain = [job_in(ctx, pool, job_id)]
    with suppress(NotFoundError):
        chain.append(jobs.get_job(ctx, (chain[0].job.result or {}).get("next_job", "")))
    steps = [
        Step(
            status,
            jobs.job_actions(ctx, status),
            jobs.list_rejected_rows(ctx, status.job.id, _ROWS_SHOWN),
            jobs.list_conflicts(ctx, status.job.id, _ROWS_SHOWN),
        )
        for status in chain
    ]
    return render_template("job.html", steps=steps)


@post(f"{JOB}/<any(cancel, retry):action>", jobs.cancel_job, job)
def control_job(ctx: Context, pool: Pool, job_id: str, action: str) -> Response:
    job_in(ctx, pool, job_id)
    (jobs.cancel_job if action == "cancel" else jobs.retry_job)(ctx, job_id)
    return go(".job", job_id=job_id)


@get(f"{JOB}/rejected-rows.csv", jobs.list_rejected_rows)
def rejected_rows(ctx: Context, pool: Pool, job_id: str) -> Response:
    rows = jobs.list_rejected_rows(ctx, job_in(ctx, pool, job_id).job.id)
    table = pd.DataFrame(rows, columns=list(Rejection._fields))
    return download("rejected-rows.csv", to_csv(table))


@get(f"{JOB}/conflicts.csv", jobs.list_conflicts)
def conflicts(ctx: Context, pool: Pool, job_id: str) -> Response:
    rows = jobs.list_conflicts(ctx, job_in(ctx, pool, job_id).job.id)
    return download("conflicts.csv", to_csv(pd.DataFrame(rows, columns=list(Conflict._fields))))


@get(f"{JOB}/files/<name>", jobs.read_job_file)
def job_file(ctx: Context, pool: Pool, job_id: str, name: str) -> Response:
    kind = job_in(ctx, pool, job_id).job.kind
    return (inline if kind == "plot" else download)(name, jobs.read_job_file(ctx, job_id, name))
