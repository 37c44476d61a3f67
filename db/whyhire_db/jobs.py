"""Jobs as their owners see them: adding, reading, cancelling and retrying."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError
from whyhire_db import files
from whyhire_db.statements import Reply, Statement
from whyhire_db.tables.jobs import jobs

State = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED = ("queued", "running")
_J = jobs.c


@dataclass(frozen=True)
class Job:
    id: str
    pool_id: int | None
    parent_id: str | None
    about: int | None
    kind: str
    queue: str
    pausable: bool
    request: dict[str, Any] | None
    state: State = "queued"
    attempt: int = 0
    strikes: int = 0
    lease_until: float | None = None
    published_at: float = 0.0
    publications: int = 1
    unfinished: int = 1
    weight: float = 0.0
    progress: float = 0.0
    computed: int = 0  # results that it stored, its children's included
    stage: str | None = None
    checkpoint: dict[str, Any] | None = None
    result: dict[str, Any] | None = None
    error: str | None = None
    actor: str = ""
    created_at: float = 0.0
    started_at: float | None = None
    finished_at: float | None = None

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def seconds_left(self) -> float | None:
        if self.finished or self.started_at is None or not self.progress:
            return None
        return max(time.time() - self.started_at, 0) * max(1 - self.progress, 0) / self.progress


_BY_ID = Statement(sa.select(jobs).where(_J.id == sa.bindparam("id")))
_INSERT = Statement(jobs.insert())


def new_id() -> str:
    return uuid.uuid4().hex


def add(conn: sa.Connection, new: Sequence[Job]) -> None:
    for job in new:
        _INSERT.send(conn, **vars(job))


def ask(conn: sa.Connection, job_id: str) -> Reply:
    """Ask for a job along with the next statement. `named` reads the reply."""
    return _BY_ID.send(conn, id=job_id if job_id.isalnum() else "")


def named(reply: Reply, job_id: str) -> Job:
    if (row := reply.first) is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return Job(*row)


def get(conn: sa.Connection, job_id: str) -> Job:
    return named(ask(conn, job_id), job_id)


def recent(
    conn: sa.Connection,
    pool_id: int,
    *,
    states: Sequence[str] = (),
    kinds: Sequence[str] = (),
    before: float | None = None,
    limit: int | None = 50,
) -> list[Job]:
    """A pool's jobs, newest first, without the chunks that they were split into."""
    query = sa.select(jobs).where(_J.pool_id == pool_id, _J.parent_id.is_(None))
    if states:
        query = query.where(_J.state.in_(states))
    if kinds:
        query = query.where(_J.kind.in_(kinds))
    if before is not None:
        query = query.where(_J.created_at < before)
    return [Job(*row) for row in conn.execute(query.order_by(_J.created_at.desc()).limit(limit))]


def end(conn: sa.Connection, job_id: str, state: State, error: str | None = None) -> bool:
    """Fail or cancel an unfinished job, with its chunks. What they stored so far stays."""
    values = {"lease_until": None, "stage": None, "finished_at": time.time()}
    unfinished = jobs.update().where(_J.state.in_(UNFINISHED))
    ended = unfinished.where(_J.id == job_id).values(state=state, error=error, **values)
    if (kind := conn.scalar(ended.returning(_J.kind))) is None:
        return False
    conn.execute(unfinished.where(_J.parent_id == job_id).values(state="cancelled", **values))
    if files.delete(conn, job_id) or kind == "whatif":
        conn.execute(jobs.update().where(_J.id == job_id).values(request=None))
    return True


def requeue(conn: sa.Connection, job: Job) -> Job:
    """Start a failed or cancelled job again. Results that it had stored are not computed twice."""
    if job.state not in ("failed", "cancelled") or job.parent_id is not None:
        raise ConflictError(f"Only a failed or cancelled job can be retried; this is {job.state}.")
    if job.request is None:
        raise ConflictError("This job's data was deleted when it ended. Send it again.")
    fresh = {"state": "queued", "strikes": 0, "unfinished": 1, "progress": 0.0, "publications": 1}
    blank = dict.fromkeys(("error", "result", "checkpoint", "started_at", "finished_at"))
    update = jobs.update().where(_J.id == job.id, _J.state == job.state)
    if not conn.execute(update.values(**fresh, **blank, published_at=time.time())).rowcount:
        raise ConflictError("This job has just been retried.")
    conn.execute(jobs.delete().where(_J.parent_id == job.id))
    return get(conn, job.id)


_WAITING = (
    sa.select(_J.queue, _J.pausable)
    .where((_J.id == sa.bindparam("id")) | (_J.parent_id == sa.bindparam("id")))
    .where(_J.state == "queued")
    .distinct()
)


def waiting_steps(conn: sa.Connection, job_id: str) -> dict[str, bool]:
    """The queues in which the job or its chunks wait, and whether a pause holds them there."""
    return dict(conn.execute(_WAITING, {"id": job_id}).all())
