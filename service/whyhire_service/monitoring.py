"""The state of the queues and the ledger, for probes and metrics. Nothing here names a pool."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire_db.stores.jobs import activity, workers
from whyhire_service.context import Context, Permission, requires
from whyhire_service.queue.broker import QUEUES


@dataclass(frozen=True)
class QueueHealth:
    broker: bool  # whether it answers
    workers: dict[str, int]  # by queue


@dataclass(frozen=True)
class Activity:
    load: list[activity.Load]
    durations: list[activity.Durations]
    workers: dict[str, int]  # by queue
    failed: dict[str, int]  # by kind of job
    failing_webhooks: int


def _workers(conn: sa.Connection) -> dict[str, int]:
    return dict.fromkeys(QUEUES, 0) | workers.by_queue(conn)


@requires(Permission.READ)
def get_queue_health(ctx: Context) -> QueueHealth:
    broker = ctx.service.broker.depth("single") is not None
    with ctx.read() as conn:
        return QueueHealth(broker, _workers(conn))


@requires(Permission.READ)
def get_activity(ctx: Context, seconds: float, bounds: Sequence[float]) -> Activity:
    """The durations are of the jobs that ended in the last `seconds`, counted up to each bound."""
    with ctx.read() as conn:
        return Activity(
            load=activity.load(conn),
            durations=activity.durations(conn, time.time() - seconds, bounds),
            workers=_workers(conn),
            failed=activity.failed(conn),
            failing_webhooks=activity.failing_webhooks(conn),
        )
