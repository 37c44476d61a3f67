"""Candidates' requests for a correction or a human review, and the answers to them."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError
from whyhire_db.stores.candidates import letters
from whyhire_db.stores.pools import log, pools
from whyhire_db.tables.candidates import identities
from whyhire_db.tables.people import appeals

KINDS = ("correction", "review")
MOST_OPEN = 5  # for one candidate
_A, _I = appeals.c, identities.c
_OPEN = _A.answered_at.is_(None)
_APPEALS = (
    sa.select(appeals, pools.pools.c.name, sa.func.coalesce(_I.name, _I.outside_id))
    .join_from(appeals, pools.pools, pools.pools.c.id == _A.pool_id)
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


def add(conn: sa.Connection, token: str, kind: str, message: str) -> None:
    """Record a request from whoever holds a letter's link."""
    pools.lock_shared(conn, letters.get_by_token(conn, token).pool_id, intake=True)
    letter = letters.get_by_token(conn, token)  # again, now that no erasure can come between
    if kind not in KINDS:
        raise RequestError("Choose whether you would like a correction or a review.")
    if kind == "correction" and not message:
        raise RequestError("Please tell us what is wrong, and what it should say.")
    waiting = [(a.kind, a.message) for a in of(conn, letter.key) if a.answered_at is None]
    if (kind, message) in waiting:
        return
    if len(waiting) >= MOST_OPEN:
        raise ConflictError(
            f"You have {MOST_OPEN} requests waiting. You can send another once one is answered."
        )
    row = {"candidate_id": letter.key, "pool_id": letter.pool_id, "created_at": time.time()}
    conn.execute(appeals.insert(), row | {"kind": kind, "message": message})
    log.record(conn, "the candidate", f"{kind}.requested", letter.pool_id, letter.key)


def answer(conn: sa.Connection, key: int, appeal_id: int, text: str, actor: str) -> None:
    if not text:
        raise RequestError("Write an answer. The candidate reads it under their letter.")
    update = appeals.update().where(_A.id == appeal_id, _A.candidate_id == key, _OPEN)
    update = update.values(answer=text, answered_by=actor, answered_at=time.time())
    if (row := conn.execute(update.returning(_A.pool_id, _A.kind)).first()) is None:
        raise ConflictError("This request has been answered already.")
    log.record(conn, actor, f"{row.kind}.answered", row.pool_id, key, request=appeal_id)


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
