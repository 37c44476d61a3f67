"""The scheduler finds the webhooks and callbacks that are due, and threads send them.

So a slow receiver holds one thread, and never the sweeper or a worker. The threads do not delay
the scheduler's exit, since an interrupted message is sent again when its lease ends.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from whyhire_db.stores.index import greenhouse, outbox, pools, receipts, webhooks
from whyhire_service.context import Service
from whyhire_service.maintenance import DAY
from whyhire_worker.outbound.callbacks import call_back
from whyhire_worker.outbound.webhooks import deliver

DELIVERY_LOG_DAYS = 30
ORDER_WAIT_DAYS = 30
logger = logging.getLogger(__name__)


class Senders:
    """Up to `most` threads, with at most one for each webhook or order."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.threads: dict[str, threading.Thread] = {}

    def start(self, name: str, work: Callable[[], None]) -> None:
        self.threads = {n: thread for n, thread in self.threads.items() if thread.is_alive()}
        if name not in self.threads and len(self.threads) < self._most:
            self.threads[name] = threading.Thread(target=_logged, args=[work], daemon=True)
            self.threads[name].start()


def _logged(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:
        logger.exception("Sending stopped, and will start again")


WEBHOOK_SENDERS, CALLBACK_SENDERS = Senders(32), Senders(8)


def send_webhooks(service: Service) -> None:
    with service.read() as conn:
        for webhook in webhooks.due(conn):
            if outbox.has_pending(conn, webhook, pools.by_id(conn, webhook.pool_id)):
                WEBHOOK_SENDERS.start(webhook.id, partial(deliver, service, webhook.id))


def send_callbacks(service: Service) -> None:
    with service.read() as conn:
        matchable = greenhouse.matchable_pools(conn)
    for pool_id in matchable:
        with service.write() as conn:
            greenhouse.match(conn, pools.lock_shared(conn, pool_id).id)
    with service.read() as conn:
        due = greenhouse.due(conn, 100)
    for order in due:
        CALLBACK_SENDERS.start(order.id, partial(call_back, service, order))


def expire_records(service: Service) -> None:
    with service.write() as conn:
        receipts.expire(conn)
        outbox.expire(conn)
        webhooks.expire_deliveries(conn, time.time() - DELIVERY_LOG_DAYS * DAY)
        greenhouse.expire_waiting(conn, time.time() - ORDER_WAIT_DAYS * DAY)
