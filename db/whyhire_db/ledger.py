"""Jobs as workers see them: claims, leases and endings.

A message carries only an id, and may be lost or repeated. A claim raises the job's attempt number,
and everything that a worker then stores is committed on condition that the attempt is still its
own. So a job may run twice, but it stores its result once. Where a transaction touches a job and
its parent, it locks the parent first.
"""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from whyhire_db import jobs, models
from whyhire_db.database import Database
from whyhire_db.jobs import Job
from whyhire_db.models import Version
from whyhire_db.pools import BRIEF, Pool, from_brief
from whyhire_db.statements import Reply, Statement
from whyhire_db.tables.jobs import jobs as table
from whyhire_db.tables.pools import pools

MAX_STRIKES = 3
_J = table.c
UNPUBLISHED = {"published_at": 0.0, "publications": 0}


class LostClaimError(Exception):
    """The job was cancelled or given to another worker, so this attempt must store nothing."""


class Claim(NamedTuple):
    """A job, with its pool and that pool's live model as they were when it was taken."""

    job: Job
    pool: Pool | None
    live: Version | None


HELD = _J.pausable & sa.exists().where(pools.c.id == _J.pool_id, pools.c.paused)
_NOW = sa.bindparam("now", type_=sa.Float)
_MORE_COMPUTED = _J.computed + sa.bindparam("count", type_=sa.BigInteger)
_CLAIM = Statement(
    table.update()
    .where(_J.id == sa.bindparam("job"), _J.state == "queued", ~HELD)
    .values(
        state="running", attempt=_J.attempt + 1, started_at=sa.func.coalesce(_J.started_at, _NOW)
    )
    .returning(*table.c)
)
# A claim that a crash undoes can be given out twice. That does a job on the `single` queue no
# harm, since it keeps no checkpoint and only one attempt can end it.
_SPARE_THE_DISK = Statement(
    sa.text(
        "SELECT set_config('synchronous_commit', 'off', true) FROM jobs "
        "WHERE id = :job AND queue = 'single'"
    ),
    only_postgresql=True,
)
_ITS_POOL = Statement(BRIEF.join_from(pools, table).where(_J.id == sa.bindparam("job")))
_MINE = table.update().where(
    _J.id == sa.bindparam("job"),
    _J.attempt == sa.bindparam("claim"),
    _J.state == "running",
    _J.lease_until.is_not(None),
)


def _step_done(update: sa.Update) -> Statement:
    """Count one of a job's steps as finished. The last step ends the job."""
    last = _J.unfinished == 1
    update = update.values(
        unfinished=_J.unfinished - 1,
        state=sa.case((last, "done"), else_=_J.state),
        finished_at=sa.case((last, _NOW)),
        progress=sa.case((last, 1.0), else_=_J.progress + sa.bindparam("gain", type_=sa.Float)),
        computed=_MORE_COMPUTED,
    )
    return Statement(update.returning(_J.id, _J.state))


_OWN_STEP_DONE = _step_done(_MINE)
_PARENT = table.update().where(_J.id == sa.bindparam("job"), _J.finished_at.is_(None))
_CHILD_DONE = _step_done(_PARENT)
_PARENT_COUNT = Statement(_PARENT.values(computed=_MORE_COMPUTED))


def claim(db: Database, job_id: str, lease_seconds: float) -> Claim | None:
    """None if the job is held, taken or ended."""
    now = time.time()
    with db.write(one_trip=True) as conn:
        claimed = _CLAIM.send(conn, job=job_id, now=now, lease_until=now + lease_seconds)
        _SPARE_THE_DISK.send(conn, job=job_id)
        brief = _ITS_POOL.send(conn, job=job_id).first
        if claimed.first is None:
            return None
        pool = from_brief(conn, brief) if brief else None
        return Claim(Job(*claimed.first), pool, models.live(conn, pool) if pool else None)


def update(conn: sa.Connection, job: Job, **values: object) -> None:
    """Change the claimed job's row, or raise if the claim is no longer this worker's."""
    if not conn.execute(_MINE.values(**values), {"job": job.id, "claim": job.attempt}).rowcount:
        raise LostClaimError


def advance(conn: sa.Connection, job: Job, gain: float, **values: object) -> None:
    """Note work that a later attempt keeps. A job that gets on is not what stops its workers."""
    update(conn, job, progress=_J.progress + gain, strikes=0, **values)


def expect_children(conn: sa.Connection, job: Job, count: int) -> None:
    update(conn, job, unfinished=_J.unfinished + count)


def count(conn: sa.Connection, job: Job, computed: int) -> None:
    """Note results that the claimed job stores before its end."""
    if job.parent_id is not None:
        _PARENT_COUNT.send(conn, job=job.parent_id, count=computed)
    advance(conn, job, 0, computed=_J.computed + computed)


def finish(conn: sa.Connection, job: Job, result: dict[str, Any], computed: int) -> list[Reply]:
    """End the claimed step, as the last act of the transaction that stores its results.

    The replies give the id and the state of the job, and of its parent.
    """
    step, replies = {"now": time.time(), "count": computed}, []
    if job.parent_id is not None:
        replies.append(_CHILD_DONE.send(conn, job=job.parent_id, gain=job.weight, **step))
    own = {"job": job.id, "claim": job.attempt, "gain": 0.0, "lease_until": None, "result": result}
    replies.append(_OWN_STEP_DONE.send(conn, **step, **own))
    replies[-1].expect(1, LostClaimError)
    return replies


def fail(conn: sa.Connection, job: Job, error: str) -> None:
    """End the claimed job with a reason. A failed chunk fails its parent."""
    if job.parent_id is not None:
        conn.execute(sa.select(_J.id).where(_J.id == job.parent_id).with_for_update())
    update(conn, job, stage=None)
    jobs.end(conn, job.id, "failed", error)
    if job.parent_id is not None:
        jobs.end(conn, job.parent_id, "failed", error)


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
