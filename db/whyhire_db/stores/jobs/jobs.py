"""The job ledger.

A message carries only an id, and may be lost or repeated. A claim raises the job's attempt number,
which is a fencing token: a worker's writes commit only while the attempt is still its own. So a
job may run twice, but it stores its result once. Where a transaction touches a job and its parent,
it locks the parent first.
"""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.bulk import among
from whyhire_db.stores.jobs import files
from whyhire_db.stores.jobs.workers import SILENCE
from whyhire_db.tables.jobs import jobs, workers
from whyhire_db.tables.pools import pools

State = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED = ("queued", "running")
UNPUBLISHED = {"published_at": 0.0, "publications": 0}
MAX_STRIKES = 3
NO_SUCH_JOB = "There is no such job. Jobs are kept for 30 days."
_J = jobs.c
HELD = _J.pausable & sa.exists().where(pools.c.id == _J.pool_id, pools.c.paused)


class LostClaimError(Exception):
    """The job was cancelled or given to another worker, so this attempt must store nothing."""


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


_BY_ID = jobs.select().where(_J.id == sa.bindparam("id"))
_INSERT = jobs.insert()


def new_id() -> str:
    return uuid.uuid4().hex


def add(conn: sa.Connection, new: Sequence[Job]) -> None:
    conn.execute(_INSERT, [vars(job) for job in new])


def get(conn: sa.Connection, job_id: str) -> Job:
    if not job_id.isalnum() or (row := conn.execute(_BY_ID, {"id": job_id}).first()) is None:
        raise NotFoundError(NO_SUCH_JOB)
    return Job(*row)


def unfinished_among(conn: sa.Connection, job_ids: Collection[str]) -> set[str]:
    query = sa.select(_J.id).where(among(_J.id, list(job_ids)), _J.finished_at.is_(None))
    return set(conn.scalars(query))


def pending_requests(conn: sa.Connection, pool_id: int, kinds: Sequence[str]) -> list[dict]:
    """The requests of the jobs and chunks that have yet to do their own step."""
    query = sa.select(_J.request).where(_J.state.in_(UNFINISHED), _J.pool_id == pool_id)
    return list(conn.scalars(query.where(_J.kind.in_(kinds), _J.result.is_(None))))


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


def requeue(conn: sa.Connection, job: Job, *, keep_result: bool) -> bool:
    """Queue an ended job again. False if someone else just has."""
    fresh = {"state": "queued", "strikes": 0, "unfinished": 1, "progress": 0.0, "publications": 1}
    blank = dict.fromkeys(("error", "checkpoint", "started_at", "finished_at"))
    blank |= {} if keep_result else {"result": None}
    update = jobs.update().where(_J.id == job.id, _J.state == job.state)
    if not conn.execute(update.values(**fresh, **blank, published_at=time.time())).rowcount:
        return False
    conn.execute(jobs.delete().where(_J.parent_id == job.id))
    return True


_ID = sa.bindparam("job", type_=sa.Text)
_SERVED = sa.exists().where(workers.c.queue == _J.queue, workers.c.seen_at >= sa.bindparam("since"))
_WAITING = (
    sa.select(_J.queue, HELD.label("held"), _SERVED.label("served"))
    .where((_J.id == _ID) | (_J.parent_id == _ID), _J.state == "queued")
    .distinct()
)


def waiting_steps(conn: sa.Connection, job_id: str) -> Sequence[sa.Row]:
    """Each `queue` in which the job or its chunks wait: is it `held` by a pause, and `served`?"""
    return conn.execute(_WAITING, {"job": job_id, "since": time.time() - SILENCE}).all()


_NOW = sa.bindparam("now", type_=sa.Float)
_CLAIM = (
    jobs.update()
    .where(_J.id == _ID, _J.state == "queued", ~HELD)
    .values(attempt=_J.attempt + 1, started_at=sa.func.coalesce(_J.started_at, _NOW))
    .returning(jobs)
)
_CLAIMED = jobs.update().where(
    _J.id == _ID,
    _J.attempt == sa.bindparam("claim"),
    _J.state == "running",
    _J.lease_until.is_not(None),
)
_PARENT = jobs.update().where(_J.id == _ID, _J.finished_at.is_(None))


def _step_done(update: sa.Update) -> sa.Update:
    """Count one of a job's steps as finished. The last step ends the job."""
    last = _J.unfinished == 1
    return update.values(
        unfinished=_J.unfinished - 1,
        state=sa.case((last, "done"), else_=_J.state),
        finished_at=sa.case((last, _NOW)),
        progress=sa.case((last, 1.0), else_=_J.progress + sa.bindparam("gain", type_=sa.Float)),
        computed=_J.computed + sa.bindparam("count", type_=sa.BigInteger),
    ).returning(_J.state)


_OWN_STEP_DONE, _CHILD_DONE = _step_done(_CLAIMED), _step_done(_PARENT)


def claim(conn: sa.Connection, job_id: str, lease_seconds: float) -> Job | None:
    """None if the job is held, taken or ended."""
    now = time.time()
    taken = {"job": job_id, "now": now, "state": "running", "lease_until": now + lease_seconds}
    row: Any = conn.execute(_CLAIM, taken).first()
    return row and Job(*row)


def update(conn: sa.Connection, job: Job, *where: sa.ColumnElement[bool], **values: object) -> None:
    """Change the claimed job's row, or raise if the claim is no longer this worker's."""
    change = _CLAIMED.where(*where).values(**values)
    if not conn.execute(change, {"job": job.id, "claim": job.attempt}).rowcount:
        raise LostClaimError


def advance(conn: sa.Connection, job: Job, gain: float, **values: object) -> None:
    """Record progress that a later attempt keeps, and reset the crash count."""
    update(conn, job, progress=_J.progress + gain, strikes=0, **values)


def expect_children(conn: sa.Connection, job: Job, count: int) -> None:
    update(conn, job, unfinished=_J.unfinished + count)


def count_results(conn: sa.Connection, job: Job, computed: int) -> None:
    """Record results that the claimed job stores before its end."""
    if job.parent_id is not None:
        conn.execute(_PARENT.values(computed=_J.computed + computed), {"job": job.parent_id})
    advance(conn, job, 0, computed=_J.computed + computed)


def finish(conn: sa.Connection, job: Job, result: dict[str, Any], computed: int) -> list[str]:
    """End the claimed step, as the last act of the transaction that stores its results.

    Returns the ids of the jobs that are now done: this one, its parent, both or neither.
    """
    step, states = {"now": time.time(), "count": computed}, {}
    if parent := job.parent_id:
        states[parent] = conn.scalar(_CHILD_DONE, step | {"job": parent, "gain": job.weight})
    own = {"job": job.id, "claim": job.attempt, "gain": 0.0, "lease_until": None, "result": result}
    states[job.id] = conn.scalar(_OWN_STEP_DONE, step | own)
    if states[job.id] is None:
        raise LostClaimError
    return [job_id for job_id, state in states.items() if state == "done"]


def fail(conn: sa.Connection, job: Job, error: str) -> None:
    """End the claimed job with a reason. A failed chunk fails its parent."""
    _lock_parent(conn, job)
    update(conn, job, stage=None)
    end(conn, job.id, "failed", error)
    if job.parent_id is not None:
        end(conn, job.parent_id, "failed", error)


def release(
    conn: sa.Connection, job: Job, *, strike: bool = False, queue: str | None = None
) -> None:
    """Put the claimed job back in the queue, for the sweeper to publish at once."""
    strikes = conn.scalar(sa.select(_J.strikes).where(_J.id == job.id)) or 0
    if strike and strikes + 1 >= MAX_STRIKES:
        return fail(
            conn,
            job,
            f"A worker stopped or stalled on each of {MAX_STRIKES} attempts at this job. "
            "Check the workers' logs and memory, then retry it.",
        )
    values = {"state": "queued", "lease_until": None, **UNPUBLISHED}
    return update(conn, job, strikes=strikes + strike, queue=queue or job.queue, **values)


def release_expired(conn: sa.Connection, job: Job) -> None:
    """Take a job from its worker, or raise if the worker has renewed its lease after all."""
    _lock_parent(conn, job)
    update(conn, job, _J.lease_until < time.time(), stage=job.stage)
    release(conn, job, strike=True)


def _lock_parent(conn: sa.Connection, job: Job) -> None:
    if job.parent_id is not None:
        conn.execute(sa.select(_J.id).where(_J.id == job.parent_id).with_for_update())
