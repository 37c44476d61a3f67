"""What each request with an idempotency key did, so that a repeat of it does nothing."""

import time
from typing import Any

import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire_db.statements import Statement
from whyhire_db.tables.access import receipts

KEPT_SECONDS = 86400
_R = receipts.c
_RESERVE = Statement(
    sa.text(
        "INSERT INTO receipts (ticket, fingerprint, created_at) "
        "VALUES (:ticket, :fingerprint, :now) ON CONFLICT DO NOTHING"
    )
)
_READ = sa.select(_R.fingerprint, _R.body).where(_R.ticket == sa.bindparam("given"))
_KEEP = Statement(receipts.update().where(_R.ticket == sa.bindparam("given")))


def reserve(conn: sa.Connection, ticket: str, fingerprint: str) -> dict[str, Any] | None:
    """The receipt of an earlier request, or None if this transaction is to have the effect.

    A repeat that arrives while the first request is under way waits here for its commit.
    """
    if _RESERVE.send(conn, ticket=ticket, fingerprint=fingerprint, now=time.time()).count:
        return None
    if (earlier := conn.execute(_READ, {"given": ticket}).first()) is None:
        return reserve(conn, ticket, fingerprint)  # it expired between the two statements
    if earlier.fingerprint != fingerprint:
        raise RequestError("This Idempotency-Key was used for a different request. Use a new one.")
    return earlier.body


def keep(conn: sa.Connection, ticket: str, receipt: dict[str, Any]) -> None:
    _KEEP.send(conn, given=ticket, body=receipt)


def expire(conn: sa.Connection) -> None:
    conn.execute(receipts.delete().where(_R.created_at < time.time() - KEPT_SECONDS))
