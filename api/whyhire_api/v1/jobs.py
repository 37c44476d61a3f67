"""Following, cancelling and retrying jobs, and fetching what they made."""

from functools import lru_cache
from typing import NamedTuple

from flask import Response, g
from pydantic import BaseModel, Field

from whyhire.errors import NotFoundError
from whyhire_api import guard, withholding
from whyhire_api.bodies import Query
from whyhire_api.context import dispatcher
from whyhire_api.replies import MEDIA_TYPES, download, reply, tag, unless_unchanged
from whyhire_api.roles import Permission, allows, permission_for
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1 import job_replies
from whyhire_api.v1.job_replies import PREFER, QUEUES_A_JOB, Job
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.access.keys import Key
from whyhire_db.polling import Stamp
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control

JOB = "/v1/jobs/<id>"
routes = Routes("jobs")
_LARGEST_KEPT = 64 * 2**10  # bytes


class Poll(NamedTuple):
    body: bytes
    etag: str
    finished: bool


@routes.serve(f"GET {JOB}", Permission.READ, Job, extras={"parameters": [PREFER]})
def get_job(key: Key, job: Stamp) -> Response:
    """A job's state, and its result once it is done"""
    g.job_id, protected = job.id, allows(key.role, Permission.PROTECTED)
    if job.finished_at is not None:
        kept = _kept(job, protected)
        body, etag, finished = poll = kept[0] if kept else _poll(job, protected)
        if not kept and finished and len(body) <= _LARGEST_KEPT:
            kept.append(poll)
        return unless_unchanged(body, etag)
    headers = job_replies.wait_as_preferred(job.id)
    body, etag, finished = _poll(job, protected)
    response = unless_unchanged(body, etag)
    response.headers.update(headers if finished else headers | {"Retry-After": "1"})
    return response


@lru_cache(1024)
def _kept(stamp: Stamp, protected: bool) -> list[Poll]:
    """A place for a finished job's reply. A retry or an erasure changes the stamp."""
    return []


def _poll(stamp: Stamp, protected: bool) -> Poll:
    with dispatcher().read() as conn:
        job = job_replies.in_full(conn, pools.get(conn, stamp.pool), stamp.id, protected=protected)
    body, finished = job.model_dump_json().encode(), job.finished_at is not None
    # The estimate moves with the clock, and is no news.
    news = body if finished else job.model_dump_json(exclude={"seconds_left"}).encode()
    return Poll(body, tag(news), finished)


class JobQuery(Query):
    state: jobs.State | None = None
    kind: str | None = Field(None, pattern=r"^\w+$")
    before: float | None = Field(None, description="The `created_at` of the last job seen")
    limit: int = Field(50, ge=1, le=1000)


class Jobs(BaseModel):
    jobs: list[Job]


@routes.serve(f"GET {POOL}/jobs", Permission.READ, Jobs)
def list_jobs(key: Key, pool: Pool, query: JobQuery) -> Response:
    """A pool's jobs, newest first, without their candidates' results"""
    states, kinds = ([wanted] if wanted else [] for wanted in (query.state, query.kind))
    with dispatcher().read() as conn:
        found = jobs.recent(
            conn, pool.id, states=states, kinds=kinds, before=query.before, limit=query.limit
        )
    protected = allows(key.role, Permission.PROTECTED)
    return reply(Jobs(jobs=[job_replies.describe(pool, job, protected=protected) for job in found]))


@routes.serve(f"POST {JOB}/cancel", Permission.READ, Job)
def cancel_job(key: Key, job: Stamp) -> Response:
    """Stop a job of a kind that this role may ask for. What it has stored stays"""
    pool, found = _controlled(key, job)
    with dispatcher().write() as conn:
        cancelled = control.cancel(conn, found, key.actor)
    return reply(job_replies.describe(pool, cancelled))


@routes.serve(f"POST {JOB}/retry", Permission.READ, Job, 202, extras=QUEUES_A_JOB)
def retry_job(key: Key, job: Stamp) -> Response:
    """Start a failed or cancelled job again"""
    pool, found = _controlled(key, job)
    return job_replies.queue(key, pool, lambda conn: control.retry(conn, found, key.actor))


def _controlled(key: Key, stamp: Stamp) -> tuple[Pool, jobs.Job]:
    with dispatcher().read() as conn:
        pool, job = pools.get(conn, stamp.pool), jobs.get(conn, stamp.id)
    guard.require(key, permission_for(job.kind))
    return pool, job


@routes.serve(
    f"GET {JOB}/files/<name>",
    Permission.READ,
    tuple(MEDIA_TYPES[suffix] for suffix in (".csv", ".json", ".png", ".svg")),
)
def get_job_file(key: Key, job: Stamp, name: str) -> Response:
    """One of the files that the job's result names"""
    with dispatcher().read() as conn:
        pool, found = pools.get(conn, job.pool), jobs.get(conn, job.id)
        if name not in (found.result or {}).get("files", ()):  # so never the upload
            raise NotFoundError("This job has no such file. Its result names those that it has.")
        protected = withholding.has_protected_files(conn, pool, found)
    if protected:
        guard.require(key, Permission.PROTECTED)
        with dispatcher().write() as conn:
            log.record(conn, key.actor, "job.file_read", pool.id, job=job.id)
    return download(name, files.pieces(dispatcher().db, job.id, name))


class RejectedQuery(Query):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(1000, ge=1, le=10_000)


class RejectedRow(BaseModel):
    row: int | None = Field(description="As a spreadsheet numbers it")
    column: str | None
    reason: str
    id: str | None


class RejectedRows(BaseModel):
    rows: list[RejectedRow]


@routes.serve(f"GET {JOB}/rejected-rows", Permission.READ, RejectedRows)
def list_rejected_rows(key: Key, job: Stamp, query: RejectedQuery) -> Response:
    """The rows that an import left out, with an entry for each fault"""
    with dispatcher().read() as conn:
        pool = pools.get(conn, job.pool)
        rows = files.rejections(conn, job.id, query.limit, query.offset)
    if not allows(key.role, Permission.PROTECTED):
        rows = [withholding.rejection(pool, row) for row in rows]
    return reply(RejectedRows(rows=[RejectedRow(**row._asdict()) for row in rows]))
