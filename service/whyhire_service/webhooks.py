"""Adding, resuming and deleting a pool's webhooks. The scheduler sends their messages."""

import base64
import secrets
import time
from collections.abc import Sequence

import sqlalchemy as sa

from whyhire.errors import ConflictError
from whyhire_db.stores.index import jobs, webhooks
from whyhire_service import targets
from whyhire_service.context import Context, Permission, Receipt, requires
from whyhire_service.records import Delivery, Event, Webhook

MOST_IN_A_POOL = 20


@requires(Permission.CONFIGURE)
def create_webhook(
    ctx: Context,
    pool_name: str,
    url: str,
    events: Sequence[Event],
    batch_size: int,
    from_start: bool = False,
) -> Webhook:
    """It gets events from now on and, with `from_start`, the results already in the feed."""
    with ctx.read() as conn:
        pool = ctx.pool(conn, pool_name)
    targets.check(ctx.service.settings, url)  # outside the transaction, since DNS can be slow

    def effect(conn: sa.Connection) -> Receipt:
        if len(webhooks.every(conn, pool)) >= MOST_IN_A_POOL:
            raise ConflictError(f"A pool can have {MOST_IN_A_POOL} webhooks. Delete one first.")
        webhook = Webhook(
            id=jobs.new_id(),
            pool_id=pool.id,
            url=url,
            secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
            events=sorted(set(events)),
            batch_size=batch_size,
            position=0 if from_start else pool.feed_position,
            failures=0,
            due_at=0,
            sender=None,
            disabled=None,
            created_at=time.time(),
        )
        webhooks.add(conn, webhook)
        # The URL may hold the receiver's own token, so the log does not get it.
        ctx.log(conn, "webhook.created", pool.id, webhook=webhook.id)
        return {"webhook": webhook.id}

    webhook_id = ctx.once(effect)["webhook"]
    with ctx.read() as conn:
        return webhooks.get(conn, pool, webhook_id)


@requires(Permission.CONFIGURE)
def list_webhooks(ctx: Context, pool_name: str) -> list[Webhook]:
    with ctx.read_pool(pool_name) as (conn, pool):
        return webhooks.every(conn, pool)


@requires(Permission.CONFIGURE)
def delete_webhook(ctx: Context, pool_name: str, webhook_id: str) -> None:
    with ctx.write() as conn:
        webhook = webhooks.get(conn, ctx.pool(conn, pool_name), webhook_id)
        webhooks.delete(conn, webhook)
        ctx.log(conn, "webhook.deleted", webhook.pool_id, webhook=webhook.id)


@requires(Permission.CONFIGURE)
def resume_webhook(ctx: Context, pool_name: str, webhook_id: str) -> None:
    with ctx.write() as conn:
        webhook = webhooks.get(conn, ctx.pool(conn, pool_name), webhook_id)
        webhooks.resume(conn, webhook)
        ctx.log(conn, "webhook.resumed", webhook.pool_id, webhook=webhook.id)


@requires(Permission.CONFIGURE)
def list_deliveries(
    ctx: Context, pool_name: str, webhook_id: str, before: int | None = None, limit: int = 100
) -> list[Delivery]:
    """Each attempt, newest first."""
    with ctx.read_pool(pool_name) as (conn, pool):
        webhook = webhooks.get(conn, pool, webhook_id)
        return webhooks.recent_deliveries(conn, webhook, before, limit)
