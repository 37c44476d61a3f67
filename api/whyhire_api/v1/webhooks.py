"""Webhooks and their delivery log."""

from typing import get_args

from pydantic import BaseModel, Field

from whyhire_api.bodies import Input, Query, Text
from whyhire_api.routing import IDEMPOTENCY_KEY, POOL, Routes
from whyhire_service import webhooks
from whyhire_service.context import Context
from whyhire_service.records import Delivery, Event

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
    webhooks.create_webhook,
    status=201,
    extras={"parameters": [IDEMPOTENCY_KEY]},
)
def create_webhook(ctx: Context, pool: str, body: WebhookOrder) -> NewWebhook:
    """Send the pool's events to a URL"""
    return NewWebhook(**vars(webhooks.create_webhook(ctx, pool, **dict(body))))


@routes.serve(f"GET {WEBHOOKS}", webhooks.list_webhooks)
def list_webhooks(ctx: Context, pool: str) -> Webhooks:
    """A pool's webhooks"""
    found = webhooks.list_webhooks(ctx, pool)
    return Webhooks(webhooks=[Webhook(**vars(webhook)) for webhook in found])


@routes.serve(f"DELETE {WEBHOOKS}/<id>", webhooks.delete_webhook, status=204)
def delete_webhook(ctx: Context, pool: str, id: str) -> None:
    """Stop sending, and delete the delivery log"""
    webhooks.delete_webhook(ctx, pool, id)


@routes.serve(f"POST {WEBHOOKS}/<id>/resume", webhooks.resume_webhook, status=204)
def resume_webhook(ctx: Context, pool: str, id: str) -> None:
    """Try a failing or disabled webhook now, from the first message that did not arrive"""
    webhooks.resume_webhook(ctx, pool, id)


class DeliveryQuery(Query):
    before: int | None = Field(None, ge=0, lt=2**63, description="The id of the last one seen")
    limit: int = Field(100, ge=1, le=1000)


class Deliveries(BaseModel):
    deliveries: list[Delivery]


@routes.serve(f"GET {WEBHOOKS}/<id>/deliveries", webhooks.list_deliveries)
def list_deliveries(ctx: Context, pool: str, id: str, query: DeliveryQuery) -> Deliveries:
    """Each attempt, newest first"""
    return Deliveries(deliveries=webhooks.list_deliveries(ctx, pool, id, **dict(query)))
