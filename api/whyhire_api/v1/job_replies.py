"""A job as callers see it, and the reply to a request that queued one."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from flask import Response, g, request
from pydantic import BaseModel, ConfigDict, Field

from whyhire.errors import NotFoundError
from whyhire_api import idempotency, withholding
from whyhire_api.context import dispatcher
from whyhire_api.replies import reply
from whyhire_api.roles import Permission, allows
from whyhire_api.waiting import MAX_SECONDS, wait_for
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results.results import Result
from whyhire_worker.dispatch import control

PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` holds the reply until the job ends, for up to {MAX_SECONDS} seconds.",
    "schema": {"type": "string"},
}
QUEUES_A_JOB = {"parameters": [PREFER, idempotency.HEADER]}
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE | re.ASCII)
_INTERNAL = ("model_id", "profiles")


class ListedResults(BaseModel):
    """The result of a job on listed candidates. Other kinds have fields of their own."""

    model_config = ConfigDict(extra="forbid")

    model: int
    results: list[Result]


class Job(BaseModel):
    id: str
    kind: str
    pool: str
    state: jobs.State
    progress: float = Field(description="From 0 to 1")
    stage: str | None
    seconds_left: float | None
    waiting_for: str | None = Field(description="What holds it up, other than a backlog")
    result: ListedResults | dict[str, Any] | None
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None


def describe(pool: Pool, job: jobs.Job, *, protected: bool = False) -> Job:
    """What the job's row says. `protected` is whether the reader may see protected attributes."""
    result = job.result if job.state == "done" else None
    return Job(
        id=job.id,
        kind=job.kind,
        pool=pool.name,
        state=job.state,
        progress=min(job.progress, 1),
        stage=None if job.finished else job.stage,
        seconds_left=job.seconds_left,
        waiting_for=None,
        result=result and {name: v for name, v in result.items() if name not in _INTERNAL},
        error=job.error if protected else withholding.job_error(pool, job),
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )


def in_full(
    conn: sa.Connection,
    pool: Pool,
    job_id: str,
    *,
    protected: bool,
    awaited: jobs.Job | None = None,
) -> Job:
    """`awaited` is the job as it was added. It has probably ended, so one trip reads it all."""
    asked = jobs.ask(conn, job_id)
    ahead = control.reading(conn, awaited, pool.live_model_id) if awaited else None
    job = jobs.named(asked, job_id)
    shown = describe(pool, job, protected=protected)
    shown.waiting_for = control.waiting_for(conn, job)
    if job.result and (results := control.listed_results(conn, job, ahead)) is not None:
        shown.result = ListedResults(model=job.result["model"], results=results)
    return shown


def wait_as_preferred(job_id: str) -> dict[str, str]:
    """Wait if the request asks to, and return the header that says so."""
    asked = _WAIT.search(request.headers.get("Prefer", ""))
    if asked and wait_for(job_id, seconds := min(float(asked[1]), MAX_SECONDS)):
        return {"Preference-Applied": f"wait={seconds:g}"}
    return {}


def queue(
    key: Key, pool: Pool, add: Callable[[sa.Connection], jobs.Job], content: bytes | None = None
) -> Response:
    """Add a job, once for each Idempotency-Key, and answer 202."""
    added: list[jobs.Job] = []

    def effect(conn: sa.Connection) -> idempotency.Receipt:
        added.append(add(conn))
        return {"job": added[0].id}

    job_id = idempotency.once(effect, content)["job"]
    return accepted(key, pool, added[0] if added else job_id)


def accepted(
    key: Key, pool: Pool, job: jobs.Job | str, extend: Callable[[Job], Job] = lambda job: job
) -> Response:
    """The 202 for a job that this request added, or for the id of one that its first copy did."""
    job_id = g.job_id = job if isinstance(job, str) else job.id
    headers, shown = wait_as_preferred(job_id), None
    # A new job is committed by now, so nothing that fails here may be answered as a refusal.
    tolerated = () if isinstance(job, str) else (sa.exc.SQLAlchemyError, NotFoundError)
    with suppress(*tolerated), dispatcher().read() as conn:
        protected = allows(key.role, Permission.PROTECTED)
        awaited = job if headers and not isinstance(job, str) else None
        shown = in_full(conn, pool, job_id, protected=protected, awaited=awaited)
    if shown is None:
        assert not isinstance(job, str)
        shown = describe(pool, job)
    response = reply(extend(shown), 202)
    response.headers.update(headers, Location=f"{request.script_root}/v1/jobs/{job_id}")
    if shown.finished_at is None:
        response.headers["Retry-After"] = "1"
    return response
