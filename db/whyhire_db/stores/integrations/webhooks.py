"""Webhooks, their senders' leases, and the log of delivery attempts."""

import time
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.access import deliveries, webhooks

Event = Literal["results.changed", "job.ended", "model.promoted", "audit.stored"]
_W, _D = webhooks.c, deliveries.c


@dataclass(frozen=True)
class Webhook:
    id: str
    pool_id: int
    url: str
    secret: str
    events: list[Event]
    batch_size: int
    position: int
    failures: int
    due_at: float
    sender: str | None
    disabled: str | None
    created_at: float


@dataclass(frozen=True)
class Delivery:
    id: int
    message: str
    event: str
    status: int | None
    error: str | None
    seconds: float
    at: float


def add(conn: sa.Connection, webhook: Webhook) -> None:
    conn.execute(webhooks.insert(), vars(webhook))


def _where(conn: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Webhook]:
    query = sa.select(webhooks).where(*conditions).order_by(_W.due_at, _W.created_at)
    return [Webhook(*row) for row in conn.execute(query)]


def every(conn: sa.Connection, pool: Pool) -> list[Webhook]:
    return sorted(_where(conn, _W.pool_id == pool.id), key=lambda webhook: webhook.created_at)


def get(conn: sa.Connection, pool: Pool, id_: str) -> Webhook:
    if not id_.isalnum() or not (found := _where(conn, _W.pool_id == pool.id, _W.id == id_)):
        raise NotFoundError(f"The pool {pool.name!r} has no such webhook.")
    return found[0]


def delete(conn: sa.Connection, webhook: Webhook) -> None:
    conn.execute(webhooks.delete().where(_W.id == webhook.id))


def resume(conn: sa.Connection, webhook: Webhook) -> None:
    """Try again now, from the first message that did not arrive."""
    due_at = sa.case((_W.sender.is_(None), 0), else_=_W.due_at)
    update = webhooks.update().where(_W.id == webhook.id)
    conn.execute(update.values(disabled=None, failures=0, due_at=due_at))


def _is_due() -> sa.ColumnElement[bool]:
    return _W.disabled.is_(None) & (_W.due_at <= time.time())


def due(conn: sa.Connection) -> list[Webhook]:
    """Those that have waited longest come first."""
    return _where(conn, _is_due())


def lease(conn: sa.Connection, id_: str, sender: str, seconds: float) -> Webhook | None:
    """Take or renew the webhook's lease. None if it is not due, or another sender has it."""
    update = webhooks.update().where(_W.id == id_, _is_due() | (_W.sender == sender))
    update = update.values(sender=sender, due_at=time.time() + seconds)
    row = conn.execute(update.returning(*_W)).first()
    return None if row is None else Webhook(*row)


def update(conn: sa.Connection, webhook: Webhook, **values: object) -> bool:
    """False if the webhook has been deleted, or has another sender now."""
    mine = webhooks.update().where(_W.id == webhook.id, _W.sender == webhook.sender)
    return bool(conn.execute(mine.values(**values)).rowcount)


def record_delivery(conn: sa.Connection, webhook: Webhook, **attempt: object) -> None:
    conn.execute(deliveries.insert().values(webhook_id=webhook.id, at=time.time(), **attempt))


def recent_deliveries(
    conn: sa.Connection, webhook: Webhook, before: int | None, limit: int
) -> list[Delivery]:
    query = sa.select(*(column for column in _D if column is not _D.webhook_id))
    query = query.where(_D.webhook_id == webhook.id).order_by(_D.id.desc()).limit(limit)
    if before is not None:
        query = query.where(_D.id < before)
    return [Delivery(*row) for row in conn.execute(query)]


def expire_deliveries(conn: sa.Connection, before: float) -> None:
    conn.execute(deliveries.delete().where(_D.at < before))
