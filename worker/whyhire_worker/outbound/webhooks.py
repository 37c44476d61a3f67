"""Sending one webhook its messages, in order, signed as Standard Webhooks."""

import logging
import time
from datetime import UTC, datetime

import sqlalchemy as sa
from standardwebhooks import Webhook as Signer

from whyhire_db.stores.index import jobs, log, outbox, pools, webhooks
from whyhire_db.stores.integrations.outbox import Message
from whyhire_service.context import Service
from whyhire_service.records import Webhook
from whyhire_service.settings import Settings
from whyhire_worker.outbound.payloads import payload
from whyhire_worker.outbound.sending import LEASE_SECONDS, Attempt, next_attempt, send

_TURN_SECONDS = 30  # after which the other webhooks get their chance at a thread
logger = logging.getLogger(__name__)


def deliver(service: Service, webhook_id: str) -> None:
    """Go on until nothing is left, an attempt fails, or the turn is over."""
    sender, turn_ends = jobs.new_id(), time.monotonic() + _TURN_SECONDS
    while True:
        with service.write() as conn:
            if (webhook := webhooks.lease(conn, webhook_id, sender, LEASE_SECONDS)) is None:
                return
            pool = pools.by_id(conn, webhook.pool_id)
            message = outbox.next_message(conn, webhook, pool)
            if message is None or time.monotonic() > turn_ends:
                webhooks.update(conn, webhook, sender=None, due_at=time.time())
                return
        with service.read() as conn:
            body = payload(conn, pool, message)
        attempt = None if body is None else _post(service.settings, webhook, message, body)
        with service.write() as conn:
            if not _record_attempt(conn, webhook, message, attempt):
                return


def _post(settings: Settings, webhook: Webhook, message: Message, body: bytes) -> Attempt:
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message.id, now, body.decode()),
    }
    return send(settings, "POST", webhook.url, headers, body)


def _record_attempt(
    conn: sa.Connection, webhook: Webhook, message: Message, attempt: Attempt | None
) -> bool:
    """Record the attempt, and say whether to go on."""
    failed = attempt is not None and attempt.error is not None
    failures = webhook.failures + 1 if failed else 0
    if not webhooks.update(conn, webhook, failures=failures):
        return False
    if attempt is not None:
        about = {"message": message.id, "event": message.event}
        webhooks.record_delivery(conn, webhook, **about, **vars(attempt))
    if attempt is None or not failed:
        outbox.mark_sent(conn, message)
        return True
    logger.warning("Webhook failed", extra={"webhook": webhook.id, "error": attempt.error})
    if attempt.status != 410 and (due_at := next_attempt(failures)):
        webhooks.update(conn, webhook, sender=None, due_at=due_at)
    else:
        reason = f"{attempt.error} Failures in a row: {failures}."
        webhooks.update(conn, webhook, sender=None, disabled=reason)
        log.record(conn, "the outbox", "webhook.disabled", webhook.pool_id, webhook=webhook.id)
    return False
