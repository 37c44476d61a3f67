"""What the scheduler does to keep the records true: it scores the unscored and erases the old."""

import time

from whyhire_db.stores.index import backlog, files, jobs, personal_data, pools, workers
from whyhire_service.candidates.rights import erase_keys
from whyhire_service.context import Service
from whyhire_service.queue.backfill import ensure_scored, unscored
from whyhire_service.records import Pool

DAY = 86400
JOB_DAYS = 30
_ERASED_AT_ONCE = 1000
_SECONDS_A_POOL = 5
_AFTER_A_FAILURE = 3600  # seconds
_SCHEDULER = "the scheduler"


def delete_expired(service: Service) -> None:
    with service.write() as conn:
        files.expire(conn, time.time() - DAY)
        backlog.purge(conn, time.time() - JOB_DAYS * DAY)
        workers.forget_silent(conn)


def truncate_wal(service: Service) -> None:
    """An erasure tries this at once, but a long read can prevent it."""
    service.db.truncate_wal()


def score_the_unscored(service: Service) -> None:
    with service.read() as conn:
        lacking = [pool for pool in pools.every(conn) if not pool.paused and unscored(conn, pool)]
    for pool in lacking:
        with service.write() as conn:
            last = jobs.recent(conn, pool.id, kinds=["rescore"], limit=1)
            if not any(
                (job.actor, job.state) == (_SCHEDULER, "failed")
                and job.created_at > time.time() - _AFTER_A_FAILURE
                for job in last
            ):
                ensure_scored(conn, pools.lock_shared(conn, pool.id, intake=True), _SCHEDULER)


def apply_retention(service: Service) -> None:
    """Erase those past their pool's retention period. A large backlog takes several calls."""
    with service.read() as conn:
        every = pools.every(conn)
    for pool in every:
        deadline = time.monotonic() + _SECONDS_A_POOL
        while _erase_some(service, pool) and time.monotonic() < deadline:
            pass


def _erase_some(service: Service, pool: Pool) -> int:
    def cutoff(pool: Pool) -> float:
        days = pool.settings.retention_days
        return time.time() - days * DAY if days else 0

    with service.read() as conn:
        if not cutoff(pool) or not personal_data.inactive_keys(conn, pool, cutoff(pool), 1):
            return 0
    with service.write() as conn:
        pool = pools.lock_exclusive(conn, pool.id)
        keys = personal_data.inactive_keys(conn, pool, cutoff(pool), _ERASED_AT_ONCE)
        return erase_keys(conn, service.as_admin("the retention period"), pool, keys)
