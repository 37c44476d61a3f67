"""Recovering the jobs that a dead worker or a forgetful broker has left behind."""

import logging
from contextlib import suppress

from whyhire_db.stores.jobs import backlog
from whyhire_db import ledger
from whyhire_db.stores.jobs.jobs import LostClaimError
from whyhire_worker.dispatch.dispatcher import Dispatcher

_EMPTY_QUEUE_PATIENCE = 2
_BACKLOG_PATIENCE = 60
logger = logging.getLogger(__name__)


def sweep(dispatcher: Dispatcher) -> None:
    """Any number of processes may do this at once."""
    expire_leases(dispatcher)
    publish_again(dispatcher)


def expire_leases(dispatcher: Dispatcher) -> None:
    with dispatcher.read() as conn:
        expired = backlog.expired(conn)
    for job in expired:
        with suppress(LostClaimError), dispatcher.write() as conn:
            ledger.release(conn, job, strike=True)
            logger.warning("Lease expired", extra={"job": job.id, "attempt": job.attempt})


def publish_again(dispatcher: Dispatcher) -> None:
    with dispatcher.read() as conn:
        queues = backlog.waiting_queues(conn)
    for queue in queues:
        if (depth := dispatcher.broker.depth(queue)) is None:
            return
        # A job that waits while its queue is empty has certainly lost its message.
        patience = _BACKLOG_PATIENCE if depth else _EMPTY_QUEUE_PATIENCE
        with dispatcher.write() as conn:
            overdue = backlog.overdue(conn, queue, patience, backoff=depth > 0)
        if overdue:
            logger.info("Publishing %d waiting jobs again", len(overdue), extra={"queue": queue})
            if not dispatcher.broker.publish((job_id, queue) for job_id in overdue):
                with dispatcher.write() as conn:
                    backlog.mark_unpublished(conn, overdue)
