"""The ledger in figures, for monitoring. They cover every process, since the ledger does."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from whyhire_db.stores.jobs.jobs import HELD
from whyhire_db.tables.access import webhooks
from whyhire_db.tables.jobs import jobs

_J = jobs.c


class Load(NamedTuple):
    queue: str
    state: str  # queued, paused or running
    jobs: int
    oldest: float


class Durations(NamedTuple):
    kind: str
    state: str
    jobs: int
    seconds: float
    within: list[int]  # how many took no longer than each bound


def load(conn: sa.Connection) -> list[Load]:
    """The unfinished jobs, less those that only wait for their chunks."""
    queued = _J.state == "queued"
    state = sa.case((queued & HELD, "paused"), else_=_J.state).label("state")
    active = queued | ((_J.state == "running") & _J.lease_until.is_not(None))
    rows = sa.select(_J.queue, state, _J.created_at).where(active).subquery().c
    query = sa.select(rows.queue, rows.state, sa.func.count(), sa.func.min(rows.created_at))
    return list(map(Load._make, conn.execute(query.group_by(rows.queue, rows.state))))


def durations(conn: sa.Connection, since: float, bounds: Sequence[float]) -> list[Durations]:
    """The jobs that ended since then, and how long they ran."""
    seconds = _J.finished_at - sa.func.coalesce(_J.started_at, _J.finished_at)
    within = (sa.func.count().filter(seconds <= bound) for bound in bounds)
    query = sa.select(_J.kind, _J.state, sa.func.count(), sa.func.sum(seconds), *within)
    query = query.where(_J.state.in_(("done", "failed", "cancelled")), _J.finished_at >= since)
    rows = conn.execute(query.group_by(_J.kind, _J.state))
    return [Durations(kind, state, count, total, rest) for kind, state, count, total, *rest in rows]


def failed(conn: sa.Connection) -> dict[str, int]:
    """By kind, the failed jobs that have been neither retried nor purged."""
    query = sa.select(_J.kind, sa.func.count()).where(_J.state == "failed", _J.parent_id.is_(None))
    return dict(conn.execute(query.group_by(_J.kind)).all())


def failing_webhooks(conn: sa.Connection) -> int:
    return conn.execute(sa.select(sa.func.count()).where(webhooks.c.failures > 0)).scalar_one()
