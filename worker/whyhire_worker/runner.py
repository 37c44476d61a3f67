"""From a job id to an ended job: claim it, keep its lease, run its kind, and record a failure."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TypeVar

import sqlalchemy as sa

from whyhire.errors import WhyhireError
from whyhire_db import ledger
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.jobs.jobs import LostClaimError
from whyhire_worker.dispatch.dispatcher import Dispatcher
from whyhire_service.queue.requests import KINDS
from whyhire_worker.runner import Run, StartOverError

T = TypeVar("T")
_COLLISIONS = 5
_BLAMELESS_ATTEMPTS = 10  # after these, a job that keeps losing the database may be the cause
_OUTAGE_SECONDS = 60
logger = logging.getLogger(__name__)


def _patiently(action: Callable[[], T]) -> T:
    """Wait out a restart of the database, so that it costs no job a message or a strike."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(sa.exc.OperationalError):
            return action()
        time.sleep(0.25)
    return action()


class Runner:
    """One for each worker process."""

    def __init__(self, dispatcher: Dispatcher, queues: Sequence[str]) -> None:
        self._dispatcher = dispatcher
        self._queues = queues
        self._lease = dispatcher.settings.lease_seconds
        self._current: Job | None = None
        self._stopped = threading.Event()
        self._pulse = threading.Thread(target=self._beat, daemon=True)
        self._pulse.start()

    def stop(self) -> None:
        self._stopped.set()
        self._pulse.join(2)

    def run(self, job_id: str) -> None:
        try:
            if claimed := _patiently(
                lambda: ledger.claim(self._dispatcher.db, job_id, self._lease)
            ):
                self._current = claimed.job
                self._attempt(Run(self._dispatcher, claimed))
        except LostClaimError:
            logger.info("Job was cancelled or taken over", extra={"job": job_id})
        except sa.exc.DBAPIError as error:
            # The sweeper finds the job again once the database is back.
            logger.warning("Database error (%s)", type(error.orig).__name__, extra={"job": job_id})
        finally:
            self._current = None

    def _attempt(self, run: Run) -> None:
        job = run.job
        about = {"job": job.id, "kind": job.kind, "attempt": job.attempt}
        started, ending = time.monotonic(), None
        try:
            self._work(run)
        except LostClaimError:
            raise
        except StartOverError as error:
            ending = partial(ledger.release, job=job, queue=error.queue)
        except sa.exc.OperationalError as error:
            logger.warning("Job lost the database (%s)", type(error.orig).__name__, extra=about)
            ending = partial(ledger.release, job=job, strike=job.attempt >= _BLAMELESS_ATTEMPTS)
        except WhyhireError as error:
            logger.info("Job refused (%s)", type(error).__name__, extra=about)
            ending = partial(ledger.fail, job=job, error=str(error))
        except Exception as error:
            logger.exception("Job failed", extra=about)
            reason = f"An unexpected {type(error).__name__} stopped this job. See the worker's log."
            ending = partial(ledger.fail, job=job, error=reason)
        if ending is None:
            logger.info("Job ran", extra=about | {"seconds": round(time.monotonic() - started, 3)})
        else:
            _patiently(partial(self._record, ending))

    def _work(self, run: Run) -> None:
        kind = KINDS[run.job.kind]
        work = import_module(f"whyhire_worker.tasks.{kind.module}").work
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
        with self._dispatcher.write() as conn:
            ending(conn)

    def _beat(self) -> None:
        """Renew the lease and show that these queues have a worker, for as long as this lives."""
        while True:
            stopping = self._stopped.is_set()
            with suppress(sa.exc.SQLAlchemyError), self._dispatcher.write() as conn:
                workers.report(conn, () if stopping else self._queues)
                if (job := self._current) is not None:
                    with suppress(LostClaimError):
                        ledger.update(conn, job, lease_until=time.time() + self._lease)
            if stopping:
                return
            self._stopped.wait(min(self._lease, workers.SILENCE) / 4)
