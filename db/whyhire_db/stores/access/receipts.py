"""What each request with an idempotency key did, so that a repeat of it does nothing."""

import time
from typing import Any

import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire_db.bulk import upsert
from whyhire_db.tables.access import receipts

KEPT_SECONDS = 86400
_R = receipts.c


def reserve(conn: sa.Connection, ticket: str, fingerprint: str) -> dict[str, Any] | None:
    """The receipt of an earlier request, or None if this transaction is to have the effect.

    A repeat that arrives while the first request is under way waits here for its commit.
    """
    row = {"ticket": ticket, "fingerprint": fingerprint, "created_at": time.time()}
    if conn.scalar(upsert(conn, receipts).on_conflict_do_nothing().returning(_R.ticket), row):
        return None
    if (earlier := conn.execute(receipts.select().where(_R.ticket == ticket)).first()) is None:
        return reserve(conn, ticket, fingerprint)  # it expired between the two statements
    if earlier.fingerprint != fingerprint:
        raise RequestError("This Idempotency-Key was used for a different request. Use a new one.")
    return earlier.body


def keep(conn: sa.Connection, ticket: str, receipt: dict[str, Any]) -> None:
    conn.execute(receipts.update().where(_R.ticket == ticket).values(body=receipt))


def expire(conn: sa.Connection) -> None:
    conn.execute(receipts.delete().where(_R.created_at < time.time() - KEPT_SECONDS))
