"""Waiting for jobs to end.

One thread in each process asks the database about all the jobs that are waited for, so a waiting
request holds no connection, and a hundred of them cost what one does. Where Redis publishes the
jobs that are done, the thread can ask less often.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from whyhire_db.engine import Database
from whyhire_db.stores.jobs import jobs
from whyhire_service.queue.broker import Broker

MAX_SECONDS = 60
MAX_WAITERS = 192  # the server has more threads than this, so other requests are still served
# Between polls the thread sleeps for a hundredth of the shortest wait so far, within these.
_SHORTEST_POLL, _LONGEST_POLL = 0.0007, 0.025


class Watcher:
    def __init__(self, db: Database, broker: Broker) -> None:
        self.serving: Callable[[], bool] = lambda: True  # a server that stops lets its waiters go
        self._db, self._broker = db, broker
        self._waiters: dict[threading.Event, tuple[str, float]] = {}
        self._lock = threading.Lock()
        self._joined = threading.Event()
        self._thread: threading.Thread | None = None

    def wait(self, job_id: str, seconds: float) -> bool:
        """Return when the job ends or the time is up. False, at once, if too many are waiting."""
        ended, seconds = threading.Event(), min(seconds, MAX_SECONDS)
        with self._lock:
            if len(self._waiters) >= MAX_WAITERS:
                return False
            self._waiters[ended] = job_id, time.monotonic()
            self._broker.subscribe(self._on_done)
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()
        first = min(seconds, _LONGEST_POLL * self._broker.subscribed)
        if not ended.wait(first):
            self._joined.set()
            ended.wait(seconds - first)
        self._release(ended)
        return True

    def _on_done(self, job_id: str) -> None:
        self._release(*(e for e, (awaited, _) in self._waiters.copy().items() if awaited == job_id))

    def _release(self, *waiters: threading.Event) -> None:
        with self._lock:
            for ended in waiters:
                self._waiters.pop(ended, None)
                ended.set()

    def _watch(self) -> None:
        while self._joined.wait():
            with suppress(sa.exc.SQLAlchemyError), self._db.read() as conn:
                while self.serving() and self._poll(conn):
                    pass
                if self.serving():
                    continue
            self._joined.clear()
            self._release(*list(self._waiters))

    def _poll(self, conn: sa.Connection) -> bool:
        self._joined.clear()
        if not (waiters := self._waiters.copy()):
            return False
        youngest = time.monotonic() - max(since for _, since in waiters.values())
        shortest = _LONGEST_POLL if self._broker.subscribed else _SHORTEST_POLL
        running = jobs.unfinished_among(conn, {job_id for job_id, _ in waiters.values()})
        self._release(*(ended for ended, (job_id, _) in waiters.items() if job_id not in running))
        if running:
            self._joined.wait(min(max(youngest / 100, shortest), _LONGEST_POLL))
        return True
