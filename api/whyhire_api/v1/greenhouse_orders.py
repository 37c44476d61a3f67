"""What Greenhouse has ordered, for those who run the integration."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire_api.bodies import Input, Query, Text
from whyhire_api.context import dispatcher
from whyhire_api.replies import reply
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_db.stores.integrations import greenhouse
from whyhire_db import rights
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool

routes = Routes("greenhouse_orders")


class OrderQuery(Query):
    before: float | None = Field(None, description="The `created_at` of the last one seen")
    limit: int = Field(100, ge=1, le=1000)


class GreenhouseOrder(BaseModel):
    id: str
    key: int | None = Field(description="The candidate's. Null while the order waits for a profile")
    complete: bool
    callback: str | None = Field(description="How the last attempt to tell Greenhouse ended")
    errors: list[str] | None = Field(description="As Greenhouse reported them")
    created_at: float


class GreenhouseOrders(BaseModel):
    orders: list[GreenhouseOrder]


@routes.serve(f"GET {POOL}/greenhouse-orders", Permission.READ, GreenhouseOrders)
def list_greenhouse_orders(key: Key, pool: Pool, query: OrderQuery) -> Response:
    """A pool's orders, newest first"""
    with dispatcher().read() as conn:
        found = greenhouse.recent(conn, pool.id, query.before, query.limit)
    return reply(GreenhouseOrders(orders=[GreenhouseOrder(**vars(order)) for order in found]))


class Person(Input):
    email: Text


class Erased(BaseModel):
    erased: int


@routes.serve(f"POST {POOL}/greenhouse-orders/erase", Permission.ERASE, Erased)
def erase_waiting_orders(key: Key, pool: Pool, body: Person) -> Response:
    """Erase the orders of someone whose profile never arrived

    Erasing a candidate erases their orders too.
    """
    with dispatcher().write() as conn:
        return reply(Erased(erased=rights.erase_orders(conn, pool.id, body.email, key.actor)))
