"""A job as callers see it, and the reply to a request that queued one."""

import logging
import re
from collections.abc import Callable
from typing import Any

from flask import Response, g
from pydantic import BaseModel, ConfigDict, Field

from whyhire_api.bodies import reply, request
from whyhire_api.routing import IDEMPOTENCY_KEY
from whyhire_service import jobs, records
from whyhire_service.context import Context
from whyhire_service.queue.waiting import MAX_SECONDS

PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` holds the reply until the job ends, for up to {MAX_SECONDS} seconds.",
    "schema": {"type": "string"},
}
QUEUES_A_JOB = {"parameters": [PREFER, IDEMPOTENCY_KEY]}
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE | re.ASCII)
_INTERNAL = ("model_id", "profiles")
logger = logging.getLogger(__name__)


class ListedResults(BaseModel):
    """The result of a job on listed candidates. Other kinds have fields of their own."""

    model_config = ConfigDict(extra="forbid")

    model: int
    results: list[records.Result]


class Job(BaseModel):
    id: str
    kind: str
    pool: str
    state: records.State
    progress: float = Field(description="From 0 to 1")
    stage: str | None
    seconds_left: float | None
    waiting_for: str | None = Field(description="What holds it up, other than a backlog")
    result: ListedResults | dict[str, Any] | None
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None


def describe(pool: str, job: records.Job) -> Job:
    """What the job's own row says."""
    result = job.result if job.state == "done" else None
    return Job(
        id=job.id,
        kind=job.kind,
        pool=pool,
        state=job.state,
        progress=min(job.progress, 1),
        stage=None if job.finished else job.stage,
        seconds_left=job.seconds_left,
        waiting_for=None,
        result=result and {name: v for name, v in result.items() if name not in _INTERNAL},
        error=job.error,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )


def describe_status(status: jobs.JobStatus) -> Job:
    shown = describe(status.pool.name, status.job)
    shown.waiting_for = status.blocked_reason
    if status.job.result and status.results is not None:
        shown.result = ListedResults(model=status.job.result["model"], results=status.results)
    return shown


def wait_as_preferred(ctx: Context, job: records.Job) -> dict[str, str]:
    """Wait if the request asks to, and return the header that says so."""
    asked = _WAIT.search(request.headers.get("Prefer", ""))
    if asked and jobs.wait_for_job(ctx, job, seconds := min(float(asked[1]), MAX_SECONDS)):
        return {"Preference-Applied": f"wait={seconds:g}"}
    return {}


def job_reply(shown: Job, status: int, headers: dict[str, str]) -> Response:
    g.job_id = shown.id
    response = reply(shown, status, untagged={"seconds_left"})  # it changes with the clock
    response.headers.update(headers if shown.finished_at else headers | {"Retry-After": "1"})
    return response


def accepted(
    ctx: Context, pool: str, job: records.Job, extend: Callable[[Job], Job] = lambda job: job
) -> Response:
    """The 202 for a job that has been committed."""
    headers = {"Location": f"{request.script_root}/v1/jobs/{job.id}"}
    try:
        headers |= wait_as_preferred(ctx, job)
        shown = describe_status(jobs.get_job(ctx, job.id))
    except Exception:  # an error would tell the caller that nothing was queued
        logger.warning("A queued job could not be read back", exc_info=True, extra={"job": job.id})
        shown = describe(pool, job)
    return job_reply(extend(shown), 202, headers)
