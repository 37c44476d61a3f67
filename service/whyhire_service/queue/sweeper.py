"""Recovering the jobs that a dead worker or a forgetful broker has left behind."""

import logging
from contextlib import suppress

from whyhire_db.stores.index import backlog, jobs
from whyhire_db.stores.jobs.jobs import LostClaimError
from whyhire_service.context import Service

_EMPTY_QUEUE_TIMEOUT = 2
_BACKLOG_TIMEOUT = 60
logger = logging.getLogger(__name__)


def sweep(service: Service) -> None:
    """Any number of processes may do this at once."""
    expire_leases(service)
    publish_again(service)


def expire_leases(service: Service) -> None:
    with service.read() as conn:
        expired = backlog.expired(conn)
    for job in expired:
        with suppress(LostClaimError), service.write() as conn:
            jobs.release_expired(conn, job)
            logger.warning("Lease expired", extra={"job": job.id, "attempt": job.attempt})


def publish_again(service: Service) -> None:
    with service.read() as conn:
        queues = backlog.waiting_queues(conn)
    for queue in queues:
        if (depth := service.broker.depth(queue)) is None:
            return
        # A job that waits while its queue is empty has certainly lost its message.
        timeout = _BACKLOG_TIMEOUT if depth else _EMPTY_QUEUE_TIMEOUT
        with service.write() as conn:
            overdue = backlog.overdue(conn, queue, timeout, backoff=depth > 0)
        if overdue:
            logger.info("Publishing %d waiting jobs again", len(overdue), extra={"queue": queue})
            if not service.broker.publish((job_id, queue) for job_id in overdue):
                with service.write() as conn:
                    backlog.mark_unpublished(conn, overdue)
