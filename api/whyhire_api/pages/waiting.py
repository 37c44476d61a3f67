"""Jobs that a page waits for, because a warm worker answers them sooner than a person notices."""

from whyhire.errors import NotFoundError
from whyhire_service import jobs
from whyhire_service.context import Context
from whyhire_service.jobs import JobStatus
from whyhire_service.records import Job, Pool

WAIT_SECONDS = 2.0  # after that the page says that it is waiting, and asks again


def job_in(ctx: Context, pool: Pool, job_id: str, **expected: object) -> JobStatus:
    """The job, if it is this pool's and has the expected fields."""
    status = jobs.get_job(ctx, job_id)
    if status.pool.id != pool.id or any(getattr(status.job, k) != v for k, v in expected.items()):
        raise NotFoundError("There is no such job here.")
    return status


def wait_for(ctx: Context, job: Job) -> JobStatus:
    jobs.wait_for_job(ctx, job, WAIT_SECONDS)
    return jobs.get_job(ctx, job.id)
