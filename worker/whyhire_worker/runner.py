"""From a job id to an ended job: claim it, keep its lease, run its kind, and record a failure."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import sqlalchemy as sa

from whyhire.errors import WhyhireError
from whyhire_db.engine import after_commit
from whyhire_db.stores.index import jobs, pools, workers
from whyhire_db.stores.jobs.jobs import LostClaimError
from whyhire_service.context import Service
from whyhire_service.queue.backfill import bulk_scoring, ensure_scored_within
from whyhire_service.queue.requests import KINDS
from whyhire_service.records import Job

T = TypeVar("T")
_COLLISIONS = 5
_ATTEMPTS_BEFORE_STRIKES = 10  # after these, a job that keeps losing the database may be the cause
_OUTAGE_SECONDS = 60
logger = logging.getLogger(__name__)


class StartOverError(Exception):
    """The pool changed under this attempt, so the job goes back in its queue, or to another."""

    def __init__(self, queue: str | None = None) -> None:
        self.queue = queue


@dataclass(frozen=True)
class Run:
    """One attempt at one job, as its task sees it."""

    service: Service
    job: Job

    @property
    def pool_id(self) -> int:
        assert self.job.pool_id is not None
        return self.job.pool_id

    def report(self, stage: str, progress: float) -> None:
        """Say how far the job is. This is also where a cancelled job stops."""
        with self.service.write() as conn:
            jobs.update(conn, self.job, stage=stage, progress=progress)

    def finish(self, conn: sa.Connection, result: dict[str, Any], computed: int = 0) -> None:
        """Call this once, last, in the transaction that stores the job's work."""
        for job_id in jobs.finish(conn, self.job, result, computed):
            after_commit(conn, partial(self.service.broker.notify_done, job_id))


def _retry_outage(action: Callable[[], T]) -> T:
    """Wait out a restart of the database, so that it costs no job a message or a strike."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(sa.exc.OperationalError):
            return action()
        time.sleep(0.25)
    return action()


class Runner:
    """One for each worker process."""

    def __init__(self, service: Service, queues: Sequence[str]) -> None:
        self._service = service
        self._queues = queues
        self._lease = service.settings.lease_seconds
        self._current: Job | None = None
        self._stopped = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)
        self._heartbeat.start()

    def stop(self) -> None:
        self._stopped.set()
        self._heartbeat.join(2)

    def run(self, job_id: str) -> None:
        try:
            self._current = _retry_outage(partial(self._claim, job_id))
            if self._current:
                self._attempt(Run(self._service, self._current))
        except LostClaimError:
            logger.info("Job was cancelled or taken over", extra={"job": job_id})
        except sa.exc.DBAPIError as error:
            # The sweeper finds the job again once the database is back.
            logger.warning("Database error (%s)", type(error.orig).__name__, extra={"job": job_id})
        finally:
            self._current = None

    def _claim(self, job_id: str) -> Job | None:
        with self._service.write() as conn:
            return jobs.claim(conn, job_id, self._lease)

    def _attempt(self, run: Run) -> None:
        job = run.job
        about = {"job": job.id, "kind": job.kind, "attempt": job.attempt}
        started, ending = time.monotonic(), None
        try:
            self._work(run)
        except LostClaimError:
            raise
        except StartOverError as error:
            ending = partial(jobs.release, job=job, queue=error.queue)
        except sa.exc.OperationalError as error:
            logger.warning("Job lost the database (%s)", type(error.orig).__name__, extra=about)
            ending = partial(jobs.release, job=job, strike=job.attempt >= _ATTEMPTS_BEFORE_STRIKES)
        except WhyhireError as error:
            logger.info("Job refused (%s)", type(error).__name__, extra=about)
            ending = partial(jobs.fail, job=job, error=error.redacted)
        except Exception as error:
            logger.exception("Job failed", extra=about)
            reason = f"An unexpected {type(error).__name__} stopped this job. See the worker's log."
            ending = partial(jobs.fail, job=job, error=reason)
        if ending is None:
            logger.info("Job ran", extra=about | {"seconds": round(time.monotonic() - started, 3)})
        else:
            _retry_outage(partial(self._record, ending))

    def _work(self, run: Run) -> None:
        kind = KINDS[run.job.kind]
        work = import_module(f"whyhire_worker.tasks.{kind.module}").work
        if run.job.result is not None:
            work = _finish_scoring
        request = kind.request.model_validate(run.job.request)
        for collisions in range(1, _COLLISIONS + 1):
            try:
                return work(run, request)
            except (sa.exc.IntegrityError, sa.exc.OperationalError) as error:
                # Two jobs wrote the same row at once, or deadlocked. The loser reads afresh.
                deadlock = getattr(error.orig, "sqlstate", None) == "40P01"
                collided = deadlock or isinstance(error, sa.exc.IntegrityError)
                if collisions == _COLLISIONS or not collided:
                    raise
        return None

    def _record(self, ending: Callable[[sa.Connection], None]) -> None:
        with self._service.write() as conn:
            ending(conn)

    def _beat(self) -> None:
        """Renew the lease and show that these queues have a worker, for as long as this lives."""
        while True:
            stopping = self._stopped.is_set()
            with suppress(sa.exc.SQLAlchemyError), self._service.write() as conn:
                workers.report(conn, () if stopping else self._queues)
                if (job := self._current) is not None:
                    with suppress(LostClaimError):
                        jobs.update(conn, job, lease_until=time.time() + self._lease)
            if stopping:
                return
            self._stopped.wait(min(self._lease, workers.SILENCE) / 4)


def _finish_scoring(run: Run, request: Any) -> None:
    """For a retried import, training or change of threshold that had done all but its scoring."""
    with run.service.write() as conn:
        pool = pools.lock_shared(conn, run.pool_id)
        scoring = bulk_scoring(pool, vars(request).get("advice"), vars(request).get("method"))
        ensure_scored_within(conn, run.job, pool, scoring)
        run.finish(conn, run.job.result or {})
