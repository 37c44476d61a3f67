"""Telling Greenhouse that an order is complete."""

import logging
import os
from fnmatch import fnmatchcase

from urllib3.util import make_headers

from whyhire.errors import RequestError
from whyhire_db.engine import Database
from whyhire_db.stores.integrations import greenhouse
from whyhire_db.stores.integrations.greenhouse import Order
from whyhire_service import targets
from whyhire_worker.outbound.sending import LEASE_SECONDS, Attempt, next_attempt, send

KEY, HOSTS = "WHYHIRE_GREENHOUSE_KEY", "WHYHIRE_GREENHOUSE_HOSTS"
logger = logging.getLogger(__name__)


def call_back(db: Database, order: Order) -> None:
    with db.write() as conn:
        if not greenhouse.lease(conn, order, LEASE_SECONDS):
            return
    error, failures = _patch(order.url or "").error, order.failures + 1
    with db.write() as conn:
        if error is None:
            greenhouse.update(conn, order, due_at=None, callback="Sent.")
        else:
            due_at = next_attempt(failures)
            greenhouse.update(conn, order, due_at=due_at, callback=error, failures=failures)
            logger.warning("Greenhouse was not told", extra={"order": order.id, "error": error})


def _patch(url: str) -> Attempt:
    """The request carries a credential to a URL that a caller chose, so its host must be listed.

    The credential is the API key that Greenhouse was given, of which the database has only a
    digest, so it comes from the environment.
    """
    if not (key := os.environ.get(KEY, "").strip()):
        return Attempt(None, f"{KEY} is not set for the scheduler.", 0)
    try:
        host = str(targets.parse(url).host)
    except RequestError as refusal:
        return Attempt(None, str(refusal), 0)
    patterns = (os.environ.get(HOSTS) or "*.greenhouse.io").lower().replace(",", " ").split()
    if not any(fnmatchcase(host, pattern) for pattern in patterns):
        return Attempt(None, f"The URL's host is not in {HOSTS}.", 0)
    return send("PATCH", url, make_headers(basic_auth=f"{key}:"), b"")
