"""Adding jobs: the row is committed first, and only then is its id published."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from whyhire.records import Record
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import models
from whyhire_db.engine import Database, after_commit
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.pools import Pool
from whyhire_service.settings import Settings
from whyhire_service.queue.broker import Broker
from whyhire_worker.dispatch.endings import Endings
from whyhire_service.queue.requests import KINDS, Scoring

FEW = 100  # candidates; a job about more goes on the bulk queue
_TORCH_FREE = ("import",)


class Dispatcher:
    """One process's way to the database and the broker. Make it after forking."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings)
        self.broker = Broker(settings)
        self.endings = Endings(settings.broker_url)

    def read(self) -> sa.Connection:
        return self.db.read()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction in which jobs can be added."""
        with self.db.write() as conn:
            yield conn.execution_options(broker=self.broker)


def submit(
    conn: sa.Connection, pool: Pool, kind: str, request: Record, actor: str, **options: Any
) -> Job:
    """Add one job. The options are `draft`'s."""
    job = draft(conn, pool, kind, request, actor, **options)
    add(conn, [job])
    return job


def draft(
    conn: sa.Connection,
    pool: Pool,
    kind: str,
    request: Record,
    actor: str,
    *,
    about: int | None = None,
    job_id: str | None = None,
) -> Job:
    now = time.time()
    return Job(
        id=job_id or jobs.new_id(),
        pool_id=pool.id,
        parent_id=None,
        about=about,
        kind=kind,
        queue=_queue(conn, pool, kind, request),
        pausable=KINDS[kind].pausable,
        request=request.model_dump(mode="json", exclude_defaults=True),
        actor=actor,
        published_at=now,
        created_at=now,
    )


def add(conn: sa.Connection, new: Sequence[Job]) -> None:
    if new:
        jobs.add(conn, new)
        announce(conn, new)


def announce(conn: sa.Connection, queued: Sequence[Job]) -> None:
    broker = conn.get_execution_options()["broker"]
    after_commit(conn, lambda: broker.publish((job.id, job.queue) for job in queued))


def _queue(conn: sa.Connection, pool: Pool, kind: str, request: Record) -> str:
    """Whatever needs torch goes to the worker that has it, and nothing else waits for that one."""
    if kind in _TORCH_FREE:
        return KINDS[kind].queue
    model_id = getattr(request, "model_id", None) or pool.live_model_id
    kinds = {models.by_id(conn, model_id).card.kind} if model_id else set()
    if kind == "train":
        kinds.add(pool.spec.model.kind)
    if "network" in kinds:
        return "gpu"
    if isinstance(request, Scoring):
        if request.advice and request.advice.method not in (None, "exact"):
            return "gpu"
        if request.keys is None or len(request.keys) > FEW:
            return "bulk"
    return KINDS[kind].queue
