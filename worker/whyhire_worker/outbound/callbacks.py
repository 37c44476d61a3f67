"""Telling Greenhouse that an order is complete."""

import logging
from fnmatch import fnmatchcase

from urllib3.util import make_headers

from whyhire.errors import RequestError
from whyhire_db.stores.index import greenhouse
from whyhire_service import targets
from whyhire_service.context import Service
from whyhire_service.records import Order
from whyhire_service.settings import Settings
from whyhire_worker.outbound.sending import LEASE_SECONDS, Attempt, next_attempt, send

logger = logging.getLogger(__name__)


def call_back(service: Service, order: Order) -> None:
    with service.write() as conn:
        if not greenhouse.lease(conn, order, LEASE_SECONDS):
            return
    error, failures = _patch(service.settings, order.url or "").error, order.failures + 1
    with service.write() as conn:
        if error is None:
            greenhouse.update(conn, order, due_at=None, callback="Sent.")
        else:
            due_at = next_attempt(failures)
            greenhouse.update(conn, order, due_at=due_at, callback=error, failures=failures)
            logger.warning("Greenhouse was not told", extra={"order": order.id, "error": error})


def _patch(settings: Settings, url: str) -> Attempt:
    """The request carries a credential to a URL that a caller chose, so its host must be listed.

    The credential is the API key that Greenhouse was given, of which the database has only a
    digest, so it comes from the environment.
    """
    if not (key := settings.greenhouse_key):
        return Attempt(None, "WHYHIRE_GREENHOUSE_KEY is not set for the scheduler.", 0)
    try:
        host = str(targets.parse(url).host)
    except RequestError as refusal:
        return Attempt(None, str(refusal), 0)
    if not any(fnmatchcase(host, pattern) for pattern in settings.greenhouse_hosts):
        return Attempt(None, "The URL's host is not in WHYHIRE_GREENHOUSE_HOSTS.", 0)
    return send(settings, "PATCH", url, make_headers(basic_auth=f"{key}:"), b"")
