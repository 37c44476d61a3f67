"""The `Idempotency-Key` header: a request that is sent twice has its effect once."""

import hmac
import threading
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from whyhire_api import guard
from whyhire_api.bodies import request
from whyhire_api.context import dispatcher
from whyhire_db.stores.access import receipts

Receipt = dict[str, Any]
HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For a day, a repeat of this request with the same value does nothing more.",
    "schema": {"type": "string"},
}
# Writers to a pool take turns in the database anyway. Queued here, a burst of them leaves the
# process's other connections to those who read.
_WRITERS = threading.Semaphore(4)


def once(effect: Callable[[sa.Connection], Receipt], content: bytes | None = None) -> Receipt:
    """Run the effect in a transaction, or give the receipt that it returned the first time.

    A receipt is JSON with no personal data. `content` stands in for a body that was streamed.
    """
    given = request.headers.get(str(HEADER["name"]))
    if not given:
        with _WRITERS, dispatcher().write() as conn:
            return effect(conn)
    ticket = _seal(given.encode())
    target = repr((request.method, request.path, request.query_string)).encode()
    fingerprint = _seal(target + (content or request.whole_body()))
    with _WRITERS, dispatcher().write() as conn:
        if (receipt := receipts.reserve(conn, ticket, fingerprint)) is None:
            receipts.keep(conn, ticket, receipt := effect(conn))
        return receipt


def _seal(content: bytes) -> str:
    """Keyed by the caller's secret, which is not stored. So each API key has tickets of its own,
    and the database alone cannot confirm a guess at what was sent."""
    return hmac.digest(guard.secret().encode(), content, "sha256").hex()
