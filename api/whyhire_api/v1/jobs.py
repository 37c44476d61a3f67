"""Following, cancelling and retrying jobs, and fetching what they made."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire_api.bodies import MEDIA_TYPES, Query, download
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1.job_replies import (
    PREFER,
    QUEUES_A_JOB,
    Job,
    accepted,
    describe_status,
    job_reply,
    wait_as_preferred,
)
from whyhire_service import jobs
from whyhire_service.context import Context
from whyhire_service.records import State

JOB = "/v1/jobs/<id>"
routes = Routes("jobs")


@routes.serve(f"GET {JOB}", jobs.get_job, Job, extras={"parameters": [PREFER]})
def get_job(ctx: Context, id: str) -> Response:
    """A job's state, and its result once it is done"""
    status = jobs.get_job(ctx, id)
    if headers := {} if status.job.finished else wait_as_preferred(ctx, status.job):
        status = jobs.get_job(ctx, id)
    return job_reply(describe_status(status), 200, headers)


class JobQuery(Query):
    state: State | None = None
    kind: str | None = Field(None, pattern=r"^\w+$")
    before: float | None = Field(None, description="The `created_at` of the last job seen")
    limit: int = Field(50, ge=1, le=1000)


class Jobs(BaseModel):
    jobs: list[Job]


@routes.serve(f"GET {POOL}/jobs", jobs.list_jobs)
def list_jobs(ctx: Context, pool: str, query: JobQuery) -> Jobs:
    """A pool's jobs, newest first, without their candidates' results"""
    states, kinds = ([wanted] if wanted else [] for wanted in (query.state, query.kind))
    found = jobs.list_jobs(
        ctx, pool, states=states, kinds=kinds, before=query.before, limit=query.limit
    )
    return Jobs(jobs=list(map(describe_status, found)))


@routes.serve(f"POST {JOB}/cancel", jobs.cancel_job)
def cancel_job(ctx: Context, id: str) -> Job:
    """Stop a job of a kind that this role may ask for. What it has stored stays"""
    return describe_status(jobs.cancel_job(ctx, id))


@routes.serve(f"POST {JOB}/retry", jobs.retry_job, Job, 202, extras=QUEUES_A_JOB)
def retry_job(ctx: Context, id: str) -> Response:
    """Start a failed or cancelled job again"""
    pool = jobs.get_job(ctx, id).pool.name
    return accepted(ctx, pool, jobs.retry_job(ctx, id))


@routes.serve(
    f"GET {JOB}/files/<name>",
    jobs.read_job_file,
    tuple(MEDIA_TYPES[suffix] for suffix in (".csv", ".json", ".png", ".svg")),
)
def get_job_file(ctx: Context, id: str, name: str) -> Response:
    """One of the files that the job's result names"""
    return download(name, jobs.read_job_file(ctx, id, name))


class RowQuery(Query):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(1000, ge=1, le=10_000)


class RejectedRow(BaseModel):
    row: int | None = Field(description="As a spreadsheet numbers it")
    column: str | None
    reason: str
    id: str | None


class RejectedRows(BaseModel):
    rows: list[RejectedRow]


@routes.serve(f"GET {JOB}/rejected-rows", jobs.list_rejected_rows)
def list_rejected_rows(ctx: Context, id: str, query: RowQuery) -> RejectedRows:
    """The rows that an import left out, with an entry for each fault"""
    rows = jobs.list_rejected_rows(ctx, id, query.limit, query.offset)
    return RejectedRows(rows=[RejectedRow(**row._asdict()) for row in rows])


class Conflict(BaseModel):
    id: str
    key: int
    column: str


class Conflicts(BaseModel):
    rows: list[Conflict]


@routes.serve(f"GET {JOB}/conflicts", jobs.list_conflicts)
def list_conflicts(ctx: Context, id: str, query: RowQuery) -> Conflicts:
    """Where an import and a person both changed a fact, and the person's value was kept"""
    rows = jobs.list_conflicts(ctx, id, query.limit, query.offset)
    return Conflicts(rows=[Conflict(**row._asdict()) for row in rows])
