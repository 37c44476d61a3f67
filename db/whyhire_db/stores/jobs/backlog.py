"""The ledger as a whole: what has stalled, what waits, and what has long ended."""

import time

import sqlalchemy as sa

from whyhire_db.stores.jobs import files
from whyhire_db.stores.jobs.jobs import HELD, UNPUBLISHED, Job
from whyhire_db.tables.jobs import jobs as table

_J = table.c


def expired(conn: sa.Connection) -> list[Job]:
    query = sa.select(table).where(_J.state == "running", _J.lease_until < time.time())
    return [Job(*row) for row in conn.execute(query)]


def overdue(conn: sa.Connection, queue: str, timeout: float, *, backoff: bool) -> list[str]:
    """Mark as published, and return, the waiting jobs whose messages may have been lost.

    A backlog looks like loss, so with `backoff` the wait grows with each publication.
    """
    now = time.time()
    wait = timeout * _J.publications * _J.publications if backoff else timeout
    due = sa.select(_J.id).where(_J.state == "queued", _J.queue == queue, ~HELD)
    due = due.where(_J.published_at + wait < now).order_by(_J.created_at).limit(5000)
    if ids := list(conn.scalars(due.with_for_update(skip_locked=True))):
        marked = {"published_at": now, "publications": _J.publications + 1}
        conn.execute(table.update().where(_J.id.in_(ids)).values(**marked))
    return ids


def mark_unpublished(conn: sa.Connection, ids: list[str]) -> None:
    conn.execute(table.update().where(_J.id.in_(ids)).values(**UNPUBLISHED))


def seconds_idle(conn: sa.Connection, queue: str, most: float) -> float:
    """How long ago a job of this queue was last done, up to `most`."""
    now = time.time()
    done = sa.select(_J.finished_at).where(_J.state == "done", _J.finished_at > now - most)
    last = conn.scalar(done.where(_J.queue == queue).order_by(_J.finished_at.desc()).limit(1))
    return most if last is None else now - last


def waiting_queues(conn: sa.Connection) -> list[str]:
    return list(conn.scalars(sa.select(_J.queue).where(_J.state == "queued", ~HELD).distinct()))


def purge(conn: sa.Connection, before: float) -> int:
    """Delete some of the jobs that ended before this time. Results are not affected."""
    old = sa.select(_J.id).where(_J.state.in_(("done", "failed", "cancelled")))
    ids = list(conn.scalars(old.where(_J.finished_at < before).limit(5000)))
    files.delete(conn, *ids)
    return conn.execute(table.delete().where(_J.id.in_(ids))).rowcount
