"""Deleting what has been kept long enough."""

import logging
import time

from whyhire.errors import ConflictError
from whyhire_db.stores.jobs import backlog, files, workers
from whyhire_db.stores.pools import pools
from whyhire_db import rights
from whyhire_worker.dispatch.dispatcher import Dispatcher

DAY = 86400
JOB_DAYS = 30
_ERASED_AT_ONCE = 1000
_SECONDS_A_POOL = 5
logger = logging.getLogger(__name__)


def tidy(dispatcher: Dispatcher) -> None:
    with dispatcher.write() as conn:
        files.expire(conn, time.time() - DAY)
        backlog.purge(conn, time.time() - JOB_DAYS * DAY)
        workers.forget_silent(conn)


def apply_retention(dispatcher: Dispatcher) -> None:
    """Erase those past their pool's retention period. A large backlog takes several calls."""
    with dispatcher.read() as conn:
        limited = [pool for pool in pools.every(conn) if pool.settings.retention_days]
    for pool in limited:
        deadline = time.monotonic() + _SECONDS_A_POOL
        try:
            while _erase_some(dispatcher, pool) and time.monotonic() < deadline:
                pass
        except ConflictError:
            logger.info("Retention waits for an import to end", extra={"pool": pool.name})


def _erase_some(dispatcher: Dispatcher, pool: pools.Pool) -> int:
    with dispatcher.read() as conn:
        if not rights.past_retention(conn, pool, 1):
            return 0
    with dispatcher.write() as conn:
        keys = rights.past_retention(conn, pools.lock_exclusive(conn, pool.id), _ERASED_AT_ONCE)
        return rights.erase(conn, pool.id, keys, "the retention period")
