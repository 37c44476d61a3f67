"""Orders from Greenhouse. One may arrive before its candidate's profile, and then waits for it."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire.values import fold
from whyhire_db.bulk import Ids, among, upsert
from whyhire_db.stores.jobs import jobs
from whyhire_db.tables.access import greenhouse_orders as orders
from whyhire_db.tables.candidates import candidates, identities, outcomes

_O, _I, _C = orders.c, identities.c, candidates.c
_IN_ITS_POOL = sa.select(_I.candidate_id).where(_I.pool_id == _O.pool_id).correlate(orders)
_OTHERS = orders.alias("others")
# A known email may be that of an earlier application: one with an application's number for its id,
# one that has been decided, or one that another application's order is tied to.
_ANOTHER_APPLICATION = (
    (sa.func.ltrim(_I.outside_id, "0123456789") == "")
    | sa.exists()
    .where(outcomes.c.candidate_id == _I.candidate_id, outcomes.c.positive.is_not(None))
    .correlate(identities)
    | sa.exists()
    .where(_OTHERS.c.candidate_id == _I.candidate_id, _OTHERS.c.application != _O.application)
    .correlate(identities, orders)
)
# The candidate whose id is the application's, or else the latest to arrive with that email.
_MATCH = sa.func.coalesce(
    _IN_ITS_POOL.where(_I.outside_id == _O.application).scalar_subquery(),
    _IN_ITS_POOL.with_only_columns(sa.func.max(_I.candidate_id))
    .where(_I.email_key == _O.email_key, _O.application.is_(None) | ~_ANOTHER_APPLICATION)
    .scalar_subquery(),
)
_WAITING = _O.candidate_id.is_(None)
_SCORED = sa.exists().where(_C.id == _O.candidate_id, _C.result_version == _C.version)


@dataclass(frozen=True)
class Order:
    id: str
    pool_id: int
    url: str | None
    key: int | None  # the candidate's
    failures: int
    due_at: float | None
    callback: str | None
    errors: list[str] | None
    created_at: float
    complete: bool  # the candidate's newest profile has a result


_ORDERS = sa.select(*(*(c for c in _O if c.name not in ("application", "email_key")), _SCORED))


def add(
    conn: sa.Connection, pool_id: int, url: str | None, application: str | None, email: str | None
) -> tuple[str, bool]:
    """The order's id, and whether it is new. A repeated `url` is the same order."""
    now = time.time()
    insert = upsert(conn, orders).values(
        id=jobs.new_id(),
        pool_id=pool_id,
        url=url,
        failures=0,
        application=application,
        email_key=fold(email or "") or None,
        due_at=now if url else None,
        created_at=now,
    )
    if order_id := conn.scalar(insert.on_conflict_do_nothing().returning(_O.id)):
        return order_id, True
    return conn.execute(sa.select(_O.id).filter_by(pool_id=pool_id, url=url)).scalar_one(), False


def match(conn: sa.Connection, pool_id: int, only: str | None = None) -> None:
    """Tie waiting orders to their candidates, after which erasure and exports find them.

    The caller has the pool's lock.
    """
    update = orders.update().where(_O.pool_id == pool_id, _WAITING, _MATCH.is_not(None))
    if only is not None:
        update = update.where(_O.id == only)
    conn.execute(update.values(candidate_id=_MATCH, email_key=None))


def matchable_pools(conn: sa.Connection) -> list[int]:
    return list(conn.scalars(sa.select(_O.pool_id).where(_WAITING, _MATCH.is_not(None)).distinct()))


def get(conn: sa.Connection, order_id: str) -> Order:
    if not order_id.isalnum() or not (
        row := conn.execute(_ORDERS.where(_O.id == order_id)).first()
    ):
        raise NotFoundError("There is no such order.")
    return Order(*row)


def recent(conn: sa.Connection, pool_id: int, before: float | None, limit: int) -> list[Order]:
    query = _ORDERS.where(_O.pool_id == pool_id).order_by(_O.created_at.desc()).limit(limit)
    if before is not None:
        query = query.where(_O.created_at < before)
    return [Order(*row) for row in conn.execute(query)]


def due(conn: sa.Connection, limit: int) -> list[Order]:
    """The complete orders whose callback is to be tried now."""
    query = _ORDERS.where(_O.due_at <= time.time(), _SCORED).order_by(_O.due_at).limit(limit)
    return [Order(*row) for row in conn.execute(query)]


def lease(conn: sa.Connection, order: Order, seconds: float) -> bool:
    """True for one of the senders that found the order due."""
    update = orders.update().where(_O.id == order.id, _O.due_at == order.due_at)
    return bool(conn.execute(update.values(due_at=time.time() + seconds)).rowcount)


def update(conn: sa.Connection, order: Order, **values: object) -> None:
    conn.execute(orders.update().where(_O.id == order.id).values(**values))


def delete_waiting(conn: sa.Connection, pool_id: int, email: str) -> int:
    theirs = orders.delete().where(_O.pool_id == pool_id, _O.email_key == fold(email))
    return conn.execute(theirs).rowcount


def delete_waiting_for(conn: sa.Connection, pool_id: int, keys: Ids) -> None:
    """Delete the waiting orders that hold these candidates' ids or emails."""
    named = (_I.outside_id == _O.application) | (_I.email_key == _O.email_key)
    theirs = sa.exists().where(among(_I.candidate_id, keys), named)
    conn.execute(orders.delete().where(_O.pool_id == pool_id, _WAITING, theirs))


def expire_waiting(conn: sa.Connection, before: float) -> None:
    conn.execute(orders.delete().where(_WAITING, _O.created_at < before))
