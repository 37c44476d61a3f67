"""Celery beat, with a scheduler that decides what is due from the database.

It keeps no file of its own, so it can be lost, restarted or run twice without harm.
"""

import logging
import signal
import sys
import time
from collections.abc import Callable

import sqlalchemy as sa
from celery import beat

from whyhire_db.stores.index import workers
from whyhire_service import maintenance
from whyhire_service.context import Service
from whyhire_service.queue.broker import make_celery
from whyhire_service.queue.sweeper import expire_leases, publish_again
from whyhire_service.schedule import fire_due
from whyhire_service.settings import Settings
from whyhire_worker.outbound.chores import expire_records, send_callbacks, send_webhooks


def report_alive(service: Service) -> None:
    with service.write() as conn:
        workers.report(conn, [workers.SCHEDULER])


# Each chore, with the seconds between its runs.
CHORES: dict[Callable[[Service], None], float] = {
    report_alive: workers.SILENCE / 4,
    expire_leases: 1,
    publish_again: 1,
    fire_due: 1,
    maintenance.truncate_wal: 10,
    maintenance.score_the_unscored: 60,
    maintenance.delete_expired: 60,
    maintenance.apply_retention: 60,
    send_webhooks: 1,
    send_callbacks: 1,
    expire_records: 600,
}
# A closed installation may lack erasures and holds, so it sends and erases nothing.
_ONLY_WHEN_OPEN = (fire_due, maintenance.apply_retention, send_webhooks, send_callbacks)
logger = logging.getLogger(__name__)


def run_chore(service: Service, chore: Callable[[Service], None]) -> None:
    if chore not in _ONLY_WHEN_OPEN or service.is_open():
        chore(service)


class LedgerScheduler(beat.Scheduler):
    def setup_schedule(self) -> None:
        self._service = Service(self.app.conf.whyhire_settings)
        self._next = dict.fromkeys(CHORES, 0.0)
        self._postpone_expiry()

    def _postpone_expiry(self) -> None:
        """No worker could renew its lease while the database was away, so give each the time to."""
        self._next[expire_leases] = time.monotonic() + self._service.settings.lease_seconds / 2

    def tick(self) -> float:
        for chore, seconds in CHORES.items():
            if time.monotonic() >= self._next[chore]:
                lost_database = False
                try:
                    run_chore(self._service, chore)
                except Exception as error:
                    logger.exception("The chore %s failed, and will run again", chore.__name__)
                    lost_database = isinstance(error, sa.exc.OperationalError)
                self._next[chore] = time.monotonic() + seconds
                if lost_database:
                    self._postpone_expiry()
        return max(min(self._next.values()) - time.monotonic(), 0.05)


def run_scheduler(settings: Settings) -> None:
    app = make_celery(settings, fail_fast=True)
    app.conf.whyhire_settings = settings
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    logger.info("Scheduler starting")
    beat.Service(app, scheduler_cls=LedgerScheduler).start()
