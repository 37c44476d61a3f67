"""Jobs that a page waits for, because a warm worker answers them sooner than a person notices."""

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_api import waiting
from whyhire_api.context import dispatcher
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.pools import Pool

PATIENCE = 2.0  # seconds; after that the page says that it is waiting, and asks again


def job_in(conn: sa.Connection, pool: Pool, job_id: str, **expected: object) -> Job:
    job = jobs.get(conn, job_id)
    if job.pool_id != pool.id or any(getattr(job, k) != v for k, v in expected.items()):
        raise NotFoundError("There is no such job here.")
    return job


def wait_for(job: Job) -> Job:
    waiting.wait_for(job.id, PATIENCE)
    with dispatcher().read() as conn:
        return jobs.get(conn, job.id)
