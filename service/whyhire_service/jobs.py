"""Following, cancelling and retrying jobs, and reading what they made."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError
from whyhire_db.stores.index import files, jobs, models, pools, results
from whyhire_service.context import Context, Permission, Receipt, requires
from whyhire_service.queue.backfill import ensure_scored
from whyhire_service.queue.requests import KINDS, Scoring
from whyhire_service.queue.submit import publish_after_commit
from whyhire_service.records import Conflict, Job, Pool, Rejection, Result
from whyhire_service.results import as_allowed

_PERMISSIONS = {
    "audit": Permission.AUDIT,
    "plot": Permission.AUDIT,
    "audit_export": Permission.PROTECTED,
    "import": Permission.STORE,
    "import_model": Permission.CONFIGURE,
    "threshold": Permission.CONFIGURE,
}


@dataclass(frozen=True)
class JobStatus:
    job: Job
    pool: Pool
    blocked_reason: str | None = None  # what holds it up, other than a backlog
    results: list[Result] | None = None  # of a job on listed candidates, once it is done


@dataclass(frozen=True)
class JobActions:
    """What this actor can do with a job in its present state."""

    cancel: bool
    retry: bool
    read_files: bool


def permission_for(kind: str) -> Permission:
    """What it takes to ask for, cancel or retry a kind of job."""
    return _PERMISSIONS.get(kind, Permission.SCORE)


def queue_once(ctx: Context, add: Callable[[sa.Connection], Job]) -> Job:
    """Add a job in a transaction or, for a repeated idempotency key, return the earlier job."""
    added: list[Job] = []

    def effect(conn: sa.Connection) -> Receipt:
        added.append(add(conn))
        return {"job": added[0].id}

    job_id = ctx.once(effect)["job"]
    if added:
        return added[0]
    with ctx.read() as conn:
        return jobs.get(conn, job_id)


def _find(conn: sa.Connection, ctx: Context, job_id: str) -> tuple[Job, Pool]:
    job = jobs.get(conn, job_id)
    if job.pool_id is None or not ctx.actor.reaches((pool := pools.by_id(conn, job.pool_id)).name):
        raise NotFoundError(jobs.NO_SUCH_JOB)
    return job, pool


@requires(Permission.READ)
def get_job(ctx: Context, job_id: str) -> JobStatus:
    with ctx.read() as conn:
        job, pool = _find(conn, ctx, job_id)
        listed = _listed_results(conn, job)
        listed = listed and as_allowed(conn, ctx, pool, listed)
        return JobStatus(job, pool, blocked_reason(conn, job), listed)


@requires(Permission.READ)
def wait_for_job(ctx: Context, job: Job, seconds: float) -> bool:
    """Return when the job ends or the time is up. False, at once, if too many are waiting."""
    return job.finished or ctx.service.watcher.wait(job.id, seconds)


@requires(Permission.READ)
def list_jobs(
    ctx: Context,
    pool_name: str,
    *,
    states: Sequence[str] = (),
    kinds: Sequence[str] = (),
    before: float | None = None,
    limit: int = 50,
) -> list[JobStatus]:
    """Newest first, without their candidates' results."""
    with ctx.read_pool(pool_name) as (conn, pool):
        found = jobs.recent(conn, pool.id, states=states, kinds=kinds, before=before, limit=limit)
        return [JobStatus(job, pool, blocked_reason(conn, job)) for job in found]


def blocked_reason(conn: sa.Connection, job: Job) -> str | None:
    if job.finished or job.lease_until is not None:
        return None
    steps = jobs.waiting_steps(conn, job.id)
    if any(step.held for step in steps):
        return "The pool is paused. This job goes on when it is resumed."
    for queue in (step.queue for step in steps if not step.served):
        needs = " It needs the neural extra, and uses a GPU if it has one." * (queue == "gpu")
        return f"Waiting for a worker on the {queue} queue: none is running.{needs}"
    return None


def _listed_results(conn: sa.Connection, job: Job) -> list[Result] | None:
    """In the order of the request, less any candidate who has been erased since."""
    if job.state != "done" or KINDS[job.kind].request is not Scoring:
        return None
    if not job.result or "profiles" not in job.result:
        return None
    request, names = Scoring.model_validate(job.request), list(map(tuple, job.result["profiles"]))
    model = models.by_id(conn, job.result["model_id"])
    found = results.read(conn, model, names, request.method, request.advice)
    return [found[name] for name in names if name in found]


@requires(Permission.READ)
def cancel_job(ctx: Context, job_id: str) -> JobStatus:
    """Stop a job of a kind that this role may ask for. What it has stored stays."""
    with ctx.write() as conn:
        job, pool = _find(conn, ctx, job_id)
        ctx.require(permission_for(job.kind))
        if job.parent_id is not None:
            raise ConflictError(f"This is a chunk of the job {job.parent_id}. Cancel that one.")
        if not jobs.end(conn, job.id, "cancelled"):
            raise ConflictError("This job has ended, so it cannot be cancelled.")
        ctx.log(conn, "job.cancelled", pool.id, job=job.id)
        return JobStatus(jobs.get(conn, job.id), pool)


@requires(Permission.READ)
def retry_job(ctx: Context, job_id: str) -> Job:
    """Start a failed or cancelled job again. Results that it had stored are not computed twice."""

    def effect(conn: sa.Connection) -> Job:
        job, pool = _find(conn, ctx, job_id)
        ctx.require(permission_for(job.kind))
        if refusal := _retry_refusal(job):
            raise ConflictError(refusal)
        # An import or a training that has its result has only its scoring left to do.
        only_scoring = job.result is not None and KINDS[job.kind].request is not Scoring
        if not jobs.requeue(conn, job, keep_result=only_scoring):
            raise ConflictError("This job has just been retried.")
        publish_after_commit(conn, [job])
        ctx.log(conn, "job.retried", pool.id, job=job.id)
        if not only_scoring:
            ensure_scored(conn, pool, ctx.actor.name)
        return jobs.get(conn, job.id)

    return queue_once(ctx, effect)


def _retry_refusal(job: Job) -> str | None:
    if job.state not in ("failed", "cancelled") or job.parent_id is not None:
        return f"Only a failed or cancelled job can be retried; this is {job.state}."
    if job.request is None:
        return "This job's data was deleted when it ended. Send it again."
    return None


@requires(Permission.READ)
def job_actions(ctx: Context, status: JobStatus) -> JobActions:
    job = status.job
    may_control = ctx.can(permission_for(job.kind)) and job.parent_id is None
    with ctx.read() as conn:
        protected = _has_protected_files(conn, status.pool, job)
    return JobActions(
        cancel=may_control and not job.finished,
        retry=may_control and not _retry_refusal(job),
        read_files=ctx.can(Permission.PROTECTED) or not protected,
    )


def _has_protected_files(conn: sa.Connection, pool: Pool, job: Job) -> bool:
    if job.kind not in ("plot", "compare") or job.request is None:
        return True
    return bool(models.by_id(conn, job.request["model_id"]).protected_inputs(pool))


@requires(Permission.READ)
def read_job_file(ctx: Context, job_id: str, name: str) -> Iterator[bytes]:
    """One of the files that the job's result names, and so never its upload."""
    with ctx.read() as conn:
        job, pool = _find(conn, ctx, job_id)
        if name not in (job.result or {}).get("files", ()):
            raise NotFoundError("This job has no such file. Its result names those that it has.")
        protected = _has_protected_files(conn, pool, job)
    if protected:
        ctx.require(Permission.PROTECTED)
    content = files.pieces(ctx.service.db, job.id, name)
    if protected:
        with ctx.write() as conn:
            ctx.log(conn, "job.file_read", pool.id, job=job.id)
    return content


@requires(Permission.READ)
def list_rejected_rows(
    ctx: Context, job_id: str, limit: int | None = None, offset: int = 0
) -> list[Rejection]:
    with ctx.read() as conn:
        return files.rejections(conn, _find(conn, ctx, job_id)[0].id, limit, offset)


@requires(Permission.READ)
def list_conflicts(
    ctx: Context, job_id: str, limit: int | None = None, offset: int = 0
) -> list[Conflict]:
    """Where an import said something new of a fact that a person had changed, whose value stood."""
    with ctx.read() as conn:
        return files.conflicts(conn, _find(conn, ctx, job_id)[0].id, limit, offset)
