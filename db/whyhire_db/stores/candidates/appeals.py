"""Candidates' requests for a correction or a human review, and the answers to them."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire_db.tables.candidates import identities
from whyhire_db.tables.people import appeals
from whyhire_db.tables.pools import pools

_A, _I = appeals.c, identities.c
_OPEN = _A.answered_at.is_(None)
_APPEALS = (
    sa.select(appeals, pools.c.name, sa.func.coalesce(_I.name, _I.outside_id))
    .join_from(appeals, pools, pools.c.id == _A.pool_id)
    .join(identities, _I.candidate_id == _A.candidate_id)
)


@dataclass(frozen=True)
class Appeal:
    id: int
    key: int
    pool_id: int
    kind: str
    message: str
    created_at: float
    answer: str | None
    answered_by: str | None
    answered_at: float | None
    pool: str
    candidate: str  # their name, or else their id


def add(conn: sa.Connection, pool_id: int, key: int, kind: str, message: str) -> None:
    row = {"candidate_id": key, "pool_id": pool_id, "kind": kind, "message": message}
    conn.execute(appeals.insert(), row | {"created_at": time.time()})


def answer(conn: sa.Connection, key: int, appeal_id: int, text: str, actor: str) -> str | None:
    """The request's kind, or None if this candidate has no such request waiting."""
    update = appeals.update().where(_A.id == appeal_id, _A.candidate_id == key, _OPEN)
    update = update.values(answer=text, answered_by=actor, answered_at=time.time())
    return conn.scalar(update.returning(_A.kind))


def of(conn: sa.Connection, key: int) -> list[Appeal]:
    """One candidate's requests, oldest first."""
    query = _APPEALS.where(_A.candidate_id == key).order_by(_A.id)
    return [Appeal(*row) for row in conn.execute(query)]


def listed(conn: sa.Connection, *, answered: bool, past: int | None, limit: int) -> list[Appeal]:
    """From just past an id: those that wait, oldest first, or those answered, newest first."""
    query = _APPEALS.where(~_OPEN if answered else _OPEN).limit(limit)
    if past is not None:
        query = query.where(_A.id < past if answered else _A.id > past)
    query = query.order_by(_A.id.desc() if answered else _A.id)
    return [Appeal(*row) for row in conn.execute(query)]


def count_waiting(conn: sa.Connection, most: int) -> int:
    waiting = sa.select(_A.id).where(_OPEN).limit(most).subquery()
    return conn.execute(sa.select(sa.func.count()).select_from(waiting)).scalar_one()
