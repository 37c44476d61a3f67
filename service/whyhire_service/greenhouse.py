"""Greenhouse's orders for candidates' results. A pool that the key does not reach is not found."""

from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from whyhire.errors import NotFoundError, RequestError
from whyhire_db.engine import after_commit
from whyhire_db.stores.index import candidates, greenhouse, pools
from whyhire_service.context import Context, Permission, requires
from whyhire_service.records import Order, Pool
from whyhire_service.results import CurrentResult, current_result

_MOST_ERRORS = 20
_LONGEST_ERROR = 1000


@requires(Permission.SCORE)
def list_tests(ctx: Context) -> list[str]:
    """The names of the pools that can be ordered from."""
    with ctx.read() as conn:
        return [pool.name for pool in pools.every(conn) if ctx.actor.reaches(pool.name)]


@requires(Permission.SCORE)
def place_order(
    ctx: Context, pool_name: str, url: str | None, application: str | None, email: str | None
) -> str:
    """The order's id. `url` is called when it is complete, and a repeated one is the same order."""
    if not ctx.actor.reaches(pool_name):
        raise NotFoundError(f"There is no pool named {pool_name!r}.")
    if not (application or email):
        raise RequestError("Send the candidate's email, or a profile URL with an application_id.")
    with ctx.write() as conn:
        pool = ctx.lock_shared(conn, pool_name)
        order_id, created = greenhouse.add(conn, pool.id, url or None, application, email)
        if created:
            ctx.log(conn, "greenhouse.ordered", pool.id, order=order_id)
            greenhouse.match(conn, pool.id, order_id)
        return order_id


@requires(Permission.SCORE)
def get_order(ctx: Context, order_id: str) -> tuple[Pool, Order, CurrentResult | None]:
    """With the result, once the candidate's newest profile has one."""
    with ctx.read() as conn:
        pool, order = _find(conn, ctx, order_id)
    if order.key is None:
        with ctx.write() as conn:
            greenhouse.match(conn, pools.lock_shared(conn, pool.id).id, order.id)
            order = greenhouse.get(conn, order.id)
    if order.key is None or not order.complete:
        return pool, order, None
    with ctx.read() as conn:
        return pool, order, current_result(conn, pool, candidates.by_key(conn, pool, order.key))


@requires(Permission.SCORE)
def record_errors(ctx: Context, order_id: str, errors: Sequence[str]) -> None:
    """They may name the candidate, so they are kept only on the order, where erasure finds them."""
    with suppress(NotFoundError), ctx.write() as conn:
        kept = [text[:_LONGEST_ERROR] for text in errors[:_MOST_ERRORS]]
        greenhouse.update(conn, _find(conn, ctx, order_id)[1], errors=kept)


@requires(Permission.READ)
def list_orders(
    ctx: Context, pool_name: str, before: float | None = None, limit: int = 100
) -> list[Order]:
    with ctx.read_pool(pool_name) as (conn, pool):
        return greenhouse.recent(conn, pool.id, before, limit)


@requires(Permission.ERASE)
def erase_waiting_orders(ctx: Context, pool_name: str, email: str) -> int:
    """Erase the orders of someone whose profile never arrived, and return how many there were."""
    with ctx.write() as conn:
        pool = ctx.lock_shared(conn, pool_name)
        greenhouse.match(conn, pool.id)
        count = greenhouse.delete_waiting(conn, pool.id, email)
        ctx.log(conn, "greenhouse.orders_erased", pool.id, orders=count)
        after_commit(conn, ctx.service.db.truncate_wal)
        return count


def _find(conn: sa.Connection, ctx: Context, order_id: str) -> tuple[Pool, Order]:
    order = greenhouse.get(conn, order_id)
    if not ctx.actor.reaches((pool := pools.by_id(conn, order.pool_id)).name):
        raise NotFoundError("There is no such order.")
    return pool, order
