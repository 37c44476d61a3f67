"""Webhooks and their delivery log."""

from typing import get_args

import sqlalchemy as sa
from flask import Response
from pydantic import BaseModel, Field

from whyhire_api import idempotency
from whyhire_api.bodies import Input, Query, Text
from whyhire_api.context import dispatcher
from whyhire_api.replies import nothing, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_db.stores.integrations import webhooks
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.integrations.webhooks import Delivery, Event
from whyhire_service import targets

WEBHOOKS = f"{POOL}/webhooks"
routes = Routes("webhooks")


class WebhookOrder(Input):
    url: Text
    events: list[Event] = Field(list(get_args(Event)), min_length=1, max_length=20)
    batch_size: int = Field(50, ge=1, le=1000, description="The most results in one message")
    from_start: bool = Field(False, description="Also send the results that the feed has already")


class Webhook(BaseModel):
    id: str
    url: str
    events: list[Event]
    batch_size: int
    failures: int = Field(description="In a row")
    disabled: str | None = Field(description="Why nothing is being sent")
    created_at: float


class NewWebhook(Webhook):
    secret: str = Field(description="For checking signatures. Shown only here")


class Webhooks(BaseModel):
    webhooks: list[Webhook]


@routes.serve(
    f"POST {WEBHOOKS}",
    Permission.CONFIGURE,
    NewWebhook,
    201,
    extras={"parameters": [idempotency.HEADER]},
)
def create_webhook(key: Key, pool: Pool, body: WebhookOrder) -> Response:
    """Send the pool's events to a URL"""
    targets.check(body.url)

    def effect(conn: sa.Connection) -> idempotency.Receipt:
        return {"webhook": webhooks.create(conn, pool, actor=key.actor, **dict(body))}

    webhook_id = idempotency.once(effect)["webhook"]
    with dispatcher().read() as conn:
        return reply(NewWebhook(**vars(webhooks.get(conn, pool, webhook_id))), 201)


@routes.serve(f"GET {WEBHOOKS}", Permission.CONFIGURE, Webhooks)
def list_webhooks(key: Key, pool: Pool) -> Response:
    """A pool's webhooks"""
    with dispatcher().read() as conn:
        return reply(Webhooks(webhooks=[Webhook(**vars(w)) for w in webhooks.every(conn, pool)]))


@routes.serve(f"DELETE {WEBHOOKS}/<id>", Permission.CONFIGURE, status=204)
def delete_webhook(key: Key, pool: Pool, id: str) -> Response:
    """Stop sending, and delete the delivery log"""
    with dispatcher().write() as conn:
        webhooks.delete(conn, webhooks.get(conn, pool, id), key.actor)
    return nothing()


@routes.serve(f"POST {WEBHOOKS}/<id>/resume", Permission.CONFIGURE, status=204)
def resume_webhook(key: Key, pool: Pool, id: str) -> Response:
    """Try a failing or disabled webhook now, from the first message that did not arrive"""
    with dispatcher().write() as conn:
        webhooks.resume(conn, webhooks.get(conn, pool, id), key.actor)
    return nothing()


class DeliveryQuery(Query):
    before: int | None = Field(None, ge=0, lt=2**63, description="The id of the last one seen")
    limit: int = Field(100, ge=1, le=1000)


class Deliveries(BaseModel):
    deliveries: list[Delivery]


@routes.serve(f"GET {WEBHOOKS}/<id>/deliveries", Permission.CONFIGURE, Deliveries)
def list_deliveries(key: Key, pool: Pool, id: str, query: DeliveryQuery) -> Response:
    """Each attempt, newest first"""
    with dispatcher().read() as conn:
        found = webhooks.recent_deliveries(conn, webhooks.get(conn, pool, id), **dict(query))
    return reply(Deliveries(deliveries=found))
